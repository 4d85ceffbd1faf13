---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: vmclusters.cotuner.io
spec:
  group: cotuner.io
  names:
    categories:
    - cotuner
    kind: VMCluster
    listKind: VMClusterList
    plural: vmclusters
    shortNames:
    - vmc
    singular: vmcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="SLOMet")].reason
      name: SLO
      type: string
    - jsonPath: .status.allocated.cpu
      name: CPU
      type: string
    - jsonPath: .status.allocated.memory
      name: Memory
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: VMCluster is a set of VMs that are tuned together with the applications
          on them.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: VMClusterSpec lists the VMs that are tuned together and the
              limits of the tuning.
            properties:
              budget:
                description: Budget caps the sum of the sizes of all running machines.
                  While it is exceeded, as when one starts, none grows.
                properties:
                  cpu:
                    allOf:
                    - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    - pattern: ^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$
                    anyOf:
                    - type: integer
                    - type: string
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a positive number of cores, such as 24
                      rule: quantity(string(self)).isGreaterThan(quantity('0')) &&
                        quantity(string(self)).isLessThan(quantity('1M'))
                  memory:
                    allOf:
                    - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    - pattern: ^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$
                    anyOf:
                    - type: integer
                    - type: string
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be at least 64Mi; give a unit, such as 64Gi
                      rule: '!quantity(string(self)).isLessThan(quantity(''64Mi''))
                        && quantity(string(self)).isLessThan(quantity(''1Ei''))'
                type: object
              freezes:
                description: Freezes are dated periods in which VMs only grow or are
                  rescued.
                items:
                  description: Freeze is a period in which VMs only grow or are rescued.
                  properties:
                    end:
                      description: End is written like Start.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    minimum:
                      description: Minimum is what each of these VMs has from the
                        start to the end, as far as its max and the budget allow.
                      properties:
                        cpu:
                          allOf:
                          - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          - pattern: ^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 32
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be from 10m to 1024 cores, such as 8
                            rule: '!quantity(string(self)).isLessThan(quantity(''10m''))
                              && !quantity(string(self)).isGreaterThan(quantity(''1024''))'
                        memory:
                          allOf:
                          - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          - pattern: ^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 32
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be from 64Mi to 64Ti; give a unit, such
                              as 16Gi
                            rule: '!quantity(string(self)).isLessThan(quantity(''64Mi''))
                              && !quantity(string(self)).isGreaterThan(quantity(''64Ti''))'
                        replicas:
                          description: Replicas concerns only the VMs that have replicas.
                          format: int32
                          minimum: 1
                          type: integer
                      type: object
                    name:
                      description: Name is how status refers to the freeze.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    start:
                      description: Start is written as in 2030-11-29T00:00:00+01:00.
                      format: date-time
                      pattern: ^[0-9-]{10}T[0-9:]{8}(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    vms:
                      description: VMs names entries of spec.vms, or VMs that a selector
                        covers. Without it the freeze concerns all.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 128
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - end
                  - name
                  - start
                  type: object
                  x-kubernetes-validations:
                  - message: start must be before end
                    rule: self.start < self.end
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              goal:
                default: Efficiency
                description: |-
                  Goal Efficiency seeks the least resources that meet the SLOs. Performance seeks the best response
                  time and throughput within the budget. Utilization needs no SLO and keeps utilisation inside bands.
                enum:
                - Efficiency
                - Performance
                - Utilization
                type: string
              history:
                default: {}
                description: History says how much of the past must be known before
                  anything is saved.
                properties:
                  required:
                    default: 7d
                    description: |-
                      Required is how much of a VM's past must be known before it is advised smaller, loses memory or restarts
                      for a saving. Growth never waits. It is written as in Prometheus, such as 7d or 168h, and is at most 28d.
                      0s turns the wait off, for labs.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 0s to 28d in whole units, such
                        as 7d or 36h
                      rule: 'self == ''0'' || self != '''' && self.matches(''^([0-9]{1,9}w)?([0-9]{1,9}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?([0-9]{1,10}ms)?$'')
                        && self.findAll(''[0-9]+[a-z]+'', 6).map(part, part.endsWith(''w'')
                        ? int(part.find(''[0-9]+'')) * 604800 : part.endsWith(''d'')
                        ? int(part.find(''[0-9]+'')) * 86400 : duration(part).getSeconds()).sum()
                        <= 2419200'
                type: object
              interval:
                default: 90s
                description: |-
                  Interval is the time from one confirmed configuration to the next decision. It is lengthened if
                  Prometheus scrapes too seldom to measure in it.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 1s to 24h, such as 90s
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('1s') && duration(self) <= duration('24h')
              mode:
                default: Recommend
                description: Mode Recommend writes status only, unless a change is
                  approved or reverted. Auto also changes VMs and applications.
                enum:
                - Recommend
                - Auto
                type: string
              onDelete:
                default: Keep
                description: |-
                  OnDelete Keep leaves everything as it was tuned. Restore puts the original sizes and values back,
                  as far as needs no restart, when this VMCluster or one of its AppTunings is deleted.
                  The administrator must have allowed it.
                enum:
                - Keep
                - Restore
                type: string
              placement:
                description: Placement lets CoTuner move VMs between hosts. Without
                  it nothing is moved.
                properties:
                  cooldown:
                    default: 30m
                    description: Cooldown is the least time between two moves of one
                      VM.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at most a year, such as 30m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(s|m|h))+$') && duration(self)
                        <= duration('8760h')
                  goal:
                    default: Balance
                    description: Goal Balance evens out the hosts' load. Consolidate
                      uses as few hosts as is safe.
                    enum:
                    - Balance
                    - Consolidate
                    type: string
                type: object
              prometheus:
                default: default
                description: Prometheus names one of the sources that the administrator
                  configured.
                maxLength: 63
                minLength: 1
                type: string
              restartWindow:
                description: RestartWindow is when machines may be restarted. Without
                  it nothing is ever restarted.
                properties:
                  duration:
                    description: Duration is how long the window stays open.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1m to 168h, such as 1h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(s|m|h))+$') && duration(self)
                        >= duration('1m') && duration(self) <= duration('168h')
                  schedule:
                    description: Schedule is a five-field cron expression for the
                      start of the window.
                    maxLength: 128
                    minLength: 1
                    type: string
                  timeZone:
                    default: UTC
                    description: TimeZone is the IANA name of the schedule's zone.
                    maxLength: 64
                    type: string
                required:
                - duration
                - schedule
                type: object
              seed:
                description: Seed makes the search repeatable.
                format: int64
                minimum: 0
                type: integer
              settle:
                description: Settle is the first part of each interval, which is not
                  measured. It defaults to a third.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration, such as 30s
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
              strategy:
                default: Hybrid
                description: |-
                  Strategy Hybrid guides the search with a learned model. Published explores on live traffic,
                  with the algorithm and constants of the CoTuner paper.
                enum:
                - Hybrid
                - Published
                type: string
              suspend:
                description: Suspend stops measuring and changing. Learned state is
                  kept.
                type: boolean
              utilization:
                description: Utilization holds the bands of goal Utilization, which
                  also guide strategy Published.
                properties:
                  cpu:
                    description: CPU defaults to 40 to 60 percent.
                    properties:
                      high:
                        format: int32
                        maximum: 90
                        type: integer
                      low:
                        format: int32
                        minimum: 1
                        type: integer
                    required:
                    - high
                    - low
                    type: object
                    x-kubernetes-validations:
                    - message: low must be below high
                      rule: self.low < self.high
                  memory:
                    description: Memory defaults to 50 to 80 percent.
                    properties:
                      high:
                        format: int32
                        maximum: 90
                        type: integer
                      low:
                        format: int32
                        minimum: 1
                        type: integer
                    required:
                    - high
                    - low
                    type: object
                    x-kubernetes-validations:
                    - message: low must be below high
                      rule: self.low < self.high
                type: object
              vms:
                description: VMs are the VMs to tune.
                items:
                  description: VM is one virtual machine, a pool of them that all
                    get the same size, or all that a selector matches.
                  properties:
                    cpu:
                      description: CPU bounds the number of cores. Without it CPU
                        is left alone.
                      properties:
                        max:
                          allOf:
                          - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          - pattern: ^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 32
                          x-kubernetes-int-or-string: true
                        min:
                          allOf:
                          - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          - pattern: ^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 32
                          x-kubernetes-int-or-string: true
                      required:
                      - max
                      - min
                      type: object
                      x-kubernetes-validations:
                      - message: must be from 10m to 1024 cores, such as 2 or 500m
                        rule: '!quantity(string(self.min)).isLessThan(quantity(''10m''))
                          && !quantity(string(self.max)).isGreaterThan(quantity(''1024''))'
                      - message: min must not be above max
                        rule: '!quantity(string(self.min)).isGreaterThan(quantity(string(self.max)))'
                    ignoredByGitOps:
                      description: |-
                        IgnoredByGitOps confirms that Flux, Argo CD or Helm has been told to leave the VM's size alone.
                        Until then CoTuner only recommends for a VM that one of them manages.
                      type: boolean
                    kubevirt:
                      description: KubeVirtTarget names a KubeVirt object in the same
                        namespace.
                      properties:
                        instancetypes:
                          description: |-
                            Instancetypes are the ones that a VM with an instancetype may move among.
                            They are of the same kind as the one that it has.
                          items:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: set
                        pool:
                          description: Pool names a VirtualMachinePool. Its members
                            are resized; its template is never changed.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        selector:
                          description: |-
                            Selector covers every VirtualMachine with these labels, each sized by itself and known by its own name.
                            An empty one covers the namespace. Members of pools, and VMs that any entry names, are left out.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        virtualMachine:
                          description: VirtualMachine names one VM.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of virtualMachine, pool and selector
                        rule: '[has(self.virtualMachine), has(self.pool), has(self.selector)].exists_one(set,
                          set)'
                    memory:
                      description: Memory bounds the guest's memory. Without it memory
                        is left alone.
                      properties:
                        max:
                          allOf:
                          - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          - pattern: ^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 32
                          x-kubernetes-int-or-string: true
                        min:
                          allOf:
                          - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          - pattern: ^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 32
                          x-kubernetes-int-or-string: true
                      required:
                      - max
                      - min
                      type: object
                      x-kubernetes-validations:
                      - message: must be from 64Mi to 64Ti; give a unit, such as 2Gi
                        rule: '!quantity(string(self.min)).isLessThan(quantity(''64Mi''))
                          && !quantity(string(self.max)).isGreaterThan(quantity(''64Ti''))'
                      - message: min must not be above max
                        rule: '!quantity(string(self.min)).isGreaterThan(quantity(string(self.max)))'
                    memoryOverhead:
                      allOf:
                      - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      - pattern: ^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        MemoryOverhead is what the guest needs beside the parameters that consume memory.
                        It defaults to 256Mi. Measured use takes over when it is higher.
                      maxLength: 32
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be from 16Mi to 64Ti; give a unit, such as 512Mi
                        rule: '!quantity(string(self)).isLessThan(quantity(''16Mi''))
                          && !quantity(string(self)).isGreaterThan(quantity(''64Ti''))'
                    name:
                      description: Name is how AppTunings refer to this VM.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    relative:
                      description: |-
                        Relative bounds follow from each VM's size at first sight. CPU and memory above narrow them.
                        A selector without any bounds has 0% to 400% of both.
                      properties:
                        cpu:
                          description: PercentBounds is an inclusive range of shares
                            of a size.
                          properties:
                            max:
                              description: Percent is a whole number with a percent
                                sign, such as 50%.
                              maxLength: 5
                              pattern: ^[0-9]{1,4}%$
                              type: string
                            min:
                              description: Percent is a whole number with a percent
                                sign, such as 50%.
                              maxLength: 5
                              pattern: ^[0-9]{1,4}%$
                              type: string
                          required:
                          - max
                          - min
                          type: object
                          x-kubernetes-validations:
                          - message: min must not be above max
                            rule: '!self.min.matches(''^[0-9]{1,4}%$'') || !self.max.matches(''^[0-9]{1,4}%$'')
                              || int(self.min.find(''[0-9]+'')) <= int(self.max.find(''[0-9]+''))'
                        memory:
                          description: PercentBounds is an inclusive range of shares
                            of a size.
                          properties:
                            max:
                              description: Percent is a whole number with a percent
                                sign, such as 50%.
                              maxLength: 5
                              pattern: ^[0-9]{1,4}%$
                              type: string
                            min:
                              description: Percent is a whole number with a percent
                                sign, such as 50%.
                              maxLength: 5
                              pattern: ^[0-9]{1,4}%$
                              type: string
                          required:
                          - max
                          - min
                          type: object
                          x-kubernetes-validations:
                          - message: min must not be above max
                            rule: '!self.min.matches(''^[0-9]{1,4}%$'') || !self.max.matches(''^[0-9]{1,4}%$'')
                              || int(self.min.find(''[0-9]+'')) <= int(self.max.find(''[0-9]+''))'
                      type: object
                    replicas:
                      description: Replicas lets CoTuner start and stop machines.
                        Without it their number is left alone.
                      properties:
                        max:
                          description: Max is the most machines that run.
                          format: int32
                          maximum: 256
                          minimum: 1
                          type: integer
                        min:
                          description: Min is the fewest machines that run. It is
                            at least 1, because a stopped VM cannot be measured.
                          format: int32
                          maximum: 256
                          minimum: 1
                          type: integer
                        standby:
                          description: |-
                            Standby names further VirtualMachines or XenDomains that do the same job as the VM's own.
                            They are started in this order and stopped in reverse. The VM's own machine is never stopped.
                          items:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          maxItems: 63
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - max
                      - min
                      type: object
                      x-kubernetes-validations:
                      - message: min must not be above max
                        rule: self.min <= self.max
                      - message: max must be at most the number of standby machines
                          plus one
                        rule: '!has(self.standby) || self.max <= size(self.standby)
                          + 1'
                    usage:
                      description: Usage replaces the platform's utilisation queries.
                      properties:
                        cache:
                          description: Cache is the share of memory that holds a page
                            cache, which memory leaves out. It may give no data.
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: must use $window as its range, as in rate(x[$window])
                              or avg_over_time(x[$window]), so that a sample never
                              spans two configurations
                            rule: self.contains('$window')
                        cpu:
                          description: WindowedQuery is PromQL that gives one number
                            and looks back over $window, which CoTuner fills in.
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: must use $window as its range, as in rate(x[$window])
                              or avg_over_time(x[$window]), so that a sample never
                              spans two configurations
                            rule: self.contains('$window')
                        memory:
                          description: WindowedQuery is PromQL that gives one number
                            and looks back over $window, which CoTuner fills in.
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: must use $window as its range, as in rate(x[$window])
                              or avg_over_time(x[$window]), so that a sample never
                              spans two configurations
                            rule: self.contains('$window')
                      type: object
                    xen:
                      description: XenTarget names a XenDomain in the same namespace.
                      properties:
                        domain:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - domain
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: an entry with a selector cannot have replicas
                    rule: '!has(self.replicas) || !has(self.kubevirt) || !has(self.kubevirt.selector)'
                  - message: set exactly one of kubevirt and xen
                    rule: has(self.kubevirt) != has(self.xen)
                  - message: replicas needs either a pool or a standby list, not both
                    rule: '!has(self.replicas) || has(self.replicas.standby) != (has(self.kubevirt)
                      && has(self.kubevirt.pool))'
                maxItems: 128
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - vms
            type: object
            x-kubernetes-validations:
            - message: settle must be at least 500ms shorter than interval, to leave
                a window to measure in
              rule: '!has(self.settle) || duration(self.interval) - duration(self.settle)
                >= duration(''500ms'')'
          status:
            default:
              observedGeneration: -1
            description: VMClusterStatus reports what runs, what CoTuner advises,
              and why it acted.
            properties:
              allocated:
                description: Allocated is the sum of the sizes of all running machines.
                properties:
                  cpu:
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                required:
                - cpu
                - memory
                type: object
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              decisions:
                description: Decisions are the latest decisions, newest first.
                items:
                  description: Decision is one thing that CoTuner did, advised or
                    chose not to do.
                  properties:
                    action:
                      description: Action says what came of a decision.
                      enum:
                      - Change
                      - Recommend
                      - Hold
                      - Abandon
                      type: string
                    from:
                      type: string
                    machine:
                      description: Machine is the one that restarts or migrates, unless
                        it has the target's name.
                      type: string
                    method:
                      description: Method says how a change is made, or was to be.
                        Stored is a value that the next restart puts into effect.
                      enum:
                      - Live
                      - Migration
                      - Restart
                      - Stored
                      - Scale
                      type: string
                    reason:
                      type: string
                    target:
                      description: Target is a VM's name, or application/parameter.
                      type: string
                    time:
                      format: date-time
                      type: string
                    to:
                      type: string
                  required:
                  - action
                  - reason
                  - time
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              effectiveInterval:
                description: EffectiveInterval is spec.interval, or the longest that
                  slow scrapes have made of it for any VM.
                type: string
              intervals:
                description: Intervals counts the intervals measured so far.
                format: int64
                type: integer
              machines:
                description: Machines counts the running machines of all VMs.
                format: int32
                type: integer
              monthly:
                description: Monthly is the cost and the savings of a month at the
                  present sizes.
                properties:
                  cost:
                    description: Cost is that of Allocated.
                    type: string
                  possible:
                    description: Possible is what following all advice would save
                      on top.
                    properties:
                      amount:
                        description: Amount is the worth of what the guests give up.
                        type: string
                      scheduler:
                        description: Scheduler is the worth of what the scheduler
                          gets back. The rest was overcommitted, or stays requested.
                        type: string
                    required:
                    - amount
                    - scheduler
                    type: object
                  saved:
                    description: Saved is against the sizes that the VMs had at first.
                    properties:
                      amount:
                        description: Amount is the worth of what the guests give up.
                        type: string
                      scheduler:
                        description: Scheduler is the worth of what the scheduler
                          gets back. The rest was overcommitted, or stays requested.
                        type: string
                    required:
                    - amount
                    - scheduler
                    type: object
                required:
                - cost
                - possible
                - saved
                type: object
              moves:
                description: Moves are the planned migrations, in order.
                items:
                  description: Move is one migration.
                  properties:
                    from:
                      type: string
                    machine:
                      type: string
                    reason:
                      type: string
                    started:
                      description: Started is set while the move is under way.
                      format: date-time
                      type: string
                    to:
                      type: string
                    vm:
                      description: VM is a name in spec.vms, and Machine the one of
                        its machines that moves.
                      type: string
                  required:
                  - from
                  - machine
                  - reason
                  - to
                  - vm
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                format: int64
                type: integer
              prices:
                description: Prices are those of every amount of money in this status.
                properties:
                  core:
                    type: string
                  currency:
                    type: string
                  gib:
                    type: string
                  note:
                    description: Note states them in words, and says which are defaults.
                    type: string
                required:
                - core
                - currency
                - gib
                - note
                type: object
              recommended:
                description: Recommended is what Allocated would be if all advice
                  were followed.
                properties:
                  cpu:
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                required:
                - cpu
                - memory
                type: object
              requests:
                description: Requests reports on the approvals and reverts that are
                  annotations of this VMCluster, oldest first.
                items:
                  description: RequestStatus reports one approval or revert.
                  properties:
                    action:
                      description: RequestAction is what a user asks for.
                      enum:
                      - Approve
                      - Revert
                      type: string
                    app:
                      type: string
                    id:
                      description: ID is the part of the annotation's key after request.cotuner.io/.
                      type: string
                    message:
                      type: string
                    state:
                      description: |-
                        State Waiting and Refused mean that nothing was changed. Undone means that a change failed or did harm, and
                        was taken back. Stopped means that the request ended part of the way.
                      enum:
                      - Waiting
                      - Applying
                      - Done
                      - Refused
                      - Undone
                      - Stopped
                      type: string
                    time:
                      description: Time is when the request was made.
                      format: date-time
                      type: string
                    vm:
                      type: string
                  required:
                  - id
                  - message
                  - state
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - id
                x-kubernetes-list-type: map
              saved:
                description: Saved adds up what the VMs had at first, less what they
                  have had since. A shrink counts whoever made it.
                properties:
                  amount:
                    description: Amount is their worth in money.
                    type: string
                  coreHours:
                    type: string
                  gibHours:
                    type: string
                required:
                - coreHours
                - gibHours
                type: object
              vmCount:
                description: VMCount is how many VMs the entries cover.
                format: int32
                type: integer
              vms:
                description: VMs has each VM. Of more than 128 it has those in trouble,
                  and then those furthest from their advice.
                items:
                  description: VMStatus reports one entry of spec.vms.
                  properties:
                    cpuPercent:
                      description: CPUPercent is the utilisation in the last window.
                      format: int32
                      type: integer
                    current:
                      description: Size is an amount of CPU and memory.
                      properties:
                        cpu:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        memory:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      required:
                      - cpu
                      - memory
                      type: object
                    evidence:
                      description: Evidence is what the recommended size rests on.
                      type: string
                    memoryPercent:
                      description: MemoryPercent is the utilisation in the last window.
                      format: int32
                      type: integer
                    message:
                      description: Message says why the VM is not at its recommended
                        size, or what a saving waits for.
                      type: string
                    method:
                      description: Method is what the change to the recommended size
                        takes.
                      enum:
                      - Live
                      - Migration
                      - Restart
                      - Stored
                      - Scale
                      type: string
                    name:
                      type: string
                    original:
                      description: Original is the size before CoTuner first changed
                        it.
                      properties:
                        cpu:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        memory:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      required:
                      - cpu
                      - memory
                      type: object
                    recommended:
                      description: Recommended is the size that CoTuner would choose
                        if it were free to restart the VM.
                      properties:
                        cpu:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        memory:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      required:
                      - cpu
                      - memory
                      type: object
                    recommendedReplicas:
                      description: RecommendedReplicas is set for a VM with replicas.
                      format: int32
                      type: integer
                    replicas:
                      description: Replicas counts the VM's running machines.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be at most 200 characters
          rule: size(self.metadata.name) <= 200
    served: true
    storage: true
    subresources:
      status: {}

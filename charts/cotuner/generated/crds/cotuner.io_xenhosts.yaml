---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: xenhosts.cotuner.io
spec:
  group: cotuner.io
  names:
    categories:
    - cotuner
    kind: XenHost
    listKind: XenHostList
    plural: xenhosts
    shortNames:
    - xh
    singular: xenhost
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.xenVersion
      name: Xen
      type: string
    - jsonPath: .status.spare.cpu
      name: Spare-CPU
      type: string
    - jsonPath: .status.spare.memory
      name: Spare-Memory
      type: string
    - jsonPath: .status.reportedAt
      name: Reported
      type: date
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
        description: XenHost is a Xen host that runs the CoTuner agent. Its name is
          the agent's --host.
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
            default: {}
            description: XenHostSpec is the administrator's word on what CoTuner may
              do on one host. CoTuner never writes it.
            properties:
              cpuOvercommit:
                default: 4
                description: CPUOvercommit is how many cores the guests together may
                  have for each physical one beyond the reserve.
                format: int32
                maximum: 100
                minimum: 1
                type: integer
              domains:
                description: Domains are the only domains that the agent touches,
                  each for one namespace.
                items:
                  description: XenGrant lets one namespace tune one domain.
                  properties:
                    address:
                      description: Address is the guest's IP address, at which CoTuner
                        reaches its application.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IP address, without a port
                        rule: isIP(self)
                    configFile:
                      description: |-
                        ConfigFile is the absolute path of the domain's xl.cfg file. Without it the domain is
                        never started or stopped.
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: must be an absolute path, such as /etc/xen/reports.cfg
                        rule: self.startsWith('/')
                    minMemory:
                      anyOf:
                      - type: integer
                      - type: string
                      default: 128Mi
                      description: MinMemory is the least that the domain is ever
                        shrunk to. Xen itself has no floor.
                      maxLength: 32
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be from 64Mi to 64Ti; give a unit, such as 1Gi
                        rule: '!quantity(string(self)).isLessThan(quantity(''64Mi''))
                          && !quantity(string(self)).isGreaterThan(quantity(''64Ti''))'
                    name:
                      description: Name is the name of the XenDomain that CoTuner
                        creates for the domain.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    namespace:
                      description: Namespace is the one that may tune the domain.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    uuid:
                      description: UUID, if set, picks the domain instead of its name.
                        The domain's config file must set it too.
                      maxLength: 36
                      pattern: ^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$
                      type: string
                      x-kubernetes-validations:
                      - message: dom0 cannot be granted
                        rule: self != '00000000-0000-0000-0000-000000000000'
                    xlName:
                      description: XLName is the domain's name in xl list. It defaults
                        to Name.
                      maxLength: 253
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: dom0 cannot be granted
                        rule: self != 'Domain-0'
                  required:
                  - name
                  - namespace
                  type: object
                maxItems: 1024
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              peers:
                description: Peers are the hosts that share this one's storage, and
                  so may receive its domains.
                items:
                  description: XenPeer is a host that domains may migrate to.
                  properties:
                    address:
                      description: Address is the host name or IP address at which
                        root's ssh reaches the peer.
                      maxLength: 253
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9.:]*$
                      type: string
                    name:
                      description: Name is the peer's XenHost.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - address
                  - name
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              reserve:
                default: {}
                description: Reserve is what growth, starts and migrations leave untouched.
                properties:
                  cpu:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 500m
                    description: CPU is kept for dom0.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 0 to 1024 cores, such as 1 or 500m
                      rule: '!quantity(string(self)).isLessThan(quantity(''0'')) &&
                        !quantity(string(self)).isGreaterThan(quantity(''1024''))'
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 256Mi
                    description: Memory stays free, beside what dom0 has.
                    maxLength: 32
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 16Mi to 64Ti; give a unit, such as 1Gi
                      rule: '!quantity(string(self)).isLessThan(quantity(''16Mi''))
                        && !quantity(string(self)).isGreaterThan(quantity(''64Ti''))'
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: XenHostStatus is the agent's report on its host.
            properties:
              capacity:
                description: Capacity is the host's physical CPUs and memory.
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
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              domains:
                description: Domains are the granted domains that are on the host.
                items:
                  description: XenBinding ties a grant to the domain that was found
                    for it.
                  properties:
                    name:
                      type: string
                    namespace:
                      type: string
                    uuid:
                      type: string
                    xlName:
                      description: XLName is the name that the grant asked for.
                      type: string
                  required:
                  - name
                  - namespace
                  - uuid
                  - xlName
                  type: object
                maxItems: 1024
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is that of the spec behind the report.
                format: int64
                type: integer
              reportedAt:
                description: ReportedAt is when the agent last read the host. It vouches
                  for the host's XenDomains too.
                format: date-time
                type: string
              spare:
                description: |-
                  Spare is what guests may still grow into, after the reserve and growth that is already promised.
                  It is negative on a host that is into its reserve.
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
              xenVersion:
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

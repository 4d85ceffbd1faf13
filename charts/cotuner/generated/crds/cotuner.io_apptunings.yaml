---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: apptunings.cotuner.io
spec:
  group: cotuner.io
  names:
    categories:
    - cotuner
    kind: AppTuning
    listKind: AppTuningList
    plural: apptunings
    shortNames:
    - appt
    singular: apptuning
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.clusterRef.name
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="SLOMet")].reason
      name: SLO
      type: string
    - jsonPath: .status.measured.responseTime
      name: Response
      type: string
    - jsonPath: .spec.slo.responseTime
      name: Target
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
        description: 'AppTuning is one application: its SLO, its metrics and its tunable
          parameters.'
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
            description: AppTuningSpec states an application's SLO, how to measure
              it and what may be tuned.
            properties:
              clusterRef:
                description: ClusterRef names the VMCluster that holds the application's
                  VMs.
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              metrics:
                description: Metrics are the queries that measure an application.
                properties:
                  errorRatio:
                    description: ErrorRatio is the share of requests that failed,
                      from 0 to 1.
                    maxLength: 4096
                    type: string
                    x-kubernetes-validations:
                    - message: must use $window as its range, as in rate(x[$window])
                        or avg_over_time(x[$window]), so that a sample never spans
                        two configurations
                      rule: self.contains('$window')
                  offeredLoad:
                    description: OfferedLoad is arriving requests per second, answered
                      or not.
                    maxLength: 4096
                    type: string
                    x-kubernetes-validations:
                    - message: must use $window as its range, as in rate(x[$window])
                        or avg_over_time(x[$window]), so that a sample never spans
                        two configurations
                      rule: self.contains('$window')
                  responseTime:
                    description: |-
                      ResponseTime is in seconds. Measure it at the client or ingress: a server's own figure leaves out
                      the wait for a thread.
                    maxLength: 4096
                    type: string
                    x-kubernetes-validations:
                    - message: must use $window as its range, as in rate(x[$window])
                        or avg_over_time(x[$window]), so that a sample never spans
                        two configurations
                      rule: self.contains('$window')
                  throughput:
                    description: Throughput is answered requests per second.
                    maxLength: 4096
                    type: string
                    x-kubernetes-validations:
                    - message: must use $window as its range, as in rate(x[$window])
                        or avg_over_time(x[$window]), so that a sample never spans
                        two configurations
                      rule: self.contains('$window')
                required:
                - responseTime
                - throughput
                type: object
              parameters:
                description: Parameters are the settings that may be tuned.
                items:
                  description: |-
                    Parameter is one application setting. A preset fills in the fields that are left out.

                    A new value takes effect through the live route if there is one. Otherwise, with an effectiveValue query,
                    the application is expected to reload its file. With neither, or with needsRestart, the VM is restarted.
                  properties:
                    choices:
                      description: Choices are the values of a Choice parameter.
                      items:
                        maxLength: 128
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 2
                      type: array
                      x-kubernetes-list-type: set
                    configMap:
                      description: |-
                        ConfigMap is where the value is kept for the next start. It defaults to a ConfigMap named
                        after the AppTuning with the suffix -tuned, which CoTuner creates.
                      properties:
                        alsoPaths:
                          description: AlsoPaths are further settings in the same
                            file that get the same value.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 4
                          type: array
                          x-kubernetes-list-type: set
                        format:
                          description: |-
                            Format defaults by the key's extension (.properties, .cnf, .ini, .xml, .yaml, .yml, .json), then by
                            the notation, and otherwise to Value: the whole key is the value.
                          enum:
                          - Value
                          - Properties
                          - INI
                          - XML
                          - YAML
                          - Regex
                          type: string
                        ifMissing:
                          description: IfMissing Add writes a setting that the file
                            lacks. It defaults to Fail in a ConfigMap of yours.
                          enum:
                          - Fail
                          - Add
                          type: string
                        ignoredByGitOps:
                          description: |-
                            IgnoredByGitOps confirms that Flux, Argo CD or Helm has been told to leave the key alone.
                            Until then CoTuner only recommends for a key that one of them manages.
                          type: boolean
                        key:
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                        name:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        notation:
                          description: |-
                            Notation says how the server spells values. It defaults by the preset, a well-known key such as
                            postgresql.conf, or a well-known path.
                          enum:
                          - PostgreSQL
                          - Redis
                          - MySQL
                          - JVM
                          - Spring
                          - Nginx
                          - PHP
                          type: string
                        path:
                          description: |-
                            Path finds the value: a key for Properties and INI, an element or attribute path for XML,
                            a dotted path for YAML, or an expression with one capture for Regex.
                          maxLength: 512
                          type: string
                        readAtStart:
                          description: |-
                            ReadAtStart declares that the guest reads this ConfigMap when the server starts. Without it,
                            the VM keeps enough memory for the value that the server had before it was tuned.
                          type: boolean
                        section:
                          description: |-
                            Section is the group of an INI file, by default mysqld in a .cnf key, a block of nginx,
                            or the number of a YAML document.
                          maxLength: 128
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: set name and key together
                        rule: has(self.name) == has(self.key)
                    effectiveValue:
                      description: |-
                        EffectiveValue is PromQL for the value in effect, for a parameter with no live route.
                        It runs once for each machine, with $vm and $namespace filled in.
                      maxLength: 4096
                      type: string
                    live:
                      description: Live is how the running server is changed and read
                        back.
                      properties:
                        http:
                          description: HTTP is a hook that answers GET with the value
                            and takes a new one by PUT.
                          properties:
                            host:
                              description: Host defaults to the VM's own address.
                                It cannot be set for a pool.
                              maxLength: 253
                              pattern: ^[-A-Za-z0-9.:]+$
                              type: string
                            path:
                              description: Path defaults to /manager/jmxproxy/ for
                                tomcat and /jolokia/ for jolokia. The http route needs
                                it.
                              maxLength: 256
                              pattern: ^/[-A-Za-z0-9._~/]*$
                              type: string
                            port:
                              description: |-
                                Port defaults to 3306 for mysql, 5432 for postgresql, 6379 for redis and 8778 for jolokia.
                                The other routes need it.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            secretRef:
                              description: |-
                                SecretRef names a Secret with username and password, or token, and optionally ca.crt.
                                It must carry the label cotuner.io/credentials: "true".
                              properties:
                                name:
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            tls:
                              description: TLS, if present, encrypts the connection
                                and verifies the server.
                              properties:
                                serverName:
                                  description: |-
                                    ServerName is the name in the server's certificate, if it is not the host.
                                    Without it, the mysql route also takes a certificate that has no names, if ca.crt has signed it.
                                  maxLength: 253
                                  type: string
                              type: object
                          type: object
                        jolokia:
                          description: Jolokia is a Jolokia agent.
                          properties:
                            host:
                              description: Host defaults to the VM's own address.
                                It cannot be set for a pool.
                              maxLength: 253
                              pattern: ^[-A-Za-z0-9.:]+$
                              type: string
                            path:
                              description: Path defaults to /manager/jmxproxy/ for
                                tomcat and /jolokia/ for jolokia. The http route needs
                                it.
                              maxLength: 256
                              pattern: ^/[-A-Za-z0-9._~/]*$
                              type: string
                            port:
                              description: |-
                                Port defaults to 3306 for mysql, 5432 for postgresql, 6379 for redis and 8778 for jolokia.
                                The other routes need it.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            secretRef:
                              description: |-
                                SecretRef names a Secret with username and password, or token, and optionally ca.crt.
                                It must carry the label cotuner.io/credentials: "true".
                              properties:
                                name:
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            tls:
                              description: TLS, if present, encrypts the connection
                                and verifies the server.
                              properties:
                                serverName:
                                  description: |-
                                    ServerName is the name in the server's certificate, if it is not the host.
                                    Without it, the mysql route also takes a certificate that has no names, if ca.crt has signed it.
                                  maxLength: 253
                                  type: string
                              type: object
                          type: object
                        mbean:
                          description: MBean is the setting behind the tomcat and
                            jolokia routes.
                          properties:
                            attribute:
                              description: Attribute is case-sensitive.
                              maxLength: 128
                              type: string
                            name:
                              description: |-
                                Name is an object name, or a pattern whose matches all get the same value. It may be left out for
                                Tomcat's maxThreads and sessionTimeout, whose MBeans are discovered.
                              maxLength: 512
                              type: string
                          type: object
                        mysql:
                          description: MySQL is a MySQL or MariaDB server.
                          properties:
                            host:
                              description: Host defaults to the VM's own address.
                                It cannot be set for a pool.
                              maxLength: 253
                              pattern: ^[-A-Za-z0-9.:]+$
                              type: string
                            port:
                              description: |-
                                Port defaults to 3306 for mysql, 5432 for postgresql, 6379 for redis and 8778 for jolokia.
                                The other routes need it.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            procedure:
                              description: |-
                                Procedure is a schema.name to call with (variable, value) in place of SET GLOBAL,
                                so that the account needs only EXECUTE.
                              maxLength: 129
                              pattern: ^[A-Za-z_][A-Za-z0-9_]*[.][A-Za-z_][A-Za-z0-9_]*$
                              type: string
                            secretRef:
                              description: |-
                                SecretRef names a Secret with username and password, or token, and optionally ca.crt.
                                It must carry the label cotuner.io/credentials: "true".
                              properties:
                                name:
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            tls:
                              description: TLS, if present, encrypts the connection
                                and verifies the server.
                              properties:
                                serverName:
                                  description: |-
                                    ServerName is the name in the server's certificate, if it is not the host.
                                    Without it, the mysql route also takes a certificate that has no names, if ca.crt has signed it.
                                  maxLength: 253
                                  type: string
                              type: object
                          type: object
                        postgresql:
                          description: PostgreSQL is a PostgreSQL server. It is changed
                            by ALTER SYSTEM, which wins over the ConfigMap.
                          properties:
                            database:
                              description: Database is where the account connects
                                and has its grants. It defaults to postgres.
                              maxLength: 63
                              pattern: ^[^\x00-\x1f]+$
                              type: string
                            host:
                              description: Host defaults to the VM's own address.
                                It cannot be set for a pool.
                              maxLength: 253
                              pattern: ^[-A-Za-z0-9.:]+$
                              type: string
                            port:
                              description: |-
                                Port defaults to 3306 for mysql, 5432 for postgresql, 6379 for redis and 8778 for jolokia.
                                The other routes need it.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            secretRef:
                              description: |-
                                SecretRef names a Secret with username and password, or token, and optionally ca.crt.
                                It must carry the label cotuner.io/credentials: "true".
                              properties:
                                name:
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            tls:
                              description: TLS, if present, encrypts the connection
                                and verifies the server.
                              properties:
                                serverName:
                                  description: |-
                                    ServerName is the name in the server's certificate, if it is not the host.
                                    Without it, the mysql route also takes a certificate that has no names, if ca.crt has signed it.
                                  maxLength: 253
                                  type: string
                              type: object
                          type: object
                        redis:
                          description: Redis is a Redis or Valkey server.
                          properties:
                            host:
                              description: Host defaults to the VM's own address.
                                It cannot be set for a pool.
                              maxLength: 253
                              pattern: ^[-A-Za-z0-9.:]+$
                              type: string
                            port:
                              description: |-
                                Port defaults to 3306 for mysql, 5432 for postgresql, 6379 for redis and 8778 for jolokia.
                                The other routes need it.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            secretRef:
                              description: |-
                                SecretRef names a Secret with username and password, or token, and optionally ca.crt.
                                It must carry the label cotuner.io/credentials: "true".
                              properties:
                                name:
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            tls:
                              description: TLS, if present, encrypts the connection
                                and verifies the server.
                              properties:
                                serverName:
                                  description: |-
                                    ServerName is the name in the server's certificate, if it is not the host.
                                    Without it, the mysql route also takes a certificate that has no names, if ca.crt has signed it.
                                  maxLength: 253
                                  type: string
                              type: object
                          type: object
                        tomcat:
                          description: Tomcat is the manager application's JMX proxy.
                            Give it a Connector of its own.
                          properties:
                            host:
                              description: Host defaults to the VM's own address.
                                It cannot be set for a pool.
                              maxLength: 253
                              pattern: ^[-A-Za-z0-9.:]+$
                              type: string
                            path:
                              description: Path defaults to /manager/jmxproxy/ for
                                tomcat and /jolokia/ for jolokia. The http route needs
                                it.
                              maxLength: 256
                              pattern: ^/[-A-Za-z0-9._~/]*$
                              type: string
                            port:
                              description: |-
                                Port defaults to 3306 for mysql, 5432 for postgresql, 6379 for redis and 8778 for jolokia.
                                The other routes need it.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            secretRef:
                              description: |-
                                SecretRef names a Secret with username and password, or token, and optionally ca.crt.
                                It must carry the label cotuner.io/credentials: "true".
                              properties:
                                name:
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            tls:
                              description: TLS, if present, encrypts the connection
                                and verifies the server.
                              properties:
                                serverName:
                                  description: |-
                                    ServerName is the name in the server's certificate, if it is not the host.
                                    Without it, the mysql route also takes a certificate that has no names, if ca.crt has signed it.
                                  maxLength: 253
                                  type: string
                              type: object
                          type: object
                        variables:
                          description: Variables are the settings that the mysql,
                            postgresql or redis route sets, all to the same value.
                          items:
                            maxLength: 64
                            pattern: ^[A-Za-z][-A-Za-z0-9_]*$
                            type: string
                          maxItems: 4
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of tomcat, jolokia, mysql, postgresql,
                          redis and http
                        rule: '[has(self.tomcat), has(self.jolokia), has(self.mysql),
                          has(self.postgresql), has(self.redis), has(self.http)].filter(set,
                          set).size() == 1'
                    max:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Max is the greatest value.
                      maxLength: 32
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must not be negative; put a number above 2147483647
                          in quotes
                        rule: type(self) == string || self >= 0 && self <= 2147483647
                    maxShrinkPercent:
                      description: MaxShrinkPercent bounds one decrease. It defaults
                        to 25 for a parameter that consumes memory.
                      format: int32
                      maximum: 100
                      minimum: 1
                      type: integer
                    memoryPerUnit:
                      allOf:
                      - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      - pattern: ^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        MemoryPerUnit is the memory that one unit of the value consumes: 1 for a cache sized in bytes,
                        or 1Mi for a thread. CoTuner keeps that much inside the VM at every moment.
                      maxLength: 16
                      x-kubernetes-int-or-string: true
                    min:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Min is the least value, such as 50, "1.5", 128Mi
                        or 10m. A decimal needs its quotes.
                      maxLength: 32
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must not be negative; put a number above 2147483647
                          in quotes
                        rule: type(self) == string || self >= 0 && self <= 2147483647
                    name:
                      description: Name defaults to the last part of the preset's
                        name.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      type: string
                    needsRestart:
                      description: |-
                        NeedsRestart marks a setting that is read only at start. It changes in the restart window,
                        and only with configMap.readAtStart.
                      type: boolean
                    preset:
                      description: Preset names a known setting, such as tomcat/maxThreads.
                      maxLength: 63
                      minLength: 1
                      type: string
                    step:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Step is the distance between the values that are
                        tried.
                      maxLength: 32
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must not be negative; put a number above 2147483647
                          in quotes
                        rule: type(self) == string || self >= 0 && self <= 2147483647
                    type:
                      description: Type defaults to Choice if there are choices, to
                        Decimal if a bound has a point, and otherwise to Integer.
                      enum:
                      - Integer
                      - Decimal
                      - Bytes
                      - Duration
                      - Choice
                      type: string
                    unit:
                      description: |-
                        Unit is what a bare number means in the file, on the live route and in effectiveValue.
                        It defaults to B for Bytes and s for Duration. In the file, a notation that knows the setting wins.
                        The postgresql and redis routes know their settings' units.
                      enum:
                      - B
                      - Ki
                      - Mi
                      - Gi
                      - ms
                      - s
                      - m
                      - h
                      type: string
                    vm:
                      description: VM names the VM that the server runs on.
                      maxLength: 63
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: set name or preset
                    rule: has(self.name) || has(self.preset)
                  - message: set both min and max, or choices alone
                    rule: 'has(self.choices) ? !has(self.min) && !has(self.max) &&
                      !has(self.step) : has(self.min) && has(self.max)'
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              slo:
                description: SLO is what the application must deliver.
                properties:
                  maxErrorRatio:
                    default: 1%
                    description: MaxErrorRatio is the share of requests that may fail,
                      in percent.
                    maxLength: 12
                    type: string
                    x-kubernetes-validations:
                    - message: must be a percentage below 100, such as 0.5%
                      rule: self.matches('^[0-9]{1,2}([.][0-9]+)?%$')
                  responseTime:
                    description: ResponseTime is the most that metrics.responseTime
                      may be.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a positive duration with a unit, such as 200ms
                      rule: self.matches('^([0-9]+([.][0-9]+)?(us|µs|ms|s|m|h))+$')
                        && duration(self) > duration('0s')
                  throughput:
                    description: Throughput is the requests per second to serve whenever
                      that many are offered.
                    format: int32
                    minimum: 1
                    type: integer
                  weight:
                    default: 1
                    description: Weight decides between applications when the budget
                      cannot meet every SLO.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                required:
                - responseTime
                type: object
              vms:
                description: VMs names those of the cluster's spec.vms that the application
                  runs on.
                items:
                  maxLength: 63
                  type: string
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: set
            required:
            - clusterRef
            - metrics
            - slo
            - vms
            type: object
            x-kubernetes-validations:
            - message: each parameter's vm must be one of spec.vms; it may be left
                out only if there is just one
              rule: '!has(self.parameters) || self.parameters.all(p, has(p.vm) ? p.vm
                in self.vms : size(self.vms) == 1)'
          status:
            default:
              observedGeneration: -1
            description: AppTuningStatus reports the last measurement and the parameters.
            properties:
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
              forecast:
                description: Forecast is the prediction for the time when a change
                  decided now would have landed.
                properties:
                  error:
                    description: Error is the recent relative error of the load forecast.
                    type: string
                  load:
                    description: Load is in requests per second.
                    type: string
                  naiveError:
                    description: NaiveError is that of assuming no change.
                    type: string
                  responseTime:
                    type: string
                  trusted:
                    description: Trusted is true while the forecast beats the naive
                      one, and only then is it acted on.
                    type: boolean
                required:
                - error
                - load
                - naiveError
                - responseTime
                - trusted
                type: object
              measured:
                description: Measured is the last window's sample. It is absent while
                  the sample is unknown.
                properties:
                  errorRatio:
                    type: string
                  responseTime:
                    type: string
                  throughput:
                    description: Throughput is in requests per second.
                    type: string
                  time:
                    format: date-time
                    type: string
                required:
                - throughput
                - time
                type: object
              observedGeneration:
                format: int64
                type: integer
              parameters:
                items:
                  description: ParameterStatus reports one parameter.
                  properties:
                    current:
                      description: Current is the value in effect.
                      type: string
                    message:
                      description: Message says what keeps the parameter from being
                        tuned.
                      type: string
                    name:
                      type: string
                    original:
                      description: Original is the value before CoTuner first changed
                        it.
                      type: string
                    recommended:
                      type: string
                    stored:
                      description: Stored is the value in the ConfigMap.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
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

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: xendomains.cotuner.io
spec:
  group: cotuner.io
  names:
    categories:
    - cotuner
    kind: XenDomain
    listKind: XenDomainList
    plural: xendomains
    shortNames:
    - xd
    singular: xendomain
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.host
      name: Host
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.size.cpu
      name: CPU
      type: string
    - jsonPath: .status.size.memory
      name: Memory
      type: string
    - jsonPath: .status.conditions[?(@.type=="Applied")].reason
      name: Request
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
        description: |-
          XenDomain carries the operator's requests to one Xen domain, and the agent's report on it.
          CoTuner creates it from a grant in a XenHost.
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
            description: |-
              XenDomainSpec is the latest request to the agent. Every field is the operator's, so keep it out of Git.
              The agent carries out each generation once: it does not undo what is later changed on the host.
            properties:
              boot:
                description: Boot, if set, voids the request unless it equals status.boot.
                maxLength: 128
                type: string
              cpu:
                anyOf:
                - type: integer
                - type: string
                description: CPU is the number of cores. It sets the cap, and the
                  number of vCPUs that holds it.
                maxLength: 32
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 10m to 1024 cores, such as 2 or 500m
                  rule: '!quantity(string(self)).isLessThan(quantity(''10m'')) &&
                    !quantity(string(self)).isGreaterThan(quantity(''1024''))'
              host:
                description: Host is the XenHost to migrate the domain to, or to start
                  it on.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              memory:
                anyOf:
                - type: integer
                - type: string
                description: Memory is the balloon's target.
                maxLength: 32
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 64Mi to 64Ti; give a unit, such as 2Gi
                  rule: '!quantity(string(self)).isLessThan(quantity(''64Mi'')) &&
                    !quantity(string(self)).isGreaterThan(quantity(''64Ti''))'
              memoryEvidence:
                description: |-
                  MemoryEvidence is Query if the sender measured the guest's memory itself.
                  Otherwise memory shrinks only on a fresh report from the guest.
                enum:
                - GuestReport
                - Query
                type: string
              notAfter:
                description: NotAfter, if set, voids the request unless the agent
                  has begun it by then.
                format: date-time
                type: string
              runState:
                description: RunState starts the domain from its config file, shuts
                  it down cleanly, or reboots it.
                enum:
                - Running
                - Stopped
                - Restarted
                type: string
            type: object
            x-kubernetes-validations:
            - message: ask for a size apart from a start, stop or move
              rule: '!(has(self.cpu) || has(self.memory)) || (!has(self.host) && (!has(self.runState)
                || self.runState == ''Restarted''))'
            - message: host goes only with runState Running
              rule: '!has(self.host) || !has(self.runState) || self.runState == ''Running'''
          status:
            default:
              observedGeneration: -1
            description: XenDomainStatus is the agent's report on a domain.
            properties:
              boot:
                description: 'Boot changes whenever the domain is built anew: by a
                  start, a reboot or a migration.'
                type: string
              ceiling:
                description: Ceiling is the most that the domain could take now, were
                  there room on the host.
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
                description: Conditions are Ready, for whether an agent can tune the
                  domain, and Applied, for the latest request.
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
              floor:
                description: Floor is the least that the agent would give the domain
                  now, given evidence on its memory.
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
              host:
                description: Host is the XenHost whose agent answers for the domain.
                type: string
              id:
                description: ID is the domain's number in xl list.
                format: int32
                type: integer
              observedGeneration:
                format: int64
                type: integer
              obstacles:
                items:
                  description: XenObstacle is something that narrows the sizes that
                    a domain can take.
                  properties:
                    message:
                      type: string
                    reason:
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - reason
                x-kubernetes-list-type: map
              operation:
                description: |-
                  XenOperation is work in progress. It is recorded before it begins, so that a restarted agent
                  follows it instead of repeating it.
                properties:
                  boot:
                    description: Boot is the domain's when the operation began.
                    type: string
                  from:
                    description: From is the size that a resize began at.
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
                  generation:
                    description: Generation is that of the request.
                    format: int64
                    type: integer
                  kind:
                    description: XenOperationKind is a thing that the agent does to
                      a domain.
                    enum:
                    - Resize
                    - Start
                    - Stop
                    - Restart
                    - Migrate
                    type: string
                  peer:
                    description: Peer is the XenHost that a migration goes to.
                    type: string
                  startedAt:
                    format: date-time
                    type: string
                required:
                - generation
                - kind
                - startedAt
                type: object
              size:
                description: Size is what the guest has, or last had. Its CPU is the
                  lower of the cap and the online vCPUs.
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
              state:
                description: XenDomainState is what a domain is doing.
                enum:
                - Running
                - Paused
                - Transitioning
                - Stopped
                type: string
              target:
                description: Target is the size that Xen is taking the guest to.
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
              uuid:
                type: string
              vcpus:
                description: VCPUs counts the online ones.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

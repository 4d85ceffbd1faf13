# Generated from kubevirt.io/api (Apache-2.0, the KubeVirt authors) by make generate-standin. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: virtualmachinepools.pool.kubevirt.io
spec:
  group: pool.kubevirt.io
  names:
    kind: VirtualMachinePool
    listKind: VirtualMachinePoolList
    plural: virtualmachinepools
    singular: virtualmachinepool
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                x-kubernetes-int-or-string: true
              nameGeneration:
                properties:
                  appendIndexToConfigMapRefs:
                    type: boolean
                  appendIndexToSecretRefs:
                    type: boolean
                type: object
              paused:
                type: boolean
              replicas:
                format: int32
                type: integer
              scaleInStrategy:
                properties:
                  proactive:
                    properties:
                      selectionPolicy:
                        properties:
                          basePolicy:
                            enum:
                            - Random
                            - DescendingOrder
                            type: string
                        type: object
                    type: object
                type: object
              selector:
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                        values:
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
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              virtualMachineTemplate:
                properties:
                  metadata:
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      finalizers:
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    properties:
                      dataVolumeTemplates:
                        items:
                          nullable: true
                          properties:
                            apiVersion:
                              type: string
                            kind:
                              type: string
                            metadata:
                              nullable: true
                              properties:
                                annotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                finalizers:
                                  items:
                                    type: string
                                  type: array
                                labels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                name:
                                  type: string
                                namespace:
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            spec:
                              properties:
                                checkpoints:
                                  items:
                                    properties:
                                      current:
                                        type: string
                                      previous:
                                        type: string
                                    required:
                                    - current
                                    - previous
                                    type: object
                                  type: array
                                contentType:
                                  enum:
                                  - kubevirt
                                  - archive
                                  type: string
                                finalCheckpoint:
                                  type: boolean
                                preallocation:
                                  type: boolean
                                priorityClassName:
                                  type: string
                                pvc:
                                  properties:
                                    accessModes:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    dataSource:
                                      properties:
                                        apiGroup:
                                          type: string
                                        kind:
                                          type: string
                                        name:
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    dataSourceRef:
                                      properties:
                                        apiGroup:
                                          type: string
                                        kind:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    resources:
                                      properties:
                                        limits:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                        requests:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                      type: object
                                    selector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    storageClassName:
                                      type: string
                                    volumeAttributesClassName:
                                      type: string
                                    volumeMode:
                                      type: string
                                    volumeName:
                                      type: string
                                  type: object
                                source:
                                  properties:
                                    blank:
                                      type: object
                                    gcs:
                                      properties:
                                        secretRef:
                                          type: string
                                        url:
                                          type: string
                                      required:
                                      - url
                                      type: object
                                    http:
                                      properties:
                                        certConfigMap:
                                          type: string
                                        extraHeaders:
                                          items:
                                            type: string
                                          type: array
                                        secretExtraHeaders:
                                          items:
                                            type: string
                                          type: array
                                        secretRef:
                                          type: string
                                        url:
                                          type: string
                                      required:
                                      - url
                                      type: object
                                    imageio:
                                      properties:
                                        certConfigMap:
                                          type: string
                                        diskId:
                                          type: string
                                        secretRef:
                                          type: string
                                        url:
                                          type: string
                                      required:
                                      - diskId
                                      - url
                                      type: object
                                    pvc:
                                      properties:
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                      required:
                                      - name
                                      - namespace
                                      type: object
                                    registry:
                                      properties:
                                        certConfigMap:
                                          type: string
                                        imageStream:
                                          type: string
                                        pullMethod:
                                          type: string
                                        secretRef:
                                          type: string
                                        url:
                                          type: string
                                      type: object
                                    s3:
                                      properties:
                                        certConfigMap:
                                          type: string
                                        secretRef:
                                          type: string
                                        url:
                                          type: string
                                      required:
                                      - url
                                      type: object
                                    snapshot:
                                      properties:
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                      required:
                                      - name
                                      - namespace
                                      type: object
                                    upload:
                                      type: object
                                    vddk:
                                      properties:
                                        backingFile:
                                          type: string
                                        initImageURL:
                                          type: string
                                        secretRef:
                                          type: string
                                        thumbprint:
                                          type: string
                                        url:
                                          type: string
                                        uuid:
                                          type: string
                                      type: object
                                  type: object
                                sourceRef:
                                  properties:
                                    kind:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                storage:
                                  properties:
                                    accessModes:
                                      items:
                                        type: string
                                      type: array
                                    dataSource:
                                      properties:
                                        apiGroup:
                                          type: string
                                        kind:
                                          type: string
                                        name:
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    dataSourceRef:
                                      properties:
                                        apiGroup:
                                          type: string
                                        kind:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    resources:
                                      properties:
                                        limits:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                        requests:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                      type: object
                                    selector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    storageClassName:
                                      type: string
                                    volumeMode:
                                      type: string
                                    volumeName:
                                      type: string
                                  type: object
                              type: object
                            status:
                              nullable: true
                              type: object
                          required:
                          - spec
                          type: object
                        type: array
                      instancetype:
                        properties:
                          inferFromVolume:
                            type: string
                          inferFromVolumeFailurePolicy:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          revisionName:
                            type: string
                        type: object
                      preference:
                        properties:
                          inferFromVolume:
                            type: string
                          inferFromVolumeFailurePolicy:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          revisionName:
                            type: string
                        type: object
                      runStrategy:
                        type: string
                      running:
                        type: boolean
                      template:
                        properties:
                          metadata:
                            nullable: true
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              finalizers:
                                items:
                                  type: string
                                type: array
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                              name:
                                type: string
                              namespace:
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          spec:
                            properties:
                              accessCredentials:
                                items:
                                  properties:
                                    sshPublicKey:
                                      properties:
                                        propagationMethod:
                                          properties:
                                            configDrive:
                                              type: object
                                            noCloud:
                                              type: object
                                            qemuGuestAgent:
                                              properties:
                                                users:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: set
                                              required:
                                              - users
                                              type: object
                                          type: object
                                        source:
                                          properties:
                                            secret:
                                              properties:
                                                secretName:
                                                  type: string
                                              required:
                                              - secretName
                                              type: object
                                          type: object
                                      required:
                                      - propagationMethod
                                      - source
                                      type: object
                                    userPassword:
                                      properties:
                                        propagationMethod:
                                          properties:
                                            qemuGuestAgent:
                                              type: object
                                          type: object
                                        source:
                                          properties:
                                            secret:
                                              properties:
                                                secretName:
                                                  type: string
                                              required:
                                              - secretName
                                              type: object
                                          type: object
                                      required:
                                      - propagationMethod
                                      - source
                                      type: object
                                  type: object
                                maxItems: 256
                                type: array
                                x-kubernetes-list-type: atomic
                              affinity:
                                properties:
                                  nodeAffinity:
                                    properties:
                                      preferredDuringSchedulingIgnoredDuringExecution:
                                        items:
                                          properties:
                                            preference:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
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
                                                matchFields:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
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
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            weight:
                                              format: int32
                                              type: integer
                                          required:
                                          - preference
                                          - weight
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      requiredDuringSchedulingIgnoredDuringExecution:
                                        properties:
                                          nodeSelectorTerms:
                                            items:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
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
                                                matchFields:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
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
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - nodeSelectorTerms
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    type: object
                                  podAffinity:
                                    properties:
                                      preferredDuringSchedulingIgnoredDuringExecution:
                                        items:
                                          properties:
                                            podAffinityTerm:
                                              properties:
                                                labelSelector:
                                                  properties:
                                                    matchExpressions:
                                                      items:
                                                        properties:
                                                          key:
                                                            type: string
                                                          operator:
                                                            type: string
                                                          values:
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
                                                      type: object
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                matchLabelKeys:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                mismatchLabelKeys:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                namespaceSelector:
                                                  properties:
                                                    matchExpressions:
                                                      items:
                                                        properties:
                                                          key:
                                                            type: string
                                                          operator:
                                                            type: string
                                                          values:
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
                                                      type: object
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                namespaces:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                topologyKey:
                                                  type: string
                                              required:
                                              - topologyKey
                                              type: object
                                            weight:
                                              format: int32
                                              type: integer
                                          required:
                                          - podAffinityTerm
                                          - weight
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      requiredDuringSchedulingIgnoredDuringExecution:
                                        items:
                                          properties:
                                            labelSelector:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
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
                                                  type: object
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            matchLabelKeys:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            mismatchLabelKeys:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            namespaceSelector:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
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
                                                  type: object
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            namespaces:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            topologyKey:
                                              type: string
                                          required:
                                          - topologyKey
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                  podAntiAffinity:
                                    properties:
                                      preferredDuringSchedulingIgnoredDuringExecution:
                                        items:
                                          properties:
                                            podAffinityTerm:
                                              properties:
                                                labelSelector:
                                                  properties:
                                                    matchExpressions:
                                                      items:
                                                        properties:
                                                          key:
                                                            type: string
                                                          operator:
                                                            type: string
                                                          values:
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
                                                      type: object
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                matchLabelKeys:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                mismatchLabelKeys:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                namespaceSelector:
                                                  properties:
                                                    matchExpressions:
                                                      items:
                                                        properties:
                                                          key:
                                                            type: string
                                                          operator:
                                                            type: string
                                                          values:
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
                                                      type: object
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                namespaces:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                topologyKey:
                                                  type: string
                                              required:
                                              - topologyKey
                                              type: object
                                            weight:
                                              format: int32
                                              type: integer
                                          required:
                                          - podAffinityTerm
                                          - weight
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      requiredDuringSchedulingIgnoredDuringExecution:
                                        items:
                                          properties:
                                            labelSelector:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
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
                                                  type: object
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            matchLabelKeys:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            mismatchLabelKeys:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            namespaceSelector:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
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
                                                  type: object
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            namespaces:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            topologyKey:
                                              type: string
                                          required:
                                          - topologyKey
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                type: object
                              architecture:
                                type: string
                              dnsConfig:
                                properties:
                                  nameservers:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  options:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  searches:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              dnsPolicy:
                                type: string
                              domain:
                                properties:
                                  chassis:
                                    properties:
                                      asset:
                                        type: string
                                      manufacturer:
                                        type: string
                                      serial:
                                        type: string
                                      sku:
                                        type: string
                                      version:
                                        type: string
                                    type: object
                                  clock:
                                    properties:
                                      timer:
                                        properties:
                                          hpet:
                                            properties:
                                              present:
                                                type: boolean
                                              tickPolicy:
                                                type: string
                                            type: object
                                          hyperv:
                                            properties:
                                              present:
                                                type: boolean
                                            type: object
                                          kvm:
                                            properties:
                                              present:
                                                type: boolean
                                            type: object
                                          pit:
                                            properties:
                                              present:
                                                type: boolean
                                              tickPolicy:
                                                type: string
                                            type: object
                                          rtc:
                                            properties:
                                              present:
                                                type: boolean
                                              tickPolicy:
                                                type: string
                                              track:
                                                type: string
                                            type: object
                                        type: object
                                      timezone:
                                        type: string
                                      utc:
                                        properties:
                                          offsetSeconds:
                                            type: integer
                                        type: object
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  cpu:
                                    properties:
                                      cores:
                                        format: int32
                                        type: integer
                                      dedicatedCpuPlacement:
                                        type: boolean
                                      features:
                                        items:
                                          properties:
                                            name:
                                              type: string
                                            policy:
                                              type: string
                                          required:
                                          - name
                                          type: object
                                        type: array
                                      isolateEmulatorThread:
                                        type: boolean
                                      maxSockets:
                                        format: int32
                                        type: integer
                                      model:
                                        type: string
                                      numa:
                                        properties:
                                          guestMappingPassthrough:
                                            type: object
                                        type: object
                                      realtime:
                                        properties:
                                          mask:
                                            type: string
                                        type: object
                                      sockets:
                                        format: int32
                                        type: integer
                                      threads:
                                        format: int32
                                        type: integer
                                    type: object
                                  devices:
                                    properties:
                                      autoattachGraphicsDevice:
                                        type: boolean
                                      autoattachInputDevice:
                                        type: boolean
                                      autoattachMemBalloon:
                                        type: boolean
                                      autoattachPodInterface:
                                        type: boolean
                                      autoattachSerialConsole:
                                        type: boolean
                                      autoattachVSOCK:
                                        type: boolean
                                      blockMultiQueue:
                                        type: boolean
                                      clientPassthrough:
                                        type: object
                                      disableHotplug:
                                        type: boolean
                                      disks:
                                        items:
                                          properties:
                                            blockSize:
                                              properties:
                                                custom:
                                                  properties:
                                                    logical:
                                                      type: integer
                                                    physical:
                                                      type: integer
                                                  required:
                                                  - logical
                                                  - physical
                                                  type: object
                                                matchVolume:
                                                  properties:
                                                    enabled:
                                                      type: boolean
                                                  type: object
                                              type: object
                                            bootOrder:
                                              type: integer
                                            cache:
                                              type: string
                                            cdrom:
                                              properties:
                                                bus:
                                                  type: string
                                                readonly:
                                                  type: boolean
                                                tray:
                                                  type: string
                                              type: object
                                            dedicatedIOThread:
                                              type: boolean
                                            disk:
                                              properties:
                                                bus:
                                                  type: string
                                                pciAddress:
                                                  type: string
                                                readonly:
                                                  type: boolean
                                              type: object
                                            errorPolicy:
                                              type: string
                                            io:
                                              type: string
                                            lun:
                                              properties:
                                                bus:
                                                  type: string
                                                readonly:
                                                  type: boolean
                                                reservation:
                                                  type: boolean
                                              type: object
                                            name:
                                              type: string
                                            serial:
                                              type: string
                                            shareable:
                                              type: boolean
                                            tag:
                                              type: string
                                          required:
                                          - name
                                          type: object
                                        maxItems: 256
                                        type: array
                                      downwardMetrics:
                                        type: object
                                      filesystems:
                                        items:
                                          properties:
                                            name:
                                              type: string
                                            virtiofs:
                                              type: object
                                          required:
                                          - name
                                          - virtiofs
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      gpus:
                                        items:
                                          properties:
                                            claimName:
                                              type: string
                                            deviceName:
                                              type: string
                                            name:
                                              type: string
                                            requestName:
                                              type: string
                                            tag:
                                              type: string
                                            virtualGPUOptions:
                                              properties:
                                                display:
                                                  properties:
                                                    enabled:
                                                      type: boolean
                                                    ramFB:
                                                      properties:
                                                        enabled:
                                                          type: boolean
                                                      type: object
                                                  type: object
                                              type: object
                                          required:
                                          - name
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      hostDevices:
                                        items:
                                          properties:
                                            claimName:
                                              type: string
                                            deviceName:
                                              type: string
                                            name:
                                              type: string
                                            requestName:
                                              type: string
                                            tag:
                                              type: string
                                          required:
                                          - name
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      inputs:
                                        items:
                                          properties:
                                            bus:
                                              type: string
                                            name:
                                              type: string
                                            type:
                                              type: string
                                          required:
                                          - name
                                          - type
                                          type: object
                                        type: array
                                      interfaces:
                                        items:
                                          properties:
                                            acpiIndex:
                                              type: integer
                                            binding:
                                              properties:
                                                name:
                                                  type: string
                                              required:
                                              - name
                                              type: object
                                            bootOrder:
                                              type: integer
                                            bridge:
                                              type: object
                                            dhcpOptions:
                                              properties:
                                                bootFileName:
                                                  type: string
                                                ntpServers:
                                                  items:
                                                    type: string
                                                  type: array
                                                privateOptions:
                                                  items:
                                                    properties:
                                                      option:
                                                        type: integer
                                                      value:
                                                        type: string
                                                    required:
                                                    - option
                                                    - value
                                                    type: object
                                                  type: array
                                                tftpServerName:
                                                  type: string
                                              type: object
                                            macAddress:
                                              type: string
                                            macvtap:
                                              type: object
                                            masquerade:
                                              type: object
                                            model:
                                              type: string
                                            name:
                                              type: string
                                            passt:
                                              type: object
                                            pciAddress:
                                              type: string
                                            ports:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  port:
                                                    format: int32
                                                    type: integer
                                                  protocol:
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              type: array
                                            slirp:
                                              type: object
                                            sriov:
                                              type: object
                                            state:
                                              type: string
                                            tag:
                                              type: string
                                          required:
                                          - name
                                          type: object
                                        maxItems: 256
                                        type: array
                                      logSerialConsole:
                                        type: boolean
                                      networkInterfaceMultiqueue:
                                        type: boolean
                                      panicDevices:
                                        items:
                                          properties:
                                            model:
                                              type: string
                                          type: object
                                        type: array
                                      rng:
                                        type: object
                                      sound:
                                        properties:
                                          model:
                                            type: string
                                          name:
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      tpm:
                                        properties:
                                          enabled:
                                            type: boolean
                                          persistent:
                                            type: boolean
                                        type: object
                                      useVirtioTransitional:
                                        type: boolean
                                      video:
                                        properties:
                                          type:
                                            type: string
                                        type: object
                                      watchdog:
                                        properties:
                                          diag288:
                                            properties:
                                              action:
                                                type: string
                                            type: object
                                          i6300esb:
                                            properties:
                                              action:
                                                type: string
                                            type: object
                                          name:
                                            type: string
                                        required:
                                        - name
                                        type: object
                                    type: object
                                  features:
                                    properties:
                                      acpi:
                                        properties:
                                          enabled:
                                            type: boolean
                                        type: object
                                      apic:
                                        properties:
                                          enabled:
                                            type: boolean
                                          endOfInterrupt:
                                            type: boolean
                                        type: object
                                      hyperv:
                                        properties:
                                          evmcs:
                                            properties:
                                              enabled:
                                                type: boolean
                                            type: object
                                          frequencies:
                                            properties:
                                              enabled:
                                                type: boolean
                                            type: object
                                          ipi:
                                            properties:
                                              enabled:
                                                type: boolean
                                            type: object
                                          reenlightenment:
                                            properties:
                                              enabled:
                                                type: boolean
                                            type: object
                                          relaxed:
                                            properties:
                                              enabled:
                                                type: boolean
                                            type: object
                                          reset:
                                            properties:
                                              enabled:
                                                type: boolean
                                            type: object
                                          runtime:
                                            properties:
                                              enabled:
                                                type: boolean
                                            type: object
                                          spinlocks:
                                            properties:
                                              enabled:
                                                type: boolean
                                              spinlocks:
                                                format: int32
                                                type: integer
                                            type: object
                                          synic:
                                            properties:
                                              enabled:
                                                type: boolean
                                            type: object
                                          synictimer:
                                            properties:
                                              direct:
                                                properties:
                                                  enabled:
                                                    type: boolean
                                                type: object
                                              enabled:
                                                type: boolean
                                            type: object
                                          tlbflush:
                                            properties:
                                              enabled:
                                                type: boolean
                                            type: object
                                          vapic:
                                            properties:
                                              enabled:
                                                type: boolean
                                            type: object
                                          vendorid:
                                            properties:
                                              enabled:
                                                type: boolean
                                              vendorid:
                                                type: string
                                            type: object
                                          vpindex:
                                            properties:
                                              enabled:
                                                type: boolean
                                            type: object
                                        type: object
                                      hypervPassthrough:
                                        properties:
                                          enabled:
                                            type: boolean
                                        type: object
                                      kvm:
                                        properties:
                                          hidden:
                                            type: boolean
                                        type: object
                                      pvspinlock:
                                        properties:
                                          enabled:
                                            type: boolean
                                        type: object
                                      smm:
                                        properties:
                                          enabled:
                                            type: boolean
                                        type: object
                                    type: object
                                  firmware:
                                    properties:
                                      acpi:
                                        properties:
                                          msdmNameRef:
                                            type: string
                                          slicNameRef:
                                            type: string
                                        type: object
                                      bootloader:
                                        properties:
                                          bios:
                                            properties:
                                              useSerial:
                                                type: boolean
                                            type: object
                                          efi:
                                            properties:
                                              persistent:
                                                type: boolean
                                              secureBoot:
                                                type: boolean
                                            type: object
                                        type: object
                                      kernelBoot:
                                        properties:
                                          container:
                                            properties:
                                              image:
                                                type: string
                                              imagePullPolicy:
                                                type: string
                                              imagePullSecret:
                                                type: string
                                              initrdPath:
                                                type: string
                                              kernelPath:
                                                type: string
                                            required:
                                            - image
                                            type: object
                                          kernelArgs:
                                            type: string
                                        type: object
                                      serial:
                                        type: string
                                      uuid:
                                        type: string
                                    type: object
                                  ioThreads:
                                    properties:
                                      supplementalPoolThreadCount:
                                        format: int32
                                        type: integer
                                    type: object
                                  ioThreadsPolicy:
                                    type: string
                                  launchSecurity:
                                    properties:
                                      sev:
                                        properties:
                                          attestation:
                                            type: object
                                          dhCert:
                                            type: string
                                          policy:
                                            properties:
                                              encryptedState:
                                                type: boolean
                                            type: object
                                          session:
                                            type: string
                                        type: object
                                    type: object
                                  machine:
                                    properties:
                                      type:
                                        type: string
                                    type: object
                                  memory:
                                    properties:
                                      guest:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                        x-kubernetes-int-or-string: true
                                      hugepages:
                                        properties:
                                          pageSize:
                                            type: string
                                        type: object
                                      maxGuest:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                        x-kubernetes-int-or-string: true
                                    type: object
                                  resources:
                                    properties:
                                      limits:
                                        additionalProperties:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                          x-kubernetes-int-or-string: true
                                        type: object
                                      overcommitGuestOverhead:
                                        type: boolean
                                      requests:
                                        additionalProperties:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                          x-kubernetes-int-or-string: true
                                        type: object
                                    type: object
                                required:
                                - devices
                                type: object
                              evictionStrategy:
                                type: string
                              hostname:
                                type: string
                              livenessProbe:
                                properties:
                                  exec:
                                    properties:
                                      command:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                  failureThreshold:
                                    format: int32
                                    type: integer
                                  guestAgentPing:
                                    type: object
                                  httpGet:
                                    properties:
                                      host:
                                        type: string
                                      httpHeaders:
                                        items:
                                          properties:
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      path:
                                        type: string
                                      port:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        x-kubernetes-int-or-string: true
                                      protocol:
                                        type: string
                                      scheme:
                                        type: string
                                    required:
                                    - port
                                    type: object
                                  initialDelaySeconds:
                                    format: int32
                                    type: integer
                                  periodSeconds:
                                    format: int32
                                    type: integer
                                  successThreshold:
                                    format: int32
                                    type: integer
                                  tcpSocket:
                                    properties:
                                      host:
                                        type: string
                                      port:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        x-kubernetes-int-or-string: true
                                    required:
                                    - port
                                    type: object
                                  timeoutSeconds:
                                    format: int32
                                    type: integer
                                type: object
                              networks:
                                items:
                                  properties:
                                    multus:
                                      properties:
                                        default:
                                          type: boolean
                                        networkName:
                                          type: string
                                      required:
                                      - networkName
                                      type: object
                                    name:
                                      type: string
                                    pod:
                                      properties:
                                        vmIPv6NetworkCIDR:
                                          type: string
                                        vmNetworkCIDR:
                                          type: string
                                      type: object
                                  required:
                                  - name
                                  type: object
                                maxItems: 256
                                type: array
                              nodeSelector:
                                additionalProperties:
                                  type: string
                                type: object
                              priorityClassName:
                                type: string
                              readinessProbe:
                                properties:
                                  exec:
                                    properties:
                                      command:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                  failureThreshold:
                                    format: int32
                                    type: integer
                                  guestAgentPing:
                                    type: object
                                  httpGet:
                                    properties:
                                      host:
                                        type: string
                                      httpHeaders:
                                        items:
                                          properties:
                                            name:
                                              type: string
                                            value:
                                              type: string
                                          required:
                                          - name
                                          - value
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      path:
                                        type: string
                                      port:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        x-kubernetes-int-or-string: true
                                      protocol:
                                        type: string
                                      scheme:
                                        type: string
                                    required:
                                    - port
                                    type: object
                                  initialDelaySeconds:
                                    format: int32
                                    type: integer
                                  periodSeconds:
                                    format: int32
                                    type: integer
                                  successThreshold:
                                    format: int32
                                    type: integer
                                  tcpSocket:
                                    properties:
                                      host:
                                        type: string
                                      port:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        x-kubernetes-int-or-string: true
                                    required:
                                    - port
                                    type: object
                                  timeoutSeconds:
                                    format: int32
                                    type: integer
                                type: object
                              resourceClaims:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    resourceClaimName:
                                      type: string
                                    resourceClaimTemplateName:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              schedulerName:
                                type: string
                              startStrategy:
                                type: string
                              subdomain:
                                type: string
                              terminationGracePeriodSeconds:
                                format: int64
                                type: integer
                              tolerations:
                                items:
                                  properties:
                                    effect:
                                      type: string
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    tolerationSeconds:
                                      format: int64
                                      type: integer
                                    value:
                                      type: string
                                  type: object
                                type: array
                              topologySpreadConstraints:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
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
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    maxSkew:
                                      format: int32
                                      type: integer
                                    minDomains:
                                      format: int32
                                      type: integer
                                    nodeAffinityPolicy:
                                      type: string
                                    nodeTaintsPolicy:
                                      type: string
                                    topologyKey:
                                      type: string
                                    whenUnsatisfiable:
                                      type: string
                                  required:
                                  - maxSkew
                                  - topologyKey
                                  - whenUnsatisfiable
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - topologyKey
                                - whenUnsatisfiable
                                x-kubernetes-list-type: map
                              volumes:
                                items:
                                  properties:
                                    cloudInitConfigDrive:
                                      properties:
                                        networkData:
                                          type: string
                                        networkDataBase64:
                                          type: string
                                        networkDataSecretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        secretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        userData:
                                          type: string
                                        userDataBase64:
                                          type: string
                                      type: object
                                    cloudInitNoCloud:
                                      properties:
                                        networkData:
                                          type: string
                                        networkDataBase64:
                                          type: string
                                        networkDataSecretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        secretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        userData:
                                          type: string
                                        userDataBase64:
                                          type: string
                                      type: object
                                    configMap:
                                      properties:
                                        name:
                                          default: ""
                                          type: string
                                        optional:
                                          type: boolean
                                        volumeLabel:
                                          type: string
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    containerDisk:
                                      properties:
                                        image:
                                          type: string
                                        imagePullPolicy:
                                          type: string
                                        imagePullSecret:
                                          type: string
                                        path:
                                          type: string
                                      required:
                                      - image
                                      type: object
                                    dataVolume:
                                      properties:
                                        hotpluggable:
                                          type: boolean
                                        name:
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    downwardAPI:
                                      properties:
                                        fields:
                                          items:
                                            properties:
                                              fieldRef:
                                                properties:
                                                  apiVersion:
                                                    type: string
                                                  fieldPath:
                                                    type: string
                                                required:
                                                - fieldPath
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              mode:
                                                format: int32
                                                type: integer
                                              path:
                                                type: string
                                              resourceFieldRef:
                                                properties:
                                                  containerName:
                                                    type: string
                                                  divisor:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                    x-kubernetes-int-or-string: true
                                                  resource:
                                                    type: string
                                                required:
                                                - resource
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              user:
                                                format: int64
                                                type: integer
                                            required:
                                            - path
                                            type: object
                                          type: array
                                        volumeLabel:
                                          type: string
                                      type: object
                                    downwardMetrics:
                                      type: object
                                    emptyDisk:
                                      properties:
                                        capacity:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - capacity
                                      type: object
                                    ephemeral:
                                      properties:
                                        persistentVolumeClaim:
                                          properties:
                                            claimName:
                                              type: string
                                            readOnly:
                                              type: boolean
                                          required:
                                          - claimName
                                          type: object
                                      type: object
                                    hostDisk:
                                      properties:
                                        capacity:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                          x-kubernetes-int-or-string: true
                                        path:
                                          type: string
                                        shared:
                                          type: boolean
                                        type:
                                          type: string
                                      required:
                                      - path
                                      - type
                                      type: object
                                    memoryDump:
                                      properties:
                                        claimName:
                                          type: string
                                        hotpluggable:
                                          type: boolean
                                        readOnly:
                                          type: boolean
                                      required:
                                      - claimName
                                      type: object
                                    name:
                                      type: string
                                    persistentVolumeClaim:
                                      properties:
                                        claimName:
                                          type: string
                                        hotpluggable:
                                          type: boolean
                                        readOnly:
                                          type: boolean
                                      required:
                                      - claimName
                                      type: object
                                    secret:
                                      properties:
                                        optional:
                                          type: boolean
                                        secretName:
                                          type: string
                                        volumeLabel:
                                          type: string
                                      type: object
                                    serviceAccount:
                                      properties:
                                        serviceAccountName:
                                          type: string
                                      type: object
                                    sysprep:
                                      properties:
                                        configMap:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        secret:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                      type: object
                                  required:
                                  - name
                                  type: object
                                maxItems: 256
                                type: array
                            required:
                            - domain
                            type: object
                        type: object
                      updateVolumesStrategy:
                        type: string
                    required:
                    - template
                    type: object
                type: object
            required:
            - selector
            - virtualMachineTemplate
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastProbeTime:
                      format: date-time
                      nullable: true
                      type: string
                    lastTransitionTime:
                      format: date-time
                      nullable: true
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              labelSelector:
                type: string
              readyReplicas:
                format: int32
                type: integer
              replicas:
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.labelSelector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
status:
  acceptedNames:
    kind: ""
    plural: ""
  conditions: null
  storedVersions: null

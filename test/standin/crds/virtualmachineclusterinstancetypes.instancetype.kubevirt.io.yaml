# Generated from kubevirt.io/api (Apache-2.0, the KubeVirt authors) by make generate-standin. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: virtualmachineclusterinstancetypes.instancetype.kubevirt.io
spec:
  group: instancetype.kubevirt.io
  names:
    kind: VirtualMachineClusterInstancetype
    listKind: VirtualMachineClusterInstancetypeList
    plural: virtualmachineclusterinstancetypes
    singular: virtualmachineclusterinstancetype
  scope: Cluster
  versions:
  - name: v1beta1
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
              annotations:
                additionalProperties:
                  type: string
                type: object
              cpu:
                properties:
                  dedicatedCPUPlacement:
                    type: boolean
                  guest:
                    format: int32
                    type: integer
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
                required:
                - guest
                type: object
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
                  overcommitPercent:
                    maximum: 100
                    minimum: 0
                    type: integer
                required:
                - guest
                type: object
              nodeSelector:
                additionalProperties:
                  type: string
                type: object
              schedulerName:
                type: string
            required:
            - cpu
            - memory
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
status:
  acceptedNames:
    kind: ""
    plural: ""
  conditions: null
  storedVersions: null

# Generated from kubevirt.io/api (Apache-2.0, the KubeVirt authors) by make generate-standin. DO NOT EDIT.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: virtualmachinepreferences.instancetype.kubevirt.io
spec:
  group: instancetype.kubevirt.io
  names:
    kind: VirtualMachinePreference
    listKind: VirtualMachinePreferenceList
    plural: virtualmachinepreferences
    singular: virtualmachinepreference
  scope: Namespaced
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
              clock:
                properties:
                  preferredClockOffset:
                    properties:
                      timezone:
                        type: string
                      utc:
                        properties:
                          offsetSeconds:
                            type: integer
                        type: object
                    type: object
                  preferredTimer:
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
                type: object
              cpu:
                properties:
                  preferredCPUFeatures:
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
                  preferredCPUTopology:
                    type: string
                  spreadOptions:
                    properties:
                      across:
                        type: string
                      ratio:
                        format: int32
                        type: integer
                    type: object
                type: object
              devices:
                properties:
                  preferredAutoattachGraphicsDevice:
                    type: boolean
                  preferredAutoattachInputDevice:
                    type: boolean
                  preferredAutoattachMemBalloon:
                    type: boolean
                  preferredAutoattachPodInterface:
                    type: boolean
                  preferredAutoattachSerialConsole:
                    type: boolean
                  preferredBlockMultiQueue:
                    type: boolean
                  preferredCdromBus:
                    type: string
                  preferredDisableHotplug:
                    type: boolean
                  preferredDiskBlockSize:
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
                  preferredDiskBus:
                    type: string
                  preferredDiskCache:
                    type: string
                  preferredDiskDedicatedIoThread:
                    type: boolean
                  preferredDiskIO:
                    type: string
                  preferredInputBus:
                    type: string
                  preferredInputType:
                    type: string
                  preferredInterfaceMasquerade:
                    type: object
                  preferredInterfaceModel:
                    type: string
                  preferredLunBus:
                    type: string
                  preferredNetworkInterfaceMultiQueue:
                    type: boolean
                  preferredPanicDeviceModel:
                    type: string
                  preferredRng:
                    type: object
                  preferredSoundModel:
                    type: string
                  preferredTPM:
                    properties:
                      enabled:
                        type: boolean
                      persistent:
                        type: boolean
                    type: object
                  preferredUseVirtioTransitional:
                    type: boolean
                  preferredVirtualGPUOptions:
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
                type: object
              features:
                properties:
                  preferredAcpi:
                    properties:
                      enabled:
                        type: boolean
                    type: object
                  preferredApic:
                    properties:
                      enabled:
                        type: boolean
                      endOfInterrupt:
                        type: boolean
                    type: object
                  preferredHyperv:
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
                  preferredKvm:
                    properties:
                      hidden:
                        type: boolean
                    type: object
                  preferredPvspinlock:
                    properties:
                      enabled:
                        type: boolean
                    type: object
                  preferredSmm:
                    properties:
                      enabled:
                        type: boolean
                    type: object
                type: object
              firmware:
                properties:
                  preferredEfi:
                    properties:
                      persistent:
                        type: boolean
                      secureBoot:
                        type: boolean
                    type: object
                  preferredUseBios:
                    type: boolean
                  preferredUseBiosSerial:
                    type: boolean
                  preferredUseEfi:
                    type: boolean
                  preferredUseSecureBoot:
                    type: boolean
                type: object
              machine:
                properties:
                  preferredMachineType:
                    type: string
                type: object
              preferSpreadSocketToCoreRatio:
                format: int32
                type: integer
              preferredSubdomain:
                type: string
              preferredTerminationGracePeriodSeconds:
                format: int64
                type: integer
              requirements:
                properties:
                  cpu:
                    properties:
                      guest:
                        format: int32
                        type: integer
                    required:
                    - guest
                    type: object
                  memory:
                    properties:
                      guest:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                    required:
                    - guest
                    type: object
                type: object
              volumes:
                properties:
                  preferredStorageClassName:
                    type: string
                type: object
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

# Lets CoTuner tune a VM and a ConfigMap key that Git also declares. ignore needs kustomize-controller 1.9.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: shop}
  path: ./deploy
  prune: true
  wait: true # Ready on a VMCluster or AppTuning means accepted and operating
  ignore:
    - target: {kind: VirtualMachine, name: shop-web}
      paths:
        - /spec/template/spec/domain/cpu/sockets
        - /spec/template/spec/domain/memory/guest
    - target: {kind: ConfigMap, name: shop-settings}
      paths:
        - /data/tuned.properties

# Lets CoTuner tune a VM and a ConfigMap key that Git also declares. Both parts are needed:
# without the sync option, the next sync writes Git's values again.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/shop.git
    path: deploy
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
  ignoreDifferences:
    - group: kubevirt.io
      kind: VirtualMachine
      name: shop-web
      jsonPointers:
        - /spec/template/spec/domain/cpu/sockets
        - /spec/template/spec/domain/memory/guest
    - group: ""
      kind: ConfigMap
      name: shop-settings
      jsonPointers:
        - /data/tuned.properties
  syncPolicy:
    automated: {selfHeal: true}
    syncOptions: [RespectIgnoreDifferences=true]

# Whoever may edit a namespace may have it tuned.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [cotuner.io]
    resources: [apptunings, vmclusters, xendomains]
    verbs: [create, delete, deletecollection, get, list, patch, update, watch]

# Whoever may view a namespace sees how it is tuned.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [cotuner.io], resources: [apptunings, vmclusters, xendomains], verbs: [get, list, watch]}

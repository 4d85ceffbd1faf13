# Whoever has this may use the operator's rights: see docs/security.md. Only tenancy adds it to the built-in edit role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: edit
rules:
  - apiGroups: [cotuner.io]
    resources: [apptunings, vmclusters]
    verbs: [create, delete, deletecollection, get, list, patch, update, watch]
  # A XenDomain's spec goes straight to the host, and can ask for a migration.
  - {apiGroups: [cotuner.io], resources: [xendomains], verbs: [get, list, watch]}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - delete
  - get
  - patch
  - update
- apiGroups:
  - ""
  resources:
  - limitranges
  - nodes
  - pods
  - resourcequotas
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - list
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - cotuner-disruption
  resources:
  - leases
  verbs:
  - create
  - get
  - update
- apiGroups:
  - cotuner.io
  resources:
  - apptunings
  - vmclusters
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - cotuner.io
  resources:
  - apptunings/status
  - vmclusters/status
  verbs:
  - patch
- apiGroups:
  - cotuner.io
  resources:
  - xendomains
  verbs:
  - create
  - get
  - list
  - update
  - watch
- apiGroups:
  - cotuner.io
  resources:
  - xendomains/status
  - xenhosts/status
  verbs:
  - update
- apiGroups:
  - cotuner.io
  resources:
  - xenhosts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - instancetype.kubevirt.io
  resources:
  - virtualmachineclusterinstancetypes
  - virtualmachineclusterpreferences
  - virtualmachineinstancetypes
  - virtualmachinepreferences
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubevirt.io
  resources:
  - kubevirts
  verbs:
  - list
  - watch
- apiGroups:
  - kubevirt.io
  resources:
  - virtualmachineinstancemigrations
  verbs:
  - create
  - delete
  - list
  - watch
- apiGroups:
  - kubevirt.io
  resources:
  - virtualmachineinstances
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubevirt.io
  resources:
  - virtualmachines
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
  - watch
- apiGroups:
  - pool.kubevirt.io
  resources:
  - virtualmachinepools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - pool.kubevirt.io
  resources:
  - virtualmachinepools/scale
  verbs:
  - update
- apiGroups:
  - subresources.kubevirt.io
  resources:
  - virtualmachines/restart
  - virtualmachines/start
  verbs:
  - update

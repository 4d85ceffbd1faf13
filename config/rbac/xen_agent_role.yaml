# The Xen agent reads grants and requests, and writes nothing but status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: xen-agent
rules:
  - {apiGroups: [cotuner.io], resources: [xenhosts], verbs: [get, list]}
  - {apiGroups: [cotuner.io], resources: [xendomains], verbs: [get, list, watch]}
  - {apiGroups: [cotuner.io], resources: [xenhosts/status, xendomains/status], verbs: [update]}
  # To check who asks for its metrics.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}

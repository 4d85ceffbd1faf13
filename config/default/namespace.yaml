apiVersion: v1
kind: Namespace
metadata:
  name: cotuner-system
  labels:
    pod-security.kubernetes.io/enforce: restricted

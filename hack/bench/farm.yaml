apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: farm}
spec:
  mode: Auto
  vms:
    - name: web
      kubevirt: {pool: web}
      cpu: {min: "1", max: "1"}
      memory: {min: 2Gi, max: 2Gi}
      replicas: {min: 1, max: 64}
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: farm}
spec:
  clusterRef: {name: farm}
  vms: [web]
  slo: {responseTime: 50ms}
  metrics:
    responseTime: time[$window]
    throughput: served[$window]
    errorRatio: failed[$window]
    offeredLoad: offered[$window]

apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: orders}
spec:
  mode: Auto
  restartWindow: {schedule: "0 3 * * *", duration: 1h}
  vms:
    - {name: db, kubevirt: {virtualMachine: db}, cpu: {min: "1", max: "16"}, memory: {min: 1Gi, max: 64Gi}}
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: orders}
spec:
  clusterRef: {name: orders}
  vms: [db]
  slo: {responseTime: 50ms}
  metrics:
    responseTime: max(rate(latency[$window]))
    throughput: sum(rate(requests[$window]))
    errorRatio: sum(rate(errors[$window]))
  parameters:
    - {preset: mysql/innodb_buffer_pool_size, min: 128Mi, max: 8Gi, effectiveValue: pool}

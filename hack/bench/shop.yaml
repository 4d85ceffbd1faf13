apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: shop}
spec:
  mode: Auto
  restartWindow: {schedule: "0 4 * * *", duration: 1h}
  vms:
    - {name: web, kubevirt: {virtualMachine: web}, cpu: {min: "1", max: "16"}, memory: {min: 1Gi, max: 32Gi}}
    - {name: db, kubevirt: {virtualMachine: db}, cpu: {min: "1", max: "16"}, memory: {min: 1Gi, max: 32Gi}}
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: shop}
spec:
  clusterRef: {name: shop}
  vms: [web, db]
  slo: {responseTime: 100ms}
  metrics: {responseTime: "time[$window]", throughput: "served[$window]", errorRatio: "failed[$window]"}
  parameters:
    - {preset: tomcat/maxThreads, vm: web, min: 50, max: 800, step: 25, memoryPerUnit: 1Mi, effectiveValue: a}
    - {preset: tomcat/sessionTimeout, vm: web, min: 10m, max: 40m, step: 5m, effectiveValue: b}
    - {preset: mysql/innodb_buffer_pool_size, vm: db, min: 128Mi, max: 8Gi, step: 128Mi, effectiveValue: c}

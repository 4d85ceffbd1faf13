apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: shop}
spec:
  mode: Auto
  restartWindow: {schedule: "0 3 * * *", duration: 1h}
  vms:
    - {name: web, kubevirt: {virtualMachine: web}, cpu: {min: "1", max: "8"}, memory: {min: 1Gi, max: 8Gi}}
    - {name: db, kubevirt: {virtualMachine: db}, cpu: {min: "1", max: "8"}, memory: {min: 1Gi, max: 8Gi}}
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: storefront}
spec:
  clusterRef: {name: shop}
  vms: [web, db]
  slo: {responseTime: 200ms}
  metrics:
    responseTime: max(rate(latency[$window]))
    throughput: sum(rate(requests[$window]))
    errorRatio: sum(rate(errors[$window]))
  parameters:
    - {preset: tomcat/maxThreads, vm: web, min: 50, max: 650, step: 25, memoryPerUnit: 1Mi, effectiveValue: threads}
    - {preset: tomcat/sessionTimeout, vm: web, min: 30m, max: 30m, effectiveValue: timeout}

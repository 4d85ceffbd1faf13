apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: shop}
spec:
  mode: Auto
  interval: {{.Interval}}
  settle: {{.Settle}}
  history: {required: 0s}
  seed: {{.Of.Seed}}
  restartWindow: {schedule: "0 * * * *", duration: 2h}
  vms:
    - name: db
      kubevirt: {virtualMachine: db}
      memoryOverhead: {{.Of.Overhead}}Mi
      cpu: {min: "1", max: {{.Budget.CPU}}m}
      memory: {min: 1Gi, max: {{.Budget.Memory}}Mi}
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: shop}
spec:
  clusterRef: {name: shop}
  vms: [db]
  {{- template "metrics" .}}
  parameters:
    - preset: postgresql/work_mem
      min: 1Mi
      max: 16Mi
      live: &route {postgresql: {port: {{.Of.Port}}, secretRef: {name: postgresql}}}
    - preset: postgresql/shared_buffers
      min: 64Mi
      max: 512Mi
      configMap: {readAtStart: true}
      live: *route

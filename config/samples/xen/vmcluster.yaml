# Shows a size for one Xen domain from its utilisation. With mode: Auto, CoTuner also applies it.
apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata:
  name: reports
  namespace: shop
spec:
  goal: Utilization
  vms:
    - name: reports
      xen: {domain: reports}
      cpu: {min: 250m, max: "4"}
      memory: {min: 1Gi, max: 8Gi}

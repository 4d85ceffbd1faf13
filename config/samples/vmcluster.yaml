apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata:
  name: shop
spec:
  mode: Recommend # writes status only; Auto also changes the VMs and the ConfigMap
  budget: {cpu: "12", memory: 12Gi}
  # KubeVirt takes CPU away only by a restart. Without a window, that stays a recommendation.
  # restartWindow: {schedule: "0 3 * * *", duration: 1h, timeZone: Europe/Berlin}
  vms:
    - name: web
      kubevirt: {virtualMachine: shop-web}
      cpu: {min: "1", max: "4"}
      memory: {min: 1Gi, max: 4Gi}
    - name: db
      kubevirt: {virtualMachine: shop-db}
      cpu: {min: "1", max: "8"}
      memory: {min: 1Gi, max: 8Gi}

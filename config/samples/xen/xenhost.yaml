# The host's administrator applies this. CoTuner then creates the XenDomain shop/reports.
apiVersion: cotuner.io/v1alpha1
kind: XenHost
metadata:
  name: xen-1
spec:
  reserve: {cpu: "1", memory: 1Gi}
  domains:
    - name: reports
      namespace: shop
      address: 192.0.2.21
      configFile: /etc/xen/reports.cfg
      minMemory: 512Mi
  peers:
    - {name: xen-2, address: xen-2.example.com}

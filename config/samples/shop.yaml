# What there is before CoTuner: a shop whose VMs were sized by guess, and whose thread pool never was.
# The VMs have no disks, as the demo boots no guest.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata:
  name: shop-web
spec:
  runStrategy: Always
  template:
    spec:
      domain:
        cpu: {sockets: 1}
        memory: {guest: 1Gi}
        devices: {}
---
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata:
  name: shop-db
spec:
  runStrategy: Always
  template:
    spec:
      domain:
        cpu: {sockets: 8}
        memory: {guest: 8Gi}
        devices: {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-settings
data:
  tuned.properties: |
    # Read by the application server.
    maxThreads=50

# A pool through the old API version, where the field is also sortPolicy from v1.7.
apiVersion: pool.kubevirt.io/v1alpha1
kind: VirtualMachinePool
metadata: {name: pool-alpha}
spec:
  replicas: 1
  scaleInStrategy:
    proactive:
      selectionPolicy: {sortPolicy: DescendingOrder}
  selector:
    matchLabels: {pool: pool-alpha}
  virtualMachineTemplate:
    metadata:
      labels: {pool: pool-alpha}
    spec:
      runStrategy: Always
      template:
        metadata:
          labels: {pool: pool-alpha}
        spec:
          domain:
            cpu: {sockets: 2}
            memory: {guest: 2Gi}
            devices:
              interfaces:
              - name: default
                masquerade: {}
          networks:
          - name: default
            pod: {}

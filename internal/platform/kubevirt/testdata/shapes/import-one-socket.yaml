# A VMware import as Forklift writes it, of a source VM that had all its vCPUs in one socket.
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata: {name: import-one-socket}
spec:
  runStrategy: Always
  preference: {name: rhel.9, kind: virtualmachineclusterpreference}
  template:
    spec:
      domain:
        cpu: {sockets: 1, cores: 8}
        memory: {guest: 16Gi}
        devices:
          interfaces:
          - name: default
            masquerade: {}
      networks:
      - name: default
        pod: {}

# A test in test/lab keeps this pod equal to the chart's.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: manager
spec:
  replicas: 1
  template:
    spec:
      serviceAccountName: manager
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          image: cotuner:0.1.0
          imagePullPolicy: IfNotPresent
          args:
            - manager
            - --prometheus-sources=/etc/cotuner/sources/sources.yaml
            - --leader-elect
            - --leader-election-namespace=$(POD_NAMESPACE)
            - --metrics-bind-address=:8443
            - --health-probe-bind-address=:8081
            - --max-restarts-per-namespace=1
            - --max-concurrent-restarts=3
            - --disruption-lease-namespace=kube-system
            - --core-price=20
            - --gib-price=5
            - --currency=USD
            - --max-concurrent-moves=2
            - --log-level=info
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # A million bytes for each MiB is 95% of the limit, which leaves room for what Go does not count.
            - name: MEMORY_LIMIT_MIB
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}
            - name: GOMEMLIMIT
              value: $(MEMORY_LIMIT_MIB)000000
          ports:
            - {name: probes, containerPort: 8081}
            - {name: metrics, containerPort: 8443}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: sources, mountPath: /etc/cotuner/sources, readOnly: true}
      volumes:
        - name: sources
          configMap: {name: sources}

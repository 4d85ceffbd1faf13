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
            - --max-concurrent-moves=2
            - --log-level=info
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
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
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: sources, mountPath: /etc/cotuner/sources, readOnly: true}
      volumes:
        - name: sources
          configMap: {name: sources}

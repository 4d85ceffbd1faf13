{{- if .Values.xenAgent.enabled }}
{{- $name := printf "%s-xen-agent" (include "cotuner.fullname" .) }}
{{- $selector := set (include "cotuner.managerSelector" . | fromYaml) "app.kubernetes.io/component" "xen-agent" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "cotuner.labels" . | nindent 4 }}
{{- include "cotuner.role" (dict "root" . "name" "xen-agent" "rules" (.Files.Get "generated/rbac/xen_agent_role.yaml" | fromYaml).rules) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "cotuner.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (dict) $selector (include "cotuner.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: metrics, port: 8443, targetPort: metrics, appProtocol: https}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "cotuner.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- toYaml $selector | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      # The agent runs the host's own xl, in the namespaces of the host's first process.
      hostPID: true
      containers:
        - name: agent
          image: {{ include "cotuner.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - xen-agent
            - --host=$(NODE_NAME)
            - --from-container
            - --metrics-bind-address=:8443
            - --health-probe-bind-address=:8081
            - --log-level={{ .Values.logLevel }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: probes, containerPort: 8081}
            - {name: metrics, containerPort: 8443}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 20
            timeoutSeconds: 5
          resources: {{- toYaml .Values.xenAgent.resources | nindent 12 }}
          securityContext:
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
      nodeSelector: {{- toYaml .Values.xenAgent.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.xenAgent.tolerations | nindent 8 }}
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      priorityClassName: {{ quote .Values.priorityClassName }}
{{- end }}

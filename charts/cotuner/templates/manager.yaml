apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "cotuner.fullname" . }}-manager
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "cotuner.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "cotuner.managerSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "cotuner.managerSelector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- /* The manager reads its sources at start, so a change must replace the pods. */}}
      annotations: {{- merge (dict "checksum/sources" (include "cotuner.sources" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "cotuner.fullname" . }}-manager
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          image: {{ include "cotuner.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - manager
            - --prometheus-sources=/etc/cotuner/sources/sources.yaml
            - --leader-elect
            - --leader-election-namespace=$(POD_NAMESPACE)
            - --metrics-bind-address={{ .Values.metrics.enabled | ternary ":8443" "0" }}
            - --health-probe-bind-address=:8081
            {{- /* An upgrade with --reuse-values may lack these. */}}
            {{- with (.Values.disruption).restartsPerNamespace }}
            - --max-restarts-per-namespace={{ . }}
            {{- end }}
            {{- with (.Values.disruption).restarts }}
            - --max-concurrent-restarts={{ . }}
            {{- end }}
            {{- with (.Values.disruption).migrations }}
            - --max-concurrent-migrations={{ . }}
            {{- end }}
            {{- with (.Values.disruption).leaseNamespace }}
            - --disruption-lease-namespace={{ . }}
            {{- end }}
            {{- with (.Values.prices).core }}
            - --core-price={{ . }}
            {{- end }}
            {{- with (.Values.prices).gib }}
            - --gib-price={{ . }}
            {{- end }}
            {{- with (.Values.prices).currency }}
            - --currency={{ . }}
            {{- end }}
            - --max-concurrent-moves={{ .Values.maxConcurrentMoves }}
            - --log-level={{ .Values.logLevel }}
            {{- with .Values.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- with .Values.watchLabelSelector }}
            - {{ print "--watch-label-selector=" . | quote }}
            {{- end }}
            {{- if (.Values.tenancy).enabled }}
            - --tenancy
            {{- with .Values.tenancy.placement }}
            - --tenancy-placement={{ join "," . }}
            {{- end }}
            {{- range $namespace, $networks := .Values.tenancy.networks }}
            {{- range $networks }}
            - {{ printf "--tenancy-network=%s=%s" $namespace . | quote }}
            {{- end }}
            {{- end }}
            {{- end }}
            {{- if .Values.allowRestore }}
            - --allow-restore
            {{- end }}
            {{- if .Values.allowLocalTargets }}
            - --allow-local-targets
            {{- end }}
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
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: 8443}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: sources, mountPath: /etc/cotuner/sources, readOnly: true}
            {{- range $index, $name := .Values.prometheus.secrets }}
            - {name: secret-{{ $index }}, mountPath: /etc/cotuner/secrets/{{ $name }}, readOnly: true}
            {{- end }}
      volumes:
        - name: sources
          configMap: {name: {{ include "cotuner.fullname" . }}-sources}
        {{- range $index, $name := .Values.prometheus.secrets }}
        - name: secret-{{ $index }}
          secret: {secretName: {{ quote $name }}}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}

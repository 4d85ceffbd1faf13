{{- $name := include "cotuner.fullname" . }}
{{- $labels := include "cotuner.labels" . | fromYaml }}
{{- with .Values.monitoring }}
{{- if and (or .serviceMonitor.enabled .alerts.enabled) (not $.Values.metrics.enabled) }}
{{- fail "monitoring.serviceMonitor and monitoring.alerts need metrics.enabled" }}
{{- end }}

{{- if .serviceMonitor.enabled }}
{{- /* The certificate is self-signed, so the token that is sent must be good for nothing but metrics. */}}
{{- $scraper := printf "%s-scraper" $name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $scraper }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ $scraper }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: {{ $scraper }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $scraper }}
  labels: {{- toYaml $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: {{ $scraper }}, namespace: {{ quote $.Release.Namespace }}}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- merge (dict) .serviceMonitor.labels $labels | toYaml | nindent 4 }}
spec:
  # The manager's Service, and the Xen agents'.
  selector:
    matchLabels: {{- pick $labels "app.kubernetes.io/name" "app.kubernetes.io/instance" | toYaml | nindent 6 }}
  endpoints:
    - port: metrics
      scheme: https
      interval: {{ .serviceMonitor.interval }}
      # The label namespace is the VMCluster's or the domain's, not the pod's.
      honorLabels: true
      authorization:
        credentials: {name: {{ $scraper }}, key: token}
      tlsConfig: {insecureSkipVerify: true}
{{- end }}

{{- if .alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- merge (dict) .alerts.labels $labels | toYaml | nindent 4 }}
spec: {{- $.Files.Get "monitoring/alerts.yaml" | replace "cotuner-metrics" (printf "%s-metrics" $name) | fromYaml | toYaml | nindent 2 }}
{{- end }}

{{- if .dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- merge (dict) .dashboard.labels $labels | toYaml | nindent 4 }}
data:
  cotuner.json: | {{- $.Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}

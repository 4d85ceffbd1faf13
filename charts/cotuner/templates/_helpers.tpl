{{/* The prefix of every object's name, short enough for any suffix to fit in 63 characters. */}}
{{- define "cotuner.fullname" -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 47 | trimSuffix "-" -}}
{{- end -}}

{{- define "cotuner.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{- define "cotuner.managerSelector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: manager
{{- end -}}

{{- define "cotuner.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end -}}

{{- define "cotuner.sources" -}}
{{ dict "sources" .Values.prometheus.sources | toYaml }}
{{- end -}}

{{/* A ClusterRole, or with a namespace a Role, named <fullname>-<name>. Takes root, name, rules, namespace and labels. */}}
{{- define "cotuner.role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}Role
metadata:
  name: {{ include "cotuner.fullname" .root }}-{{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "cotuner.labels" .root | fromYaml | merge (dict) (.labels | default dict) | toYaml | nindent 4 }}
rules: {{- toYaml .rules | nindent 2 }}
{{- end -}}

{{/* The same role, and its binding to the manager. */}}
{{- define "cotuner.managerRole" }}
{{- include "cotuner.role" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}RoleBinding
metadata:
  name: {{ include "cotuner.fullname" .root }}-{{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "cotuner.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ if not .namespace }}Cluster{{ end }}Role
  name: {{ include "cotuner.fullname" .root }}-{{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "cotuner.fullname" .root }}-manager
    namespace: {{ quote .root.Release.Namespace }}
{{- end -}}

apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "cotuner.fullname" . }}-sources
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "cotuner.labels" . | nindent 4 }}
data:
  sources.yaml: | {{- include "cotuner.sources" . | nindent 4 }}

{{- if .Values.metrics.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "cotuner.fullname" . }}-metrics
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "cotuner.labels" . | nindent 4 }}
    app.kubernetes.io/component: manager
spec:
  selector: {{- include "cotuner.managerSelector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8443, targetPort: metrics, appProtocol: https}
{{- end }}

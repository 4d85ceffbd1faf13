{{- $vm := .Values.keepTuned | ternary (lookup "kubevirt.io/v1" "VirtualMachine" .Release.Namespace "web") dict }}
{{- $settings := .Values.keepTuned | ternary (lookup "v1" "ConfigMap" .Release.Namespace "settings") dict }}
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata:
  name: web
spec:
  runStrategy: Always
  template:
    spec:
      domain:
        cpu:
          sockets: {{ dig "spec" "template" "spec" "domain" "cpu" "sockets" .Values.sockets $vm }}
        memory:
          guest: {{ dig "spec" "template" "spec" "domain" "memory" "guest" .Values.memory $vm }}
        devices: {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  tuned.properties: {{ dig "data" "tuned.properties" .Values.settings $settings | quote }}

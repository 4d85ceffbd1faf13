apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "cotuner.fullname" . }}-manager
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "cotuner.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}

{{- $roles := dict }}
{{- range $path, $_ := .Files.Glob "generated/rbac/*.yaml" }}
{{- $role := $.Files.Get $path | fromYaml }}
{{- $_ := set $roles $role.metadata.name (dict "root" $ "name" $role.metadata.name "rules" $role.rules "labels" $role.metadata.labels) }}
{{- end }}

{{- if .Values.namespaces }}
{{- /* What a confined manager still needs everywhere: cluster-scoped kinds, KubeVirt's own configuration, and the one Lease that shards share. */}}
{{- $clusterWide := list "kubevirts" "leases" "nodes" "virtualmachineclusterinstancetypes" "virtualmachineclusterpreferences" "xenhosts" "xenhosts/status" }}
{{- $rules := dict "cluster" list "namespace" list }}
{{- range $rule := $roles.manager.rules }}
{{- range $resource := $rule.resources }}
{{- $scope := has $resource $clusterWide | ternary "cluster" "namespace" }}
{{- $_ := set $rules $scope (append (get $rules $scope) (set (deepCopy $rule) "resources" (list $resource))) }}
{{- end }}
{{- end }}
{{- include "cotuner.managerRole" (dict "root" . "name" "manager" "rules" $rules.cluster) }}
{{- range .Values.namespaces }}
{{- include "cotuner.managerRole" (dict "root" $ "name" "manager" "rules" $rules.namespace "namespace" .) }}
{{- end }}
{{- else }}
{{- include "cotuner.managerRole" $roles.manager }}
{{- end }}

{{- include "cotuner.managerRole" (set (get $roles "leader-election") "namespace" .Release.Namespace) }}

{{- if .Values.metrics.enabled }}
{{- include "cotuner.managerRole" (get $roles "metrics-auth") }}
{{- include "cotuner.role" (get $roles "metrics-reader") }}
{{- end }}

{{- if .Values.rbac.aggregate }}
{{- include "cotuner.role" $roles.view }}
{{- if (.Values.tenancy).enabled }}
{{- $_ := set $roles.edit "labels" (dict "rbac.authorization.k8s.io/aggregate-to-edit" "true") }}
{{- end }}
{{- include "cotuner.role" $roles.edit }}
{{- end }}

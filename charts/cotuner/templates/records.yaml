{{- $name := printf "%s-records" (include "cotuner.fullname" .) }}
{{- range .Files.Get "generated/records.yaml" | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- $_ := set $object "metadata" (dict "name" $name "labels" (include "cotuner.labels" $ | fromYaml)) }}
{{- if $object.spec.policyName }}
{{- $_ := set $object.spec "policyName" $name }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}

{{- if eq (toString .Values.installCRDs) "true" }}
{{- range .Files.Get "files/crds.yaml" | printf "\n%s" | splitList "\n---\n" }}
{{- with fromYaml . }}
{{- $_ := merge .metadata (dict "annotations" (include "tailspan.keep" $ | fromYaml)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}

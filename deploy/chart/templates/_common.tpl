{{- define "tailspan.services" -}}
watcher egress dns provisioner
{{- end }}

{{/* For objects, not Pods: a Pod's labels must not change with the chart's version. */}}
{{- define "tailspan.labels" -}}
app.kubernetes.io/part-of: tailspan
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ NAME). */}}
{{- define "tailspan.clusterMetadata" -}}
name: {{ index . 1 | quote }}
labels:
  {{- include "tailspan.labels" (first .) | nindent 2 }}
{{- end }}

{{/* Takes (list $ NAME). */}}
{{- define "tailspan.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "tailspan.clusterMetadata" . }}
{{- end }}

{{/* Annotations that keep an object through an uninstall or a prune. */}}
{{- define "tailspan.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Delete=false,Prune=false,ServerSideApply=true
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{/* A list, or a string with commas, as a string with commas and without blanks. */}}
{{- define "tailspan.commas" -}}
{{ join "," . | nospace | splitList "," | compact | uniq | join "," }}
{{- end }}

{{/* Takes (list IMAGE DEFAULT-REPOSITORY DEFAULT-TAG). */}}
{{- define "tailspan.image" -}}
{{- $image := first . | default dict -}}
{{ coalesce $image.repo $image.repository (index . 1) }}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default (index . 2) }}{{ end }}
{{- end }}

{{/* Takes (list $ SERVICE IMAGE). */}}
{{- define "tailspan.serviceImage" -}}
{{- $root := first . }}
{{- $registry := $root.Values.images.registry | default "" | trimSuffix "/" }}
{{- $repository := list $registry (print "tailspan-" (index . 1)) | compact | join "/" }}
{{- include "tailspan.image" (list (last .) $repository ($root.Values.images.tag | default $root.Chart.AppVersion)) }}
{{- end }}

{{/* How the provisioner proves itself: headscale, volume, identity or secret. */}}
{{- define "tailspan.credential" -}}
{{- if (.Values.headscale).apiKeySecret }}headscale
{{- else if .Values.oauthSecretVolume }}volume
{{- else if (.Values.oauth).audience }}identity
{{- else }}secret
{{- end }}
{{- end }}

{{/* The names in imagePullSecrets, with commas. */}}
{{- define "tailspan.pullSecrets" -}}
{{- $names := list }}
{{- range .Values.imagePullSecrets }}{{ $names = append $names .name }}{{ end }}
{{- include "tailspan.commas" $names }}
{{- end }}

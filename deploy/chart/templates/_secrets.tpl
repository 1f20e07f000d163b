{{/* The names of the two Secrets that are shared with the Tailscale operator. */}}

{{/* What that operator's chart calls its objects, given these values and this release's name. */}}
{{- define "tailspan.operatorName" -}}
{{- $name := include "tailspan.text" (list .Values.fullnameOverride "fullnameOverride") }}
{{- with and (not $name) (include "tailspan.text" (list .Values.nameOverride "nameOverride")) }}
{{- $name = contains . $.Release.Name | ternary $.Release.Name (print $.Release.Name "-" .) }}
{{- end }}
{{- $name | trunc 63 | trimSuffix "-" | default "operator" }}
{{- end }}

{{/*
Up to v1.102.3 that chart ignores the overrides, so values that have one may go with a Secret of the plain name.
Takes (list $ SUFFIX).
*/}}
{{- define "tailspan.operatorSecret" -}}
{{- $namespace := (first .).Release.Namespace }}
{{- $name := print (include "tailspan.operatorName" (first .)) (last .) }}
{{- $plain := print "operator" (last .) }}
{{- if and (ne $name $plain) (not (lookup "v1" "Secret" $namespace $name)) (lookup "v1" "Secret" $namespace $plain) }}
{{- $name = $plain }}
{{- end }}
{{- $name }}
{{- end }}

{{- define "tailspan.oauthSecret" -}}
{{- include "tailspan.text" (list (.Values.oauth).secretName "oauth.secretName") | default (include "tailspan.operatorSecret" (list . "-oauth")) }}
{{- end }}

{{- define "tailspan.stateSecret" -}}
{{- include "tailspan.text" (list (.Values.operatorConfig).stateSecret "operatorConfig.stateSecret") | default (include "tailspan.operatorSecret" (list . "")) }}
{{- end }}

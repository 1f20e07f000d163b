{{- include "tailspan.refuseMistakes" . }}
{{- range $service := include "tailspan.services" . | splitList " " }}
{{- $stable := get $.Values $service }}
{{- range $track := list "stable" "canary" "shadow" }}
{{- $isStable := eq $track "stable" }}
{{- $overrides := get $stable $track | default dict }}
{{- if or $isStable $overrides.enabled }}
{{- if and (eq $service "watcher") (eq $track "shadow") }}
{{- fail "watcher.shadow: the watcher has no shadow mode; use watcher.canary" }}
{{- end }}
{{- $settings := mergeOverwrite (deepCopy $stable) (deepCopy $overrides) }}
{{- /* A track's own tag must not lose to stable's digest. */}}
{{- if and ($overrides.image).tag (not ($overrides.image).digest) }}{{ $_ := unset $settings.image "digest" }}{{ end }}
{{- $_ := set $settings "extraEnv" (concat ($stable.extraEnv | default list) ($overrides.extraEnv | default list)) }}
{{- $context := dict "root" $ "service" $service "track" $track "settings" $settings }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tailspan.metadata" (list $ (printf "tailspan-%s-%s" $service $track | trimSuffix "-stable")) | nindent 2 }}
  {{- with $.Values.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- if not (and $isStable ($stable.autoscaling).enabled) }}
  replicas: {{ $settings.replicas }}
  {{- end }}
  revisionHistoryLimit: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "tailspan.selector" $context | nindent 6 }}
  template:
    {{- include "tailspan.pod" $context | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}

{{/* The keys that the chart reads, two levels deep. An empty list takes anything. */}}
{{- define "tailspan.known" -}}
global: []
oauth: [clientId, clientSecret, audience]
oauthSecretVolume: []
loginServer: []
headscale: [apiKeySecret, user]
dnsZones: []
proxyConfig: [image, defaultTags, firewallMode, defaultProxyClass]
ingressClass: [name, enabled]
proxiesAccount: [enabled]
apiServerProxyConfig: [mode, allowImpersonation, hostname, image]
installCRDs: []
watchNamespaces: []
images: [registry, tag, pullPolicy]
imagePullSecrets: []
annotations: []
tls: [secretName, ca]
tracing: [endpoint, protocol]
admissionPolicies: [enabled]
networkPolicy: [enabled, metricsFrom]
serviceMonitors: [enabled, labels, interval]
operatorConfig: [logging, resources, nodeSelector, tolerations, affinity, priorityClassName, podAnnotations,
  podLabels, podSecurityContext, securityContext, extraEnv, serviceAccountAnnotations]
{{- range include "tailspan.services" . | splitList " " }}
{{ . }}: [image, replicas, resources, nodeSelector, tolerations, affinity, topologySpreadConstraints,
  priorityClassName, podAnnotations, podLabels, extraEnv, extraVolumes, extraVolumeMounts, livenessProbe,
  readinessProbe, disruptionBudget, autoscaling, canary, shadow]
{{- end }}
{{- end }}

{{/* One line for each value that has no effect. */}}
{{- define "tailspan.ignored" -}}
{{- $known := include "tailspan.known" . | fromYaml }}
{{- $noDevice := ": Tailspan runs no tailnet device of its own" }}
{{- $why := dict "operatorConfig.image" ": Tailspan's images are set under \"images\"" "operatorConfig.hostname" $noDevice "operatorConfig.defaultTags" $noDevice }}
{{- range $key, $value := .Values }}
{{- if not (hasKey $known $key) }}
  - {{ $key }}
{{- else if and (get $known $key) (kindIs "map" $value) }}
{{- range $inner, $_ := $value }}
{{- if not (has $inner (get $known $key)) }}
  - {{ $key }}.{{ $inner }}{{ get $why (print $key "." $inner) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* auth, noauth or nothing. A variable in extraEnv wins over the value, as it does for the Tailscale operator. */}}
{{- define "tailspan.apiServerMode" -}}
{{- $mode := (.Values.apiServerProxyConfig).mode }}
{{- range (.Values.operatorConfig).extraEnv }}
{{- if and .value (has .name (list "APISERVER_PROXY" "AUTH_PROXY")) }}{{ $mode = .value }}{{ end }}
{{- end }}
{{- $mode = $mode | default "false" | toString }}
{{- if has $mode (list "true" "auth") }}auth
{{- else if eq $mode "noauth" }}noauth
{{- else if ne $mode "false" }}{{ fail (printf "apiServerProxyConfig.mode is %q; use true, noauth or false" $mode) }}
{{- end }}
{{- end }}

{{- define "tailspan.apiServerGroup" -}}
{{- $name := include "tailspan.text" (list (.Values.apiServerProxyConfig).groupName "apiServerProxyConfig.groupName") | default "kube-apiserver" }}
{{- /* A StatefulSet's name has at most 52 characters, and that of the group's ends in "-device". */}}
{{- if not (regexMatch "^[a-z]([a-z0-9-]{0,43}[a-z0-9])?$" $name) }}
{{- fail (printf "apiServerProxyConfig.groupName is %q; use up to 45 lower-case letters, digits or hyphens, with a letter first" $name) }}
{{- end }}
{{- $name }}
{{- end }}

{{/* The name of the Tailscale Service, for a group that has one. */}}
{{- define "tailspan.apiServerService" -}}
{{- include "tailspan.text" (list (.Values.apiServerProxyConfig).hostname "apiServerProxyConfig.hostname") | default (include "tailspan.apiServerGroup" .) }}
{{- end }}

{{/* The annotations that ask for the operator's own device, as YAML. None if the values ask for a Tailscale Service. */}}
{{- define "tailspan.operatorDevice" -}}
{{- if not (.Values.apiServerProxyConfig).hostname }}
{{- $hostname := (.Values.operatorConfig).hostname }}
{{- $tags := (.Values.operatorConfig).defaultTags }}
{{- range (.Values.operatorConfig).extraEnv }}
{{- if and .value (eq .name "OPERATOR_HOSTNAME") }}{{ $hostname = .value }}{{ end }}
{{- if and .value (eq .name "OPERATOR_INITIAL_TAGS") }}{{ $tags = .value }}{{ end }}
{{- end }}
tailspan.io/operator-hostname: {{ include "tailspan.text" (list $hostname "operatorConfig.hostname") | default "tailscale-operator" | quote }}
tailspan.io/operator-tags: {{ include "tailspan.commas" $tags | default "tag:k8s-operator" | quote }}
{{- end }}
{{- end }}

{{/* The live group, as YAML. */}}
{{- define "tailspan.liveApiServerGroup" -}}
{{- if .Capabilities.APIVersions.Has "tailscale.com/v1alpha1/ProxyGroup" }}
{{- lookup "tailscale.com/v1alpha1" "ProxyGroup" "" (include "tailspan.apiServerGroup" .) | toYaml }}
{{- end }}
{{- end }}

{{/* Whether the live group has served under a Tailscale Service. The provisioner then keeps it there. */}}
{{- define "tailspan.keepsApiServerService" -}}
{{- with include "tailspan.liveApiServerGroup" . | fromYaml }}
{{- $set := lookup "apps/v1" "StatefulSet" $.Release.Namespace .metadata.name }}
{{- if or $set (has "tailscale.com/kube-apiserver-finalizer" (.metadata.finalizers | default list)) }}yes{{ end }}
{{- end }}
{{- end }}

{{/* Whether a live group was made by this chart, in any release. */}}
{{- define "tailspan.isChartGroup" -}}
{{- if and (eq (dig "metadata" "labels" "app.kubernetes.io/part-of" "" .) "tailspan") (eq (dig "spec" "type" "" .) "kube-apiserver") }}yes{{ end }}
{{- end }}

{{/* Whether a live group began as a hook, and so is marked to be kept for good. Takes (list $ GROUP). */}}
{{- define "tailspan.wasHook" -}}
{{- $policy := dig "metadata" "annotations" "helm.sh/resource-policy" "" (last .) }}
{{- if and (last .) (not (first .).Release.IsInstall) (ne $policy "Keep") }}yes{{ end }}
{{- end }}

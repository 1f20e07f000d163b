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

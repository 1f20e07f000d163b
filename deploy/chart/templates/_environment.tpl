{{/* The variables that the chart sets. Takes a dict of root, service, track and settings. */}}
{{- define "tailspan.variables" -}}
{{- $values := .root.Values }}
{{- $logging := ($values.operatorConfig).logging | default "info" }}
OPERATOR_NAMESPACE: {{ .root.Release.Namespace | quote }}
TAILSPAN_ADMIN_ADDR: ":8080"
TAILSPAN_WATCH_NAMESPACES: {{ include "tailspan.commas" $values.watchNamespaces | quote }}
RUST_LOG: {{ has $logging (list "debug" "dev") | ternary "info,tailspan=debug" $logging | quote }}
{{- with ($values.tracing).endpoint }}
OTEL_EXPORTER_OTLP_ENDPOINT: {{ quote . }}
OTEL_EXPORTER_OTLP_PROTOCOL: {{ quote $values.tracing.protocol }}
{{- end }}
{{- with ($values.tracing).url }}
{{- if not (contains "{trace_id}" (toString .)) }}{{ fail "tracing.url needs {trace_id} where the trace's ID goes" }}{{ end }}
TAILSPAN_TRACE_URL: {{ quote . }}
{{- end }}

{{- if eq .service "watcher" }}
TAILSPAN_GRPC_ADDR: ":7443"
{{- if ($values.tls).secretName }}
TAILSPAN_TLS_CERT_FILE: /tls/tls.crt
TAILSPAN_TLS_KEY_FILE: /tls/tls.key
{{- end }}
{{- else }}
TAILSPAN_WATCHER: https://tailspan-watcher.{{ .root.Release.Namespace }}.svc:7443
{{- if eq .track "canary" }}
TAILSPAN_TRACK: canary
TAILSPAN_CANARY_PERCENT: {{ quote .settings.percent }}
{{- else if eq .track "shadow" }}
TAILSPAN_SHADOW: "true"
{{- end }}
{{- end }}

{{- if eq .service "dns" }}
TAILSPAN_DNS_ZONES: {{ include "tailspan.commas" $values.dnsZones | quote }}
TAILSPAN_NAMESERVER_PULL_SECRETS: {{ include "tailspan.pullSecrets" .root | quote }}
{{- /* Every track names the stable image, or a canary would roll the nameserver. */}}
TAILSPAN_NAMESERVER_IMAGE: {{ include "tailspan.serviceImage" (list .root "dns" $values.dns.image) | quote }}
{{- if and (eq .track "canary") .settings.nameserver }}
TAILSPAN_CANARY_NAMESERVER_IMAGE: {{ include "tailspan.serviceImage" (list .root "dns" .settings.image) | quote }}
{{- end }}
{{- end }}

{{- if eq .service "provisioner" }}
{{- $proxies := $values.proxyConfig | default dict }}
OPERATOR_LOGIN_SERVER: {{ quote $values.loginServer }}
OPERATOR_INGRESS_CLASS_NAME: {{ quote ($values.ingressClass).name }}
{{- with include "tailspan.stateSecret" .root }}
OPERATOR_SECRET: {{ eq . "operator" | ternary "" . | quote }}
{{- end }}
PROXY_IMAGE: {{ include "tailspan.image" (list $proxies.image "tailscale/tailscale" "v1.102.3") | quote }}
K8S_PROXY_IMAGE: {{ include "tailspan.image" (list ($values.apiServerProxyConfig).image "tailscale/k8s-proxy" "v1.102.3") | quote }}
{{- /* Every track names the stable image, so that their plans agree. */}}
TAILSPAN_FORWARDER_IMAGE: {{ include "tailspan.serviceImage" (list .root "provisioner" $values.provisioner.image) | quote }}
OPERATOR_SHARED_ACME_ACCOUNT_KEY: {{ ($values.operatorConfig).sharedACMEAccountKey | default "" | toString | quote }}
TAILSPAN_PROXY_PULL_SECRETS: {{ include "tailspan.pullSecrets" .root | quote }}
{{- if not (include "tailspan.enforcesPolicies" .root) }}
TAILSPAN_ENFORCE_POLICIES: "false"
{{- end }}
PROXY_TAGS: {{ include "tailspan.commas" $proxies.defaultTags | quote }}
PROXY_FIREWALL_MODE: {{ quote $proxies.firewallMode }}
PROXY_DEFAULT_CLASS: {{ quote $proxies.defaultProxyClass }}
TAILSPAN_PROXY_USERSPACE: {{ include "tailspan.isUserspace" .root | quote }}
TAILSPAN_PROXY_EPHEMERAL: {{ include "tailspan.switch" (list $proxies.ephemeral "proxyConfig.ephemeral") | quote }}
TAILSPAN_INSTALLATION_TAG: {{ include "tailspan.installationTag" .root | quote }}
TAILSPAN_PREDECESSORS: {{ include "tailspan.tags" (list ($values.devices).predecessors "devices.predecessors") | quote }}
{{- $credential := include "tailspan.credential" .root }}
{{- if eq $credential "headscale" }}
TAILSPAN_HEADSCALE_API_KEY_FILE: /oauth/api_key
TAILSPAN_HEADSCALE_USER: {{ include "tailspan.text" (list $values.headscale.user "headscale.user") | quote }}
{{- else if eq $credential "identity" }}
CLIENT_ID: {{ include "tailspan.text" (list $values.oauth.clientId "oauth.clientId") | required "oauth.audience needs oauth.clientId, the ID of the federated identity" | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* The whole env list. The last entry of a name wins, as server-side apply refuses repeats. */}}
{{- define "tailspan.environment" -}}
{{- $all := list }}
{{- range $name, $value := include "tailspan.variables" . | fromYaml }}
{{- if $value }}{{ $all = append $all (dict "name" $name "value" $value) }}{{ end }}
{{- end }}
{{- if eq .service "provisioner" }}
{{- $all = concat $all ((.root.Values.operatorConfig).extraEnv | default list) }}
{{- end }}
{{- $all = concat $all (.settings.extraEnv | default list) }}
{{- $seen := dict }}
{{- $kept := list }}
{{- range reverse $all }}
{{- if not (hasKey $seen .name) }}{{ $kept = prepend $kept . }}{{ end }}
{{- $_ := set $seen .name true }}
{{- end }}
{{- toYaml $kept }}
{{- end }}

{{/* A service's volumes and their mounts. Takes a dict of root and service. */}}
{{- define "tailspan.storage" -}}
{{- $values := .root.Values }}
{{- $credential := eq .service "provisioner" | ternary (include "tailspan.credential" .root) "" }}
{{- $suppliedTLS := and (eq .service "watcher") ($values.tls).secretName }}
volumes:
  {{- if $suppliedTLS }}
  - name: tls
    secret: {secretName: {{ quote $values.tls.secretName }}}
  {{- else if ne .service "watcher" }}
  - name: stream
    projected:
      sources:
        - serviceAccountToken: {audience: tailspan-watcher, expirationSeconds: 3600, path: token}
        - configMap: {name: tailspan-ca, items: [{key: ca.crt, path: ca.crt}]}
  {{- end }}
  {{- if $credential }}
  - name: credential
    {{- if eq $credential "volume" }}
    {{- toYaml $values.oauthSecretVolume | nindent 4 }}
    {{- else if eq $credential "identity" }}
    projected:
      sources:
        - serviceAccountToken: {audience: {{ quote $values.oauth.audience }}, expirationSeconds: 3600, path: token}
    {{- else }}
    secret: {secretName: {{ ($values.headscale).apiKeySecret | default (include "tailspan.oauthSecret" .root) | quote }}, optional: true}
    {{- end }}
  {{- end }}
mounts:
  {{- if $suppliedTLS }}
  - {name: tls, mountPath: /tls, readOnly: true}
  {{- else if ne .service "watcher" }}
  - {name: stream, mountPath: /var/run/secrets/tailspan, readOnly: true}
  {{- end }}
  {{- if eq $credential "identity" }}
  - {name: credential, mountPath: /var/run/secrets/tailscale/serviceaccount, readOnly: true}
  {{- else if $credential }}
  - {name: credential, mountPath: /oauth, readOnly: true}
  {{- end }}
{{- end }}

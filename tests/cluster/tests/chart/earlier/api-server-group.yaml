{{- $mode := include "tailspan.apiServerMode" . }}
{{- $config := dict "hostname" (.Values.apiServerProxyConfig.hostname | default "kube-apiserver") }}
{{- if $mode }}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata:
  name: kube-apiserver
  labels:
    {{- include "tailspan.labels" . | nindent 4 }}
    app.kubernetes.io/managed-by: {{ .Release.Service }}
  {{- /* Helm cannot create an object together with its CRD. A hook can, and the next upgrade adopts it. */}}
  {{- if and (eq (toString .Values.installCRDs) "true") (not (.Capabilities.APIVersions.Has "tailscale.com/v1alpha1/ProxyGroup")) }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    meta.helm.sh/release-name: {{ quote .Release.Name }}
    meta.helm.sh/release-namespace: {{ quote .Release.Namespace }}
  {{- end }}
spec:
  type: kube-apiserver
  hostnamePrefix: {{ quote $config.hostname }}
  kubeAPIServer: {mode: {{ $mode }}, hostname: {{ quote $config.hostname }}}
{{- end }}

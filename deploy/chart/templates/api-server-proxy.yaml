{{- $mode := include "tailspan.apiServerMode" . }}
{{- $config := .Values.apiServerProxyConfig | default dict }}
{{- if or (eq $mode "auth") (eq (toString $config.allowImpersonation) "true") }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kube-apiserver-auth-proxy
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "tailspan.labels" . | nindent 4 }}
    # The provisioner sees only accounts with this label.
    tailscale.com/managed: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "tailspan.clusterMetadata" (list . "tailscale-auth-proxy") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [groups, users], verbs: [impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "tailspan.clusterMetadata" (list . "tailscale-auth-proxy") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tailscale-auth-proxy}
subjects:
  - {kind: ServiceAccount, name: kube-apiserver-auth-proxy, namespace: {{ quote .Release.Namespace }}}
{{- end }}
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

{{- $mode := include "tailspan.apiServerMode" . }}
{{- $config := .Values.apiServerProxyConfig | default dict }}
{{- if or (eq $mode "auth") (eq (toString $config.allowImpersonation) "true") }}
{{- $account := lookup "v1" "ServiceAccount" .Release.Namespace "kube-apiserver-auth-proxy" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kube-apiserver-auth-proxy
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "tailspan.labels" . | nindent 4 }}
    # The provisioner sees only accounts with this label.
    tailscale.com/managed: "true"
  annotations:
    {{- include "tailspan.keepOnUninstall" $account | nindent 4 }}
{{- include "tailspan.accountPullSecrets" (list . "kube-apiserver-auth-proxy") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "tailspan.clusterMetadata" (list . "tailscale-auth-proxy") | nindent 2 }}
  annotations:
    {{- include "tailspan.keepOnUninstall" (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "tailscale-auth-proxy") | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [groups, users], verbs: [impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "tailspan.clusterMetadata" (list . "tailscale-auth-proxy") | nindent 2 }}
  annotations:
    {{- include "tailspan.keepOnUninstall" (lookup "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "" "tailscale-auth-proxy") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tailscale-auth-proxy}
subjects:
  - {kind: ServiceAccount, name: kube-apiserver-auth-proxy, namespace: {{ quote .Release.Namespace }}}
{{- end }}

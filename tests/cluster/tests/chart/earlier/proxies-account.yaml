{{- /* Running proxies may depend on these, so they outlive the release. */}}
{{- if (.Values.proxiesAccount).enabled }}
{{- $metadata := printf "%s\nannotations:%s" (include "tailspan.metadata" (list . "proxies")) (include "tailspan.keep" . | nindent 2) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $metadata | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- $metadata | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  - {apiGroups: [""], resources: [events], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: proxies}
subjects:
  - {kind: ServiceAccount, name: proxies, namespace: {{ quote .Release.Namespace }}}
{{- end }}

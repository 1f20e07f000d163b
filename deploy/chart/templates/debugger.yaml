{{- /* `tailspan trace` and `tailspan canary` read the services' memory through a port-forward to their Pods. */}}
{{- $name := "tailspan-debugger" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "tailspan.metadata" (list . $name) | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
{{- with .Values.debuggers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "tailspan.metadata" (list $ $name) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}

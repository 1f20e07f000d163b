{{- /* Running proxies may depend on all of these, so they outlive the release. */}}
{{- $namespace := .Release.Namespace }}
{{- $rbac := "rbac.authorization.k8s.io/v1" }}
{{- $account := dict "kind" "ServiceAccount" "name" "proxies" "namespace" $namespace }}
{{- $events := dict "apiGroups" (list "") "resources" (list "events") "verbs" (list "get" "create" "patch") }}
{{- $secrets := dict "apiGroups" (list "") "resources" (list "secrets") }}
{{- $grants := dict }}

{{- if (.Values.proxiesAccount).enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tailspan.metadata" (list . "proxies") | nindent 2 }}
  annotations:
    {{- include "tailspan.keep" . | nindent 4 }}
{{- with include "tailspan.sharedPullSecrets" . }}
    tailspan.io/pull-secrets: chart
{{- . }}
{{- end }}
{{- if .Values.proxiesAccount.allSecrets }}
{{- $all := merge (dict "verbs" (list "get" "list" "watch" "create" "update" "patch" "delete" "deletecollection")) $secrets }}
{{- $_ := set $grants "proxies-all-secrets" (dict "rules" (list $all $events) "subject" $account) }}
{{- end }}
{{- end }}

{{- /*
The provisioner gives each adopted proxy a Role of its own, but only once it has rolled. So the shared Role goes
straight from every Secret to those proxies' own. A tool that cannot look them up leaves that Role as it is.
*/}}
{{- if include "tailspan.narrowsSharedRole" . }}
{{- $rules := list $events }}
{{- with include "tailspan.adoptedSecrets" . | fromYamlArray }}
{{- $rules = prepend $rules (merge (dict "resourceNames" . "verbs" (list "get" "patch" "update")) $secrets) }}
{{- end }}
{{- $_ := set $grants "proxies" (dict "rules" $rules "subject" $account) }}
{{- end }}

{{- /* Each proxy has an account of its own, whose name the chart cannot know. */}}
{{- with (.Values.openShift).proxySCC }}
{{- $use := dict "apiGroups" (list "security.openshift.io") "resources" (list "securitycontextconstraints") "resourceNames" (list .) "verbs" (list "use") }}
{{- $everyAccount := dict "apiGroup" "rbac.authorization.k8s.io" "kind" "Group" "name" (print "system:serviceaccounts:" $namespace) }}
{{- $_ := set $grants "proxies-scc" (dict "rules" (list $use) "subject" $everyAccount) }}
{{- end }}

{{- range $name, $grant := $grants }}
{{- $keep := eq $name "proxies" | ternary (include "tailspan.keep" $) (include "tailspan.keepOnUninstall" dict) }}
---
apiVersion: {{ $rbac }}
kind: Role
metadata:
  {{- include "tailspan.metadata" (list $ $name) | nindent 2 }}
  annotations:
    {{- $keep | nindent 4 }}
rules:
  {{- toYaml $grant.rules | nindent 2 }}
---
apiVersion: {{ $rbac }}
kind: RoleBinding
metadata:
  {{- include "tailspan.metadata" (list $ $name) | nindent 2 }}
  annotations:
    {{- $keep | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {{ toJson $grant.subject }}
{{- end }}

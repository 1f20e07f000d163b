{{- /* The rules are in _rules.tpl. */}}
{{- $watched := include "tailspan.commas" .Values.watchNamespaces }}
{{- range $service := include "tailspan.services" . | splitList " " }}
{{- $name := print "tailspan-" $service }}
{{- $rules := include (print "tailspan.rules." $service) $ | fromYaml }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $name "namespace" $.Release.Namespace) | toYaml }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tailspan.metadata" (list $ $name) | nindent 2 }}
  {{- with and (eq $service "provisioner") ($.Values.operatorConfig).serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "tailspan.clusterMetadata" (list $ $name) | nindent 2 }}
rules:
  {{- range concat $rules.cluster (empty $watched | ternary $rules.watched list) }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "tailspan.clusterMetadata" (list $ $name) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  {{- $subjects | nindent 2 }}
{{- range $namespace := prepend (splitList "," $watched) $.Release.Namespace | compact | uniq }}
{{- $isOwn := eq $namespace $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: {{ quote $namespace }}
  {{- include "tailspan.clusterMetadata" (list $ $name) | nindent 2 }}
rules:
  {{- range concat ($isOwn | ternary $rules.own list) (empty $watched | ternary list $rules.watched) }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: {{ quote $namespace }}
  {{- include "tailspan.clusterMetadata" (list $ $name) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  {{- $subjects | nindent 2 }}
{{- end }}
{{- end }}

{{/* What runs under the shared account "proxies". Without a cluster to look at, these find nothing. */}}

{{/* The state Secrets of the adopted proxies, as a YAML list. Each is named like its Pod. */}}
{{- define "tailspan.adoptedSecrets" -}}
{{- $names := list }}
{{- range $set := (lookup "apps/v1" "StatefulSet" .Release.Namespace "").items }}
{{- if and (include "tailspan.isManaged" $set) (eq (dig "serviceAccountName" "" $set.spec.template.spec) "proxies") }}
{{- range until (int (max 1 $set.spec.replicas)) }}{{ $names = append $names (printf "%s-%d" $set.metadata.name .) }}{{ end }}
{{- end }}
{{- end }}
{{- /* A rollout to an account of its own may be under way. */}}
{{- range (lookup "v1" "Pod" .Release.Namespace "").items }}
{{- if and (include "tailspan.isManaged" .) (eq (dig "serviceAccountName" "" .spec) "proxies") }}
{{- $names = append $names .metadata.name }}
{{- end }}
{{- end }}
{{- $names | uniq | sortAlpha | toYaml }}
{{- end }}

{{/* The user's own Pods that lose the right to every Secret in this upgrade, as a YAML list. */}}
{{- define "tailspan.accountUsers" -}}
{{- $names := list }}
{{- $isWide := false }}
{{- if include "tailspan.narrowsSharedRole" . }}
{{- range (lookup "rbac.authorization.k8s.io/v1" "Role" .Release.Namespace "proxies").rules }}
{{- if and (has "secrets" .resources) (not .resourceNames) }}{{ $isWide = true }}{{ end }}
{{- end }}
{{- end }}
{{- range and $isWide (lookup "v1" "Pod" .Release.Namespace "").items | default list }}
{{- if and (not (include "tailspan.isManaged" .)) (eq (dig "serviceAccountName" "" .spec) "proxies") }}
{{- $names = append $names .metadata.name }}
{{- end }}
{{- end }}
{{- toYaml $names }}
{{- end }}

{{/* Whether the release holds a Role "proxies", from the Tailscale operator or an earlier chart, that it should narrow. */}}
{{- define "tailspan.narrowsSharedRole" -}}
{{- if and (.Values.proxiesAccount).enabled (not .Values.proxiesAccount.allSecrets) }}
{{- include "tailspan.isOurs" (list . (lookup "rbac.authorization.k8s.io/v1" "Role" .Release.Namespace "proxies")) }}
{{- end }}
{{- end }}

{{/*
The account's imagePullSecrets, if the chart is to state them. A list that another tool has set stays as it is, since
Helm 4 would fail the upgrade over a change. Helm 3 would delete one that the chart has stated and then leaves out.
*/}}
{{- define "tailspan.sharedPullSecrets" -}}
{{- $account := lookup "v1" "ServiceAccount" .Release.Namespace "proxies" }}
{{- $isTheirs := false }}
{{- range dig "metadata" "managedFields" list $account }}
{{- if and (not (hasPrefix "helm" .manager)) (hasKey (.fieldsV1 | default dict) "f:imagePullSecrets") }}{{ $isTheirs = true }}{{ end }}
{{- end }}
{{- if not $isTheirs }}
{{- include "tailspan.accountPullSecrets" (list . "proxies") }}
{{- else if dig "metadata" "annotations" "tailspan.io/pull-secrets" "" $account }}
imagePullSecrets: {{ $account.imagePullSecrets | default list | toJson }}
{{- end }}
{{- end }}

{{- define "tailspan.isManaged" -}}
{{ if eq (dig "metadata" "labels" "tailscale.com/managed" "" .) "true" }}yes{{ end }}
{{- end }}

{{- /*
Helm cannot create an object together with its CRD. A hook can, and the next upgrade adopts it. The revision with
the hook does not list the group, though, so a rollback to it would delete the group. Such a group is therefore
marked to be kept for good, and another hook deletes it when the mode is turned off or the name changes.
*/}}
{{- $mode := include "tailspan.apiServerMode" . }}
{{- $name := include "tailspan.apiServerGroup" . }}
{{- $hasCRD := .Capabilities.APIVersions.Has "tailscale.com/v1alpha1/ProxyGroup" }}

{{- if $mode }}
{{- $live := include "tailspan.liveApiServerGroup" . | fromYaml }}
{{- if and $live (not (include "tailspan.isChartGroup" $live)) (not (include "tailspan.isOurs" (list . $live))) }}
{{- fail (printf "the ProxyGroup %s exists and is not this chart's; set apiServerProxyConfig.groupName to another name" $name) }}
{{- end }}
{{- $isHook := and (eq (toString .Values.installCRDs) "true") (not $hasCRD) }}
{{- /* Kubeconfigs name its device, so it follows neither proxyConfig nor the default ProxyClass in these two. */}}
{{- $switches := dict "tailspan.io/userspace" "false" "tailspan.io/ephemeral" "false" }}
{{- $marks := merge $switches (include "tailspan.keepOnUninstall" dict | fromYaml) (include "tailspan.operatorDevice" . | fromYaml) }}
{{- if or $isHook (include "tailspan.wasHook" (list . $live)) }}{{ $_ := set $marks "helm.sh/resource-policy" "keep" }}{{ end }}
{{- /* The spec is the same with the operator's device, for the sake of a group that stays on its Tailscale Service. */}}
{{- $hostname := include "tailspan.apiServerService" . }}
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "tailspan.labels" . | nindent 4 }}
    app.kubernetes.io/managed-by: {{ .Release.Service }}
  annotations:
    {{- toYaml $marks | nindent 4 }}
    {{- if $isHook }}
    helm.sh/hook: post-install,post-upgrade
    meta.helm.sh/release-name: {{ quote .Release.Name }}
    meta.helm.sh/release-namespace: {{ quote .Release.Namespace }}
    {{- end }}
spec:
  type: kube-apiserver
  hostnamePrefix: {{ quote $hostname }}
  kubeAPIServer: {mode: {{ $mode }}, hostname: {{ quote $hostname }}}

{{- /* Helm 3 changes nothing in a custom resource when it adopts it, so a Job makes the change. */}}
{{- if and $live (hasPrefix "v3." .Capabilities.HelmVersion.Version) }}
{{- $spec := dict "hostnamePrefix" $hostname "kubeAPIServer" (dict "mode" $mode "hostname" $hostname) }}
{{- $patch := dict "metadata" (dict "annotations" $marks) "spec" $spec }}
{{- $differs := not (deepEqual $live (mergeOverwrite (deepCopy $live) (deepCopy $patch))) }}
{{- range list "tailspan.io/operator-hostname" "tailspan.io/operator-tags" }}
{{- if and (dig "metadata" "annotations" . "" $live) (not (hasKey $marks .)) }}
{{- $_ := set $marks . nil }}
{{- $differs = true }}
{{- end }}
{{- end }}
{{- if $differs }}
{{- $rule := dict "apiGroups" (list "tailscale.com") "resources" (list "proxygroups") "resourceNames" (list $name) "verbs" (list "patch") }}
{{- $args := list "patch-group" $name (toJson $patch) }}
{{ include "tailspan.hook" (dict "root" . "name" "tailspan-adopt" "events" "post-install,post-upgrade" "rules" (list $rule) "args" $args) }}
{{- end }}
{{- end }}
{{- end }}

{{- range $live := and $hasCRD (lookup "tailscale.com/v1alpha1" "ProxyGroup" "" "").items | default list }}
{{- $isWanted := and $mode (eq $live.metadata.name $name) }}
{{- if and (not $isWanted) (include "tailspan.isChartGroup" $live) (include "tailspan.isOurs" (list $ $live)) (include "tailspan.wasHook" (list $ $live)) }}
{{- /* An older group is one that an earlier release of this name left running. */}}
{{- $installed := dig "metadata" "creationTimestamp" "" (lookup "v1" "ServiceAccount" $.Release.Namespace "tailspan-provisioner") }}
{{- if and $installed (ge $live.metadata.creationTimestamp $installed) (not $live.metadata.deletionTimestamp) }}
{{- /* Helm deletes what has a hook's name before it creates the hook, and the hook afterwards. */}}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata:
  name: {{ quote $live.metadata.name }}
  annotations:
    helm.sh/hook: post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- set (deepCopy $live.spec) "replicas" 0 | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

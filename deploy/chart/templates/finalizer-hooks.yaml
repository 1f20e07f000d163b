{{- /*
Jobs that remove the finalizers which no service would: all of them after an uninstall, and after any other
change those outside watchNamespaces. The command judges by the Deployments that it finds, so a Job that runs
at another time does no harm. Its account exists only while it runs.
*/}}
{{- $hooks := dict "tailspan-uninstall" "post-delete" }}
{{- if include "tailspan.commas" .Values.watchNamespaces }}
{{- $_ := set $hooks "tailspan-unwatch" "post-install,post-upgrade,post-rollback" }}
{{- end }}
{{- /* With --reuse-values, a value that the installed chart lacked has no default. */}}
{{- if ne (toString (.Values.finalizerHooks).enabled) "false" }}
{{- $context := dict "root" . "settings" .Values.provisioner }}
{{- $shared := .Values.operatorConfig | default dict }}
{{- $restricted := include "tailspan.restricted" . | fromYaml }}
{{- range $name, $events := $hooks }}
{{- $hook := printf "annotations:\n  helm.sh/hook: %s\n  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded" $events }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tailspan.metadata" (list $ $name) | nindent 2 }}
  {{- $hook | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "tailspan.clusterMetadata" (list $ $name) | nindent 2 }}
  {{- $hook | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [services], verbs: [list, patch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, patch]}
  - {apiGroups: [tailscale.com], resources: {{ include "tailspan.customResources" $ }}, verbs: [list, patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "tailspan.clusterMetadata" (list $ $name) | nindent 2 }}
  {{- $hook | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tailspan.metadata" (list $ $name) | nindent 2 }}
  {{- $hook | nindent 2 }}
    helm.sh/hook-weight: "1"
spec:
  # Within Helm's own five minutes, so that a failure still removes the account.
  activeDeadlineSeconds: 280
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      {{- /* A mesh's sidecar would keep the Job from ending. */}}
      labels:
        {{- merge (dict "app.kubernetes.io/name" $name "sidecar.istio.io/inject" "false") (include "tailspan.podLabels" $context | fromYaml) | toYaml | nindent 8 }}
      annotations: {linkerd.io/inject: disabled}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      enableServiceLinks: false
      securityContext:
        {{- mergeOverwrite $restricted.pod ($shared.podSecurityContext | default dict) | toYaml | nindent 8 }}
      containers:
        - name: tailspan
          image: {{ include "tailspan.serviceImage" (list $ "provisioner" $.Values.provisioner.image) | quote }}
          imagePullPolicy: {{ $.Values.images.pullPolicy }}
          command: [/usr/local/bin/tailspan]
          args: [uninstall, --finalizers, --apply, --operator-namespace, {{ quote $.Release.Namespace }}]
          resources:
            {{- coalesce $.Values.provisioner.resources $shared.resources (dict "requests" (dict "cpu" "10m" "memory" "32Mi")) | toYaml | nindent 12 }}
          securityContext:
            {{- mergeOverwrite $restricted.container ($shared.securityContext | default dict) | toYaml | nindent 12 }}
      {{- include "tailspan.placement" $context | trimPrefix "\n" | nindent 4 }}
{{- end }}
{{- end }}

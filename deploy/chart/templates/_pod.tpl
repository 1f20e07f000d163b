{{/* Each template here takes a dict of root, service, track and settings. */}}

{{- define "tailspan.selector" -}}
app.kubernetes.io/name: tailspan-{{ .service }}
tailspan.io/track: {{ .track }}
{{- end }}

{{- define "tailspan.restricted" -}}
pod:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
container:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Whether a label would pass a Pod off as another service's, a proxy, the nameserver or the Tailscale operator. Takes (list KEY VALUE). */}}
{{- define "tailspan.isReservedLabel" -}}
{{- $isSelector := regexMatch "^(app.kubernetes.io/(name|part-of)|pod-template-hash|(tailspan.io|tailscale.com)/.*)$" (first .) }}
{{- if or $isSelector (and (eq (first .) "app") (has (last .) (list "operator" "nameserver"))) }}yes{{ end }}
{{- end }}

{{/* The user's labels, without the reserved ones. */}}
{{- define "tailspan.podLabels" -}}
{{- range $key, $value := merge dict (.settings.podLabels | default dict) ((.root.Values.operatorConfig).podLabels | default dict) }}
{{- if not (include "tailspan.isReservedLabel" (list $key $value)) }}
{{ quote $key }}: {{ kindIs "bool" $value | ternary (toString $value) (include "tailspan.text" (list $value (print "the label " $key))) | quote }}
{{- end }}
{{- end }}
{{- end }}

{{- define "tailspan.pod" -}}
{{- $own := .settings }}
{{- $shared := .root.Values.operatorConfig | default dict }}
{{- $restricted := include "tailspan.restricted" . | fromYaml }}
{{- $storage := include "tailspan.storage" . | fromYaml }}
{{- $selector := include "tailspan.selector" . | fromYaml }}
{{- $labels := merge (dict "app.kubernetes.io/part-of" "tailspan") $selector (include "tailspan.podLabels" . | fromYaml) }}
{{- $spread := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" (dict "matchLabels" $selector) -}}
metadata:
  labels:
    {{- toYaml $labels | nindent 4 }}
  {{- with merge dict ($own.podAnnotations | default dict) ($shared.podAnnotations | default dict) }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: tailspan-{{ .service }}
  {{- /* The Service tailspan-watcher would otherwise add variables that look like settings. */}}
  enableServiceLinks: false
  securityContext:
    {{- mergeOverwrite $restricted.pod ($shared.podSecurityContext | default dict) | toYaml | nindent 4 }}
  containers:
    - name: {{ .service }}
      image: {{ include "tailspan.serviceImage" (list .root .service $own.image) | quote }}
      imagePullPolicy: {{ .root.Values.images.pullPolicy }}
      env:
        {{- include "tailspan.environment" . | nindent 8 }}
      ports:
        - {name: admin, containerPort: 8080}
        {{- if eq .service "watcher" }}
        - {name: stream, containerPort: 7443}
        {{- end }}
      {{- if eq .service "watcher" }}
      {{- /* Subscribers reconnect at once, so the Service must have dropped this Pod by then. */}}
      lifecycle: {preStop: {sleep: {seconds: 3}}}
      {{- end }}
      {{- pick $own "livenessProbe" "readinessProbe" | toYaml | nindent 6 }}
      resources:
        {{- /* Not in values.yaml, where Helm would merge these into a user's own, key by key. */}}
        {{- $memory := get (dict "watcher" "40Mi" "egress" "32Mi" "dns" "24Mi" "provisioner" "32Mi") .service }}
        {{- $usual := dict "requests" (dict "cpu" "10m" "memory" $memory) "limits" (dict "memory" "1Gi") }}
        {{- coalesce $own.resources $shared.resources $usual | toYaml | nindent 8 }}
      securityContext:
        {{- mergeOverwrite $restricted.container ($shared.securityContext | default dict) | toYaml | nindent 8 }}
      {{- with concat ($storage.mounts | default list) ($own.extraVolumeMounts | default list) }}
      volumeMounts:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with concat ($storage.volumes | default list) ($own.extraVolumes | default list) }}
  volumes:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  topologySpreadConstraints:
    {{- $own.topologySpreadConstraints | default (list $spread) | toYaml | nindent 4 }}
  {{- include "tailspan.placement" . }}
{{- end }}

{{/* Where a Pod may run, and how it pulls its image. Indented for a Pod's spec. */}}
{{- define "tailspan.placement" -}}
{{- $own := .settings }}
{{- $shared := .root.Values.operatorConfig | default dict }}
  {{- with merge dict ($own.nodeSelector | default dict) ($shared.nodeSelector | default dict) }}
  nodeSelector:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- range $key := list "affinity" "tolerations" "priorityClassName" }}
  {{- with coalesce (get $own $key) (get $shared $key) }}
  {{- dict $key . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with .root.Values.imagePullSecrets }}
  imagePullSecrets:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "tailspan.services" -}}
watcher egress dns provisioner
{{- end }}

{{/* For objects, not Pods: a Pod's labels must not change with the chart's version. */}}
{{- define "tailspan.labels" -}}
app.kubernetes.io/part-of: tailspan
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ NAME). */}}
{{- define "tailspan.clusterMetadata" -}}
name: {{ index . 1 | quote }}
labels:
  {{- include "tailspan.labels" (first .) | nindent 2 }}
{{- end }}

{{/* Takes (list $ NAME). */}}
{{- define "tailspan.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "tailspan.clusterMetadata" . }}
{{- end }}

{{/* Annotations that keep an object through an uninstall or a prune. */}}
{{- define "tailspan.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Delete=false,Prune=false,ServerSideApply=true
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{/*
Annotations for what running proxies need: an uninstall leaves it, but turning its value off deletes it.
Helm's uninstall reads the policy in any case, and its upgrade and rollback only in lower case.
Takes the live object. One that is marked for good, as by `tailspan migrate`, stays so.
*/}}
{{- define "tailspan.keepOnUninstall" -}}
helm.sh/resource-policy: {{ dig "metadata" "annotations" "helm.sh/resource-policy" "Keep" . | quote }}
argocd.argoproj.io/sync-options: {{ dig "metadata" "annotations" "argocd.argoproj.io/sync-options" "Delete=false" . | quote }}
{{- end }}

{{/* Whether a live object belongs to this release. Takes (list $ OBJECT). */}}
{{- define "tailspan.isOurs" -}}
{{- $release := (first .).Release }}
{{- $marks := dig "metadata" "annotations" dict (last .) }}
{{- if and (eq (get $marks "meta.helm.sh/release-name") $release.Name) (eq (get $marks "meta.helm.sh/release-namespace") $release.Namespace) }}yes{{ end }}
{{- end }}

{{/* Text that YAML may have read as a number, which Go would print as 2.0260101e+07. Takes (list VALUE NAME). */}}
{{- define "tailspan.text" -}}
{{- $value := first . }}
{{- if not (kindIs "float64" $value) }}{{ $value | default "" }}
{{- else if and (eq (floor $value) $value) (lt $value 1e15) }}{{ printf "%.0f" $value }}
{{- else }}{{ fail (printf "%s was read as the number %v, which may have lost digits; put it in quotes" (last .) $value) }}
{{- end }}
{{- end }}

{{/* A list, or a string with commas, as a string with commas and without blanks. */}}
{{- define "tailspan.commas" -}}
{{- $items := list }}
{{- range kindIs "slice" . | ternary . (list .) }}{{ $items = append $items (include "tailspan.text" (list . "an item of a list")) }}{{ end }}
{{- join "," $items | nospace | splitList "," | compact | uniq | join "," }}
{{- end }}

{{/* "true" or nothing, for a switch that may be text, or absent as with --reuse-values. Takes (list VALUE NAME). */}}
{{- define "tailspan.switch" -}}
{{- $text := kindIs "invalid" (first .) | ternary "" (toString (first .)) | trim | lower }}
{{- if eq $text "true" }}true
{{- else if not (has $text (list "" "false")) }}{{ fail (printf "%s is %s; use true or false" (last .) (toJson (first .))) }}
{{- end }}
{{- end }}

{{/* Tags with commas, from a list or from text with commas or blanks. "tag:" may be left out. Takes (list VALUE NAME). */}}
{{- define "tailspan.tags" -}}
{{- $name := last . }}
{{- $tags := list }}
{{- range $item := kindIs "slice" (first .) | ternary (first .) (list (first .)) }}
{{- /* YAML reads "- tag: a" as a map. */}}
{{- if and (kindIs "map" $item) (eq (len $item) 1) (hasKey $item "tag") }}{{ $item = print "tag:" ($item.tag | default "") }}{{ end }}
{{- if and $item (not (kindIs "string" $item)) }}
{{- fail (printf "%s has %s, which is no tag; write one as in tag:prod-cluster" $name (toJson $item)) }}
{{- end }}
{{- range regexSplit "[,\\s]+" (regexReplaceAll "(?i)\\btag:\\s*" ($item | default "") "tag:") -1 | compact }}
{{- if not (regexMatch "^(tag:)?[a-zA-Z][a-zA-Z0-9-]*$" .) }}
{{- fail (printf "%s has %q, which is no tag; after tag: use a letter, then letters, digits or hyphens" $name .) }}
{{- end }}
{{- $tags = append $tags (print "tag:" (trimPrefix "tag:" .)) }}
{{- end }}
{{- end }}
{{- $tags | uniq | join "," }}
{{- end }}

{{- define "tailspan.isUserspace" -}}
{{- include "tailspan.switch" (list (.Values.proxyConfig).userspace "proxyConfig.userspace") }}
{{- end }}

{{- define "tailspan.installationTag" -}}
{{- $tag := include "tailspan.tags" (list (.Values.devices).installationTag "devices.installationTag") }}
{{- if contains "," $tag }}{{ fail (printf "devices.installationTag is %q; name one tag, and list earlier ones in devices.predecessors" $tag) }}{{ end }}
{{- $tag }}
{{- end }}

{{/* Takes (list IMAGE DEFAULT-REPOSITORY DEFAULT-TAG). */}}
{{- define "tailspan.image" -}}
{{- $image := first . | default dict -}}
{{ coalesce $image.repo $image.repository (index . 1) }}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ include "tailspan.text" (list ($image.tag | default (index . 2)) "an image's tag") }}{{ end }}
{{- end }}

{{/*
Takes (list $ SERVICE IMAGE). A chart from deploy/push has files/images.json. It names those images by digest, so
that a tag which was pushed again still rolls the Pods.
*/}}
{{- define "tailspan.serviceImage" -}}
{{- $root := first . }}
{{- $service := index . 1 }}
{{- $image := last . | default dict }}
{{- $images := $root.Values.images }}
{{- $pushed := $root.Files.Get "files/images.json" | default "{}" | fromJson }}
{{- $registry := coalesce $images.registry $pushed.registry "" | default "" | trimSuffix "/" }}
{{- if not (or $registry $image.repo $image.repository) }}
{{- fail "set images.registry to where you pushed the images, as in --set images.registry=registry.example.com/team; `deploy/push REGISTRY` builds and pushes them" }}
{{- end }}
{{- include "tailspan.image" (list $image (printf "%s/tailspan-%s" $registry $service) ($images.tag | default $root.Chart.AppVersion)) }}
{{- if and $pushed (eq $registry (toString $pushed.registry)) (not (or $images.tag $image.tag $image.digest $image.repo $image.repository)) }}
{{- print "@" (get $pushed.digests $service) }}
{{- end }}
{{- end }}

{{/* How the provisioner proves itself: headscale, volume, identity or secret. */}}
{{- define "tailspan.credential" -}}
{{- if (.Values.headscale).apiKeySecret }}headscale
{{- else if .Values.oauthSecretVolume }}volume
{{- else if (.Values.oauth).audience }}identity
{{- else }}secret
{{- end }}
{{- end }}

{{/* An account's list is replaced as a whole, so it keeps those that others have added. Takes (list $ NAME). */}}
{{- define "tailspan.accountPullSecrets" -}}
{{- with (first .).Values.imagePullSecrets }}
{{- $account := lookup "v1" "ServiceAccount" (first $).Release.Namespace (last $) }}
imagePullSecrets: {{ concat ($account.imagePullSecrets | default list) . | uniq | toJson }}
{{- end }}
{{- end }}

{{/* The names in imagePullSecrets, with commas. */}}
{{- define "tailspan.pullSecrets" -}}
{{- $names := list }}
{{- range .Values.imagePullSecrets }}{{ $names = append $names .name }}{{ end }}
{{- include "tailspan.commas" $names }}
{{- end }}

{{- define "tailspan.confine.dns" -}}
{{- $trace := "tracing.k8s.io/traceparent" }}
{{- $canaryLabels := "{'app': 'nameserver', 'tailspan.io/track': 'canary'}" }}
{{- $annotations := list $trace "tailscale.com/magic-dnsname" "tailspan.io/dns-orphaned" -}}
- message: tailspan-dns may write only the nameserver's own objects
  expression: >-
    !(variables.resource in ['configmaps', 'deployments', 'poddisruptionbudgets', 'serviceaccounts'])
      || variables.new.metadata.name == (variables.resource == 'configmaps' ? 'dnsrecords' : 'nameserver')
      || (variables.resource == 'deployments' && variables.new.metadata.name == 'nameserver-canary')
- message: the canary nameserver is one Pod, and selects no other
  expression: >-
    variables.resource != 'deployments' || request.operation == 'DELETE'
      || variables.new.metadata.name != 'nameserver-canary'
      || (variables.new.spec.replicas <= 1 && variables.new.spec.selector.?matchLabels.orValue({}) == {{ $canaryLabels }})
- message: tailspan-dns may write the nameserver's Service, and of a proxy's only its finalizer and annotations
  expression: >-
    variables.resource != 'services' || (variables.new.metadata.name == 'nameserver'
      ? (request.operation == 'CREATE' || variables.changedSpec.exists(k, k != 'ports')
        ? variables.new.spec.selector == {'app': 'nameserver'} && !has(variables.new.spec.externalIPs)
          && variables.new.spec.type == (variables.updates ? variables.old.spec.type : 'ClusterIP')
        : true)
      : variables.old.metadata.?labels[?'tailscale.com/managed'].orValue('') == 'true'
        && {{ include "tailspan.cel.changesOnly" (dict "Annotations" $annotations "Finalizers" (list "tailscale.com/dns-records-reconciler")) }})
- message: the nameserver's disruption budget must cover only its own Pods
  expression: >-
    variables.resource != 'poddisruptionbudgets' || request.operation == 'DELETE'
      || variables.new.spec.?selector.?matchLabels.?app.orValue('') == 'nameserver'
- message: tailspan-dns may change only its annotation, on the nameserver's Pods
  expression: >-
    variables.resource != 'pods' || (variables.old.metadata.?labels[?'app'].orValue('') == 'nameserver'
      && {{ include "tailspan.cel.changesOnly" (dict "Annotations" (list $trace "tailspan.io/records-refresh")) }})
- message: tailspan-dns may change only the finalizer of a DNSConfig
  expression: >-
    variables.resource != 'dnsconfigs'
      || ({{ include "tailspan.cel.changesOnly" (dict "Finalizers" (list "tailscale.com/finalizer")) }})
- message: the nameserver must run under its own account and label, with no access to its node
  expression: >-
    variables.resource != 'deployments' || request.operation == 'DELETE'
      || (variables.new.spec.template.metadata.labels
          == (variables.new.metadata.name == 'nameserver-canary' ? {{ $canaryLabels }} : {'app': 'nameserver'})
        && [variables.new.spec.template.spec].all(pod, pod.serviceAccountName == 'nameserver'
          && !pod.?hostNetwork.orValue(false) && !pod.?hostPID.orValue(false) && !pod.?hostIPC.orValue(false)
          && !has(pod.initContainers) && !has(pod.resourceClaims)
          && pod.?securityContext.orValue({}).all(k, k in ['runAsNonRoot', 'runAsUser', 'runAsGroup', 'seccompProfile'])
          && pod.containers.all(c, c.?ports.orValue([]).all(p, !has(p.hostPort))
            && !c.?securityContext.?capabilities.?add.hasValue()
            && c.?securityContext.orValue({}).all(k, k in ['allowPrivilegeEscalation', 'capabilities', 'readOnlyRootFilesystem']))))
- message: the nameserver may read only its records, its token, the watcher's CA and the pull Secrets of the chart or the DNSConfig
  expression: >-
    variables.resource != 'deployments' || request.operation == 'DELETE'
      || [variables.new.spec.template.spec].all(pod,
        (variables.new.metadata.?labels[?'{{ include "tailspan.pullSecretsLabel" . }}'].hasValue()
          || pod.?imagePullSecrets.orValue([]).all(s, {{ include "tailspan.cel.isKnownPullSecret" . }}))
        && pod.containers.all(c, !has(c.envFrom) && c.?env.orValue([]).all(e, !has(e.valueFrom)))
        && pod.?volumes.orValue([]).all(v, v.?configMap.?name.orValue('') == 'dnsrecords' || (has(v.projected)
          && v.projected.sources.all(s, s.?configMap.?name.orValue('') == 'tailspan-ca'
            || s.?serviceAccountToken.?audience.orValue('') == 'tailspan-watcher'))))
{{- end }}

{{/* A Deployment with this label has its pull Secrets checked by admission-pull-secrets.yaml. */}}
{{- define "tailspan.pullSecretsLabel" -}}
tailspan.io/pull-secrets
{{- end }}

{{/* Whether the pull Secret "s" is the chart's, or one that the Deployment has already. */}}
{{- define "tailspan.cel.isKnownPullSecret" -}}
s.?name.orValue('') in {{ include "tailspan.pullSecrets" . | splitList "," | toJson }} || (request.operation == 'UPDATE' && s in oldObject.spec.template.spec.?imagePullSecrets.orValue([]))
{{- end }}

{{- if (.Values.networkPolicy).enabled }}
{{- range $service := include "tailspan.services" . | splitList " " }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tailspan.metadata" (list $ (print "tailspan-" $service)) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tailspan-{{ $service }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
      {{- with $.Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if eq $service "watcher" }}
    - ports: [{port: 7443, protocol: TCP}]
      from:
        - podSelector: {matchLabels: {app.kubernetes.io/part-of: tailspan}}
        - podSelector: {matchLabels: {app: nameserver}}
        {{- with $.Values.networkPolicy.streamFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- end }}
{{- end }}
{{- end }}

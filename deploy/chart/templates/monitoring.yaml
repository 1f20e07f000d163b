{{- if (.Values.serviceMonitors).enabled }}
{{- range $service := append (include "tailspan.services" . | splitList " ") "nameserver" }}
{{- $name := print "tailspan-" $service }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "tailspan.labels" $ | nindent 4 }}
    tailspan.io/metrics: {{ $name }}
spec:
  clusterIP: None
  # A replica that is not ready has the metrics that say why.
  publishNotReadyAddresses: true
  selector:
    {{- if eq $service "nameserver" }}
    {{- /* A nameserver that runs another image has no port named admin, and so is not scraped. */}}
    app: nameserver
    {{- else }}
    app.kubernetes.io/name: {{ $name }}
    {{- end }}
  ports:
    - {name: admin, port: 8080, targetPort: admin}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- merge dict ($.Values.serviceMonitors.labels | default dict) (include "tailspan.labels" $ | fromYaml) | toYaml | nindent 4 }}
spec:
  jobLabel: tailspan.io/metrics
  selector:
    matchLabels:
      tailspan.io/metrics: {{ $name }}
  endpoints:
    {{- /* Our metrics have labels named like those that Prometheus adds, such as "service". */}}
    - {port: admin, interval: {{ quote $.Values.serviceMonitors.interval }}, honorLabels: true}
{{- end }}
{{- end }}

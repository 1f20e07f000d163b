{{- range $service := include "tailspan.services" . | splitList " " }}
{{- $settings := get $.Values $service }}
{{- $name := print "tailspan-" $service }}
{{- if ($settings.disruptionBudget).enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tailspan.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: {{ $settings.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "tailspan.selector" (dict "service" $service "track" "stable") | nindent 6 }}
{{- end }}
{{- if ($settings.autoscaling).enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "tailspan.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ $settings.autoscaling.minReplicas }}
  maxReplicas: {{ $settings.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: {{ quote $settings.autoscaling.targetCPU }}}
{{- end }}
{{- end }}

{{- if (.Values.ingressClass).enabled }}
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  {{- include "tailspan.clusterMetadata" (list . .Values.ingressClass.name) | nindent 2 }}
spec:
  controller: tailscale.com/ts-ingress
{{- end }}

apiVersion: v1
kind: Service
metadata:
  {{- include "tailspan.metadata" (list . "tailspan-watcher") | nindent 2 }}
spec:
  selector:
    app.kubernetes.io/name: tailspan-watcher
  ports:
    - {name: stream, port: 7443, targetPort: stream}
{{- if (.Values.tls).ca }}
{{- $_ := required "tls.ca needs tls.secretName, the Secret with the certificate that it signed" .Values.tls.secretName }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tailspan.metadata" (list . "tailspan-ca") | nindent 2 }}
data:
  ca.crt: {{ quote .Values.tls.ca }}
{{- end }}

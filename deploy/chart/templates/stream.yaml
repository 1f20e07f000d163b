apiVersion: v1
kind: Service
metadata:
  {{- include "tailspan.metadata" (list . "tailspan-watcher") | nindent 2 }}
spec:
  selector:
    app.kubernetes.io/name: tailspan-watcher
  ports:
    - {name: stream, port: 7443, targetPort: stream}
---
# Bind this to a client of the stream, which needs the CA and cannot mount it from another namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "tailspan.metadata" (list . "tailspan-ca-reader") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [tailspan-ca], verbs: [get, list, watch]}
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

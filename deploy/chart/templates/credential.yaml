{{- if and (.Values.oauth).clientId (not .Values.oauth.audience) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "tailspan.metadata" (list . "operator-oauth") | nindent 2 }}
data:
  client_id: {{ .Values.oauth.clientId | toString | b64enc | quote }}
  client_secret: {{ .Values.oauth.clientSecret | default "" | toString | b64enc | quote }}
{{- end }}

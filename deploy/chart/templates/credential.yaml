{{- if and (.Values.oauth).clientId (not .Values.oauth.audience) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "tailspan.metadata" (list . (include "tailspan.oauthSecret" .)) | nindent 2 }}
data:
  client_id: {{ include "tailspan.text" (list .Values.oauth.clientId "oauth.clientId") | b64enc | quote }}
  client_secret: {{ include "tailspan.text" (list .Values.oauth.clientSecret "oauth.clientSecret") | b64enc | quote }}
{{- end }}

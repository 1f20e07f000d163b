{{- /*
Lets dns give the nameserver the pull Secrets that the DNSConfig names. The API server denies whatever a policy with
parameters matches until it has discovered their CRD, so this one is apart, and matches only Deployments with a label.
*/}}
{{- if (.Values.admissionPolicies).enabled }}
{{- $name := "tailspan-dns-pull-secrets" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "tailspan.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: tailscale.com/v1alpha1, kind: DNSConfig}
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
    objectSelector:
      matchExpressions: [{key: {{ include "tailspan.pullSecretsLabel" . }}, operator: Exists}]
    resourceRules:
      - {apiGroups: [apps], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [deployments]}
  matchConditions:
    - name: account
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:tailspan-dns'
  validations:
    - message: the nameserver may have only the pull Secrets of the chart or the DNSConfig
      expression: >-
        object.spec.template.spec.?imagePullSecrets.orValue([]).all(s, {{ include "tailspan.cel.isKnownPullSecret" . }}
          || dyn(params).?spec.?nameserver.?pod.?imagePullSecrets.orValue([]).exists(named, named.?name == s.?name))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "tailspan.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  policyName: {{ $name }}
  paramRef: {selector: {}, parameterNotFoundAction: Deny}
  validationActions: [Deny]
{{- end }}

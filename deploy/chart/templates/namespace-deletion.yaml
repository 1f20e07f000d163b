{{- /*
Deleting a watched namespace deletes our Roles there along with the objects whose finalizers we need them for.
So the namespace controller is refused our Roles until a pass that this policy refused has also reported, in
the namespace's conditions, that no finalizer of ours remains. It retries by itself.
*/}}
{{- if and (.Values.admissionPolicies).enabled (include "tailspan.commas" .Values.watchNamespaces) }}
{{- $name := "tailspan-namespace-deletion" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "tailspan.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    objectSelector:
      matchLabels:
        {{- include "tailspan.labels" . | nindent 8 }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ quote .Release.Namespace }}]}
    resourceRules:
      - {apiGroups: [rbac.authorization.k8s.io], apiVersions: ["*"], operations: [DELETE], resources: [rolebindings, roles], scope: Namespaced}
  matchConditions:
    # The controller deletes whole collections. Helm and kubectl name each object.
    - name: collection
      expression: request.?name.orValue('') == ''
  variables:
    - name: conditions
      expression: namespaceObject.status.?conditions.orValue([])
  validations:
    - message: Tailspan keeps its rights here until it has released its finalizers
      expression: >-
        namespaceObject.status.phase != 'Terminating'
          || (variables.conditions.exists(c, c.type == 'NamespaceDeletionContentFailure' && c.message.contains('{{ $name }}'))
            && !variables.conditions.exists(c, c.type == 'NamespaceFinalizersRemaining' && c.message.contains('tailscale.com/')))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "tailspan.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}

# Generated from group-policy.yaml by TAILSPAN_REGENERATE=1.
---
# A policy that allows one group for ingress, and none for egress

ConfigMap tailscale/tailspan-tailnet:
  data: {lost-devices: '{}', message: the tailnet accepts the credentials, reason: Accepted}
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

ProxyGroupPolicy shop/web:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the API server enforces it in namespace shop
        reason: ProxyGroupPolicyEnforced
        status: 'True'
        type: ProxyGroupPolicyReady

ValidatingAdmissionPolicy ts-egress-shop:
  metadata: {annotations: {tailspan.io/enforces: web}}
  spec:
    failurePolicy: Fail
    matchConditions:
      - expression: 'request.operation == ''CREATE'' || !(request.userInfo.username in ["system:serviceaccount:tailscale:tailspan-egress","system:serviceaccount:tailscale:tailspan-dns","system:serviceaccount:tailscale:tailspan-provisioner"] || (object.spec == oldObject.spec && object.metadata.?annotations.orValue({}) == oldObject.metadata.?annotations.orValue({})))'
        name: is-a-users-edit
    matchConstraints:
      matchPolicy: Equivalent
      namespaceSelector: {}
      objectSelector: {}
      resourceRules:
        - apiGroups: ['']
          apiVersions: [v1]
          operations: [CREATE, UPDATE]
          resources: [services]
          scope: '*'
    validations:
      - expression: '!object.metadata.?annotations[?''tailscale.com/proxy-group''].hasValue() || (request.kind.kind == ''Ingress'' || object.spec.?loadBalancerClass.orValue('''') == ''tailscale'' || object.metadata.?annotations[?''tailscale.com/expose''].orValue('''') == ''true'') || object.metadata.annotations[''tailscale.com/proxy-group''] in []'
        message: 'tailscale.com/proxy-group: this namespace''s ProxyGroupPolicies allow no ProxyGroup for egress'

ValidatingAdmissionPolicy ts-ingress-shop:
  metadata: {annotations: {tailspan.io/enforces: web}}
  spec:
    failurePolicy: Fail
    matchConditions:
      - expression: 'request.operation == ''CREATE'' || !(request.userInfo.username in ["system:serviceaccount:tailscale:tailspan-egress","system:serviceaccount:tailscale:tailspan-dns","system:serviceaccount:tailscale:tailspan-provisioner"] || (object.spec == oldObject.spec && object.metadata.?annotations.orValue({}) == oldObject.metadata.?annotations.orValue({})))'
        name: is-a-users-edit
    matchConstraints:
      matchPolicy: Equivalent
      namespaceSelector: {}
      objectSelector: {}
      resourceRules:
        - apiGroups: [networking.k8s.io]
          apiVersions: ['*']
          operations: [CREATE, UPDATE]
          resources: [ingresses]
          scope: '*'
        - apiGroups: ['']
          apiVersions: [v1]
          operations: [CREATE, UPDATE]
          resources: [services]
          scope: '*'
    validations:
      - expression: '!object.metadata.?annotations[?''tailscale.com/proxy-group''].hasValue() || !(request.kind.kind == ''Ingress'' || object.spec.?loadBalancerClass.orValue('''') == ''tailscale'' || object.metadata.?annotations[?''tailscale.com/expose''].orValue('''') == ''true'') || object.metadata.annotations[''tailscale.com/proxy-group''] in ["public"]'
        message: 'tailscale.com/proxy-group: this namespace''s ProxyGroupPolicies allow only public for ingress'

ValidatingAdmissionPolicyBinding ts-egress-shop:
  metadata: {annotations: {tailspan.io/enforces: web}}
  spec:
    matchResources:
      matchPolicy: Equivalent
      namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}
      objectSelector: {}
    policyName: ts-egress-shop
    validationActions: [Deny]

ValidatingAdmissionPolicyBinding ts-ingress-shop:
  metadata: {annotations: {tailspan.io/enforces: web}}
  spec:
    matchResources:
      matchPolicy: Equivalent
      namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}
      objectSelector: {}
    policyName: ts-ingress-shop
    validationActions: [Deny]
---
# A second one adds to both lists

ProxyGroupPolicy shop/db:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the API server enforces it in namespace shop
        reason: ProxyGroupPolicyEnforced
        status: 'True'
        type: ProxyGroupPolicyReady

ValidatingAdmissionPolicy ts-egress-shop:
  metadata: {annotations: {tailspan.io/enforces: 'db,web'}}
  spec:
    validations:
      - expression: '!object.metadata.?annotations[?''tailscale.com/proxy-group''].hasValue() || (request.kind.kind == ''Ingress'' || object.spec.?loadBalancerClass.orValue('''') == ''tailscale'' || object.metadata.?annotations[?''tailscale.com/expose''].orValue('''') == ''true'') || object.metadata.annotations[''tailscale.com/proxy-group''] in ["out"]'
        message: 'tailscale.com/proxy-group: this namespace''s ProxyGroupPolicies allow only out for egress'

ValidatingAdmissionPolicy ts-ingress-shop:
  metadata: {annotations: {tailspan.io/enforces: 'db,web'}}
  spec:
    validations:
      - expression: '!object.metadata.?annotations[?''tailscale.com/proxy-group''].hasValue() || !(request.kind.kind == ''Ingress'' || object.spec.?loadBalancerClass.orValue('''') == ''tailscale'' || object.metadata.?annotations[?''tailscale.com/expose''].orValue('''') == ''true'') || object.metadata.annotations[''tailscale.com/proxy-group''] in ["internal","public"]'
        message: 'tailscale.com/proxy-group: this namespace''s ProxyGroupPolicies allow only internal, public for ingress'

ValidatingAdmissionPolicyBinding ts-egress-shop: {metadata: {annotations: {tailspan.io/enforces: 'db,web'}}}

ValidatingAdmissionPolicyBinding ts-ingress-shop: {metadata: {annotations: {tailspan.io/enforces: 'db,web'}}}
---
# Both are deleted

ValidatingAdmissionPolicy ts-egress-shop: <removed>

ValidatingAdmissionPolicy ts-ingress-shop: <removed>

ValidatingAdmissionPolicyBinding ts-egress-shop: <removed>

ValidatingAdmissionPolicyBinding ts-ingress-shop: <removed>

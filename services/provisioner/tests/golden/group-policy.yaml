- about: A policy that allows one group for ingress, and none for egress
  apply:
    - {kind: ProxyGroupPolicy, metadata: {namespace: shop, name: web}, spec: {ingress: [public]}}
- about: A second one adds to both lists
  apply:
    - {kind: ProxyGroupPolicy, metadata: {namespace: shop, name: db}, spec: {ingress: [internal], egress: [out]}}
- about: Both are deleted
  delete: [ProxyGroupPolicy shop/web, ProxyGroupPolicy shop/db]

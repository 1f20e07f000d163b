- about: An outbound proxy for two namespaces, which an autoscaler may scale
  apply:
    - kind: ProxyGroup
      metadata:
        name: out
        annotations: {tailspan.io/outbound-proxy: "true", tailspan.io/allow-namespaces: "shop,ci", tailspan.io/autoscale: "true"}
      spec: {type: egress, replicas: 1}
- about: The autoscaler adds a replica
  apply:
    - {kind: StatefulSet, metadata: {namespace: tailscale, name: out}, spec: {replicas: 2}}
- about: A wildcard is no namespace, so nobody is left
  apply:
    - {kind: ProxyGroup, metadata: {name: out, annotations: {tailspan.io/allow-namespaces: "*"}}}
- about: It is deleted
  delete: [ProxyGroup out]

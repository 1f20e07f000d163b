- about: A group in auth mode stands in for the Tailscale operator's device
  flags: ["--forwarder-image=registry.example.com/tailspan:1"]
  apply:
    - {kind: ServiceAccount, metadata: {namespace: tailscale, name: kube-apiserver-auth-proxy}}
    - kind: ProxyGroup
      metadata: {name: api, annotations: {tailspan.io/operator-hostname: cluster, tailspan.io/operator-tags: "tag:api"}}
      spec: {type: kube-apiserver}
- about: It changes to noauth mode
  apply:
    - {kind: ProxyGroup, metadata: {name: api}, spec: {kubeAPIServer: {mode: noauth}}}
- about: It is deleted
  delete: [ProxyGroup api]

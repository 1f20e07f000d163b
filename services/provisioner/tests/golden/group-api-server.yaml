- about: An API server proxy in auth mode lacks its account
  flags: [--owner-id=us]
  apply:
    - {kind: ProxyGroup, metadata: {name: api}, spec: {type: kube-apiserver}}
- about: The account arrives
  apply:
    - {kind: ServiceAccount, metadata: {namespace: tailscale, name: kube-apiserver-auth-proxy}}
- about: It changes to noauth mode, another hostname and one replica
  apply:
    - {kind: ProxyGroup, metadata: {name: api}, spec: {replicas: 1, kubeAPIServer: {mode: noauth, hostname: cluster}}}
- about: It is deleted
  delete: [ProxyGroup api]

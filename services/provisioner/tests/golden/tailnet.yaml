- about: A Tailnet whose Secret is missing, and one user of each kind
  apply:
    - {kind: Tailnet, metadata: {name: blue}, spec: {loginUrl: "https://blue.test", credentials: {secretName: blue}}}
    - {kind: Connector, metadata: {name: exit}, spec: {exitNode: true, tailnet: blue}}
    - {kind: Recorder, metadata: {name: rec}, spec: {enableUI: true, tailnet: blue}}
    - {kind: PeerRelay, metadata: {name: edge}, spec: {tailnet: blue}}
    - kind: ProxyGroup
      metadata: {name: in, annotations: {tailscale.com/share-acme-account: "true"}}
      spec: {type: ingress, replicas: 1, tailnet: blue}
- about: The Secret arrives, when only the group is left
  apply:
    - {kind: Secret, metadata: {namespace: tailscale, name: blue}, stringData: {client_id: id, client_secret: secret}}
  delete: [Connector exit, Recorder rec, PeerRelay edge]
- about: The Tailnet is deleted, and waits for the group
  delete: [Tailnet blue]
- about: The group is deleted, and the shared ACME accounts stay
  delete: [ProxyGroup in]

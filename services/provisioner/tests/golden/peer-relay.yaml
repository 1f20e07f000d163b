- about: A PeerRelay with the defaults, whose load balancer has no address yet
  apply:
    - {kind: PeerRelay, metadata: {name: edge}, spec: {}}
- about: The cloud gives it a node port and an address
  apply:
    - kind: Service
      metadata: {namespace: tailscale, name: peerrelay-edge-0}
      spec: {ports: [{name: peerrelay, protocol: UDP, port: 41641, targetPort: 41641, nodePort: 31000}]}
      status: {loadBalancer: {ingress: [{ip: 203.0.113.9}]}}
- about: It gets every field but the tailnet, and a class of which only a part applies
  apply:
    - kind: ProxyClass
      metadata: {name: relays}
      spec:
        metrics: {enable: true}
        statefulSet: {pod: {nodeSelector: {zone: edge}, tailscaleContainer: {env: [{name: TS_DEBUG_MTU, value: "1280"}]}}}
    - kind: PeerRelay
      metadata: {name: edge}
      spec:
        replicas: 1
        tags: ["tag:relay"]
        hostnamePrefix: relay
        proxyClass: relays
        aws: {elasticIPs: [{allocationID: eipalloc-0a, subnetID: subnet-0b}]}
        service:
          annotations:
            example.com/team: network
            service.beta.kubernetes.io/aws-load-balancer-scheme: internal
            service.beta.kubernetes.io/aws-load-balancer-attributes: deletion_protection.enabled=true
- about: Its annotations and its Elastic IP are taken away
  apply:
    - {kind: PeerRelay, metadata: {name: edge}, spec: {aws: null, service: null}}
- about: It is deleted
  delete: [PeerRelay edge]

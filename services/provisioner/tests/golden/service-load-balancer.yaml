- about: A dual-stack load balancer whose first family is IPv6, and one without a class
  apply:
    - kind: Service
      metadata: {namespace: shop, name: web}
      spec:
        type: LoadBalancer
        loadBalancerClass: tailscale
        clusterIP: "fd99::1"
        clusterIPs: ["fd99::1", 10.200.0.1]
        ports: [{port: 80}]
    - kind: Service
      metadata: {namespace: shop, name: plain}
      spec: {type: LoadBalancer, clusterIP: 10.200.0.2, ports: [{port: 80}]}
- about: Tailspan becomes the default load balancer
  flags: [--default-load-balancer]
- about: The first is exposed by an annotation instead, and the second is deleted
  apply:
    - kind: Service
      metadata: {namespace: shop, name: web, annotations: {tailscale.com/expose: "true"}}
      spec: {type: ClusterIP, loadBalancerClass: null}
  delete: [Service shop/plain]

- about: An ingress group
  flags: [--owner-id=us, "--proxy-tags=tag:one,tag:two"]
  apply:
    - {kind: ProxyGroup, metadata: {name: front}, spec: {type: ingress}}
    - kind: Service
      metadata: {namespace: shop, name: web}
      spec: {clusterIP: 10.200.0.1, clusterIPs: [10.200.0.1, "fd99::1"], ports: [{port: 80}]}
    - kind: EndpointSlice
      metadata: {namespace: shop, name: web, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      endpoints: [{addresses: [10.244.9.9]}]
- about: An Ingress joins it
  apply:
    - kind: Ingress
      metadata:
        {namespace: shop, name: shop, annotations: {tailscale.com/proxy-group: front, tailscale.com/http-endpoint: enabled}}
      spec:
        ingressClassName: tailscale
        tls: [{hosts: [store]}]
        rules: [{http: {paths: [{path: /cart, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}]}}]
- about: The Pods gain IPv6, and a load balancer joins
  apply:
    - {kind: Pod, metadata: {namespace: tailscale, name: front-0}, status: &dual {podIPs: [{ip: 10.244.0.2}, {ip: "fd01::2"}]}}
    - {kind: Pod, metadata: {namespace: tailscale, name: front-1}, status: *dual}
    - kind: Service
      metadata: {namespace: shop, name: web, annotations: {tailscale.com/proxy-group: front, tailscale.com/tags: "tag:one"}}
      spec: {type: LoadBalancer, loadBalancerClass: tailscale}
- about: Another Service asks for the Ingress's hostname, and the Ingress redirects instead of serving HTTP
  apply:
    - kind: Service
      metadata:
        namespace: shop
        name: rival
        annotations: {tailscale.com/proxy-group: front, tailscale.com/expose: "true", tailscale.com/hostname: store}
      spec: {clusterIP: 10.200.0.2, ports: [{port: 80}]}
    - kind: Ingress
      metadata:
        {namespace: shop, name: shop, annotations: {tailscale.com/http-endpoint: null, tailscale.com/http-redirect: "true"}}
- about: The other Service takes a name of its own, and has no endpoint
  apply:
    - {kind: Service, metadata: {namespace: shop, name: rival, annotations: {tailscale.com/hostname: null}}}
- about: The members leave
  apply:
    - kind: Service
      metadata: {namespace: shop, name: web, annotations: null}
      spec: {type: ClusterIP, loadBalancerClass: null}
  delete: [Ingress shop/shop, Service shop/rival]

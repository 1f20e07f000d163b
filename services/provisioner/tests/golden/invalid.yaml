- about: Parents and classes that are invalid, or name what is missing
  apply:
    - {kind: Service, metadata: {namespace: shop, name: web}, spec: {clusterIP: 10.200.0.1, ports: [{port: 80}]}}
    - kind: ProxyClass
      metadata: {name: invalid}
      spec:
        metrics: {enable: true, serviceMonitor: {enable: true}}
        statefulSet: {labels: {a/b/c: x}, pod: {tailscaleContainer: {image: Not An Image}}}
    - {kind: ProxyClass, metadata: {name: other-program}, spec: {statefulSet: {pod: {tailscaleContainer: {image: tailscale/k8s-proxy}}}}}
    - {kind: ProxyClass, metadata: {name: no-nodes}, spec: {staticEndpoints: {nodePort: {ports: [{port: 30000}]}}}}
    - kind: Service
      metadata: {namespace: shop, name: headless, annotations: {tailscale.com/expose: "true"}}
      spec: {clusterIP: None}
    - kind: Service
      metadata: {namespace: shop, name: misspelt, annotations: {tailscale.com/expose: "yes", tailscale.com/hostnme: web}}
      spec: {clusterIP: 10.200.0.2}
    - kind: Service
      metadata: {namespace: shop, name: no-class, annotations: {tailscale.com/expose: "true", tailscale.com/proxy-class: missing}}
      spec: {clusterIP: 10.200.0.3}
    - kind: Service
      metadata: {namespace: shop, name: bad-class, annotations: {tailscale.com/expose: "true", tailscale.com/proxy-class: invalid}}
      spec: {clusterIP: 10.200.0.4}
    - kind: Service
      metadata: {namespace: shop, name: no-group, annotations: {tailscale.com/expose: "true", tailscale.com/proxy-group: missing}}
      spec: {clusterIP: 10.200.0.5}
    - {kind: ProxyGroup, metadata: {name: no-class}, spec: {type: egress, proxyClass: missing}}
    - kind: Service
      metadata: {namespace: shop, name: wrong-group, annotations: {tailscale.com/expose: "true", tailscale.com/proxy-group: no-class}}
      spec: {clusterIP: 10.200.0.6}
    - kind: Ingress
      metadata: {namespace: shop, name: no-backend}
      spec: {ingressClassName: tailscale, defaultBackend: {service: {name: missing, port: {number: 80}}}}
    - kind: Ingress
      metadata: {namespace: shop, name: wildcard}
      spec: {ingressClassName: tailscale, tls: [{hosts: ["*.example.com"]}], defaultBackend: &backend {service: {name: web, port: {number: 81}}}}
    - kind: Ingress
      metadata: {namespace: shop, name: groupless, annotations: {tailscale.com/proxy-group: missing}}
      spec: {ingressClassName: tailscale, defaultBackend: *backend}
    - kind: Ingress
      metadata: {namespace: shop, name: legacy, annotations: {kubernetes.io/ingress.class: tailscale}}
      spec: {defaultBackend: *backend}
    - {kind: Connector, metadata: {name: host-bits}, spec: {subnetRouter: {advertiseRoutes: [10.40.0.1/16]}, tailnet: Other}}
    - {kind: Connector, metadata: {name: classless}, spec: {exitNode: true, proxyClass: missing}}
    - {kind: ProxyGroup, metadata: {name: has.dot}, spec: {type: ingress, replicas: 257, tailnet: a/b}}
    - {kind: ProxyGroup, metadata: {name: other-program}, spec: {type: ingress, proxyClass: other-program}}
    - {kind: ProxyGroup, metadata: {name: no-nodes}, spec: {type: egress, proxyClass: no-nodes}}
    - {kind: Connector, metadata: {name: no-tailnet}, spec: {exitNode: true, tailnet: missing}}
    - {kind: Connector, metadata: {name: misspelt}, spec: {exitNode: true, hostName: exit}}
    - {kind: Tailnet, metadata: {name: invalid}, spec: {loginUrl: "https://me:hush@blue.test", credentials: {secretName: ""}}}
    - {kind: Recorder, metadata: {name: proxies}, spec: {replicas: 2}}
    - {kind: PeerRelay, metadata: {name: too-few}, spec: {replicas: 2, aws: {elasticIPs: [{allocationID: eipalloc-0a, subnetID: subnet-0b}]}}}

- about: An Ingress with Funnel, a redirect and every type of path and backend
  apply:
    - kind: Service
      metadata: {namespace: shop, name: web}
      spec:
        clusterIP: 10.200.0.1
        ports: [{name: http, port: 80}, {name: https, port: 8443}, {name: admin, port: 9443, appProtocol: https}]
    - kind: EndpointSlice
      metadata: {namespace: shop, name: web, labels: {kubernetes.io/service-name: web}}
      addressType: IPv4
      endpoints: [{addresses: [10.244.9.9]}]
    - {kind: Service, metadata: {namespace: shop, name: api}, spec: {clusterIP: "fd99::2", ports: [{port: 443}]}}
    - {kind: ProxyClass, metadata: {name: staging}, spec: {useLetsEncryptStagingEnvironment: true, metrics: {enable: true}}}
    - kind: Ingress
      metadata:
        namespace: shop
        name: shop
        annotations:
          {tailscale.com/funnel: "true", tailscale.com/http-redirect: "true", tailscale.com/proxy-class: staging}
      spec:
        ingressClassName: tailscale
        tls: [{hosts: [store]}]
        defaultBackend: {service: {name: web, port: {number: 80}}}
        rules:
          - http:
              paths:
                - {path: /secure, pathType: Prefix, backend: {service: {name: web, port: {name: https}}}}
                - {path: /admin, pathType: Exact, backend: {service: {name: web, port: {number: 9443}}}}
                - {path: /api/, pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 443}}}}
                - {path: /gone, pathType: Prefix, backend: {service: {name: gone, port: {number: 80}}}}
          - host: other
            http: {paths: [{path: /other, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
- about: It forwards cluster traffic, which leaves no port for metrics
  apply:
    - kind: Ingress
      metadata:
        {namespace: shop, name: shop, annotations: {tailscale.com/experimental-forward-cluster-traffic-via-ingress: "true"}}
- about: It names a missing class, so only what it takes away applies
  apply:
    - kind: Ingress
      metadata:
        namespace: shop
        name: shop
        annotations:
          tailscale.com/experimental-forward-cluster-traffic-via-ingress: null
          tailscale.com/funnel: null
          tailscale.com/proxy-class: missing
      spec: {rules: null}
- about: It loses its class and its redirect
  apply:
    - {kind: Ingress, metadata: {namespace: shop, name: shop, annotations: null}}
- about: It is deleted
  delete: [Ingress shop/shop]

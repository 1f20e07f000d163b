- about: Services that are invalid, name a missing or wrong group, or lead to a name that does not resolve
  apply:
    - {kind: ProxyGroup, metadata: {name: front}, spec: {type: ingress}}
    - {kind: ProxyGroup, metadata: {name: new}, spec: {type: egress}}
    - kind: Service
      metadata:
        namespace: shop
        name: no-ports
        annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-ip: 100.64.0.5, tailscale.com/tags: "tag:unused"}
      spec: {type: ExternalName, externalName: placeholder}
    - kind: Service
      metadata:
        {namespace: shop, name: no-group, annotations: {tailscale.com/proxy-group: missing, tailscale.com/tailnet-ip: 100.64.0.5}}
      spec: &spec {type: ExternalName, externalName: placeholder, ports: [{port: 5432}]}
    - kind: Service
      metadata:
        {namespace: shop, name: wrong-group, annotations: {tailscale.com/proxy-group: front, tailscale.com/tailnet-ip: 100.64.0.5}}
      spec: *spec
    - kind: Service
      metadata:
        {namespace: shop, name: early, annotations: {tailscale.com/proxy-group: new, tailscale.com/tailnet-ip: 100.64.0.5}}
      spec: *spec
    - kind: Service
      metadata:
        namespace: shop
        name: a-service-whose-name-is-as-long-as-kubernetes-lets-any-name-get
        annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-fqdn: unknown.tail1.ts.net}
      spec: *spec

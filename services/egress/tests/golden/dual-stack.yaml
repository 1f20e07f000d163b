- about: Services lead to an address in one family, and to a name in both
  flags: [--dual-stack]
  apply:
    - kind: Service
      metadata:
        {namespace: shop, name: db, annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-ip: 100.64.0.5}}
      spec: &spec {type: ExternalName, externalName: placeholder, ports: [{port: 5432}]}
    - kind: Service
      metadata:
        namespace: shop
        name: by-name
        annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-fqdn: db.tail1.ts.net}
      spec: *spec
- about: The first moves to IPv6, which needs another ClusterIP Service, and the second to IPv4 alone
  apply:
    - {kind: Service, metadata: {namespace: shop, name: db, annotations: {tailscale.com/tailnet-ip: "fd7a:115c:a1e0::5"}}}
    - kind: Service
      metadata: {namespace: shop, name: by-name, annotations: {tailscale.com/tailnet-fqdn: null, tailscale.com/tailnet-ip: 100.64.0.9}}
- about: The second has its name again
  apply:
    - kind: Service
      metadata:
        {namespace: shop, name: by-name, annotations: {tailscale.com/tailnet-fqdn: db.tail1.ts.net, tailscale.com/tailnet-ip: null}}

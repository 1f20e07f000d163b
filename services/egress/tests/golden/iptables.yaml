- about: Under iptables a name is looked up and forwarded by address, and an IPv6 target is refused
  apply:
    - kind: Pod
      metadata: {namespace: tailscale, name: out-0}
      spec: &iptables {containers: [{env: [{name: TS_DEBUG_FIREWALL_MODE, value: iptables}]}]}
    - {kind: Pod, metadata: {namespace: tailscale, name: out-1}, spec: *iptables}
    - kind: Service
      metadata:
        namespace: shop
        name: by-name
        annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-fqdn: db.tail1.ts.net}
      spec: &spec {type: ExternalName, externalName: placeholder, ports: [{port: 5432}]}
    - kind: Service
      metadata:
        {namespace: shop, name: six, annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-ip: "fd7a:115c:a1e0::5"}}
      spec: *spec

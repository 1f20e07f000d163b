- about: Egress to an address behind a subnet router, and to a name, where a class can add no metrics
  flags: [--cluster-domain=example.local]
  apply:
    - {kind: ProxyClass, metadata: {name: watched}, spec: {metrics: {enable: true}}}
    - kind: Service
      metadata: {namespace: shop, name: db, annotations: {tailscale.com/tailnet-ip: 192.168.0.9}}
      spec: {type: ExternalName, externalName: placeholder, selector: {app: db}}
    - kind: Service
      metadata:
        namespace: shop
        name: cache
        annotations: {tailscale.com/tailnet-fqdn: Cache.tail.ts.net., tailscale.com/proxy-class: watched}
      spec: {type: ExternalName, externalName: placeholder}
- about: The cluster gives the headless Service two families, and Helm applies the other Service
  apply:
    - {kind: Service, metadata: {namespace: tailscale, name: ts-db-6fde440f}, spec: {ipFamilies: [IPv4, IPv6]}}
    - kind: Service
      metadata:
        namespace: shop
        name: cache
        managedFields:
          - {manager: helm, operation: Apply, fieldsV1: {"f:metadata": {}}}
          - {manager: tailspan-provisioner, operation: Update, fieldsV1: {"f:spec": {"f:externalName": {}}, "f:status": {}}}
- about: The target moves to a family that the headless Service lacks
  apply:
    - kind: Service
      metadata: {namespace: shop, name: db, annotations: {tailscale.com/tailnet-ip: "fd7a:115c:a1e0::5"}}

- about: A nameserver, and a record that was added by hand
  apply:
    - kind: ConfigMap
      metadata: {namespace: tailscale, name: dnsrecords}
      data: {records.json: '{"version":"v1alpha1","ip4":{"manual.tail1.ts.net":["192.0.2.7"]}}'}
    - {kind: DNSConfig, metadata: {name: main}, spec: {nameserver: {}}}
- about: Names for a standalone proxy, a group's Service, an Ingress that has no endpoint, and an Ingress on a group
  apply:
    - kind: Service
      metadata: {namespace: shop, name: db, annotations: {tailscale.com/tailnet-fqdn: DB.tail1.ts.net.}}
      spec: {type: ExternalName, externalName: ts-db.tailscale.svc.cluster.local}
    - kind: Service
      metadata:
        namespace: tailscale
        name: ts-db
        labels:
          <<: &child {tailscale.com/managed: "true", tailscale.com/parent-resource-ns: shop}
          tailscale.com/parent-resource: db
          tailscale.com/parent-resource-type: svc
      spec: {clusterIP: None}
    - kind: EndpointSlice
      metadata: {namespace: tailscale, name: ts-db-ipv4, labels: {kubernetes.io/service-name: ts-db}}
      addressType: IPv4
      endpoints: [{addresses: [10.1.0.2]}, {addresses: [10.1.0.10]}, {addresses: [10.1.0.3], conditions: {ready: false}}]
    - kind: EndpointSlice
      metadata: {namespace: tailscale, name: ts-db-ipv6, labels: {kubernetes.io/service-name: ts-db}}
      addressType: IPv6
      endpoints: [{addresses: ["fd01::2"]}]
    - kind: Service
      metadata:
        {namespace: shop, name: cache, annotations: {tailscale.com/tailnet-fqdn: cache.corp.example, tailscale.com/proxy-group: out}}
      spec: {type: ExternalName, externalName: ts-cache.tailscale.svc.cluster.local, ports: [{port: 6379}]}
    - kind: Service
      metadata:
        namespace: tailscale
        name: ts-cache
        labels:
          <<: *child
          tailscale.com/parent-resource: cache
          tailscale.com/parent-resource-type: svc
          tailscale.com/proxy-group: out
          tailscale.com/svc-type: egress
      spec: {clusterIP: 10.200.0.1, clusterIPs: [10.200.0.1, "fd99::1"]}
    - kind: Ingress
      metadata: {namespace: shop, name: web}
      spec: {ingressClassName: tailscale}
      status: {loadBalancer: {ingress: [{hostname: web.tail1.ts.net}]}}
    - kind: Service
      metadata:
        namespace: tailscale
        name: ts-web
        labels: {<<: *child, tailscale.com/parent-resource: web, tailscale.com/parent-resource-type: ingress}
      spec: {clusterIP: None}
    - kind: ConfigMap
      metadata:
        namespace: tailscale
        name: ts-service-store
        labels:
          {<<: *child, tailscale.com/parent-resource: store, tailscale.com/parent-resource-type: ingress, tailspan.io/claim: "true"}
      data: {domain: store.tail1.ts.net, addresses: "100.100.0.1,fd7a:115c:a1e0::1"}
- about: The ConfigMap is deleted, and comes back whole
  delete: [ConfigMap tailscale/dnsrecords]
- about: One name changes, and the others go
  apply:
    - {kind: Service, metadata: {namespace: shop, name: db, annotations: {tailscale.com/tailnet-fqdn: sql.tail1.ts.net}}}
  delete: [Service tailscale/ts-cache, Ingress shop/web, ConfigMap tailscale/ts-service-store]

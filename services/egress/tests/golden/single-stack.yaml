- about: Services lead to an address and to a name
  flags: [--cluster-domain=example.local]
  apply:
    - kind: Service
      metadata:
        {namespace: shop, name: db, annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-ip: 100.64.0.5}}
      spec: {type: ExternalName, externalName: placeholder, ports: [{port: 5432}]}
    - kind: Service
      metadata:
        namespace: shop
        name: by-name
        annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-fqdn: db.tail1.ts.net}
      spec:
        type: ExternalName
        externalName: placeholder
        ports: [{name: dns, port: 53, protocol: UDP}, {name: tailscale-health-check, port: 9002}]
- about: One changes its ports, and Helm applies the other, whose ClusterIP Service gains a selector
  apply:
    - {kind: Service, metadata: {namespace: shop, name: db}, spec: {ports: [{name: web, port: 80}, {name: sql, port: 5432}]}}
    - {kind: Service, metadata: {namespace: tailscale, name: ts-by-name-4052e03a}, spec: {selector: {app: stray}}}
    - kind: Service
      metadata:
        namespace: shop
        name: by-name
        managedFields:
          - {manager: helm, operation: Apply, fieldsV1: {"f:metadata": {}}}
          - {manager: tailspan-egress, operation: Update, fieldsV1: {"f:spec": {"f:externalName": {}}, "f:status": {}}}
- about: One Pod is no longer ready, and the other has a readiness gate
  apply:
    - {kind: Pod, metadata: {namespace: tailscale, name: out-0}, status: {conditions: [{type: Ready, status: "False"}]}}
    - kind: Pod
      metadata: {namespace: tailscale, name: out-1}
      spec: {readinessGates: [{conditionType: tailscale.com/egress-services}]}
- about: A slice loses a label, and the group is scaled to zero
  apply:
    - kind: EndpointSlice
      metadata: {namespace: tailscale, name: ts-db-acc487e3-ipv4, labels: {endpointslice.kubernetes.io/managed-by: null}}
    - {kind: ProxyGroup, metadata: {name: out}, spec: {replicas: 0}}
  delete: [Pod tailscale/out-0, Pod tailscale/out-1]
- about: One is deleted, and the other loses its annotations
  apply:
    - {kind: Service, metadata: {namespace: shop, name: by-name, annotations: null}}
  delete: [Service shop/db]

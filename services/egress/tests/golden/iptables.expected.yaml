# Generated from iptables.yaml by TAILSPAN_REGENERATE=1.
---
# Under iptables a name is looked up and forwarded by address, and an IPv6 target is refused

ConfigMap tailscale/out-egress-config:
  binaryData:
    egress-services: '{"shop-by-name":{"healthCheckEndpoint":"http://ts-by-name-4052e03a.tailscale.svc.cluster.local:9002/healthz","tailnetTarget":{"ip":"100.64.0.9","fqdn":""},"ports":[{"protocol":"TCP","matchPort":10428,"targetPort":5432}]},"shop_by-name.lookup":{"healthCheckEndpoint":"","tailnetTarget":{"ip":"","fqdn":"db.tail1.ts.net"},"ports":[]}}'

EndpointSlice tailscale/ts-by-name-4052e03a-ipv4:
  addressType: IPv4
  endpoints:
    - addresses: ['10.1.0.1']
      conditions: {ready: true, serving: true, terminating: false}
      hostname: <UID of Pod out-0>
    - addresses: ['10.1.0.2']
      conditions: {ready: true, serving: true, terminating: false}
      hostname: <UID of Pod out-1>
  metadata:
    labels:
      endpointslice.kubernetes.io/managed-by: tailscale.com
      kubernetes.io/service-name: ts-by-name-4052e03a
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: by-name
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
      tailscale.com/proxy-group: out
      tailscale.com/svc-type: egress
  ports:
    - {name: tailscale-unnamed, port: 10428, protocol: TCP}
    - {name: tailscale-health-check, port: 9002, protocol: TCP}

Pod tailscale/out-0: {metadata: {annotations: {tailspan.io/egress-refresh: <varies>}}}

Pod tailscale/out-1: {metadata: {annotations: {tailspan.io/egress-refresh: <varies>}}}

Service shop/by-name:
  metadata: {finalizers: [tailscale.com/finalizer]}
  spec: {externalName: ts-by-name-4052e03a.tailscale.svc.cluster.local}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ProxyGroup out has its entry
        reason: 'ConfiguredFor:ProxyGroup:out:Config:b7a1dc91bc89670e988bb0308abb6b7f4d5f1a62b8a8d6e5eb0cc61c9e1c62df'
        status: 'True'
        type: TailscaleEgressSvcConfigured
      - lastTransitionTime: <varies>
        message: '2 of 2 replicas can route traffic'
        reason: ReadyToRouteTraffic
        status: 'True'
        type: TailscaleEgressSvcReady
      - lastTransitionTime: <varies>
        message: 'the Service''s annotations and ports are valid'
        reason: EgressSvcValid
        status: 'True'
        type: TailscaleEgressSvcValid

Service shop/six:
  metadata: {finalizers: [tailscale.com/finalizer]}
  spec: {externalName: ts-six-9861fb48.tailscale.svc.cluster.local}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'ProxyGroup out may use iptables, where an IPv6 target would end its proxies; use its IPv4 address, or set TS_DEBUG_FIREWALL_MODE to nftables in the group''s ProxyClass'
        reason: 'ConfigurationFailed:ProxyGroup:out:Config:18f2460bd6f89dd41da7b4b10fee40e6492394a0362c2aa83c2459bc2cc4bbde'
        status: 'False'
        type: TailscaleEgressSvcConfigured
      - lastTransitionTime: <varies>
        message: 'ProxyGroup out may use iptables, where an IPv6 target would end its proxies; use its IPv4 address, or set TS_DEBUG_FIREWALL_MODE to nftables in the group''s ProxyClass'
        reason: ClusterResourcesNotReady
        status: 'False'
        type: TailscaleEgressSvcReady
      - lastTransitionTime: <varies>
        message: 'the Service''s annotations and ports are valid'
        reason: EgressSvcValid
        status: 'True'
        type: TailscaleEgressSvcValid

Service tailscale/ts-by-name-4052e03a:
  metadata:
    annotations: {tailspan.io/single-stack: 'true'}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: by-name
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
      tailscale.com/proxy-group: out
      tailscale.com/svc-type: egress
  spec:
    clusterIP: <IPv4 of Service ts-by-name-4052e03a>
    clusterIPs: [<IPv4 of Service ts-by-name-4052e03a>]
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    ports:
      - {name: tailscale-unnamed, port: 5432, protocol: TCP, targetPort: 10428}
      - {name: tailscale-health-check, port: 9002, protocol: TCP, targetPort: 9002}
    type: ClusterIP

Events:
  - 'Service shop/six: Warning UnsafeWithIptables: ProxyGroup out may use iptables, where an IPv6 target would end its proxies; use its IPv4 address, or set TS_DEBUG_FIREWALL_MODE to nftables in the group''s ProxyClass'

# Generated from dual-stack.yaml by TAILSPAN_REGENERATE=1.
---
# Services lead to an address in one family, and to a name in both

ConfigMap tailscale/out-egress-config:
  binaryData:
    egress-services: '{"shop-by-name":{"healthCheckEndpoint":"http://ts-by-name-4052e03a.tailscale.svc.cluster.local:9002/healthz","tailnetTarget":{"ip":"","fqdn":"db.tail1.ts.net"},"ports":[{"protocol":"TCP","matchPort":10428,"targetPort":5432}]},"shop-db":{"healthCheckEndpoint":"http://ts-db-acc487e3.tailscale.svc.cluster.local:9002/healthz","tailnetTarget":{"ip":"100.64.0.5","fqdn":""},"ports":[{"protocol":"TCP","matchPort":10722,"targetPort":5432}]}}'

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

EndpointSlice tailscale/ts-by-name-4052e03a-ipv6:
  addressType: IPv6
  endpoints:
    - addresses: ['fd01::1']
      conditions: {ready: true, serving: true, terminating: false}
      hostname: <UID of Pod out-0>
    - addresses: ['fd01::2']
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

EndpointSlice tailscale/ts-db-acc487e3-ipv4:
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
      kubernetes.io/service-name: ts-db-acc487e3
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: db
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
      tailscale.com/proxy-group: out
      tailscale.com/svc-type: egress
  ports:
    - {name: tailscale-unnamed, port: 10722, protocol: TCP}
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

Service shop/db:
  metadata: {finalizers: [tailscale.com/finalizer]}
  spec: {externalName: ts-db-acc487e3.tailscale.svc.cluster.local}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ProxyGroup out has its entry
        reason: 'ConfiguredFor:ProxyGroup:out:Config:3f95ba7eae0a70e2bc4ea18b630ef2c1ae1638acdd2bff788946ba14eac40552'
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

Service tailscale/ts-by-name-4052e03a:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: by-name
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
      tailscale.com/proxy-group: out
      tailscale.com/svc-type: egress
  spec:
    clusterIP: <IPv4 of Service ts-by-name-4052e03a>
    clusterIPs: [<IPv4 of Service ts-by-name-4052e03a>, <IPv6 of Service ts-by-name-4052e03a>]
    ipFamilyPolicy: PreferDualStack
    ports:
      - {name: tailscale-unnamed, port: 5432, protocol: TCP, targetPort: 10428}
      - {name: tailscale-health-check, port: 9002, protocol: TCP, targetPort: 9002}
    type: ClusterIP

Service tailscale/ts-db-acc487e3:
  metadata:
    annotations: {tailspan.io/single-stack: 'true'}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: db
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
      tailscale.com/proxy-group: out
      tailscale.com/svc-type: egress
  spec:
    clusterIP: <IPv4 of Service ts-db-acc487e3>
    clusterIPs: [<IPv4 of Service ts-db-acc487e3>]
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    ports:
      - {name: tailscale-unnamed, port: 5432, protocol: TCP, targetPort: 10722}
      - {name: tailscale-health-check, port: 9002, protocol: TCP, targetPort: 9002}
    type: ClusterIP
---
# The first moves to IPv6, which needs another ClusterIP Service, and the second to IPv4 alone

ConfigMap tailscale/out-egress-config:
  binaryData:
    egress-services: '{"shop-by-name":{"healthCheckEndpoint":"http://ts-by-name-4052e03a.tailscale.svc.cluster.local:9002/healthz","tailnetTarget":{"ip":"100.64.0.9","fqdn":""},"ports":[{"protocol":"TCP","matchPort":10428,"targetPort":5432}]},"shop-db":{"healthCheckEndpoint":"http://ts-db-abd3b96d.tailscale.svc.cluster.local:9002/healthz","tailnetTarget":{"ip":"fd7a:115c:a1e0::5","fqdn":""},"ports":[{"protocol":"TCP","matchPort":10722,"targetPort":5432}]}}'

EndpointSlice tailscale/ts-by-name-4052e03a-ipv6: <removed>

EndpointSlice tailscale/ts-db-abd3b96d-ipv6:
  addressType: IPv6
  endpoints:
    - addresses: ['fd01::1']
      conditions: {ready: true, serving: true, terminating: false}
      hostname: <UID of Pod out-0>
    - addresses: ['fd01::2']
      conditions: {ready: true, serving: true, terminating: false}
      hostname: <UID of Pod out-1>
  metadata:
    labels:
      endpointslice.kubernetes.io/managed-by: tailscale.com
      kubernetes.io/service-name: ts-db-abd3b96d
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: db
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
      tailscale.com/proxy-group: out
      tailscale.com/svc-type: egress
  ports:
    - {name: tailscale-unnamed, port: 10722, protocol: TCP}
    - {name: tailscale-health-check, port: 9002, protocol: TCP}

EndpointSlice tailscale/ts-db-acc487e3-ipv4: <removed>

Service shop/by-name:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ProxyGroup out has its entry
        reason: 'ConfiguredFor:ProxyGroup:out:Config:0d0808de9e4e0d766e3d8dcc6aa239d03ba9ca1837343e666783898d95063f18'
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

Service shop/db:
  spec: {externalName: ts-db-abd3b96d.tailscale.svc.cluster.local}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ProxyGroup out has its entry
        reason: 'ConfiguredFor:ProxyGroup:out:Config:18f2460bd6f89dd41da7b4b10fee40e6492394a0362c2aa83c2459bc2cc4bbde'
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

Service tailscale/ts-by-name-4052e03a:
  metadata: {annotations: {tailspan.io/single-stack: 'true'}}
  spec:
    clusterIPs: [<IPv4 of Service ts-by-name-4052e03a>]
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack

Service tailscale/ts-db-abd3b96d:
  metadata:
    annotations: {tailspan.io/single-stack: 'true'}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: db
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
      tailscale.com/proxy-group: out
      tailscale.com/svc-type: egress
  spec:
    clusterIP: <IPv6 of Service ts-db-abd3b96d>
    clusterIPs: [<IPv6 of Service ts-db-abd3b96d>]
    ipFamilies: [IPv6]
    ipFamilyPolicy: SingleStack
    ports:
      - {name: tailscale-unnamed, port: 5432, protocol: TCP, targetPort: 10722}
      - {name: tailscale-health-check, port: 9002, protocol: TCP, targetPort: 9002}
    type: ClusterIP

Service tailscale/ts-db-acc487e3: <removed>
---
# The second has its name again

ConfigMap tailscale/out-egress-config:
  binaryData:
    egress-services: '{"shop-by-name":{"healthCheckEndpoint":"http://ts-by-name-4052e03a.tailscale.svc.cluster.local:9002/healthz","tailnetTarget":{"ip":"","fqdn":"db.tail1.ts.net"},"ports":[{"protocol":"TCP","matchPort":10428,"targetPort":5432}]},"shop-db":{"healthCheckEndpoint":"http://ts-db-abd3b96d.tailscale.svc.cluster.local:9002/healthz","tailnetTarget":{"ip":"fd7a:115c:a1e0::5","fqdn":""},"ports":[{"protocol":"TCP","matchPort":10722,"targetPort":5432}]}}'

Service shop/by-name:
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

Service tailscale/ts-by-name-4052e03a:
  metadata: {annotations: <removed>}
  spec: {ipFamilyPolicy: PreferDualStack}

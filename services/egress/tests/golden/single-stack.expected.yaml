# Generated from single-stack.yaml by TAILSPAN_REGENERATE=1.
---
# Services lead to an address and to a name

ConfigMap tailscale/out-egress-config:
  binaryData:
    egress-services: '{"shop-by-name":{"healthCheckEndpoint":"http://ts-by-name-4052e03a.tailscale.svc.example.local:9003/healthz","tailnetTarget":{"ip":"","fqdn":"db.tail1.ts.net"},"ports":[{"protocol":"TCP","matchPort":10159,"targetPort":9002},{"protocol":"UDP","matchPort":10991,"targetPort":53}]},"shop-db":{"healthCheckEndpoint":"http://ts-db-acc487e3.tailscale.svc.example.local:9002/healthz","tailnetTarget":{"ip":"100.64.0.5","fqdn":""},"ports":[{"protocol":"TCP","matchPort":10722,"targetPort":5432}]}}'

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
    - {name: dns, port: 10991, protocol: UDP}
    - {name: tailscale-health-check, port: 10159, protocol: TCP}
    - {name: tailscale-health-check-1, port: 9002, protocol: TCP}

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
  spec: {externalName: ts-by-name-4052e03a.tailscale.svc.example.local}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ProxyGroup out has its entry
        reason: 'ConfiguredFor:ProxyGroup:out:Config:d7f6aabb4543c55389d5851fa452ad671ae01ea41ad9c963236c1a5ed5d00966'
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
  spec: {externalName: ts-db-acc487e3.tailscale.svc.example.local}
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
    clusterIPs: [<IPv4 of Service ts-by-name-4052e03a>]
    ipFamilyPolicy: PreferDualStack
    ports:
      - {name: dns, port: 53, protocol: UDP, targetPort: 10991}
      - {name: tailscale-health-check, port: 9002, protocol: TCP, targetPort: 10159}
      - {name: tailscale-health-check-1, port: 9003, protocol: TCP, targetPort: 9002}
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
# One changes its ports, and Helm applies the other, whose ClusterIP Service gains a selector

ConfigMap tailscale/out-egress-config:
  binaryData:
    egress-services: '{"shop-by-name":{"healthCheckEndpoint":"http://ts-by-name-4052e03a.tailscale.svc.example.local:9003/healthz","tailnetTarget":{"ip":"","fqdn":"db.tail1.ts.net"},"ports":[{"protocol":"TCP","matchPort":10159,"targetPort":9002},{"protocol":"UDP","matchPort":10991,"targetPort":53}]},"shop-db":{"healthCheckEndpoint":"http://ts-db-acc487e3.tailscale.svc.example.local:9002/healthz","tailnetTarget":{"ip":"100.64.0.5","fqdn":""},"ports":[{"protocol":"TCP","matchPort":10079,"targetPort":80},{"protocol":"TCP","matchPort":10722,"targetPort":5432}]}}'

EndpointSlice tailscale/ts-db-acc487e3-ipv4:
  ports:
    - {name: sql, port: 10722, protocol: TCP}
    - {name: web, port: 10079, protocol: TCP}
    - {name: tailscale-health-check, port: 9002, protocol: TCP}

Service shop/by-name:
  metadata:
    managedFields:
      - {fieldsV1: {'f:metadata': {}}, manager: helm, operation: Apply}
      - {fieldsV1: {'f:status': {}}, manager: tailspan-egress, operation: Update}

Service shop/db:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ProxyGroup out has its entry
        reason: 'ConfiguredFor:ProxyGroup:out:Config:50c312c130d48a5354094bc24e93c26edf3d7e6d7d2865dfa288ec5725b0a004'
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

Service tailscale/ts-by-name-4052e03a: {spec: {selector: <removed>}}

Service tailscale/ts-db-acc487e3:
  spec:
    ports:
      - {name: sql, port: 5432, protocol: TCP, targetPort: 10722}
      - {name: web, port: 80, protocol: TCP, targetPort: 10079}
      - {name: tailscale-health-check, port: 9002, protocol: TCP, targetPort: 9002}
---
# One Pod is no longer ready, and the other has a readiness gate

EndpointSlice tailscale/ts-by-name-4052e03a-ipv4:
  endpoints:
    - addresses: ['10.1.0.2']
      conditions: {ready: true, serving: true, terminating: false}
      hostname: <UID of Pod out-1>

EndpointSlice tailscale/ts-db-acc487e3-ipv4:
  endpoints:
    - addresses: ['10.1.0.2']
      conditions: {ready: true, serving: true, terminating: false}
      hostname: <UID of Pod out-1>

Pod tailscale/out-1:
  status:
    conditions:
      - {status: 'True', type: Ready}
      - {lastTransitionTime: <varies>, status: 'True', type: tailscale.com/egress-services}

Service shop/by-name:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ProxyGroup out has its entry
        reason: 'ConfiguredFor:ProxyGroup:out:Config:d7f6aabb4543c55389d5851fa452ad671ae01ea41ad9c963236c1a5ed5d00966'
        status: 'True'
        type: TailscaleEgressSvcConfigured
      - lastTransitionTime: <varies>
        message: '1 of 2 replicas can route traffic: Pod out-0 is not ready, or has lost its device'
        reason: PartiallyReadyToRouteTraffic
        status: 'True'
        type: TailscaleEgressSvcReady
      - lastTransitionTime: <varies>
        message: 'the Service''s annotations and ports are valid'
        reason: EgressSvcValid
        status: 'True'
        type: TailscaleEgressSvcValid

Service shop/db:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ProxyGroup out has its entry
        reason: 'ConfiguredFor:ProxyGroup:out:Config:50c312c130d48a5354094bc24e93c26edf3d7e6d7d2865dfa288ec5725b0a004'
        status: 'True'
        type: TailscaleEgressSvcConfigured
      - lastTransitionTime: <varies>
        message: '1 of 2 replicas can route traffic: Pod out-0 is not ready, or has lost its device'
        reason: PartiallyReadyToRouteTraffic
        status: 'True'
        type: TailscaleEgressSvcReady
      - lastTransitionTime: <varies>
        message: 'the Service''s annotations and ports are valid'
        reason: EgressSvcValid
        status: 'True'
        type: TailscaleEgressSvcValid
---
# A slice loses a label, and the group is scaled to zero

EndpointSlice tailscale/ts-by-name-4052e03a-ipv4: {endpoints: <removed>}

EndpointSlice tailscale/ts-db-acc487e3-ipv4:
  endpoints: <removed>
  metadata: {labels: {endpointslice.kubernetes.io/managed-by: tailscale.com}}

Service shop/by-name:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ProxyGroup out has its entry
        reason: 'ConfiguredFor:ProxyGroup:out:Config:d7f6aabb4543c55389d5851fa452ad671ae01ea41ad9c963236c1a5ed5d00966'
        status: 'True'
        type: TailscaleEgressSvcConfigured
      - lastTransitionTime: <varies>
        message: ProxyGroup out has 0 replicas
        reason: NoProxiesConfigured
        status: 'False'
        type: TailscaleEgressSvcReady
      - lastTransitionTime: <varies>
        message: 'the Service''s annotations and ports are valid'
        reason: EgressSvcValid
        status: 'True'
        type: TailscaleEgressSvcValid

Service shop/db:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ProxyGroup out has its entry
        reason: 'ConfiguredFor:ProxyGroup:out:Config:50c312c130d48a5354094bc24e93c26edf3d7e6d7d2865dfa288ec5725b0a004'
        status: 'True'
        type: TailscaleEgressSvcConfigured
      - lastTransitionTime: <varies>
        message: ProxyGroup out has 0 replicas
        reason: NoProxiesConfigured
        status: 'False'
        type: TailscaleEgressSvcReady
      - lastTransitionTime: <varies>
        message: 'the Service''s annotations and ports are valid'
        reason: EgressSvcValid
        status: 'True'
        type: TailscaleEgressSvcValid

Events:
  - 'Service shop/by-name: Warning ProxyGroupScaledToZero: ProxyGroup out has 0 replicas'
  - 'Service shop/db: Warning ProxyGroupScaledToZero: ProxyGroup out has 0 replicas'
---
# One is deleted, and the other loses its annotations

ConfigMap tailscale/out-egress-config: {binaryData: {egress-services: '{}'}}

EndpointSlice tailscale/ts-by-name-4052e03a-ipv4: <removed>

EndpointSlice tailscale/ts-db-acc487e3-ipv4: <removed>

Service shop/db: <removed>

Service tailscale/ts-by-name-4052e03a: <removed>

Service tailscale/ts-db-acc487e3: <removed>

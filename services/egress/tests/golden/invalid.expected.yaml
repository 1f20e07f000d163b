# Generated from invalid.yaml by TAILSPAN_REGENERATE=1.
---
# Services that are invalid, name a missing or wrong group, or lead to a name that does not resolve

ConfigMap tailscale/out-egress-config:
  binaryData:
    egress-services: '{"shop-a-service-whose-name-is-as-long-as-kubernetes-lets-any-name-get":{"healthCheckEndpoint":"","tailnetTarget":{"ip":"","fqdn":"unknown.tail1.ts.net"},"ports":[{"protocol":"TCP","matchPort":10849,"targetPort":5432}]}}'
    tailspan-retry: <varies>

EndpointSlice tailscale/ts-a-service-whose-name-is-as-long-as-kuber-f22f52d8-ipv4:
  addressType: IPv4
  metadata:
    labels:
      endpointslice.kubernetes.io/managed-by: tailscale.com
      kubernetes.io/service-name: ts-a-service-whose-name-is-as-long-as-kuber-f22f52d8
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: a-service-whose-name-is-as-long-as-kubernetes-lets-any-name-get
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
      tailscale.com/proxy-group: out
      tailscale.com/svc-type: egress
  ports:
    - {name: tailscale-unnamed, port: 10849, protocol: TCP}
    - {name: tailscale-health-check, port: 9002, protocol: TCP}

Pod tailscale/out-0: {metadata: {annotations: {tailspan.io/egress-refresh: <varies>}}}

Pod tailscale/out-1: {metadata: {annotations: {tailspan.io/egress-refresh: <varies>}}}

Service shop/a-service-whose-name-is-as-long-as-kubernetes-lets-any-name-get:
  metadata: {finalizers: [tailscale.com/finalizer]}
  spec: {externalName: ts-a-service-whose-name-is-as-long-as-kuber-f22f52d8.tailscale.svc.cluster.local}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ProxyGroup out has its entry
        reason: 'ConfiguredFor:ProxyGroup:out:Config:3f9b519ec58044164fbf11bdee6d33a1e67bc0afd4854e3fb475b0375ad1089a'
        status: 'True'
        type: TailscaleEgressSvcConfigured
      - lastTransitionTime: <varies>
        message: '0 of 2 replicas can route traffic: unknown.tail1.ts.net does not resolve in the tailnet; check the name, and that the tailnet policy lets the group''s tags reach it'
        reason: NotReadyToRouteTraffic
        status: 'False'
        type: TailscaleEgressSvcReady
      - lastTransitionTime: <varies>
        message: 'the Service''s annotations and ports are valid'
        reason: EgressSvcValid
        status: 'True'
        type: TailscaleEgressSvcValid

Service shop/early:
  metadata: {finalizers: [tailscale.com/finalizer]}
  spec: {externalName: ts-early-bf9dca77.tailscale.svc.cluster.local}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: ConfigMap new-egress-config does not exist yet; see ProxyGroup new
        reason: 'ConfigurationFailed:ProxyGroup:new:Config:92d3d701c4a1d8ce5cf6373afc539238bbfd7628ccecb0f3ada69a23cddf0009'
        status: 'False'
        type: TailscaleEgressSvcConfigured
      - lastTransitionTime: <varies>
        message: the Service has no way into a ProxyGroup yet
        reason: ClusterResourcesNotReady
        status: 'False'
        type: TailscaleEgressSvcReady
      - lastTransitionTime: <varies>
        message: 'the Service''s annotations and ports are valid'
        reason: EgressSvcValid
        status: 'True'
        type: TailscaleEgressSvcValid

Service shop/no-group:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the Service has no way into a ProxyGroup yet
        reason: ClusterResourcesNotReady
        status: 'False'
        type: TailscaleEgressSvcReady
      - lastTransitionTime: <varies>
        message: 'tailscale.com/proxy-group: ProxyGroup missing does not exist; create it, or name another'
        reason: ProxyGroupNotReady
        status: Unknown
        type: TailscaleEgressSvcValid

Service shop/no-ports:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the Service has no way into a ProxyGroup yet
        reason: ClusterResourcesNotReady
        status: 'False'
        type: TailscaleEgressSvcReady
      - lastTransitionTime: <varies>
        message: 'spec.ports: is empty; a ProxyGroup forwards only the ports that are listed'
        reason: EgressSvcInvalid
        status: 'False'
        type: TailscaleEgressSvcValid

Service shop/wrong-group:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the Service has no way into a ProxyGroup yet
        reason: ClusterResourcesNotReady
        status: 'False'
        type: TailscaleEgressSvcReady
      - lastTransitionTime: <varies>
        message: 'tailscale.com/proxy-group: ProxyGroup front is not of type egress; name one that is'
        reason: EgressSvcInvalid
        status: 'False'
        type: TailscaleEgressSvcValid

Service tailscale/ts-a-service-whose-name-is-as-long-as-kuber-f22f52d8:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: a-service-whose-name-is-as-long-as-kubernetes-lets-any-name-get
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
      tailscale.com/proxy-group: out
      tailscale.com/svc-type: egress
  spec:
    clusterIP: <IPv4 of Service ts-a-service-whose-name-is-as-long-as-kuber-f22f52d8>
    clusterIPs: [<IPv4 of Service ts-a-service-whose-name-is-as-long-as-kuber-f22f52d8>]
    ipFamilyPolicy: PreferDualStack
    ports:
      - {name: tailscale-unnamed, port: 5432, protocol: TCP, targetPort: 10849}
      - {name: tailscale-health-check, port: 9002, protocol: TCP, targetPort: 9002}
    type: ClusterIP

Events:
  - 'Service shop/a-service-whose-name-is-as-long-as-kubernetes-lets-any-name-get: Warning TargetUnresolved: 0 of 2 replicas can route traffic: unknown.tail1.ts.net does not resolve in the tailnet; check the name, and that the tailnet policy lets the group''s tags reach it'
  - 'Service shop/no-group: Warning ProxyGroupNotReady: tailscale.com/proxy-group: ProxyGroup missing does not exist; create it, or name another'
  - 'Service shop/no-ports: Warning CheckAnnotation: tailscale.com/tags: has no effect on egress through a ProxyGroup; set the group''s spec.tags, or remove tailscale.com/proxy-group for a proxy of its own'
  - 'Service shop/no-ports: Warning INVALIDSERVICE: spec.ports: is empty; a ProxyGroup forwards only the ports that are listed'
  - 'Service shop/wrong-group: Warning INVALIDSERVICE: tailscale.com/proxy-group: ProxyGroup front is not of type egress; name one that is'

# Generated from peer-relay.yaml by TAILSPAN_REGENERATE=1.
---
# A PeerRelay with the defaults, whose load balancer has no address yet

ConfigMap tailscale/peerrelay-edge-devices:
  data:
    peerrelay-edge-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: peerrelay-edge}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: edge
      tailscale.com/parent-resource-type: peerrelay

ConfigMap tailscale/tailspan-tailnet:
  data: {lost-devices: '{}', message: the tailnet accepts the credentials, reason: Accepted}
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

PeerRelay edge:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: Service tailscale/peerrelay-edge-0 has no public address yet; its Events say what its load balancer does
        reason: EndpointsPending
        status: 'False'
        type: PeerRelayReady

Role tailscale/peerrelay-edge:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: edge
      tailscale.com/parent-resource-type: peerrelay
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - {apiGroups: [''], resourceNames: [peerrelay-edge-0], resources: [secrets], verbs: [get, patch, update]}

RoleBinding tailscale/peerrelay-edge:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: edge
      tailscale.com/parent-resource-type: peerrelay
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: peerrelay-edge}
  subjects: [{kind: ServiceAccount, name: peerrelay-edge, namespace: tailscale}]

Secret tailscale/peerrelay-edge-0:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: edge
      tailscale.com/parent-resource-type: peerrelay
      tailscale.com/peer-relay-replica: '0'
      tailscale.com/secret-type: state

Secret tailscale/peerrelay-edge-0-config:
  data:
    cap-142.hujson: '{"Hostname":"edge-0","Locked":false,"RelayServerPort":41641,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: edge
      tailscale.com/parent-resource-type: peerrelay
      tailscale.com/peer-relay-replica: '0'
      tailscale.com/secret-type: config

Service tailscale/peerrelay-edge-0:
  metadata:
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-attributes: 'load_balancing.cross_zone.enabled=true'
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-path: /healthz
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: '9002'
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol: http
      service.beta.kubernetes.io/aws-load-balancer-ip-address-type: ipv4
      service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
      service.beta.kubernetes.io/aws-load-balancer-type: external
      service.beta.kubernetes.io/azure-load-balancer-internal: 'false'
      tailspan.io/added-keys: 'service.beta.kubernetes.io/aws-load-balancer-attributes,service.beta.kubernetes.io/aws-load-balancer-healthcheck-path,service.beta.kubernetes.io/aws-load-balancer-healthcheck-port,service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol,service.beta.kubernetes.io/aws-load-balancer-ip-address-type,service.beta.kubernetes.io/aws-load-balancer-nlb-target-type,service.beta.kubernetes.io/aws-load-balancer-scheme,service.beta.kubernetes.io/aws-load-balancer-type,service.beta.kubernetes.io/azure-load-balancer-internal'
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: edge
      tailscale.com/parent-resource-type: peerrelay
      tailscale.com/peer-relay-replica: '0'
  spec:
    clusterIP: <IPv4 of Service peerrelay-edge-0>
    clusterIPs: [<IPv4 of Service peerrelay-edge-0>]
    ports: [{name: peerrelay, port: 41641, protocol: UDP, targetPort: 41641}]
    selector: {statefulset.kubernetes.io/pod-name: peerrelay-edge-0}
    type: LoadBalancer

ServiceAccount tailscale/peerrelay-edge:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: edge
      tailscale.com/parent-resource-type: peerrelay

StatefulSet tailscale/peerrelay-edge:
  metadata:
    annotations: {reloader.stakater.com/auto: 'false', tailspan.io/added-keys: reloader.stakater.com/auto}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: edge
      tailscale.com/parent-resource-type: peerrelay
  spec:
    replicas: 1
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/parent-resource: edge
        tailscale.com/parent-resource-type: peerrelay
    serviceName: peerrelay-edge
    template:
      metadata:
        labels:
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: edge
          tailscale.com/parent-resource-type: peerrelay
      spec:
        containers:
          - env:
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR, value: /etc/tsconfig/$(POD_NAME)}
              - {name: TS_KUBE_SECRET, value: $(POD_NAME)}
              - {name: TS_ENABLE_HEALTH_CHECK, value: 'true'}
            image: 'tailscale/tailscale:v1.102.3'
            imagePullPolicy: IfNotPresent
            name: tailscaled
            ports: [{containerPort: 9002, name: healthz, protocol: TCP}]
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            volumeMounts:
              - {mountPath: /etc/tsconfig/peerrelay-edge-0, name: tailscaledconfig-0, readOnly: true}
        serviceAccountName: peerrelay-edge
        volumes: [{name: tailscaledconfig-0, secret: {secretName: peerrelay-edge-0-config}}]

Events:
  - 'PeerRelay edge: Warning EndpointsPending: Service tailscale/peerrelay-edge-0 has no public address yet; its Events say what its load balancer does'
---
# The cloud gives it a node port and an address

PeerRelay edge:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the relay is StatefulSet tailscale/peerrelay-edge
        reason: PeerRelayReady
        status: 'True'
        type: PeerRelayReady
    endpoints: [{address: '203.0.113.9', port: 41641, replica: 0}]

Secret tailscale/peerrelay-edge-0-config:
  data:
    cap-142.hujson: '{"Hostname":"edge-0","Locked":false,"RelayServerPort":41641,"RelayServerStaticEndpoints":["203.0.113.9:41641"],"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata: {annotations: {tailspan.io/config-changed: <varies>}}
---
# It gets every field but the tailnet, and a class of which only a part applies

ProxyClass relays:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the class is valid
        reason: ProxyClassValid
        status: 'True'
        type: ProxyClassReady

Secret tailscale/peerrelay-edge-0-config:
  data:
    cap-142.hujson: '{"Hostname":"relay-0","Locked":false,"RelayServerPort":41641,"RelayServerStaticEndpoints":["203.0.113.9:41641"],"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata: {annotations: {tailspan.io/device-tags: 'tag:relay', tailspan.io/tags: 'tag:relay'}}

Service tailscale/peerrelay-edge-0:
  metadata:
    annotations:
      example.com/team: network
      service.beta.kubernetes.io/aws-load-balancer-attributes: 'deletion_protection.enabled=true'
      service.beta.kubernetes.io/aws-load-balancer-eip-allocations: eipalloc-0a
      service.beta.kubernetes.io/aws-load-balancer-subnets: subnet-0b
      tailspan.io/added-keys: 'example.com/team,service.beta.kubernetes.io/aws-load-balancer-attributes,service.beta.kubernetes.io/aws-load-balancer-eip-allocations,service.beta.kubernetes.io/aws-load-balancer-healthcheck-path,service.beta.kubernetes.io/aws-load-balancer-healthcheck-port,service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol,service.beta.kubernetes.io/aws-load-balancer-ip-address-type,service.beta.kubernetes.io/aws-load-balancer-nlb-target-type,service.beta.kubernetes.io/aws-load-balancer-scheme,service.beta.kubernetes.io/aws-load-balancer-subnets,service.beta.kubernetes.io/aws-load-balancer-type,service.beta.kubernetes.io/azure-load-balancer-internal'

StatefulSet tailscale/peerrelay-edge:
  spec:
    template:
      spec:
        containers:
          - env:
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR, value: /etc/tsconfig/$(POD_NAME)}
              - {name: TS_KUBE_SECRET, value: $(POD_NAME)}
              - {name: TS_ENABLE_HEALTH_CHECK, value: 'true'}
              - {name: TS_DEBUG_MTU, value: '1280'}
            image: 'tailscale/tailscale:v1.102.3'
            imagePullPolicy: IfNotPresent
            name: tailscaled
            ports: [{containerPort: 9002, name: healthz, protocol: TCP}]
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            volumeMounts:
              - {mountPath: /etc/tsconfig/peerrelay-edge-0, name: tailscaledconfig-0, readOnly: true}
        nodeSelector: {zone: edge}

Events:
  - 'PeerRelay edge: Warning CheckProxyClass: spec.proxyClass: only the class''s statefulSet has an effect on a PeerRelay'
  - 'ProxyClass relays: Warning CustomTSEnvVar: env sets TS_DEBUG_MTU, which may undo a setting that the proxy depends on'
---
# Its annotations and its Elastic IP are taken away

Service tailscale/peerrelay-edge-0:
  metadata:
    annotations:
      example.com/team: <removed>
      service.beta.kubernetes.io/aws-load-balancer-attributes: 'load_balancing.cross_zone.enabled=true'
      service.beta.kubernetes.io/aws-load-balancer-eip-allocations: <removed>
      service.beta.kubernetes.io/aws-load-balancer-subnets: <removed>
      tailspan.io/added-keys: 'service.beta.kubernetes.io/aws-load-balancer-attributes,service.beta.kubernetes.io/aws-load-balancer-healthcheck-path,service.beta.kubernetes.io/aws-load-balancer-healthcheck-port,service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol,service.beta.kubernetes.io/aws-load-balancer-ip-address-type,service.beta.kubernetes.io/aws-load-balancer-nlb-target-type,service.beta.kubernetes.io/aws-load-balancer-scheme,service.beta.kubernetes.io/aws-load-balancer-type,service.beta.kubernetes.io/azure-load-balancer-internal'
---
# It is deleted

ConfigMap tailscale/peerrelay-edge-devices: <removed>

PeerRelay edge: <removed>

Role tailscale/peerrelay-edge: <removed>

RoleBinding tailscale/peerrelay-edge: <removed>

Secret tailscale/peerrelay-edge-0: <removed>

Secret tailscale/peerrelay-edge-0-config: <removed>

Service tailscale/peerrelay-edge-0: <removed>

ServiceAccount tailscale/peerrelay-edge: <removed>

StatefulSet tailscale/peerrelay-edge: <removed>

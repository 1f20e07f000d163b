# Generated from invalid.yaml by TAILSPAN_REGENERATE=1.
---
# Parents and classes that are invalid, or name what is missing

ConfigMap tailscale/other-program-ingress-config:
  binaryData: {ingress-config.json: '{}', serve-config.json: '{"Services":{}}'}
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: other-program
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: other-program
        uid: uid-of-other-program

ConfigMap tailscale/tailspan-tailnet:
  data: {lost-devices: '{}', message: the tailnet accepts the credentials, reason: Accepted}
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

Connector classless:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'ProxyClass missing does not exist; create it, or name another'
        reason: ConnectorCreationFailed
        status: 'False'
        type: ConnectorReady

Connector host-bits:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.subnetRouter.advertiseRoutes: 10.40.0.1/16 has host bits set; write 10.40.0.0/16; spec.tailnet: "Other" is no object''s name; use lower-case letters, digits, - and .'
        reason: ConnectorInvalid
        status: 'False'
        type: ConnectorReady

Connector misspelt:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.hostName: Tailspan has no such field; check its spelling, or remove it'
        reason: ConnectorInvalid
        status: 'False'
        type: ConnectorReady

Connector no-tailnet:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.tailnet: Tailnet missing does not exist; create it'
        reason: ConnectorCreationFailed
        status: 'False'
        type: ConnectorReady

PeerRelay too-few:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.aws.elasticIPs: each replica needs an Elastic IP of its own: add entries to aws.elasticIPs, or lower replicas'
        reason: AWSConfigInvalid
        status: 'False'
        type: PeerRelayReady

ProxyClass invalid:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.statefulSet.labels: "a/b/c" is not a valid key; use up to 63 letters, digits, ''-'', ''_'' or ''.'', after an optional prefix such as example.com/; spec.statefulSet.pod.tailscaleContainer.image: "Not An Image" is not an image reference such as tailscale/tailscale:v1.102.3; spec.metrics.serviceMonitor: the cluster has no ServiceMonitor resource; install the Prometheus operator, or turn this off'
        reason: ProxyClassInvalid
        status: 'False'
        type: ProxyClassReady

ProxyClass no-nodes:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the class is valid
        reason: ProxyClassValid
        status: 'True'
        type: ProxyClassReady

ProxyClass other-program:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the class is valid
        reason: ProxyClassValid
        status: 'True'
        type: ProxyClassReady

ProxyGroup has.dot:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '0 of 257 proxies are running'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: 'metadata.name: its Pods are named after it; use at most 52 characters and no dot; spec.tailnet: "a/b" is no object''s name; use lower-case letters, digits, - and .; spec.replicas: must be at most 256'
        reason: ProxyGroupInvalid
        status: 'False'
        type: ProxyGroupReady
    tailspan:
      replicas: 0
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=has.dot,tailscale.com/parent-resource-type=proxygroup'

ProxyGroup no-class:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '0 of 2 proxies are running'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: 'ProxyClass missing does not exist; create it, or name another'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupReady
    tailspan:
      replicas: 0
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=no-class,tailscale.com/parent-resource-type=proxygroup'

ProxyGroup no-nodes:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '0 of 2 proxies are running'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: 'the group''s ProxyClass selects no Node; change staticEndpoints.nodePort.selector, or label a Node'
        reason: ProxyGroupCreationFailed
        status: 'False'
        type: ProxyGroupReady
    tailspan:
      replicas: 0
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=no-nodes,tailscale.com/parent-resource-type=proxygroup'

ProxyGroup other-program:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '0 of 2 proxies are running'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: 'the ProxyClass names image tailscale/k8s-proxy, which cannot forward; use tailscale/tailscale'
        reason: ProxyGroupInvalid
        status: 'False'
        type: ProxyGroupReady
    tailspan:
      replicas: 0
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=other-program,tailscale.com/parent-resource-type=proxygroup'

Recorder proxies:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'metadata.name: proxies is the ServiceAccount of other proxies; choose another name; spec.enableUI: nobody could read the recordings; set this to true, or set spec.storage.s3; spec.replicas: several recorders need storage that they share: set storage.s3, or replicas: 1'
        reason: RecorderInvalid
        status: 'False'
        type: RecorderReady

Service shop/bad-class:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'ProxyClass invalid is invalid: spec.statefulSet.labels: "a/b/c" is not a valid key; use up to 63 letters, digits, ''-'', ''_'' or ''.'', after an optional prefix such as example.com/; spec.statefulSet.pod.tailscaleContainer.image: "Not An Image" is not an image reference such as tailscale/tailscale:v1.102.3; spec.metrics.serviceMonitor: the cluster has no ServiceMonitor resource; install the Prometheus operator, or turn this off'
        reason: ProxyPending
        status: 'False'
        type: TailscaleProxyReady

Service shop/headless:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.clusterIP: a headless Service cannot have a proxy; remove clusterIP: None'
        reason: ProxyInvalid
        status: 'False'
        type: TailscaleProxyReady

Service shop/no-class:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'ProxyClass missing does not exist; create it, or name another'
        reason: ProxyFailed
        status: 'False'
        type: TailscaleProxyReady

Service shop/no-group:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'ProxyGroup missing does not exist; create it, or name another'
        reason: ProxyGroupNotFound
        status: 'False'
        type: TailscaleIngressSvcConfigured
      - lastTransitionTime: <varies>
        message: the Service is valid
        reason: IngressSvcValid
        status: 'True'
        type: TailscaleIngressSvcValid

Service shop/wrong-group:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'tailscale.com/proxy-group: no-class is not of type ingress; name a group that is'
        reason: IngressSvcInvalid
        status: 'False'
        type: TailscaleIngressSvcValid

Tailnet invalid:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.loginUrl: must start with https:// or http://, and have no user, password, query or spaces; spec.credentials.secretName: "" is no object''s name; use lower-case letters, digits, - and .'
        reason: TailnetInvalid
        status: 'False'
        type: TailnetReady

Events:
  - 'Connector classless: Warning ProxyClassNotReady: ProxyClass missing does not exist; create it, or name another'
  - 'Connector host-bits: Warning ConnectorInvalid: spec.subnetRouter.advertiseRoutes: 10.40.0.1/16 has host bits set; write 10.40.0.0/16; spec.tailnet: "Other" is no object''s name; use lower-case letters, digits, - and .'
  - 'Connector misspelt: Warning UnknownField: spec.hostName: Tailspan has no such field; check its spelling, or remove it'
  - 'Connector no-tailnet: Warning TailnetNotReady: spec.tailnet: Tailnet missing does not exist; create it'
  - 'Ingress shop/groupless: Warning BackendPortMissing: spec.defaultBackend: Service web has no TCP port 81; name its port, not its targetPort'
  - 'Ingress shop/groupless: Warning ProxyGroupNotFound: ProxyGroup missing does not exist; create it, or name another'
  - 'Ingress shop/legacy: Warning CheckAnnotation: kubernetes.io/ingress.class selects nothing; set spec.ingressClassName to tailscale'
  - 'Ingress shop/no-backend: Warning InvalidIngressBackend: spec.defaultBackend is not served: Service missing does not exist in this namespace'
  - 'Ingress shop/no-backend: Warning NoValidBackends: no rule or default backend can be served; the other Events say why'
  - 'Ingress shop/wildcard: Warning BackendPortMissing: spec.defaultBackend: Service web has no TCP port 81; name its port, not its targetPort'
  - 'Ingress shop/wildcard: Warning InvalidIngressConfiguration: spec.tls[0].hosts[0]: names the device, so it cannot be a wildcard'
  - 'PeerRelay too-few: Warning AWSConfigInvalid: spec.aws.elasticIPs: each replica needs an Elastic IP of its own: add entries to aws.elasticIPs, or lower replicas'
  - 'ProxyClass invalid: Warning ProxyClassInvalid: spec.statefulSet.labels: "a/b/c" is not a valid key; use up to 63 letters, digits, ''-'', ''_'' or ''.'', after an optional prefix such as example.com/; spec.statefulSet.pod.tailscaleContainer.image: "Not An Image" is not an image reference such as tailscale/tailscale:v1.102.3; spec.metrics.serviceMonitor: the cluster has no ServiceMonitor resource; install the Prometheus operator, or turn this off'
  - 'ProxyGroup has.dot: Warning ProxyGroupInvalid: metadata.name: its Pods are named after it; use at most 52 characters and no dot; spec.tailnet: "a/b" is no object''s name; use lower-case letters, digits, - and .; spec.replicas: must be at most 256'
  - 'ProxyGroup no-class: Warning ProxyGroupCreating: ProxyClass missing does not exist; create it, or name another'
  - 'ProxyGroup no-nodes: Warning ProxyGroupCreationFailed: the group''s ProxyClass selects no Node; change staticEndpoints.nodePort.selector, or label a Node'
  - 'ProxyGroup other-program: Warning ProxyGroupInvalid: the ProxyClass names image tailscale/k8s-proxy, which cannot forward; use tailscale/tailscale'
  - 'Recorder proxies: Warning RecorderInvalid: metadata.name: proxies is the ServiceAccount of other proxies; choose another name; spec.enableUI: nobody could read the recordings; set this to true, or set spec.storage.s3; spec.replicas: several recorders need storage that they share: set storage.s3, or replicas: 1'
  - 'Service shop/bad-class: Warning ProxyClassNotReady: ProxyClass invalid is invalid: spec.statefulSet.labels: "a/b/c" is not a valid key; use up to 63 letters, digits, ''-'', ''_'' or ''.'', after an optional prefix such as example.com/; spec.statefulSet.pod.tailscaleContainer.image: "Not An Image" is not an image reference such as tailscale/tailscale:v1.102.3; spec.metrics.serviceMonitor: the cluster has no ServiceMonitor resource; install the Prometheus operator, or turn this off'
  - 'Service shop/headless: Warning INVALIDSERVICE: spec.clusterIP: a headless Service cannot have a proxy; remove clusterIP: None'
  - 'Service shop/misspelt: Warning CheckAnnotation: tailscale.com/expose: "yes" leaves this off; only "true" turns it on'
  - 'Service shop/misspelt: Warning CheckAnnotation: tailscale.com/hostnme: has no effect on a Service'
  - 'Service shop/no-class: Warning ProxyClassNotReady: ProxyClass missing does not exist; create it, or name another'
  - 'Service shop/no-group: Warning ProxyGroupNotFound: ProxyGroup missing does not exist; create it, or name another'
  - 'Service shop/wrong-group: Warning IngressSvcInvalid: tailscale.com/proxy-group: no-class is not of type ingress; name a group that is'
  - 'Tailnet invalid: Warning TailnetInvalid: spec.loginUrl: must start with https:// or http://, and have no user, password, query or spaces; spec.credentials.secretName: "" is no object''s name; use lower-case letters, digits, - and .'

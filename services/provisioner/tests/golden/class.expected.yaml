# Generated from class.yaml by TAILSPAN_REGENERATE=1.
---
# A class with every field, on each of the three shapes of Pod

ConfigMap tailscale/api-devices:
  data:
    api-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: api}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup

ConfigMap tailscale/front-devices:
  data:
    front-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
    front-1: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: front}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup

ConfigMap tailscale/front-ingress-config:
  binaryData: {ingress-config.json: '{}', serve-config.json: '{"Services":{}}'}
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: front
        uid: uid-of-front

ConfigMap tailscale/tailspan-tailnet:
  data: {lost-devices: '{}', message: the tailnet accepts the credentials, reason: Accepted}
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

ConfigMap tailscale/ts-routes-825eb80e-devices:
  data:
    ts-routes-825eb80e-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: ts-routes-825eb80e}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector

ConfigMap tailscale/ts-service-api:
  data:
    addresses: '100.100.0.1,fd7a:115c:a1e0::1'
    cluster: this
    domain: api.tail.ts.net
    group: api
    owner: us
    phase: verified
    ports: 'tcp:443'
    service: 'svc:api'
    tags: 'tag:k8s'
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailspan.io/claim: 'true'

Connector routes:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'the proxy is StatefulSet tailscale/ts-routes-825eb80e, named routes-connector.tail.ts.net on the tailnet'
        reason: ConnectorCreated
        status: 'True'
        type: ConnectorReady
    devices: [{hostname: routes-connector.tail.ts.net, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}]
    hostname: routes-connector.tail.ts.net
    isAppConnector: false
    isExitNode: true
    tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']
    tailspan:
      replicas: 1
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=routes,tailscale.com/parent-resource-ns=,tailscale.com/parent-resource-type=connector'

Pod tailscale/api-0:
  status: {conditions: [{lastTransitionTime: <varies>, status: 'True', type: tailspan.io/services}]}

Pod tailscale/front-0:
  status: {conditions: [{lastTransitionTime: <varies>, status: 'True', type: tailspan.io/services}]}

Pod tailscale/front-1:
  status: {conditions: [{lastTransitionTime: <varies>, status: 'True', type: tailspan.io/services}]}

PodDisruptionBudget tailscale/front-proxies:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: front
        uid: uid-of-front
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/parent-resource: front
        tailscale.com/parent-resource-type: proxygroup
    unhealthyPodEvictionPolicy: AlwaysAllow

ProxyClass full:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the class is valid
        reason: ProxyClassValid
        status: 'True'
        type: ProxyClassReady

ProxyClass full-without-init:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the class is valid
        reason: ProxyClassValid
        status: 'True'
        type: ProxyClassReady

ProxyGroup api:
  metadata: {finalizers: [tailscale.com/finalizer, tailscale.com/kube-apiserver-finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'the API server is at https://api.tail.ts.net'
        reason: KubeAPIServerProxyConfigured
        status: 'True'
        type: KubeAPIServerProxyConfigured
      - lastTransitionTime: <varies>
        message: the group is valid
        reason: KubeAPIServerProxyValid
        status: 'True'
        type: KubeAPIServerProxyValid
      - lastTransitionTime: <varies>
        message: '1 of 1 proxies are running'
        reason: ProxyGroupAvailable
        status: 'True'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: '1 of 1 proxies are running'
        reason: ProxyGroupReady
        status: 'True'
        type: ProxyGroupReady
    devices:
      - hostname: api-0
        staticEndpoints: ['192.0.2.1:30010', '[2001:db8::1]:30010']
        tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']
    tailspan:
      replicas: 1
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=api,tailscale.com/parent-resource-type=proxygroup'
    url: 'https://api.tail.ts.net'

ProxyGroup front:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '2 of 2 proxies are running'
        reason: ProxyGroupAvailable
        status: 'True'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: '2 of 2 proxies are running'
        reason: ProxyGroupReady
        status: 'True'
        type: ProxyGroupReady
    devices:
      - hostname: front-0
        staticEndpoints: ['192.0.2.1:30000', '[2001:db8::1]:30000']
        tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']
      - hostname: front-1
        staticEndpoints: ['192.0.2.1:30001', '[2001:db8::1]:30001']
        tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']
    tailspan:
      replicas: 2
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=front,tailscale.com/parent-resource-type=proxygroup'

Role tailscale/api:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - {apiGroups: [''], resourceNames: [api-0], resources: [secrets], verbs: [get, patch, update]}
    - {apiGroups: [''], resourceNames: [api-0-config], resources: [secrets], verbs: [get, list, watch]}

Role tailscale/api.tail.ts.net:
  metadata:
    labels:
      tailscale.com/domain: api.tail.ts.net
      tailscale.com/managed: 'true'
      tailscale.com/proxy-group: api
  rules:
    - apiGroups: ['']
      resourceNames: [api.tail.ts.net]
      resources: [secrets]
      verbs: [get, list, patch, update]

Role tailscale/front:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: front
        uid: uid-of-front
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - {apiGroups: [''], resourceNames: [front-0, front-1], resources: [secrets], verbs: [get, patch, update]}

Role tailscale/ts-routes-825eb80e:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - apiGroups: ['']
      resourceNames: [ts-routes-825eb80e-0]
      resources: [secrets]
      verbs: [get, patch, update]

RoleBinding tailscale/api:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: api}
  subjects: [{kind: ServiceAccount, name: api, namespace: tailscale}]

RoleBinding tailscale/api.tail.ts.net:
  metadata:
    labels:
      tailscale.com/domain: api.tail.ts.net
      tailscale.com/managed: 'true'
      tailscale.com/proxy-group: api
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: api.tail.ts.net}
  subjects: [{kind: ServiceAccount, name: api, namespace: tailscale}]

RoleBinding tailscale/front:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: front
        uid: uid-of-front
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: front}
  subjects: [{kind: ServiceAccount, name: front, namespace: tailscale}]

RoleBinding tailscale/ts-routes-825eb80e:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ts-routes-825eb80e}
  subjects: [{kind: ServiceAccount, name: ts-routes-825eb80e, namespace: tailscale}]

Secret tailscale/api-0:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/api-0-config:
  data:
    config.hujson: '{"APIServerProxy":{"Enabled":true,"IssueCerts":true,"Mode":"noauth","ServiceName":"svc:api"},"AcceptRoutes":true,"AdvertiseServices":["svc:api"],"App":"k8s-operator-proxygroup-kube-apiserver","HealthCheckEnabled":true,"Hostname":"api-0","LocalPort":9002,"LogLevel":"info","MetricsEnabled":true,"ServerURL":"https://controlplane.tailscale.com","State":"kube:api-0","StaticEndpoints":["192.0.2.1:30010","[2001:db8::1]:30010"],"Version":"v1alpha1"}'
  metadata:
    annotations:
      tailspan.io/config-changed: <varies>
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: config
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}

Secret tailscale/api.tail.ts.net:
  data: {tls.crt: c, tls.key: k}
  metadata:
    labels:
      tailscale.com/domain: api.tail.ts.net
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/proxy-group: api
      tailscale.com/secret-type: certs
  type: kubernetes.io/tls

Secret tailscale/front-0:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/front-0-config:
  data:
    cap-106.hujson: '{"Hostname":"front-0","Locked":false,"ServerURL":"https://controlplane.tailscale.com","StaticEndpoints":["192.0.2.1:30000","[2001:db8::1]:30000"],"Version":"alpha0","acceptDNS":false,"acceptRoutes":true}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: config
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: front
        uid: uid-of-front

Secret tailscale/front-1:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/front-1-config:
  data:
    cap-106.hujson: '{"Hostname":"front-1","Locked":false,"ServerURL":"https://controlplane.tailscale.com","StaticEndpoints":["192.0.2.1:30001","[2001:db8::1]:30001"],"Version":"alpha0","acceptDNS":false,"acceptRoutes":true}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: config
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: front
        uid: uid-of-front

Secret tailscale/ts-routes-825eb80e-0:
  data:
    cap-107.hujson: '{"AdvertiseRoutes":["0.0.0.0/0","::/0"],"AppConnector":{"Advertise":false},"Hostname":"routes-connector","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":true}'
    cap-95.hujson: '{"AdvertiseRoutes":["0.0.0.0/0","::/0"],"Hostname":"routes-connector","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":true}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector

Service tailscale/api-0-nodeport:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}
  spec:
    clusterIP: <IPv4 of Service api-0-nodeport>
    clusterIPs: [<IPv4 of Service api-0-nodeport>]
    ports: [{name: static-endpoint-port, nodePort: 30010, port: 41641, protocol: UDP, targetPort: 41641}]
    selector: {statefulset.kubernetes.io/pod-name: api-0}
    type: NodePort

Service tailscale/api-metrics:
  metadata:
    annotations: {tailspan.io/added-keys: 'ts_prom_job,ts_proxy_parent_name,ts_proxy_type'}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/metrics-target: api
      ts_prom_job: ts_proxygroup_api
      ts_proxy_parent_name: api
      ts_proxy_type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}
  spec:
    clusterIP: <IPv4 of Service api-metrics>
    clusterIPs: [<IPv4 of Service api-metrics>]
    ports: [{name: metrics, port: 9002, protocol: TCP, targetPort: 9002}]
    selector:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup

Service tailscale/front-0-nodeport:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: front
        uid: uid-of-front
  spec:
    clusterIP: <IPv4 of Service front-0-nodeport>
    clusterIPs: [<IPv4 of Service front-0-nodeport>]
    ports: [{name: static-endpoint-port, nodePort: 30000, port: 41641, protocol: UDP, targetPort: 41641}]
    selector: {statefulset.kubernetes.io/pod-name: front-0}
    type: NodePort

Service tailscale/front-1-nodeport:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: front
        uid: uid-of-front
  spec:
    clusterIP: <IPv4 of Service front-1-nodeport>
    clusterIPs: [<IPv4 of Service front-1-nodeport>]
    ports: [{name: static-endpoint-port, nodePort: 30001, port: 41641, protocol: UDP, targetPort: 41641}]
    selector: {statefulset.kubernetes.io/pod-name: front-1}
    type: NodePort

Service tailscale/front-metrics:
  metadata:
    annotations: {tailspan.io/added-keys: 'ts_prom_job,ts_proxy_parent_name,ts_proxy_type'}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/metrics-target: front
      ts_prom_job: ts_proxygroup_front
      ts_proxy_parent_name: front
      ts_proxy_type: proxygroup
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: front
        uid: uid-of-front
  spec:
    clusterIP: <IPv4 of Service front-metrics>
    clusterIPs: [<IPv4 of Service front-metrics>]
    ports: [{name: metrics, port: 9002, protocol: TCP, targetPort: 9002}]
    selector:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup

Service tailscale/ts-routes-825eb80e:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
  spec: {clusterIP: None, ipFamilyPolicy: PreferDualStack, selector: {app: uid-of-routes}}

Service tailscale/ts-routes-825eb80e-metrics:
  metadata:
    annotations: {tailspan.io/added-keys: 'ts_prom_job,ts_proxy_parent_name,ts_proxy_type'}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/metrics-target: ts-routes-825eb80e
      ts_prom_job: ts_connector_routes
      ts_proxy_parent_name: routes
      ts_proxy_type: connector
  spec:
    clusterIP: <IPv4 of Service ts-routes-825eb80e-metrics>
    clusterIPs: [<IPv4 of Service ts-routes-825eb80e-metrics>]
    ports: [{name: metrics, port: 9002, protocol: TCP, targetPort: 9002}]
    selector:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector

ServiceAccount tailscale/api:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}

ServiceAccount tailscale/front:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: front
        uid: uid-of-front

ServiceAccount tailscale/ts-routes-825eb80e:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector

ServiceMonitor tailscale/api-metrics:
  metadata:
    annotations: {tailspan.io/added-keys: 'release,ts_prom_job,ts_proxy_parent_name,ts_proxy_type'}
    labels:
      release: prometheus
      tailscale.com/managed: 'true'
      tailscale.com/metrics-target: api
      ts_prom_job: ts_proxygroup_api
      ts_proxy_parent_name: api
      ts_proxy_type: proxygroup
    ownerReferences:
      - apiVersion: v1
        controller: true
        kind: Service
        name: api-metrics
        uid: <UID of Service api-metrics>
  spec:
    endpoints: [{port: metrics}]
    jobLabel: ts_prom_job
    namespaceSelector: {matchNames: [tailscale]}
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/metrics-target: api
        ts_prom_job: ts_proxygroup_api
        ts_proxy_parent_name: api
        ts_proxy_type: proxygroup
    targetLabels: [ts_proxy_parent_name, ts_proxy_parent_namespace, ts_proxy_type]

ServiceMonitor tailscale/front-metrics:
  metadata:
    annotations: {tailspan.io/added-keys: 'release,ts_prom_job,ts_proxy_parent_name,ts_proxy_type'}
    labels:
      release: prometheus
      tailscale.com/managed: 'true'
      tailscale.com/metrics-target: front
      ts_prom_job: ts_proxygroup_front
      ts_proxy_parent_name: front
      ts_proxy_type: proxygroup
    ownerReferences:
      - apiVersion: v1
        controller: true
        kind: Service
        name: front-metrics
        uid: <UID of Service front-metrics>
  spec:
    endpoints: [{port: metrics}]
    jobLabel: ts_prom_job
    namespaceSelector: {matchNames: [tailscale]}
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/metrics-target: front
        ts_prom_job: ts_proxygroup_front
        ts_proxy_parent_name: front
        ts_proxy_type: proxygroup
    targetLabels: [ts_proxy_parent_name, ts_proxy_parent_namespace, ts_proxy_type]

ServiceMonitor tailscale/ts-routes-825eb80e-metrics:
  metadata:
    annotations: {tailspan.io/added-keys: 'release,ts_prom_job,ts_proxy_parent_name,ts_proxy_type'}
    labels:
      release: prometheus
      tailscale.com/managed: 'true'
      tailscale.com/metrics-target: ts-routes-825eb80e
      ts_prom_job: ts_connector_routes
      ts_proxy_parent_name: routes
      ts_proxy_type: connector
    ownerReferences:
      - apiVersion: v1
        controller: true
        kind: Service
        name: ts-routes-825eb80e-metrics
        uid: <UID of Service ts-routes-825eb80e-metrics>
  spec:
    endpoints: [{port: metrics}]
    jobLabel: ts_prom_job
    namespaceSelector: {matchNames: [tailscale]}
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/metrics-target: ts-routes-825eb80e
        ts_prom_job: ts_connector_routes
        ts_proxy_parent_name: routes
        ts_proxy_type: connector
    targetLabels: [ts_proxy_parent_name, ts_proxy_parent_namespace, ts_proxy_type]

StatefulSet tailscale/api:
  metadata:
    annotations:
      example.com/note: 'a: b'
      reloader.stakater.com/auto: 'true'
      tailspan.io/added-keys: 'empty,example.com/note,reloader.stakater.com/auto,team'
    labels:
      empty: ''
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      team: net
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}
  spec:
    replicas: 1
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/parent-resource: api
        tailscale.com/parent-resource-type: proxygroup
    template:
      metadata:
        annotations: {example.com/empty: '', example.com/scrape: 'false'}
        labels:
          app: from-class
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: api
          tailscale.com/parent-resource-type: proxygroup
          tier: edge
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [edge]}]}]
          podAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - {podAffinityTerm: {labelSelector: {}, namespaceSelector: {}, topologyKey: zone}, weight: 1}
        containers:
          - env:
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
              - {name: TS_K8S_PROXY_CONFIG, value: 'kube:tailscale/$(POD_NAME)-config'}
              - {name: TS_DEBUG_ACME_FORCE_RENEWAL, value: 'true'}
              - {name: PORT, value: '41641'}
              - {name: TS_DEBUG_ADDR_PORT, value: '$(POD_IP):9001'}
              - {name: TS_TAILSCALED_EXTRA_ARGS, value: '--debug=$(TS_DEBUG_ADDR_PORT)'}
              - {name: TS_LOCAL_ADDR_PORT, value: '$(POD_IP):9002'}
              - {name: TS_ENABLE_METRICS, value: 'true'}
              - name: TS_DEBUG_ACME_DIRECTORY_URL
                value: 'https://acme-staging-v02.api.letsencrypt.org/directory'
              - {name: TS_DEBUG_FIREWALL_MODE, value: iptables}
              - {name: UNSET}
              - {name: EMPTY, value: ''}
            image: 'registry.example.com/proxy:v1'
            imagePullPolicy: Never
            name: tailscale
            ports:
              - {containerPort: 443, name: k8s-proxy}
              - {containerPort: 9001, name: debug}
              - {containerPort: 9002, name: metrics}
            readinessProbe: {httpGet: {path: /healthz, port: 9002}, periodSeconds: 3}
            resources: {limits: {cpu: '1.5'}, requests: {cpu: '1', memory: '128Mi'}}
            securityContext: {capabilities: {add: [NET_ADMIN]}, privileged: false}
        dnsConfig:
          nameservers: ['192.0.2.53']
          options: [{name: ndots, value: '2'}, {name: edns0}]
          searches: [example.com]
        dnsPolicy: None
        imagePullSecrets: [{name: registry}]
        nodeName: edge
        nodeSelector: {marked: '', zone: edge}
        priorityClassName: from-class
        readinessGates: [{conditionType: tailspan.io/services}]
        securityContext:
          runAsNonRoot: false
          runAsUser: 0
          sysctls: [{name: net.ipv4.ip_forward, value: '1'}]
        serviceAccountName: api
        tolerations: [{effect: NoExecute, key: edge, operator: Exists, tolerationSeconds: 0}]
        topologySpreadConstraints:
          - {labelSelector: {}, maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}

StatefulSet tailscale/front:
  metadata:
    annotations:
      example.com/note: 'a: b'
      reloader.stakater.com/auto: 'true'
      tailspan.io/added-keys: 'empty,example.com/note,reloader.stakater.com/auto,team'
    labels:
      empty: ''
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: front
      tailscale.com/parent-resource-type: proxygroup
      team: net
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: ProxyGroup
        name: front
        uid: uid-of-front
  spec:
    replicas: 2
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/parent-resource: front
        tailscale.com/parent-resource-type: proxygroup
    template:
      metadata:
        annotations: {example.com/empty: '', example.com/scrape: 'false'}
        labels:
          app: from-class
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: front
          tailscale.com/parent-resource-type: proxygroup
          tier: edge
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [edge]}]}]
          podAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - {podAffinityTerm: {labelSelector: {}, namespaceSelector: {}, topologyKey: zone}, weight: 1}
        containers:
          - env:
              - {name: TS_USERSPACE, value: 'false'}
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
              - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
              - {name: TS_KUBE_SECRET, value: $(POD_NAME)}
              - {name: TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT, value: 'false'}
              - {name: TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR, value: /etc/tsconfig/$(POD_NAME)}
              - {name: TS_DEBUG_ACME_FORCE_RENEWAL, value: 'true'}
              - {name: TS_DEBUG_FIREWALL_MODE, value: auto}
              - {name: TS_INTERNAL_APP, value: k8s-operator-proxygroup-ingress}
              - {name: PORT, value: '41641'}
              - {name: TS_INGRESS_PROXIES_CONFIG_PATH, value: /etc/proxies/ingress-config.json}
              - {name: TS_SERVE_CONFIG, value: /etc/proxies/serve-config.json}
              - {name: TS_EXPERIMENTAL_CERT_SHARE, value: 'true'}
              - {name: TS_DEBUG_ADDR_PORT, value: '$(POD_IP):9001'}
              - {name: TS_TAILSCALED_EXTRA_ARGS, value: '--debug=$(TS_DEBUG_ADDR_PORT)'}
              - {name: TS_LOCAL_ADDR_PORT, value: '$(POD_IP):9002'}
              - {name: TS_ENABLE_METRICS, value: 'true'}
              - name: TS_DEBUG_ACME_DIRECTORY_URL
                value: 'https://acme-staging-v02.api.letsencrypt.org/directory'
              - {name: TS_DEBUG_FIREWALL_MODE, value: iptables}
              - {name: UNSET}
              - {name: EMPTY, value: ''}
            image: 'registry.example.com/proxy:v1'
            imagePullPolicy: Never
            name: tailscale
            ports: [{containerPort: 9001, name: debug}, {containerPort: 9002, name: metrics}]
            resources: {limits: {cpu: '1.5'}, requests: {cpu: '1', memory: '128Mi'}}
            securityContext: {capabilities: {add: [NET_ADMIN]}, privileged: false}
            volumeMounts:
              - {mountPath: /etc/tsconfig/front-0, name: tailscaledconfig-0, readOnly: true}
              - {mountPath: /etc/tsconfig/front-1, name: tailscaledconfig-1, readOnly: true}
              - {mountPath: /etc/tsconfig/front-2, name: tailscaledconfig-2, readOnly: true}
              - {mountPath: /etc/tsconfig/front-3, name: tailscaledconfig-3, readOnly: true}
              - {mountPath: /etc/tsconfig/front-4, name: tailscaledconfig-4, readOnly: true}
              - {mountPath: /etc/tsconfig/front-5, name: tailscaledconfig-5, readOnly: true}
              - {mountPath: /etc/tsconfig/front-6, name: tailscaledconfig-6, readOnly: true}
              - {mountPath: /etc/tsconfig/front-7, name: tailscaledconfig-7, readOnly: true}
              - {mountPath: /etc/proxies, name: front-ingress-config, readOnly: true}
        dnsConfig:
          nameservers: ['192.0.2.53']
          options: [{name: ndots, value: '2'}, {name: edns0}]
          searches: [example.com]
        dnsPolicy: None
        imagePullSecrets: [{name: registry}]
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            env: [{name: INIT, value: '1'}]
            image: 'registry.example.com/init:v1'
            imagePullPolicy: Always
            name: sysctler
            resources: {limits: {memory: '16Mi'}}
            securityContext: {privileged: true, readOnlyRootFilesystem: true}
        nodeName: edge
        nodeSelector: {marked: '', zone: edge}
        priorityClassName: from-class
        readinessGates: [{conditionType: tailspan.io/services}]
        securityContext:
          runAsNonRoot: false
          runAsUser: 0
          sysctls: [{name: net.ipv4.ip_forward, value: '1'}]
        serviceAccountName: front
        tolerations: [{effect: NoExecute, key: edge, operator: Exists, tolerationSeconds: 0}]
        topologySpreadConstraints:
          - {labelSelector: {}, maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}
        volumes:
          - {name: tailscaledconfig-0, secret: {optional: true, secretName: front-0-config}}
          - {name: tailscaledconfig-1, secret: {optional: true, secretName: front-1-config}}
          - {name: tailscaledconfig-2, secret: {optional: true, secretName: front-2-config}}
          - {name: tailscaledconfig-3, secret: {optional: true, secretName: front-3-config}}
          - {name: tailscaledconfig-4, secret: {optional: true, secretName: front-4-config}}
          - {name: tailscaledconfig-5, secret: {optional: true, secretName: front-5-config}}
          - {name: tailscaledconfig-6, secret: {optional: true, secretName: front-6-config}}
          - {name: tailscaledconfig-7, secret: {optional: true, secretName: front-7-config}}
          - {configMap: {name: front-ingress-config}, name: front-ingress-config}

StatefulSet tailscale/ts-routes-825eb80e:
  metadata:
    annotations:
      example.com/note: 'a: b'
      reloader.stakater.com/auto: 'true'
      tailspan.io/added-keys: 'empty,example.com/note,reloader.stakater.com/auto,team'
    labels:
      empty: ''
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
      team: net
  spec:
    replicas: 1
    selector: {matchLabels: {app: uid-of-routes}}
    serviceName: ts-routes-825eb80e
    template:
      metadata:
        annotations: {example.com/empty: '', example.com/scrape: 'false'}
        labels:
          app: uid-of-routes
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: routes
          tailscale.com/parent-resource-ns: ''
          tailscale.com/parent-resource-type: connector
          tier: edge
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [edge]}]}]
          podAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - {podAffinityTerm: {labelSelector: {}, namespaceSelector: {}, topologyKey: zone}, weight: 1}
        containers:
          - env:
              - {name: TS_USERSPACE, value: 'false'}
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
              - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
              - {name: TS_KUBE_SECRET, value: $(POD_NAME)}
              - {name: TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT, value: 'false'}
              - {name: TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR, value: /etc/tsconfig/$(POD_NAME)}
              - {name: TS_DEBUG_ACME_FORCE_RENEWAL, value: 'true'}
              - {name: TS_DEBUG_FIREWALL_MODE, value: auto}
              - {name: TS_INTERNAL_APP, value: k8s-operator-connector-resource}
              - {name: TS_DEBUG_ADDR_PORT, value: '$(POD_IP):9001'}
              - {name: TS_TAILSCALED_EXTRA_ARGS, value: '--debug=$(TS_DEBUG_ADDR_PORT)'}
              - {name: TS_LOCAL_ADDR_PORT, value: '$(POD_IP):9002'}
              - {name: TS_ENABLE_METRICS, value: 'true'}
              - {name: TS_DEBUG_FIREWALL_MODE, value: iptables}
              - {name: UNSET}
              - {name: EMPTY, value: ''}
            image: 'registry.example.com/proxy:v1'
            imagePullPolicy: Never
            name: tailscale
            ports: [{containerPort: 9001, name: debug}, {containerPort: 9002, name: metrics}]
            resources: {limits: {cpu: '1.5'}, requests: {cpu: '1', memory: '128Mi'}}
            securityContext: {capabilities: {add: [NET_ADMIN]}, privileged: false}
            volumeMounts:
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-0, name: tailscaledconfig-0, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-1, name: tailscaledconfig-1, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-2, name: tailscaledconfig-2, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-3, name: tailscaledconfig-3, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-4, name: tailscaledconfig-4, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-5, name: tailscaledconfig-5, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-6, name: tailscaledconfig-6, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-7, name: tailscaledconfig-7, readOnly: true}
        dnsConfig:
          nameservers: ['192.0.2.53']
          options: [{name: ndots, value: '2'}, {name: edns0}]
          searches: [example.com]
        dnsPolicy: None
        imagePullSecrets: [{name: registry}]
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            env: [{name: INIT, value: '1'}]
            image: 'registry.example.com/init:v1'
            imagePullPolicy: Always
            name: sysctler
            resources: {limits: {memory: '16Mi'}}
            securityContext: {privileged: true, readOnlyRootFilesystem: true}
        nodeName: edge
        nodeSelector: {marked: '', zone: edge}
        priorityClassName: from-class
        securityContext:
          runAsNonRoot: false
          runAsUser: 0
          sysctls: [{name: net.ipv4.ip_forward, value: '1'}]
        serviceAccountName: ts-routes-825eb80e
        tolerations: [{effect: NoExecute, key: edge, operator: Exists, tolerationSeconds: 0}]
        topologySpreadConstraints:
          - {labelSelector: {}, maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}
        volumes:
          - {name: tailscaledconfig-0, secret: {optional: true, secretName: ts-routes-825eb80e-0}}
          - {name: tailscaledconfig-1, secret: {optional: true, secretName: ts-routes-825eb80e-1}}
          - {name: tailscaledconfig-2, secret: {optional: true, secretName: ts-routes-825eb80e-2}}
          - {name: tailscaledconfig-3, secret: {optional: true, secretName: ts-routes-825eb80e-3}}
          - {name: tailscaledconfig-4, secret: {optional: true, secretName: ts-routes-825eb80e-4}}
          - {name: tailscaledconfig-5, secret: {optional: true, secretName: ts-routes-825eb80e-5}}
          - {name: tailscaledconfig-6, secret: {optional: true, secretName: ts-routes-825eb80e-6}}
          - {name: tailscaledconfig-7, secret: {optional: true, secretName: ts-routes-825eb80e-7}}

Events:
  - 'Connector routes: Warning CheckProxyClass: spec.proxyClass: the class''s staticEndpoints have no effect on a Connector, only on a ProxyGroup'
  - 'ProxyClass full-without-init: Warning CustomTSEnvVar: env sets TS_DEBUG_FIREWALL_MODE, which may undo a setting that the proxy depends on'
  - 'ProxyClass full: Warning CustomTSEnvVar: env sets TS_DEBUG_FIREWALL_MODE, which may undo a setting that the proxy depends on'
---
# An API server proxy has no init container, and no init container can be debugged

Connector debugged:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'ProxyClass debugs-init is invalid: spec.statefulSet.pod.tailscaleInitContainer.debug: the init container has nothing to debug; move this to tailscaleContainer'
        reason: ConnectorCreating
        status: 'False'
        type: ConnectorReady

ProxyClass debugs-init:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.statefulSet.pod.tailscaleInitContainer.debug: the init container has nothing to debug; move this to tailscaleContainer'
        reason: ProxyClassInvalid
        status: 'False'
        type: ProxyClassReady

ProxyGroup api-with-init:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '0 of 2 proxies are running'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: 'the ProxyClass sets tailscaleInitContainer, which an API server proxy does not have; use another class'
        reason: ProxyGroupInvalid
        status: 'False'
        type: ProxyGroupReady
    tailspan:
      replicas: 0
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=api-with-init,tailscale.com/parent-resource-type=proxygroup'

ProxyGroup debugged:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '0 of 2 proxies are running'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: 'ProxyClass debugs-init is invalid: spec.statefulSet.pod.tailscaleInitContainer.debug: the init container has nothing to debug; move this to tailscaleContainer'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupReady
    tailspan:
      replicas: 0
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=debugged,tailscale.com/parent-resource-type=proxygroup'

ProxyGroup debugged-api:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '0 of 2 proxies are running'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: 'ProxyClass debugs-init is invalid: spec.statefulSet.pod.tailscaleInitContainer.debug: the init container has nothing to debug; move this to tailscaleContainer'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupReady
    tailspan:
      replicas: 0
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=debugged-api,tailscale.com/parent-resource-type=proxygroup'

Events:
  - 'Connector debugged: Warning ProxyClassNotReady: ProxyClass debugs-init is invalid: spec.statefulSet.pod.tailscaleInitContainer.debug: the init container has nothing to debug; move this to tailscaleContainer'
  - 'ProxyClass debugs-init: Warning ProxyClassInvalid: spec.statefulSet.pod.tailscaleInitContainer.debug: the init container has nothing to debug; move this to tailscaleContainer'
  - 'ProxyGroup api-with-init: Warning ProxyGroupInvalid: the ProxyClass sets tailscaleInitContainer, which an API server proxy does not have; use another class'
  - 'ProxyGroup debugged-api: Warning ProxyGroupCreating: ProxyClass debugs-init is invalid: spec.statefulSet.pod.tailscaleInitContainer.debug: the init container has nothing to debug; move this to tailscaleContainer'
  - 'ProxyGroup debugged: Warning ProxyGroupCreating: ProxyClass debugs-init is invalid: spec.statefulSet.pod.tailscaleInitContainer.debug: the init container has nothing to debug; move this to tailscaleContainer'
---
# The proxies look as if the Tailscale operator had made them, so the digests of their templates are noted

Secret tailscale/api-0-config: {metadata: {annotations: {tailspan.io/tags: ''}}}

Secret tailscale/front-0-config: {metadata: {annotations: {tailspan.io/tags: ''}}}

Secret tailscale/front-1-config: {metadata: {annotations: {tailspan.io/tags: ''}}}

Secret tailscale/ts-routes-825eb80e-0: {metadata: {annotations: {tailspan.io/tags: ''}}}

StatefulSet tailscale/api:
  metadata: {annotations: {tailspan.io/adopted: '{"image":null,"template":"17b938cc"}'}}

StatefulSet tailscale/front:
  metadata: {annotations: {tailspan.io/adopted: '{"image":null,"template":"3299cdfd"}'}}

StatefulSet tailscale/ts-routes-825eb80e:
  metadata: {annotations: {tailspan.io/adopted: '{"image":null,"template":"8b78143b"}'}}
---
# The first class turns its ServiceMonitor off, and the second its metrics and debugging

Secret tailscale/api-0-config:
  data:
    config.hujson: '{"APIServerProxy":{"Enabled":true,"IssueCerts":true,"Mode":"noauth","ServiceName":"svc:api"},"AcceptRoutes":true,"AdvertiseServices":["svc:api"],"App":"k8s-operator-proxygroup-kube-apiserver","HealthCheckEnabled":true,"Hostname":"api-0","LocalPort":9002,"LogLevel":"info","MetricsEnabled":false,"ServerURL":"https://controlplane.tailscale.com","State":"kube:api-0","StaticEndpoints":["192.0.2.1:30010","[2001:db8::1]:30010"],"Version":"v1alpha1"}'
  metadata: {annotations: {tailspan.io/config-changed: <varies>}}

Service tailscale/api-metrics: <removed>

ServiceMonitor tailscale/api-metrics: <removed>

ServiceMonitor tailscale/front-metrics: <removed>

ServiceMonitor tailscale/ts-routes-825eb80e-metrics: <removed>

StatefulSet tailscale/api:
  metadata: {annotations: {tailspan.io/adopted: <removed>}}
  spec:
    template:
      spec:
        containers:
          - env:
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
              - {name: TS_K8S_PROXY_CONFIG, value: 'kube:tailscale/$(POD_NAME)-config'}
              - {name: TS_DEBUG_ACME_FORCE_RENEWAL, value: 'true'}
              - {name: PORT, value: '41641'}
              - name: TS_DEBUG_ACME_DIRECTORY_URL
                value: 'https://acme-staging-v02.api.letsencrypt.org/directory'
              - {name: TS_DEBUG_FIREWALL_MODE, value: iptables}
              - {name: UNSET}
              - {name: EMPTY, value: ''}
            image: 'registry.example.com/proxy:v1'
            imagePullPolicy: Never
            name: tailscale
            ports: [{containerPort: 443, name: k8s-proxy}]
            readinessProbe: {httpGet: {path: /healthz, port: 9002}, periodSeconds: 3}
            resources: {limits: {cpu: '1.5'}, requests: {cpu: '1', memory: '128Mi'}}
            securityContext: {capabilities: {add: [NET_ADMIN]}, privileged: false}
        enableServiceLinks: <removed>
---
# The classes are taken away

ProxyGroup api: {status: {devices: [{hostname: api-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}]}}

ProxyGroup front:
  status:
    devices:
      - {hostname: front-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
      - {hostname: front-1, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}

Secret tailscale/api-0-config:
  data:
    config.hujson: '{"APIServerProxy":{"Enabled":true,"IssueCerts":true,"Mode":"noauth","ServiceName":"svc:api"},"AcceptRoutes":false,"AdvertiseServices":["svc:api"],"App":"k8s-operator-proxygroup-kube-apiserver","HealthCheckEnabled":true,"Hostname":"api-0","LocalPort":9002,"LogLevel":"info","MetricsEnabled":false,"ServerURL":"https://controlplane.tailscale.com","State":"kube:api-0","StaticEndpoints":[],"Version":"v1alpha1"}'

Secret tailscale/front-0-config:
  data:
    cap-106.hujson: '{"Hostname":"front-0","Locked":false,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata: {annotations: {tailspan.io/config-changed: <varies>}}

Secret tailscale/front-1-config:
  data:
    cap-106.hujson: '{"Hostname":"front-1","Locked":false,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata: {annotations: {tailspan.io/config-changed: <varies>}}

Secret tailscale/ts-routes-825eb80e-0:
  data:
    cap-107.hujson: '{"AdvertiseRoutes":["0.0.0.0/0","::/0"],"AppConnector":{"Advertise":false},"Hostname":"routes-connector","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    cap-95.hujson: '{"AdvertiseRoutes":["0.0.0.0/0","::/0"],"Hostname":"routes-connector","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata: {annotations: {tailspan.io/config-changed: <varies>}}

Service tailscale/api-0-nodeport: <removed>

Service tailscale/front-0-nodeport: <removed>

Service tailscale/front-1-nodeport: <removed>

Service tailscale/front-metrics: <removed>

Service tailscale/ts-routes-825eb80e-metrics: <removed>

StatefulSet tailscale/api:
  metadata:
    annotations:
      example.com/note: <removed>
      reloader.stakater.com/auto: 'false'
      tailspan.io/added-keys: reloader.stakater.com/auto
    labels: {empty: <removed>, team: <removed>}
  spec:
    template:
      metadata: {annotations: <removed>, labels: {app: <removed>, tier: <removed>}}
      spec:
        affinity: <removed>
        containers:
          - env:
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
              - {name: TS_K8S_PROXY_CONFIG, value: 'kube:tailscale/$(POD_NAME)-config'}
              - {name: TS_DEBUG_ACME_FORCE_RENEWAL, value: 'true'}
            image: 'tailscale/k8s-proxy:v1.102.3'
            imagePullPolicy: IfNotPresent
            name: tailscale
            ports: [{containerPort: 443, name: k8s-proxy}]
            readinessProbe: {httpGet: {path: /healthz, port: 9002}, periodSeconds: 3}
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
        dnsConfig: <removed>
        dnsPolicy: <removed>
        imagePullSecrets: <removed>
        nodeName: <removed>
        nodeSelector: <removed>
        priorityClassName: from-settings
        securityContext: <removed>
        tolerations: <removed>
        topologySpreadConstraints:
          - labelSelector:
              matchLabels:
                tailscale.com/managed: 'true'
                tailscale.com/parent-resource: api
                tailscale.com/parent-resource-type: proxygroup
            maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway

StatefulSet tailscale/front:
  metadata:
    annotations:
      example.com/note: <removed>
      reloader.stakater.com/auto: 'false'
      tailspan.io/added-keys: reloader.stakater.com/auto
      tailspan.io/adopted: <removed>
    labels: {empty: <removed>, team: <removed>}
  spec:
    template:
      metadata: {annotations: <removed>, labels: {app: <removed>, tier: <removed>}}
      spec:
        affinity: <removed>
        containers:
          - env:
              - {name: TS_USERSPACE, value: 'false'}
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
              - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
              - {name: TS_KUBE_SECRET, value: $(POD_NAME)}
              - {name: TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT, value: 'false'}
              - {name: TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR, value: /etc/tsconfig/$(POD_NAME)}
              - {name: TS_DEBUG_ACME_FORCE_RENEWAL, value: 'true'}
              - {name: TS_DEBUG_FIREWALL_MODE, value: auto}
              - {name: TS_INTERNAL_APP, value: k8s-operator-proxygroup-ingress}
              - {name: TS_INGRESS_PROXIES_CONFIG_PATH, value: /etc/proxies/ingress-config.json}
              - {name: TS_SERVE_CONFIG, value: /etc/proxies/serve-config.json}
              - {name: TS_EXPERIMENTAL_CERT_SHARE, value: 'true'}
            image: 'tailscale/tailscale:v1.102.3'
            imagePullPolicy: IfNotPresent
            name: tailscale
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            securityContext: {privileged: true}
            volumeMounts:
              - {mountPath: /etc/tsconfig/front-0, name: tailscaledconfig-0, readOnly: true}
              - {mountPath: /etc/tsconfig/front-1, name: tailscaledconfig-1, readOnly: true}
              - {mountPath: /etc/tsconfig/front-2, name: tailscaledconfig-2, readOnly: true}
              - {mountPath: /etc/tsconfig/front-3, name: tailscaledconfig-3, readOnly: true}
              - {mountPath: /etc/tsconfig/front-4, name: tailscaledconfig-4, readOnly: true}
              - {mountPath: /etc/tsconfig/front-5, name: tailscaledconfig-5, readOnly: true}
              - {mountPath: /etc/tsconfig/front-6, name: tailscaledconfig-6, readOnly: true}
              - {mountPath: /etc/tsconfig/front-7, name: tailscaledconfig-7, readOnly: true}
              - {mountPath: /etc/proxies, name: front-ingress-config, readOnly: true}
        dnsConfig: <removed>
        dnsPolicy: <removed>
        enableServiceLinks: <removed>
        imagePullSecrets: <removed>
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            image: 'tailscale/tailscale:v1.102.3'
            name: sysctler
            securityContext: {privileged: true}
        nodeName: <removed>
        nodeSelector: <removed>
        priorityClassName: from-settings
        securityContext: <removed>
        tolerations: <removed>
        topologySpreadConstraints:
          - labelSelector:
              matchLabels:
                tailscale.com/managed: 'true'
                tailscale.com/parent-resource: front
                tailscale.com/parent-resource-type: proxygroup
            maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway

StatefulSet tailscale/ts-routes-825eb80e:
  metadata:
    annotations:
      example.com/note: <removed>
      reloader.stakater.com/auto: 'false'
      tailspan.io/added-keys: reloader.stakater.com/auto
      tailspan.io/adopted: <removed>
    labels: {empty: <removed>, team: <removed>}
  spec:
    template:
      metadata: {annotations: <removed>, labels: {tier: <removed>}}
      spec:
        affinity: <removed>
        containers:
          - env:
              - {name: TS_USERSPACE, value: 'false'}
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
              - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
              - {name: TS_KUBE_SECRET, value: $(POD_NAME)}
              - {name: TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT, value: 'false'}
              - {name: TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR, value: /etc/tsconfig/$(POD_NAME)}
              - {name: TS_DEBUG_ACME_FORCE_RENEWAL, value: 'true'}
              - {name: TS_DEBUG_FIREWALL_MODE, value: auto}
              - {name: TS_INTERNAL_APP, value: k8s-operator-connector-resource}
            image: 'tailscale/tailscale:v1.102.3'
            imagePullPolicy: IfNotPresent
            name: tailscale
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            securityContext: {privileged: true}
            volumeMounts:
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-0, name: tailscaledconfig-0, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-1, name: tailscaledconfig-1, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-2, name: tailscaledconfig-2, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-3, name: tailscaledconfig-3, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-4, name: tailscaledconfig-4, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-5, name: tailscaledconfig-5, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-6, name: tailscaledconfig-6, readOnly: true}
              - {mountPath: /etc/tsconfig/ts-routes-825eb80e-7, name: tailscaledconfig-7, readOnly: true}
        dnsConfig: <removed>
        dnsPolicy: <removed>
        enableServiceLinks: <removed>
        imagePullSecrets: <removed>
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            image: 'tailscale/tailscale:v1.102.3'
            name: sysctler
            securityContext: {privileged: true}
        nodeName: <removed>
        nodeSelector: <removed>
        priorityClassName: from-settings
        securityContext: <removed>
        tolerations: <removed>
        topologySpreadConstraints:
          - labelSelector: {matchLabels: {app: uid-of-routes}}
            maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway

# Generated from group-api-server.yaml by TAILSPAN_REGENERATE=1.
---
# An API server proxy in auth mode lacks its account

ConfigMap tailscale/tailspan-tailnet:
  data: {lost-devices: '{}', message: the tailnet accepts the credentials, reason: Accepted}
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

ProxyGroup api:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '0 of 2 proxies are running'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: 'spec.kubeAPIServer.mode: auth needs ServiceAccount tailscale/kube-apiserver-auth-proxy; set the chart''s apiServerProxyConfig.allowImpersonation to "true", or use noauth'
        reason: ProxyGroupInvalid
        status: 'False'
        type: ProxyGroupReady
    tailspan:
      replicas: 0
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=api,tailscale.com/parent-resource-type=proxygroup'

Events:
  - 'ProxyGroup api: Warning ProxyGroupInvalid: spec.kubeAPIServer.mode: auth needs ServiceAccount tailscale/kube-apiserver-auth-proxy; set the chart''s apiServerProxyConfig.allowImpersonation to "true", or use noauth'
---
# The account arrives

ConfigMap tailscale/api-devices:
  data:
    api-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
    api-1: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: api}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup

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

Pod tailscale/api-0:
  status: {conditions: [{lastTransitionTime: <varies>, status: 'True', type: tailspan.io/services}]}

Pod tailscale/api-1:
  status: {conditions: [{lastTransitionTime: <varies>, status: 'True', type: tailspan.io/services}]}

PodDisruptionBudget tailscale/api-proxies:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/parent-resource: api
        tailscale.com/parent-resource-type: proxygroup
    unhealthyPodEvictionPolicy: AlwaysAllow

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
      - {hostname: api-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
      - {hostname: api-1, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
    tailspan: {replicas: 2}
    url: 'https://api.tail.ts.net'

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
    - {apiGroups: [''], resourceNames: [api-0, api-1], resources: [secrets], verbs: [get, patch, update]}
    - apiGroups: ['']
      resourceNames: [api-0-config, api-1-config]
      resources: [secrets]
      verbs: [get, list, watch]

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

RoleBinding tailscale/api:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: api}
  subjects: [{kind: ServiceAccount, name: kube-apiserver-auth-proxy, namespace: tailscale}]

RoleBinding tailscale/api.tail.ts.net:
  metadata:
    labels:
      tailscale.com/domain: api.tail.ts.net
      tailscale.com/managed: 'true'
      tailscale.com/proxy-group: api
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: api.tail.ts.net}
  subjects: [{kind: ServiceAccount, name: kube-apiserver-auth-proxy, namespace: tailscale}]

Secret tailscale/api-0:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/api-0-config:
  data:
    config.hujson: '{"APIServerProxy":{"Enabled":true,"IssueCerts":true,"Mode":"auth","ServiceName":"svc:api"},"AcceptRoutes":false,"AdvertiseServices":["svc:api"],"App":"k8s-operator-proxygroup-kube-apiserver","HealthCheckEnabled":true,"Hostname":"api-0","LocalPort":9002,"LogLevel":"info","MetricsEnabled":false,"ServerURL":"https://controlplane.tailscale.com","State":"kube:api-0","StaticEndpoints":[],"Version":"v1alpha1"}'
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

Secret tailscale/api-1:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/api-1-config:
  data:
    config.hujson: '{"APIServerProxy":{"Enabled":true,"IssueCerts":false,"Mode":"auth","ServiceName":"svc:api"},"AcceptRoutes":false,"AdvertiseServices":["svc:api"],"App":"k8s-operator-proxygroup-kube-apiserver","HealthCheckEnabled":true,"Hostname":"api-1","LocalPort":9002,"LogLevel":"info","MetricsEnabled":false,"ServerURL":"https://controlplane.tailscale.com","State":"kube:api-1","StaticEndpoints":[],"Version":"v1alpha1"}'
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

ServiceAccount tailscale/api:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}

StatefulSet tailscale/api:
  metadata:
    annotations: {reloader.stakater.com/auto: 'false', tailspan.io/added-keys: reloader.stakater.com/auto}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}
  spec:
    replicas: 2
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/parent-resource: api
        tailscale.com/parent-resource-type: proxygroup
    template:
      metadata:
        labels:
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: api
          tailscale.com/parent-resource-type: proxygroup
      spec:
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
        readinessGates: [{conditionType: tailspan.io/services}]
        serviceAccountName: kube-apiserver-auth-proxy
        topologySpreadConstraints:
          - labelSelector:
              matchLabels:
                tailscale.com/managed: 'true'
                tailscale.com/parent-resource: api
                tailscale.com/parent-resource-type: proxygroup
            maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway
---
# It changes to noauth mode, another hostname and one replica

ConfigMap tailscale/api-devices: {data: {api-1: <removed>}}

ConfigMap tailscale/ts-service-api: <removed>

ConfigMap tailscale/ts-service-cluster:
  data:
    addresses: '100.100.0.1,fd7a:115c:a1e0::1'
    cluster: this
    domain: cluster.tail.ts.net
    group: api
    owner: us
    phase: verified
    ports: 'tcp:443'
    service: 'svc:cluster'
    tags: 'tag:k8s'
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailspan.io/claim: 'true'

Pod tailscale/api-1: <removed>

PodDisruptionBudget tailscale/api-proxies: <removed>

ProxyGroup api:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'the API server is at https://cluster.tail.ts.net'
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
    devices: [{hostname: api-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}]
    tailspan: {replicas: 1}
    url: 'https://cluster.tail.ts.net'

Role tailscale/api:
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - {apiGroups: [''], resourceNames: [api-0], resources: [secrets], verbs: [get, patch, update]}
    - {apiGroups: [''], resourceNames: [api-0-config], resources: [secrets], verbs: [get, list, watch]}

Role tailscale/api.tail.ts.net: <removed>

Role tailscale/cluster.tail.ts.net:
  metadata:
    labels:
      tailscale.com/domain: cluster.tail.ts.net
      tailscale.com/managed: 'true'
      tailscale.com/proxy-group: api
  rules:
    - apiGroups: ['']
      resourceNames: [cluster.tail.ts.net]
      resources: [secrets]
      verbs: [get, list, patch, update]

RoleBinding tailscale/api: {subjects: [{kind: ServiceAccount, name: api, namespace: tailscale}]}

RoleBinding tailscale/api.tail.ts.net: <removed>

RoleBinding tailscale/cluster.tail.ts.net:
  metadata:
    labels:
      tailscale.com/domain: cluster.tail.ts.net
      tailscale.com/managed: 'true'
      tailscale.com/proxy-group: api
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cluster.tail.ts.net}
  subjects: [{kind: ServiceAccount, name: api, namespace: tailscale}]

Secret tailscale/api-0-config:
  data:
    config.hujson: '{"APIServerProxy":{"Enabled":true,"IssueCerts":true,"Mode":"noauth","ServiceName":"svc:cluster"},"AcceptRoutes":false,"AdvertiseServices":["svc:cluster"],"App":"k8s-operator-proxygroup-kube-apiserver","HealthCheckEnabled":true,"Hostname":"api-0","LocalPort":9002,"LogLevel":"info","MetricsEnabled":false,"ServerURL":"https://controlplane.tailscale.com","State":"kube:api-0","StaticEndpoints":[],"Version":"v1alpha1"}'

Secret tailscale/api-1: <removed>

Secret tailscale/api-1-config: <removed>

Secret tailscale/api.tail.ts.net: <removed>

Secret tailscale/cluster.tail.ts.net:
  data: {tls.crt: c, tls.key: k}
  metadata:
    labels:
      tailscale.com/domain: cluster.tail.ts.net
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/proxy-group: api
      tailscale.com/secret-type: certs
  type: kubernetes.io/tls

StatefulSet tailscale/api: {spec: {replicas: 1, template: {spec: {serviceAccountName: api}}}}
---
# It is deleted

ConfigMap tailscale/api-devices: <removed>

ConfigMap tailscale/ts-service-cluster: <removed>

Pod tailscale/api-0: <removed>

ProxyGroup api: <removed>

Role tailscale/api: <removed>

Role tailscale/cluster.tail.ts.net: <removed>

RoleBinding tailscale/api: <removed>

RoleBinding tailscale/cluster.tail.ts.net: <removed>

Secret tailscale/api-0: <removed>

Secret tailscale/api-0-config: <removed>

Secret tailscale/cluster.tail.ts.net: <removed>

ServiceAccount tailscale/api: <removed>

StatefulSet tailscale/api: <removed>

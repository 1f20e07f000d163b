# Generated from group-operator-device.yaml by TAILSPAN_REGENERATE=1.
---
# A group in auth mode stands in for the Tailscale operator's device

ConfigMap tailscale/api-device-devices:
  data:
    api-device-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
    api-device-1: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: api-device}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup

ConfigMap tailscale/tailspan-tailnet:
  data: {lost-devices: '{}', message: the tailnet accepts the credentials, reason: Accepted}
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

ProxyGroup api:
  metadata: {finalizers: [tailscale.com/finalizer]}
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
      - {hostname: cluster, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
      - {hostname: cluster-proxy, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
    tailspan:
      replicas: 2
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=api,tailscale.com/parent-resource-type=proxygroup'
    url: 'https://cluster.tail.ts.net'

Role tailscale/api-device:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - apiGroups: ['']
      resourceNames: [api-device-0, api-device-1]
      resources: [secrets]
      verbs: [get, patch, update]
    - apiGroups: ['']
      resourceNames: [api-device-0-config, api-device-1-config]
      resources: [secrets]
      verbs: [get, list, watch]

RoleBinding tailscale/api-device:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: api-device}
  subjects: [{kind: ServiceAccount, name: kube-apiserver-auth-proxy, namespace: tailscale}]

Secret tailscale/api-device-0:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/api-device-0-config:
  data:
    cap-106.hujson: '{"Hostname":"cluster","Locked":false,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    serve-config: '{"TCP":{"443":{"HTTPS":true}},"Web":{"${TS_CERT_DOMAIN}:443":{"Handlers":{"/":{"Proxy":"http://127.0.0.2:8081/"}}}}}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:api'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: 'tag:api'
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: config
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}

Secret tailscale/api-device-1:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/api-device-1-config:
  data:
    config.hujson: '{"APIServerProxy":{"Enabled":true,"IssueCerts":false,"Mode":"auth"},"AcceptRoutes":false,"AdvertiseServices":[],"App":"k8s-operator-proxygroup-kube-apiserver","HealthCheckEnabled":true,"Hostname":"cluster-proxy","LocalPort":9002,"LogLevel":"info","MetricsEnabled":false,"ServerURL":"https://controlplane.tailscale.com","State":"kube:api-device-1","StaticEndpoints":[],"Version":"v1alpha1"}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:api'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: 'tag:api'
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: config
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}

ServiceAccount tailscale/api-device:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: api, uid: uid-of-api}

StatefulSet tailscale/api-device:
  metadata:
    annotations: {reloader.stakater.com/auto: 'false', tailspan.io/added-keys: reloader.stakater.com/auto}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: api
      tailscale.com/parent-resource-type: proxygroup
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
        annotations: {tailspan.io/hosts: "127.0.0.2 localhost\n"}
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
              - {name: TS_K8S_PROXY_CONFIG, value: 'kube:tailscale/api-device-1-config'}
              - {name: TS_DEBUG_ACME_FORCE_RENEWAL, value: 'true'}
            image: 'tailscale/k8s-proxy:v1.102.3'
            imagePullPolicy: IfNotPresent
            name: tailscale
            readinessProbe: {httpGet: {path: /healthz, port: 9002}, periodSeconds: 3}
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            volumeMounts: [{mountPath: /etc/hosts, name: hosts, readOnly: true, subPath: hosts}]
          - env:
              - {name: TS_USERSPACE, value: 'true'}
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
              - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
              - {name: TS_KUBE_SECRET, value: $(POD_NAME)}
              - {name: TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT, value: 'false'}
              - {name: TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR, value: /etc/tsconfig/$(POD_NAME)}
              - {name: TS_DEBUG_ACME_FORCE_RENEWAL, value: 'true'}
              - {name: TS_DEBUG_FIREWALL_MODE, value: auto}
              - {name: TS_INTERNAL_APP, value: k8s-operator-proxy}
              - {name: TS_SERVE_CONFIG, value: /etc/tsconfig/$(POD_NAME)/serve-config}
            image: 'tailscale/tailscale:v1.102.3'
            name: tailscaled
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            volumeMounts: [{mountPath: /etc/tsconfig/api-device-0, name: tailscaledconfig-0, readOnly: true}]
          - command: [/usr/local/bin/tailspan, forward-api]
            image: 'registry.example.com/tailspan:1'
            name: forwarder
            resources: {requests: {cpu: '5m', memory: '16Mi'}}
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
              readOnlyRootFilesystem: true
        serviceAccountName: kube-apiserver-auth-proxy
        volumes:
          - {name: tailscaledconfig-0, secret: {secretName: api-device-0-config}}
          - downwardAPI:
              items: [{fieldRef: {fieldPath: 'metadata.annotations[''tailspan.io/hosts'']'}, path: hosts}]
            name: hosts
---
# It changes to noauth mode

RoleBinding tailscale/api-device:
  subjects: [{kind: ServiceAccount, name: api-device, namespace: tailscale}]

Secret tailscale/api-device-1-config:
  data:
    config.hujson: '{"APIServerProxy":{"Enabled":true,"IssueCerts":false,"Mode":"noauth"},"AcceptRoutes":false,"AdvertiseServices":[],"App":"k8s-operator-proxygroup-kube-apiserver","HealthCheckEnabled":true,"Hostname":"cluster-proxy","LocalPort":9002,"LogLevel":"info","MetricsEnabled":false,"ServerURL":"https://controlplane.tailscale.com","State":"kube:api-device-1","StaticEndpoints":[],"Version":"v1alpha1"}'
  metadata: {annotations: {tailspan.io/config-changed: <varies>}}

StatefulSet tailscale/api-device: {spec: {template: {spec: {serviceAccountName: api-device}}}}
---
# It is deleted

ConfigMap tailscale/api-device-devices: <removed>

ProxyGroup api: <removed>

Role tailscale/api-device: <removed>

RoleBinding tailscale/api-device: <removed>

Secret tailscale/api-device-0: <removed>

Secret tailscale/api-device-0-config: <removed>

Secret tailscale/api-device-1: <removed>

Secret tailscale/api-device-1-config: <removed>

ServiceAccount tailscale/api-device: <removed>

StatefulSet tailscale/api-device: <removed>

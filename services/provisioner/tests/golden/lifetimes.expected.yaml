# Generated from lifetimes.yaml by TAILSPAN_REGENERATE=1.
---
# Devices are ephemeral and have the installation's tag, and one Service keeps its own

ConfigMap tailscale/tailspan-tailnet:
  data:
    lost-devices: '{}'
    message: the tailnet accepts the credentials
    predecessors: '{"devices":[],"tags":{"tag:old":{"offlineSince":null,"state":"dead"},"tag:prod":{"offlineSince":null,"state":"dead"}}}'
    reason: Accepted
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

ConfigMap tailscale/ts-web-1fdeb351-devices:
  data:
    ts-web-1fdeb351-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: ts-web-1fdeb351}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc

Role tailscale/ts-web-1fdeb351:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - apiGroups: ['']
      resourceNames: [ts-web-1fdeb351-0]
      resources: [secrets]
      verbs: [get, patch, update]

RoleBinding tailscale/ts-web-1fdeb351:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ts-web-1fdeb351}
  subjects: [{kind: ServiceAccount, name: ts-web-1fdeb351, namespace: tailscale}]

Secret tailscale/ts-web-1fdeb351-0:
  data:
    cap-107.hujson: '{"AppConnector":{"Advertise":false},"Hostname":"shop-web","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    cap-95.hujson: '{"Hostname":"shop-web","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/installation-tag: 'tag:prod'
      tailspan.io/keep-device: 'true'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc

Service shop/web:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'the proxy is Pod tailscale/ts-web-1fdeb351-0, named shop-web.tail.ts.net on the tailnet'
        reason: ProxyCreated
        status: 'True'
        type: TailscaleProxyReady

Service tailscale/ts-web-1fdeb351:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
  spec: {clusterIP: None, ipFamilyPolicy: PreferDualStack, selector: {app: uid-of-web}}

ServiceAccount tailscale/ts-web-1fdeb351:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc

StatefulSet tailscale/ts-web-1fdeb351:
  metadata:
    annotations: {reloader.stakater.com/auto: 'false', tailspan.io/added-keys: reloader.stakater.com/auto}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
  spec:
    replicas: 1
    selector: {matchLabels: {app: uid-of-web}}
    serviceName: ts-web-1fdeb351
    template:
      metadata:
        annotations: {tailscale.com/operator-last-set-cluster-ip: '10.200.0.1'}
        labels:
          app: uid-of-web
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: web
          tailscale.com/parent-resource-ns: shop
          tailscale.com/parent-resource-type: svc
      spec:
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
              - {name: TS_INTERNAL_APP, value: k8s-operator-ingress-proxy}
              - {name: TS_DEST_IP, value: '10.200.0.1'}
            image: 'tailscale/tailscale:v1.102.3'
            imagePullPolicy: IfNotPresent
            name: tailscale
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            securityContext: {privileged: true}
            volumeMounts:
              - {mountPath: /etc/tsconfig/ts-web-1fdeb351-0, name: tailscaledconfig-0, readOnly: true}
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            image: 'tailscale/tailscale:v1.102.3'
            name: sysctler
            securityContext: {privileged: true}
        serviceAccountName: ts-web-1fdeb351
        volumes: [{name: tailscaledconfig-0, secret: {secretName: ts-web-1fdeb351-0}}]

Events:
  - 'Service shop/web: Normal AwaitingName: waiting for the tailnet''s check, as a predecessor may have the name shop-web'
---
# It is deleted, and its state and its record stay

Role tailscale/ts-web-1fdeb351: <removed>

RoleBinding tailscale/ts-web-1fdeb351: <removed>

Service shop/web: <removed>

Service tailscale/ts-web-1fdeb351: <removed>

ServiceAccount tailscale/ts-web-1fdeb351: <removed>

StatefulSet tailscale/ts-web-1fdeb351: <removed>
---
# Another Service asks for the same name

ConfigMap tailscale/ts-next-1e3bf938-devices:
  data:
    ts-next-1e3bf938-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: ts-next-1e3bf938}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: next
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc

Role tailscale/ts-next-1e3bf938:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: next
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - apiGroups: ['']
      resourceNames: [ts-next-1e3bf938-0]
      resources: [secrets]
      verbs: [get, patch, update]

RoleBinding tailscale/ts-next-1e3bf938:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: next
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ts-next-1e3bf938}
  subjects: [{kind: ServiceAccount, name: ts-next-1e3bf938, namespace: tailscale}]

Secret tailscale/ts-next-1e3bf938-0:
  data:
    cap-107.hujson: '{"AppConnector":{"Advertise":false},"Hostname":"shop-web","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    cap-95.hujson: '{"Hostname":"shop-web","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/awaits-name: shop-web
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/ephemeral: 'true'
      tailspan.io/installation-tag: 'tag:prod'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: next
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc

Service shop/next:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'the proxy is Pod tailscale/ts-next-1e3bf938-0, named shop-web-1.tail.ts.net on the tailnet'
        reason: ProxyCreated
        status: 'True'
        type: TailscaleProxyReady

Service tailscale/ts-next-1e3bf938:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: next
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
  spec: {clusterIP: None, ipFamilyPolicy: PreferDualStack, selector: {app: uid-of-next}}

ServiceAccount tailscale/ts-next-1e3bf938:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: next
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc

StatefulSet tailscale/ts-next-1e3bf938:
  metadata:
    annotations: {reloader.stakater.com/auto: 'false', tailspan.io/added-keys: reloader.stakater.com/auto}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: next
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
  spec:
    replicas: 1
    selector: {matchLabels: {app: uid-of-next}}
    serviceName: ts-next-1e3bf938
    template:
      metadata:
        annotations: {tailscale.com/operator-last-set-cluster-ip: '10.200.0.2'}
        labels:
          app: uid-of-next
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: next
          tailscale.com/parent-resource-ns: shop
          tailscale.com/parent-resource-type: svc
      spec:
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
              - {name: TS_INTERNAL_APP, value: k8s-operator-ingress-proxy}
              - {name: TS_DEST_IP, value: '10.200.0.2'}
            image: 'tailscale/tailscale:v1.102.3'
            imagePullPolicy: IfNotPresent
            name: tailscale
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            securityContext: {privileged: true}
            volumeMounts:
              - {mountPath: /etc/tsconfig/ts-next-1e3bf938-0, name: tailscaledconfig-0, readOnly: true}
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            image: 'tailscale/tailscale:v1.102.3'
            name: sysctler
            securityContext: {privileged: true}
        serviceAccountName: ts-next-1e3bf938
        volumes: [{name: tailscaledconfig-0, secret: {secretName: ts-next-1e3bf938-0}}]

Events:
  - 'Service shop/next: Warning HostnameTaken: the device is named shop-web-1.tail.ts.net, because the device that is kept for Service shop/web has the name shop-web; to give that up, run: kubectl -n tailscale annotate secret ts-web-1fdeb351-0 tailspan.io/keep-device=false --overwrite'
---
# The kept device is given up, and the other takes the name

ConfigMap tailscale/ts-web-1fdeb351-devices: <removed>

Secret tailscale/ts-next-1e3bf938-0: {metadata: {annotations: {tailspan.io/awaits-name: <removed>}}}

Secret tailscale/ts-web-1fdeb351-0: <removed>

Service shop/next:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'the proxy is Pod tailscale/ts-next-1e3bf938-0, named shop-web.tail.ts.net on the tailnet'
        reason: ProxyCreated
        status: 'True'
        type: TailscaleProxyReady

Events:
  - 'Service shop/next: Warning HostnameTaken: the device is named shop-web-1.tail.ts.net, because Service shop/web has the name shop-web; choose another hostname'
  - 'Service shop/next: Warning HostnameTaken: the device is named shop-web-1.tail.ts.net, because a predecessor''s device or an earlier proxy had the name shop-web; this one takes it once that is dead or gone'

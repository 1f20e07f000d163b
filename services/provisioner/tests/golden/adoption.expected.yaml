# Generated from adoption.yaml by TAILSPAN_REGENERATE=1.
---
# A Service and an egress group as the Tailscale operator might leave them, with another image and template

ConfigMap tailscale/out-devices:
  data:
    out-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: out}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup

ConfigMap tailscale/out-egress-config:
  binaryData: {hep-pings: '3'}
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}

ConfigMap tailscale/tailspan-tailnet:
  data: {lost-devices: '{}', message: the tailnet accepts the credentials, reason: Accepted}
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

ConfigMap tailscale/ts-web-x7k2p-devices:
  data:
    ts-web-x7k2p-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: ts-web-x7k2p}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc

ProxyGroup out:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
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
    devices: [{hostname: out-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}]
    tailspan:
      replicas: 1
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=out,tailscale.com/parent-resource-type=proxygroup'

Role tailscale/out:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - {apiGroups: [''], resourceNames: [out-0], resources: [secrets], verbs: [get, patch, update]}

Role tailscale/ts-web-x7k2p:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - {apiGroups: [''], resourceNames: [ts-web-x7k2p-0], resources: [secrets], verbs: [get, patch, update]}

RoleBinding tailscale/out:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: out}
  subjects: [{kind: ServiceAccount, name: out, namespace: tailscale}]

RoleBinding tailscale/ts-web-x7k2p:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ts-web-x7k2p}
  subjects:
    - {kind: ServiceAccount, name: ts-web-x7k2p, namespace: tailscale}
    - {kind: ServiceAccount, name: proxies, namespace: tailscale}

Secret tailscale/out-0: {metadata: {ownerReferences: <removed>}}

Secret tailscale/out-0-config:
  data:
    cap-106.hujson: '{"Hostname":"out-0","Locked":false,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/config-changed: <varies>
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}

Secret tailscale/ts-web-x7k2p-0:
  data:
    cap-106.hujson: '{"Hostname":"shop-web","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    cap-107.hujson: '{"AppConnector":{"Advertise":false},"Hostname":"shop-web","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    cap-95.hujson: '{"Hostname":"shop-web","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/config-changed: <varies>
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''

Service shop/web:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'the proxy is Pod tailscale/ts-web-x7k2p-0, named shop-web.tail.ts.net on the tailnet'
        reason: ProxyCreated
        status: 'True'
        type: TailscaleProxyReady

Service tailscale/ts-web-x7k2p:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc
  spec: {clusterIP: None, ipFamilyPolicy: PreferDualStack, selector: {app: an-earlier-uid}}

ServiceAccount tailscale/out:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}

ServiceAccount tailscale/ts-web-x7k2p:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: web
      tailscale.com/parent-resource-ns: shop
      tailscale.com/parent-resource-type: svc

StatefulSet tailscale/out:
  metadata:
    annotations:
      reloader.stakater.com/auto: 'false'
      tailspan.io/added-keys: reloader.stakater.com/auto
      tailspan.io/adopted: '{"image":["tailscale/tailscale:v1.102.3","tailscale/tailscale:latest"],"template":"0779cef7"}'
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}

StatefulSet tailscale/ts-web-x7k2p:
  metadata:
    annotations:
      reloader.stakater.com/auto: 'false'
      tailspan.io/added-keys: reloader.stakater.com/auto
      tailspan.io/adopted: '{"image":["tailscale/tailscale:v1.102.3","mirror/tailscale:v1.110.0"],"template":"7d5203ef"}'
---
# The Service changes, so it gets our template and keeps its image

RoleBinding tailscale/ts-web-x7k2p:
  subjects: [{kind: ServiceAccount, name: ts-web-x7k2p, namespace: tailscale}]

StatefulSet tailscale/ts-web-x7k2p:
  metadata:
    annotations:
      tailspan.io/adopted: '{"image":["tailscale/tailscale:v1.102.3","mirror/tailscale:v1.110.0"],"template":null}'
  spec:
    template:
      metadata: {annotations: {tailscale.com/operator-last-set-cluster-ip: '10.200.0.2'}}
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
            image: 'mirror/tailscale:v1.110.0'
            imagePullPolicy: IfNotPresent
            name: tailscale
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            securityContext: {privileged: true}
            volumeMounts:
              - {mountPath: /etc/tsconfig/ts-web-x7k2p-0, name: tailscaledconfig-0, readOnly: true}
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            image: 'mirror/tailscale:v1.110.0'
            name: sysctler
            securityContext: {privileged: true}
        serviceAccountName: ts-web-x7k2p
        volumes: [{name: tailscaledconfig-0, secret: {secretName: ts-web-x7k2p-0}}]
---
# An image is named, with which no Pod turns ready

ProxyGroup out:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '0 of 1 proxies are running'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: '0 of 1 proxies are running; Pod tailscale/out-0 carries no traffic and is not being replaced; check its node and, if that is gone for good, delete the Node or force-delete the Pod'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupReady

Service shop/web:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'Pod tailscale/ts-web-x7k2p-0 carries no traffic and is not being replaced; check its node and, if that is gone for good, delete the Node or force-delete the Pod'
        reason: ProxyPending
        status: 'False'
        type: TailscaleProxyReady

StatefulSet tailscale/out:
  metadata: {annotations: {tailspan.io/adopted: <removed>}}
  spec:
    template:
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
              - {name: TS_INTERNAL_APP, value: k8s-operator-proxygroup-egress}
              - {name: TS_EGRESS_PROXIES_CONFIG_PATH, value: /etc/proxies}
              - {name: TS_ENABLE_HEALTH_CHECK, value: 'true'}
            image: 'proxy:broken'
            imagePullPolicy: IfNotPresent
            lifecycle: {preStop: {httpGet: {path: /internal-egress-services-preshutdown, port: 9002}}}
            name: tailscale
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            securityContext: {privileged: true}
            volumeMounts:
              - {mountPath: /etc/tsconfig/out-0, name: tailscaledconfig-0, readOnly: true}
              - {mountPath: /etc/tsconfig/out-1, name: tailscaledconfig-1, readOnly: true}
              - {mountPath: /etc/tsconfig/out-2, name: tailscaledconfig-2, readOnly: true}
              - {mountPath: /etc/tsconfig/out-3, name: tailscaledconfig-3, readOnly: true}
              - {mountPath: /etc/tsconfig/out-4, name: tailscaledconfig-4, readOnly: true}
              - {mountPath: /etc/tsconfig/out-5, name: tailscaledconfig-5, readOnly: true}
              - {mountPath: /etc/tsconfig/out-6, name: tailscaledconfig-6, readOnly: true}
              - {mountPath: /etc/tsconfig/out-7, name: tailscaledconfig-7, readOnly: true}
              - {mountPath: /etc/proxies, name: out-egress-config, readOnly: true}
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            image: 'proxy:broken'
            name: sysctler
            securityContext: {privileged: true}
        readinessGates: [{conditionType: tailscale.com/egress-services}]
        topologySpreadConstraints:
          - labelSelector:
              matchLabels:
                tailscale.com/managed: 'true'
                tailscale.com/parent-resource: out
                tailscale.com/parent-resource-type: proxygroup
            maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway
        volumes:
          - {name: tailscaledconfig-0, secret: {optional: true, secretName: out-0-config}}
          - {name: tailscaledconfig-1, secret: {optional: true, secretName: out-1-config}}
          - {name: tailscaledconfig-2, secret: {optional: true, secretName: out-2-config}}
          - {name: tailscaledconfig-3, secret: {optional: true, secretName: out-3-config}}
          - {name: tailscaledconfig-4, secret: {optional: true, secretName: out-4-config}}
          - {name: tailscaledconfig-5, secret: {optional: true, secretName: out-5-config}}
          - {name: tailscaledconfig-6, secret: {optional: true, secretName: out-6-config}}
          - {name: tailscaledconfig-7, secret: {optional: true, secretName: out-7-config}}
          - {configMap: {name: out-egress-config}, name: out-egress-config}

StatefulSet tailscale/ts-web-x7k2p:
  metadata: {annotations: {tailspan.io/adopted: <removed>, tailspan.io/tries-image: 'proxy:broken'}}
  spec:
    template:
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
            image: 'proxy:broken'
            imagePullPolicy: IfNotPresent
            name: tailscale
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            securityContext: {privileged: true}
            volumeMounts:
              - {mountPath: /etc/tsconfig/ts-web-x7k2p-0, name: tailscaledconfig-0, readOnly: true}
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            image: 'proxy:broken'
            name: sysctler
            securityContext: {privileged: true}

Events:
  - 'ProxyGroup out: Warning ProxyNotRunning: Pod tailscale/out-0 carries no traffic and is not being replaced; check its node and, if that is gone for good, delete the Node or force-delete the Pod'
  - 'Service shop/web: Warning ProxyNotRunning: Pod tailscale/ts-web-x7k2p-0 carries no traffic and is not being replaced; check its node and, if that is gone for good, delete the Node or force-delete the Pod'

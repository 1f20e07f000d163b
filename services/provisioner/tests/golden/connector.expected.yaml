# Generated from connector.yaml by TAILSPAN_REGENERATE=1.
---
# A subnet router and exit node with two replicas, and an app connector with a long name

ConfigMap tailscale/tailspan-tailnet:
  data: {lost-devices: '{}', message: the tailnet accepts the credentials, reason: Accepted}
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

ConfigMap tailscale/ts-an-app-connector-whose-name-is-longer-th-114e3656-devices:
  data:
    ts-an-app-connector-whose-name-is-longer-th-114e3656-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations:
      tailspan.io/devices-of: ts-an-app-connector-whose-name-is-longer-th-114e3656
      tailspan.io/parent-name: an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: an.app.connector.whose.name.is.longer.than.what.the.va-12f89301
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector

ConfigMap tailscale/ts-routes-825eb80e-devices:
  data:
    ts-routes-825eb80e-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
    ts-routes-825eb80e-1: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: ts-routes-825eb80e}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector

Connector an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'the proxy is StatefulSet tailscale/ts-an-app-connector-whose-name-is-longer-th-114e3656, named apps.tail.ts.net on the tailnet'
        reason: ConnectorCreated
        status: 'True'
        type: ConnectorReady
    devices: [{hostname: apps.tail.ts.net, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}]
    hostname: apps.tail.ts.net
    isAppConnector: true
    isExitNode: false
    tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']
    tailspan:
      replicas: 1
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=an.app.connector.whose.name.is.longer.than.what.the.va-12f89301,tailscale.com/parent-resource-ns=,tailscale.com/parent-resource-type=connector'

Connector routes:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'the proxy is StatefulSet tailscale/ts-routes-825eb80e, named router-0.tail.ts.net, router-1.tail.ts.net on the tailnet'
        reason: ConnectorCreated
        status: 'True'
        type: ConnectorReady
    devices:
      - {hostname: router-0.tail.ts.net, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
      - {hostname: router-1.tail.ts.net, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
    hostname: router-0.tail.ts.net
    isAppConnector: false
    isExitNode: true
    subnetRoutes: '10.40.0.0/16,fd40::/64'
    tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']
    tailspan:
      replicas: 2
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=routes,tailscale.com/parent-resource-ns=,tailscale.com/parent-resource-type=connector'

PodDisruptionBudget tailscale/ts-routes-825eb80e-proxies:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
  spec:
    maxUnavailable: 1
    selector: {matchLabels: {app: uid-of-routes}}
    unhealthyPodEvictionPolicy: AlwaysAllow

Role tailscale/ts-an-app-connector-whose-name-is-longer-th-114e3656:
  metadata:
    annotations:
      tailspan.io/parent-name: an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: an.app.connector.whose.name.is.longer.than.what.the.va-12f89301
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - apiGroups: ['']
      resourceNames: [ts-an-app-connector-whose-name-is-longer-th-114e3656-0]
      resources: [secrets]
      verbs: [get, patch, update]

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
      resourceNames: [ts-routes-825eb80e-0, ts-routes-825eb80e-1]
      resources: [secrets]
      verbs: [get, patch, update]

RoleBinding tailscale/ts-an-app-connector-whose-name-is-longer-th-114e3656:
  metadata:
    annotations:
      tailspan.io/parent-name: an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: an.app.connector.whose.name.is.longer.than.what.the.va-12f89301
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: ts-an-app-connector-whose-name-is-longer-th-114e3656
  subjects:
    - kind: ServiceAccount
      name: ts-an-app-connector-whose-name-is-longer-th-114e3656
      namespace: tailscale

RoleBinding tailscale/ts-routes-825eb80e:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ts-routes-825eb80e}
  subjects: [{kind: ServiceAccount, name: ts-routes-825eb80e, namespace: tailscale}]

Secret tailscale/ts-an-app-connector-whose-name-is-longer-th-114e3656-0:
  data:
    cap-107.hujson: '{"AdvertiseRoutes":["192.0.2.0/24"],"AppConnector":{"Advertise":true},"Hostname":"apps","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    cap-95.hujson: '{"AdvertiseRoutes":["192.0.2.0/24"],"Hostname":"apps","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/parent-name: an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: an.app.connector.whose.name.is.longer.than.what.the.va-12f89301
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector

Secret tailscale/ts-routes-825eb80e-0:
  data:
    cap-107.hujson: '{"AdvertiseRoutes":["0.0.0.0/0","::/0","10.40.0.0/16","fd40::/64"],"AppConnector":{"Advertise":false},"Hostname":"router-0","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    cap-95.hujson: '{"AdvertiseRoutes":["0.0.0.0/0","::/0","10.40.0.0/16","fd40::/64"],"Hostname":"router-0","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:router'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: 'tag:router'
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector

Secret tailscale/ts-routes-825eb80e-1:
  data:
    cap-107.hujson: '{"AdvertiseRoutes":["0.0.0.0/0","::/0","10.40.0.0/16","fd40::/64"],"AppConnector":{"Advertise":false},"Hostname":"router-1","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    cap-95.hujson: '{"AdvertiseRoutes":["0.0.0.0/0","::/0","10.40.0.0/16","fd40::/64"],"Hostname":"router-1","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:router'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: 'tag:router'
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector

Service tailscale/ts-an-app-connector-whose-name-is-longer-th-114e3656:
  metadata:
    annotations:
      tailspan.io/parent-name: an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: an.app.connector.whose.name.is.longer.than.what.the.va-12f89301
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
  spec:
    clusterIP: None
    ipFamilyPolicy: PreferDualStack
    selector: {app: uid-of-an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold}

Service tailscale/ts-routes-825eb80e:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
  spec: {clusterIP: None, ipFamilyPolicy: PreferDualStack, selector: {app: uid-of-routes}}

ServiceAccount tailscale/ts-an-app-connector-whose-name-is-longer-th-114e3656:
  metadata:
    annotations:
      tailspan.io/parent-name: an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: an.app.connector.whose.name.is.longer.than.what.the.va-12f89301
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector

ServiceAccount tailscale/ts-routes-825eb80e:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector

StatefulSet tailscale/ts-an-app-connector-whose-name-is-longer-th-114e3656:
  metadata:
    annotations:
      reloader.stakater.com/auto: 'false'
      tailspan.io/added-keys: reloader.stakater.com/auto
      tailspan.io/parent-name: an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: an.app.connector.whose.name.is.longer.than.what.the.va-12f89301
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: uid-of-an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    serviceName: ts-an-app-connector-whose-name-is-longer-th-114e3656
    template:
      metadata:
        annotations:
          tailspan.io/parent-name: an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
        labels:
          app: uid-of-an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: an.app.connector.whose.name.is.longer.than.what.the.va-12f89301
          tailscale.com/parent-resource-ns: ''
          tailscale.com/parent-resource-type: connector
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
              - {name: TS_INTERNAL_APP, value: k8s-operator-connector-resource}
            image: 'tailscale/tailscale:v1.102.3'
            imagePullPolicy: IfNotPresent
            name: tailscale
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            securityContext: {privileged: true}
            volumeMounts:
              - mountPath: /etc/tsconfig/ts-an-app-connector-whose-name-is-longer-th-114e3656-0
                name: tailscaledconfig-0
                readOnly: true
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            image: 'tailscale/tailscale:v1.102.3'
            name: sysctler
            securityContext: {privileged: true}
        serviceAccountName: ts-an-app-connector-whose-name-is-longer-th-114e3656
        volumes:
          - name: tailscaledconfig-0
            secret: {secretName: ts-an-app-connector-whose-name-is-longer-th-114e3656-0}

StatefulSet tailscale/ts-routes-825eb80e:
  metadata:
    annotations: {reloader.stakater.com/auto: 'false', tailspan.io/added-keys: reloader.stakater.com/auto}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: routes
      tailscale.com/parent-resource-ns: ''
      tailscale.com/parent-resource-type: connector
  spec:
    replicas: 2
    selector: {matchLabels: {app: uid-of-routes}}
    serviceName: ts-routes-825eb80e
    template:
      metadata:
        labels:
          app: uid-of-routes
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: routes
          tailscale.com/parent-resource-ns: ''
          tailscale.com/parent-resource-type: connector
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
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            image: 'tailscale/tailscale:v1.102.3'
            name: sysctler
            securityContext: {privileged: true}
        serviceAccountName: ts-routes-825eb80e
        topologySpreadConstraints:
          - labelSelector: {matchLabels: {app: uid-of-routes}}
            maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway
        volumes:
          - {name: tailscaledconfig-0, secret: {optional: true, secretName: ts-routes-825eb80e-0}}
          - {name: tailscaledconfig-1, secret: {optional: true, secretName: ts-routes-825eb80e-1}}
          - {name: tailscaledconfig-2, secret: {optional: true, secretName: ts-routes-825eb80e-2}}
          - {name: tailscaledconfig-3, secret: {optional: true, secretName: ts-routes-825eb80e-3}}
          - {name: tailscaledconfig-4, secret: {optional: true, secretName: ts-routes-825eb80e-4}}
          - {name: tailscaledconfig-5, secret: {optional: true, secretName: ts-routes-825eb80e-5}}
          - {name: tailscaledconfig-6, secret: {optional: true, secretName: ts-routes-825eb80e-6}}
          - {name: tailscaledconfig-7, secret: {optional: true, secretName: ts-routes-825eb80e-7}}
---
# The router names a missing class, so only what it takes away applies

Connector routes:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'ProxyClass missing does not exist; create it, or name another'
        reason: ConnectorCreationFailed
        status: 'False'
        type: ConnectorReady

Secret tailscale/ts-routes-825eb80e-0:
  data:
    cap-107.hujson: '{"AdvertiseRoutes":["10.40.1.0/24"],"AppConnector":{"Advertise":false},"Hostname":"router-0","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    cap-95.hujson: '{"AdvertiseRoutes":["10.40.1.0/24"],"Hostname":"router-0","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata: {annotations: {tailspan.io/config-changed: <varies>}}

Secret tailscale/ts-routes-825eb80e-1:
  data:
    cap-107.hujson: '{"AdvertiseRoutes":["10.40.1.0/24"],"AppConnector":{"Advertise":false},"Hostname":"router-1","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    cap-95.hujson: '{"AdvertiseRoutes":["10.40.1.0/24"],"Hostname":"router-1","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata: {annotations: {tailspan.io/config-changed: <varies>}}

Events:
  - 'Connector routes: Warning ProxyClassNotReady: ProxyClass missing does not exist; create it, or name another'
---
# It becomes an exit node with one replica and the default hostname

ConfigMap tailscale/ts-routes-825eb80e-devices: {data: {ts-routes-825eb80e-1: <removed>}}

Connector routes:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'the proxy is StatefulSet tailscale/ts-routes-825eb80e, named routes-connector.tail.ts.net on the tailnet'
        reason: ConnectorCreated
        status: 'True'
        type: ConnectorReady
    devices: [{hostname: routes-connector.tail.ts.net, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}]
    hostname: routes-connector.tail.ts.net
    subnetRoutes: <removed>
    tailspan: {replicas: 1}

PodDisruptionBudget tailscale/ts-routes-825eb80e-proxies: <removed>

Role tailscale/ts-routes-825eb80e:
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - apiGroups: ['']
      resourceNames: [ts-routes-825eb80e-0]
      resources: [secrets]
      verbs: [get, patch, update]

Secret tailscale/ts-routes-825eb80e-0:
  data:
    cap-107.hujson: '{"AdvertiseRoutes":["0.0.0.0/0","::/0"],"AppConnector":{"Advertise":false},"Hostname":"routes-connector","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
    cap-95.hujson: '{"AdvertiseRoutes":["0.0.0.0/0","::/0"],"Hostname":"routes-connector","Locked":false,"NoStatefulFiltering":true,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'

Secret tailscale/ts-routes-825eb80e-1: <removed>

StatefulSet tailscale/ts-routes-825eb80e: {spec: {replicas: 1}}

# Generated from tailnet.yaml by TAILSPAN_REGENERATE=1.
---
# A Tailnet whose Secret is missing, and one user of each kind

ConfigMap tailscale/in-ingress-config:
  binaryData: {ingress-config.json: '{}', serve-config.json: '{"Services":{}}'}
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: in
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: in, uid: uid-of-in}

ConfigMap tailscale/tailspan-tailnet:
  data: {lost-devices: '{}', message: the tailnet accepts the credentials, reason: Accepted}
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

ConfigMap tailscale/tailspan-tailnet-blue:
  data:
    checked: '36d01556'
    message: Secret tailscale/blue does not exist; create it
    reason: InvalidSecret
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

Connector exit:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.tailnet: Tailnet blue is not ready: Secret tailscale/blue does not exist; create it'
        reason: ConnectorCreationFailed
        status: 'False'
        type: ConnectorReady

PeerRelay edge:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.tailnet: Tailnet blue is not ready: Secret tailscale/blue does not exist; create it'
        reason: TailnetUnavailable
        status: 'False'
        type: PeerRelayReady

ProxyGroup in:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '0 of 1 proxies are running'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: 'spec.tailnet: Tailnet blue is not ready: Secret tailscale/blue does not exist; create it'
        reason: ProxyGroupTailnetUnavailable
        status: 'False'
        type: ProxyGroupReady
    tailspan:
      replicas: 0
      selector: 'tailscale.com/managed=true,tailscale.com/parent-resource=in,tailscale.com/parent-resource-type=proxygroup'

Recorder rec:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.tailnet: Tailnet blue is not ready: Secret tailscale/blue does not exist; create it'
        reason: RecorderTailnetUnavailable
        status: 'False'
        type: RecorderReady

Tailnet blue:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.credentials.secretName: Secret tailscale/blue does not exist; create it'
        reason: InvalidSecret
        status: 'False'
        type: TailnetReady

Events:
  - 'Connector exit: Warning TailnetNotReady: spec.tailnet: Tailnet blue is not ready: Secret tailscale/blue does not exist; create it'
  - 'PeerRelay edge: Warning TailnetNotReady: spec.tailnet: Tailnet blue is not ready: Secret tailscale/blue does not exist; create it'
  - 'ProxyGroup in: Warning TailnetNotReady: spec.tailnet: Tailnet blue is not ready: Secret tailscale/blue does not exist; create it'
  - 'Recorder rec: Warning TailnetNotReady: spec.tailnet: Tailnet blue is not ready: Secret tailscale/blue does not exist; create it'
  - 'Tailnet blue: Warning InvalidSecret: spec.credentials.secretName: Secret tailscale/blue does not exist; create it'
---
# The Secret arrives, when only the group is left

ConfigMap tailscale/in-devices:
  data:
    in-0: '{"cluster":"this","id":"<varies>","loginServer":"https://blue.test","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: in, tailspan.io/tailnet: blue}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: in
      tailscale.com/parent-resource-type: proxygroup

ConfigMap tailscale/tailspan-tailnet-blue:
  data:
    fingerprint: '247f9a46'
    login-server: 'https://blue.test'
    lost-devices: '{}'
    message: the tailnet accepts the credentials
    reason: Accepted

Pod tailscale/in-0:
  status: {conditions: [{lastTransitionTime: <varies>, status: 'True', type: tailspan.io/services}]}

ProxyGroup in:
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
    devices: [{hostname: in-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}]
    tailspan: {replicas: 1}

Role tailscale/in:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: in
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: in, uid: uid-of-in}
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - apiGroups: ['']
      resourceNames: [in-0, tailscale-acme-accounts]
      resources: [secrets]
      verbs: [get, patch, update]

RoleBinding tailscale/in:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: in
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: in, uid: uid-of-in}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: in}
  subjects: [{kind: ServiceAccount, name: in, namespace: tailscale}]

Secret tailscale/in-0:
  metadata:
    annotations: {tailspan.io/tailnet: blue}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: in
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/in-0-config:
  data:
    cap-106.hujson: '{"Hostname":"in-0","Locked":false,"ServerURL":"https://blue.test","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
      tailspan.io/tailnet: blue
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: in
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: config
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: in, uid: uid-of-in}

Secret tailscale/tailscale-acme-accounts: {metadata: {labels: {tailscale.com/managed: 'true'}}}

ServiceAccount tailscale/in:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: in
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: in, uid: uid-of-in}

StatefulSet tailscale/in:
  metadata:
    annotations: {reloader.stakater.com/auto: 'false', tailspan.io/added-keys: reloader.stakater.com/auto}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: in
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: in, uid: uid-of-in}
  spec:
    replicas: 1
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/parent-resource: in
        tailscale.com/parent-resource-type: proxygroup
    template:
      metadata:
        labels:
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: in
          tailscale.com/parent-resource-type: proxygroup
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
              - {name: TS_DEBUG_FIREWALL_MODE, value: auto}
              - {name: TS_INTERNAL_APP, value: k8s-operator-proxygroup-ingress}
              - {name: TS_INGRESS_PROXIES_CONFIG_PATH, value: /etc/proxies/ingress-config.json}
              - {name: TS_SERVE_CONFIG, value: /etc/proxies/serve-config.json}
              - {name: TS_EXPERIMENTAL_CERT_SHARE, value: 'true'}
              - {name: TS_ACME_ACCOUNT_SECRET_NAME, value: tailscale-acme-accounts}
              - {name: TS_ACME_ACCOUNT_FIELD, value: blue.acme-account.key.pem}
            image: 'tailscale/tailscale:v1.102.3'
            imagePullPolicy: IfNotPresent
            name: tailscale
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            securityContext: {privileged: true}
            volumeMounts:
              - {mountPath: /etc/tsconfig/in-0, name: tailscaledconfig-0, readOnly: true}
              - {mountPath: /etc/tsconfig/in-1, name: tailscaledconfig-1, readOnly: true}
              - {mountPath: /etc/tsconfig/in-2, name: tailscaledconfig-2, readOnly: true}
              - {mountPath: /etc/tsconfig/in-3, name: tailscaledconfig-3, readOnly: true}
              - {mountPath: /etc/tsconfig/in-4, name: tailscaledconfig-4, readOnly: true}
              - {mountPath: /etc/tsconfig/in-5, name: tailscaledconfig-5, readOnly: true}
              - {mountPath: /etc/tsconfig/in-6, name: tailscaledconfig-6, readOnly: true}
              - {mountPath: /etc/tsconfig/in-7, name: tailscaledconfig-7, readOnly: true}
              - {mountPath: /etc/proxies, name: in-ingress-config, readOnly: true}
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            image: 'tailscale/tailscale:v1.102.3'
            name: sysctler
            securityContext: {privileged: true}
        readinessGates: [{conditionType: tailspan.io/services}]
        serviceAccountName: in
        topologySpreadConstraints:
          - labelSelector:
              matchLabels:
                tailscale.com/managed: 'true'
                tailscale.com/parent-resource: in
                tailscale.com/parent-resource-type: proxygroup
            maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway
        volumes:
          - {name: tailscaledconfig-0, secret: {optional: true, secretName: in-0-config}}
          - {name: tailscaledconfig-1, secret: {optional: true, secretName: in-1-config}}
          - {name: tailscaledconfig-2, secret: {optional: true, secretName: in-2-config}}
          - {name: tailscaledconfig-3, secret: {optional: true, secretName: in-3-config}}
          - {name: tailscaledconfig-4, secret: {optional: true, secretName: in-4-config}}
          - {name: tailscaledconfig-5, secret: {optional: true, secretName: in-5-config}}
          - {name: tailscaledconfig-6, secret: {optional: true, secretName: in-6-config}}
          - {name: tailscaledconfig-7, secret: {optional: true, secretName: in-7-config}}
          - {configMap: {name: in-ingress-config}, name: in-ingress-config}

Tailnet blue:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the tailnet accepts the credentials
        reason: TailnetValid
        status: 'True'
        type: TailnetReady
---
# The Tailnet is deleted, and waits for the group

Events:
  - 'Tailnet blue: Warning TailnetInUse: it stays until its devices are deleted through it; delete its users, such as ProxyGroup in'
---
# The group is deleted, and the shared ACME accounts stay

ConfigMap tailscale/in-devices: <removed>

ConfigMap tailscale/in-ingress-config: <removed>

ConfigMap tailscale/tailspan-tailnet-blue: <removed>

Pod tailscale/in-0: <removed>

ProxyGroup in: <removed>

Role tailscale/in: <removed>

RoleBinding tailscale/in: <removed>

Secret tailscale/in-0: <removed>

Secret tailscale/in-0-config: <removed>

ServiceAccount tailscale/in: <removed>

StatefulSet tailscale/in: <removed>

Tailnet blue: <removed>

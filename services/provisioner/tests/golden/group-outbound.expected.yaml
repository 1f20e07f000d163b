# Generated from group-outbound.yaml by TAILSPAN_REGENERATE=1.
---
# An outbound proxy for two namespaces, which an autoscaler may scale

ConfigMap tailscale/out-devices:
  data:
    out-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: out}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup

ConfigMap tailscale/tailspan-tailnet:
  data: {lost-devices: '{}', message: the tailnet accepts the credentials, reason: Accepted}
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

NetworkPolicy tailscale/out-outbound:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
  spec:
    ingress:
      - from:
          - namespaceSelector:
              matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [ci, shop]}]
            podSelector: {matchExpressions: [{key: tailscale.com/managed, operator: DoesNotExist}]}
        ports: [{port: 1080, protocol: TCP}]
      - {ports: [{port: metrics, protocol: TCP}, {port: wireguard, protocol: UDP}]}
    podSelector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/parent-resource: out
        tailscale.com/parent-resource-type: proxygroup
        tailspan.io/outbound-proxy: 'true'
    policyTypes: [Ingress]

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
        message: '1 of 1 proxies are running, at out-outbound.tailscale.svc.cluster.local:1080'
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

Secret tailscale/out-0:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/out-0-config:
  data:
    cap-106.hujson: '{"Hostname":"out-0","Locked":false,"ServerURL":"https://controlplane.tailscale.com","ShieldsUp":true,"Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: config
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}

Service tailscale/out-outbound:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}
  spec:
    clusterIP: <IPv4 of Service out-outbound>
    clusterIPs: [<IPv4 of Service out-outbound>]
    ports: [{name: proxy, port: 1080, protocol: TCP, targetPort: 1080}]
    selector:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
      tailspan.io/outbound-proxy: 'true'

ServiceAccount tailscale/out:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}

StatefulSet tailscale/out:
  metadata:
    annotations:
      reloader.stakater.com/auto: 'false'
      tailspan.io/added-keys: reloader.stakater.com/auto
      tailspan.io/replicas: '1'
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}
  spec:
    replicas: 1
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/parent-resource: out
        tailscale.com/parent-resource-type: proxygroup
    template:
      metadata:
        annotations: {consul.hashicorp.com/connect-inject: 'false', linkerd.io/inject: disabled}
        labels:
          kuma.io/sidecar-injection: disabled
          sidecar.istio.io/inject: 'false'
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: out
          tailscale.com/parent-resource-type: proxygroup
          tailspan.io/outbound-proxy: 'true'
      spec:
        containers:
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
              - {name: TS_DEBUG_FIREWALL_MODE, value: nftables}
              - {name: TS_INTERNAL_APP, value: k8s-operator-proxygroup-egress}
              - {name: TS_SOCKS5_SERVER, value: '$(POD_IP):1080'}
              - {name: TS_OUTBOUND_HTTP_PROXY_LISTEN, value: '$(POD_IP):1080'}
              - {name: TS_ENABLE_HEALTH_CHECK, value: 'true'}
              - {name: PORT, value: '41641'}
              - {name: TS_LOCAL_ADDR_PORT, value: '$(POD_IP):9002'}
              - {name: HOME, value: /tmp}
            image: 'tailscale/tailscale:v1.102.3'
            imagePullPolicy: IfNotPresent
            lifecycle: {preStop: {sleep: {seconds: 5}}}
            name: tailscale
            ports:
              - {containerPort: 1080, name: proxy}
              - {containerPort: 41641, name: wireguard, protocol: UDP}
            readinessProbe: {httpGet: {path: /healthz, port: 9002}, periodSeconds: 2}
            resources: {requests: {cpu: '20m', memory: '64Mi'}}
            securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
            volumeMounts:
              - {mountPath: /etc/tsconfig/out-0, name: tailscaledconfig-0, readOnly: true}
              - {mountPath: /etc/tsconfig/out-1, name: tailscaledconfig-1, readOnly: true}
              - {mountPath: /etc/tsconfig/out-2, name: tailscaledconfig-2, readOnly: true}
              - {mountPath: /etc/tsconfig/out-3, name: tailscaledconfig-3, readOnly: true}
              - {mountPath: /etc/tsconfig/out-4, name: tailscaledconfig-4, readOnly: true}
              - {mountPath: /etc/tsconfig/out-5, name: tailscaledconfig-5, readOnly: true}
              - {mountPath: /etc/tsconfig/out-6, name: tailscaledconfig-6, readOnly: true}
              - {mountPath: /etc/tsconfig/out-7, name: tailscaledconfig-7, readOnly: true}
        securityContext:
          runAsGroup: 65532
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile: {type: RuntimeDefault}
        serviceAccountName: out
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
---
# The autoscaler adds a replica

ConfigMap tailscale/out-devices:
  data:
    out-1: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'

PodDisruptionBudget tailscale/out-proxies:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/parent-resource: out
        tailscale.com/parent-resource-type: proxygroup
    unhealthyPodEvictionPolicy: AlwaysAllow

ProxyGroup out:
  spec: {replicas: 2}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '2 of 2 proxies are running'
        reason: ProxyGroupAvailable
        status: 'True'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: '2 of 2 proxies are running, at out-outbound.tailscale.svc.cluster.local:1080'
        reason: ProxyGroupReady
        status: 'True'
        type: ProxyGroupReady
    devices:
      - {hostname: out-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
      - {hostname: out-1, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
    tailspan: {replicas: 2}

Role tailscale/out:
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - {apiGroups: [''], resourceNames: [out-0, out-1], resources: [secrets], verbs: [get, patch, update]}

Secret tailscale/out-1:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/out-1-config:
  data:
    cap-106.hujson: '{"Hostname":"out-1","Locked":false,"ServerURL":"https://controlplane.tailscale.com","ShieldsUp":true,"Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: ''
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: config
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}

StatefulSet tailscale/out: {metadata: {annotations: {tailspan.io/replicas: '2'}}}
---
# A wildcard is no namespace, so nobody is left

NetworkPolicy tailscale/out-outbound:
  spec: {ingress: [{ports: [{port: metrics, protocol: TCP}, {port: wireguard, protocol: UDP}]}]}

ProxyGroup out:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '2 of 2 proxies are running'
        reason: ProxyGroupAvailable
        status: 'True'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: 'tailspan.io/allow-namespaces: "*" is no namespace''s name; list each one, as in "shop,ci"'
        reason: ProxyGroupInvalid
        status: 'False'
        type: ProxyGroupReady

Events:
  - 'ProxyGroup out: Warning ProxyGroupInvalid: tailspan.io/allow-namespaces: "*" is no namespace''s name; list each one, as in "shop,ci"'
---
# It is deleted

ConfigMap tailscale/out-devices: <removed>

NetworkPolicy tailscale/out-outbound: <removed>

PodDisruptionBudget tailscale/out-proxies: <removed>

ProxyGroup out: <removed>

Role tailscale/out: <removed>

RoleBinding tailscale/out: <removed>

Secret tailscale/out-0: <removed>

Secret tailscale/out-0-config: <removed>

Secret tailscale/out-1: <removed>

Secret tailscale/out-1-config: <removed>

Service tailscale/out-outbound: <removed>

ServiceAccount tailscale/out: <removed>

StatefulSet tailscale/out: <removed>

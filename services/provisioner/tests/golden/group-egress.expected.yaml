# Generated from group-egress.yaml by TAILSPAN_REGENERATE=1.
---
# An egress group

ConfigMap tailscale/out-devices:
  data:
    out-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
    out-1: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: out}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup

ConfigMap tailscale/out-egress-config:
  binaryData: {hep-pings: '6'}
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
      - {hostname: exit-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
      - {hostname: exit-1, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
    tailspan:
      replicas: 2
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
    - {apiGroups: [''], resourceNames: [out-0, out-1], resources: [secrets], verbs: [get, patch, update]}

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
    cap-106.hujson: '{"Hostname":"exit-0","Locked":false,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:out'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: 'tag:out'
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: config
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}

Secret tailscale/out-1:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/out-1-config:
  data:
    cap-106.hujson: '{"Hostname":"exit-1","Locked":false,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:out'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: 'tag:out'
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: config
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}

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
    annotations: {reloader.stakater.com/auto: 'false', tailspan.io/added-keys: reloader.stakater.com/auto}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}
  spec:
    replicas: 2
    selector:
      matchLabels:
        tailscale.com/managed: 'true'
        tailscale.com/parent-resource: out
        tailscale.com/parent-resource-type: proxygroup
    template:
      metadata:
        labels:
          tailscale.com/managed: 'true'
          tailscale.com/parent-resource: out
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
              - {name: TS_DEBUG_ACME_FORCE_RENEWAL, value: 'true'}
              - {name: TS_DEBUG_FIREWALL_MODE, value: nftables}
              - {name: TS_INTERNAL_APP, value: k8s-operator-proxygroup-egress}
              - {name: TS_EGRESS_PROXIES_CONFIG_PATH, value: /etc/proxies}
              - {name: TS_ENABLE_HEALTH_CHECK, value: 'true'}
            image: 'tailscale/tailscale:v1.102.3'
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
            image: 'tailscale/tailscale:v1.102.3'
            name: sysctler
            securityContext: {privileged: true}
        readinessGates: [{conditionType: tailscale.com/egress-services}]
        serviceAccountName: out
        terminationGracePeriodSeconds: 90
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
---
# A class moves the local listener, which takes the pre-stop hook away

ProxyClass moved:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the class is valid
        reason: ProxyClassValid
        status: 'True'
        type: ProxyClassReady

StatefulSet tailscale/out:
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
              - {name: TS_DEBUG_FIREWALL_MODE, value: nftables}
              - {name: TS_INTERNAL_APP, value: k8s-operator-proxygroup-egress}
              - {name: TS_EGRESS_PROXIES_CONFIG_PATH, value: /etc/proxies}
              - {name: TS_ENABLE_HEALTH_CHECK, value: 'true'}
              - {name: TS_LOCAL_ADDR_PORT, value: '[::]:9100'}
            image: 'tailscale/tailscale:v1.102.3'
            imagePullPolicy: IfNotPresent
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
        terminationGracePeriodSeconds: <removed>

Events:
  - 'ProxyClass moved: Warning CustomTSEnvVar: env sets TS_LOCAL_ADDR_PORT, which may undo a setting that the proxy depends on'
---
# It shrinks to one replica without a class

ConfigMap tailscale/out-devices: {data: {out-1: <removed>}}

ConfigMap tailscale/out-egress-config: {binaryData: {hep-pings: '3'}}

PodDisruptionBudget tailscale/out-proxies: <removed>

ProxyGroup out:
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
    devices: [{hostname: exit-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}]
    tailspan: {replicas: 1}

Role tailscale/out:
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - {apiGroups: [''], resourceNames: [out-0], resources: [secrets], verbs: [get, patch, update]}

Secret tailscale/out-1: <removed>

Secret tailscale/out-1-config: <removed>

StatefulSet tailscale/out:
  spec:
    replicas: 1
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
              - {name: TS_DEBUG_FIREWALL_MODE, value: nftables}
              - {name: TS_INTERNAL_APP, value: k8s-operator-proxygroup-egress}
              - {name: TS_EGRESS_PROXIES_CONFIG_PATH, value: /etc/proxies}
              - {name: TS_ENABLE_HEALTH_CHECK, value: 'true'}
            image: 'tailscale/tailscale:v1.102.3'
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
---
# It shrinks to none while a Service uses it

ConfigMap tailscale/out-devices: {data: <removed>}

ConfigMap tailscale/out-egress-config: {binaryData: {hep-pings: '0'}}

ProxyGroup out:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: '0 of 0 proxies are running'
        reason: ProxyGroupCreating
        status: 'False'
        type: ProxyGroupAvailable
      - lastTransitionTime: <varies>
        message: '0 of 0 proxies are running; 1 Service or Ingress uses this group and has no proxy'
        reason: ProxyGroupReady
        status: 'True'
        type: ProxyGroupReady
    devices: <removed>
    tailspan: {replicas: 0}

Role tailscale/out: {rules: [{apiGroups: [''], resources: [events], verbs: [create, patch, get]}]}

Secret tailscale/out-0: <removed>

Secret tailscale/out-0-config: <removed>

StatefulSet tailscale/out: {spec: {replicas: 0}}

Events:
  - 'ProxyGroup out: Warning ProxyGroupInUse: 1 Service or Ingress uses this group and has no proxy; `tailspan explain proxygroup/out` lists them'
  - 'Service shop/db: Warning RoutesNotAccepted: tailscale.com/tailnet-ip: only a subnet router can lead to 192.168.0.9, and ProxyGroup out accepts no routes; give ProxyGroup out a ProxyClass with spec.tailscale.acceptRoutes: true'
---
# It is deleted

ConfigMap tailscale/out-devices: <removed>

ConfigMap tailscale/out-egress-config: <removed>

ProxyGroup out: <removed>

Role tailscale/out: <removed>

RoleBinding tailscale/out: <removed>

ServiceAccount tailscale/out: <removed>

StatefulSet tailscale/out: <removed>

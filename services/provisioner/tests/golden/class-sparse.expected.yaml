# Generated from class-sparse.yaml by TAILSPAN_REGENERATE=1.
---
# A class whose fields are empty, with anti-affinity in place of our spread, and only limits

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

ProxyClass sparse:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the class is valid
        reason: ProxyClassValid
        status: 'True'
        type: ProxyClassReady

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
      - {hostname: out-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
      - {hostname: out-1, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9']}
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
    cap-106.hujson: '{"Hostname":"out-0","Locked":false,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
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

Secret tailscale/out-1:
  metadata:
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup
      tailscale.com/secret-type: state

Secret tailscale/out-1-config:
  data:
    cap-106.hujson: '{"Hostname":"out-1","Locked":false,"ServerURL":"https://controlplane.tailscale.com","Version":"alpha0","acceptDNS":false,"acceptRoutes":false}'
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

Service tailscale/out-metrics:
  metadata:
    annotations: {tailspan.io/added-keys: 'ts_prom_job,ts_proxy_parent_name,ts_proxy_type'}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/metrics-target: out
      ts_prom_job: ts_proxygroup_out
      ts_proxy_parent_name: out
      ts_proxy_type: proxygroup
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: ProxyGroup, name: out, uid: uid-of-out}
  spec:
    clusterIP: <IPv4 of Service out-metrics>
    clusterIPs: [<IPv4 of Service out-metrics>]
    ports: [{name: metrics, port: 9002, protocol: TCP, targetPort: 9002}]
    selector:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: out
      tailscale.com/parent-resource-type: proxygroup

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
        affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}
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
              - {name: TS_LOCAL_ADDR_PORT, value: '$(POD_IP):9002'}
              - {name: TS_ENABLE_METRICS, value: 'true'}
            image: 'tailscale/tailscale:v1.102.3'
            imagePullPolicy: IfNotPresent
            lifecycle: {preStop: {httpGet: {path: /internal-egress-services-preshutdown, port: 9002}}}
            name: tailscale
            ports: [{containerPort: 9002, name: metrics}]
            resources: {limits: {memory: '32Mi'}, requests: {cpu: '1m', memory: '1Mi'}}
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
        dnsConfig: {}
        initContainers:
          - args:
              - 'sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi'
            command: [/bin/sh, '-c']
            image: 'tailscale/tailscale:v1.102.3'
            name: sysctler
            securityContext: {}
        priorityClassName: from-settings
        readinessGates: [{conditionType: tailscale.com/egress-services}]
        securityContext: {}
        serviceAccountName: out
        terminationGracePeriodSeconds: 90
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
# Its resources are empty, and its image has no tag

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
              - {name: TS_LOCAL_ADDR_PORT, value: '$(POD_IP):9002'}
              - {name: TS_ENABLE_METRICS, value: 'true'}
            image: 'registry.example.com:5000/proxy'
            imagePullPolicy: Always
            lifecycle: {preStop: {httpGet: {path: /internal-egress-services-preshutdown, port: 9002}}}
            name: tailscale
            ports: [{containerPort: 9002, name: metrics}]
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

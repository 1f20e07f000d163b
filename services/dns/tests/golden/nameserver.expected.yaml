# Generated from nameserver.yaml by TAILSPAN_REGENERATE=1.
---
# Our own nameserver, with the default settings

ConfigMap tailscale/dnsrecords:
  data: {records.json: '{"version":"v1alpha1","ip4":{}}'}
  metadata:
    labels:
      app.kubernetes.io/component: nameserver
      app.kubernetes.io/name: tailscale
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: main
      tailscale.com/parent-resource-ns: tailscale
      tailscale.com/parent-resource-type: nameserver
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: DNSConfig, name: main, uid: uid-of-main}

DNSConfig main:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: no Pod of the nameserver is ready yet
        reason: NameserverUnavailable
        status: 'False'
        type: NameserverReady
    nameserver: {ip: <IPv4 of Service nameserver>}

Deployment tailscale/nameserver:
  metadata:
    annotations: {tailspan.io/added-keys: 'app.kubernetes.io/component,app.kubernetes.io/name'}
    labels:
      app.kubernetes.io/component: nameserver
      app.kubernetes.io/name: tailscale
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: main
      tailscale.com/parent-resource-ns: tailscale
      tailscale.com/parent-resource-type: nameserver
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: DNSConfig, name: main, uid: uid-of-main}
  spec:
    replicas: 2
    revisionHistoryLimit: 5
    selector: {matchLabels: {app: nameserver}}
    strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}, type: RollingUpdate}
    template:
      metadata: {labels: {app: nameserver}}
      spec:
        automountServiceAccountToken: false
        containers:
          - args: [serve]
            command: [tailspan-dns]
            env:
              - {name: TAILSPAN_WATCHER, value: 'https://tailspan-watcher:8443'}
              - {name: TAILSPAN_DNS_ZONES, value: ts.net}
              - {name: TAILSPAN_DNS_DRAIN, value: '5s'}
              - {name: TAILSPAN_DNS_UPSTREAMS, value: /etc/resolv.conf}
              - {name: TAILSPAN_DNS_CLUSTER_SERVERS, value: ''}
              - {name: TAILSPAN_DNS_CLUSTER_SEARCH, value: ''}
            image: 'tailspan-dns:1'
            imagePullPolicy: IfNotPresent
            livenessProbe: {httpGet: {path: /healthz, port: admin}, periodSeconds: 10}
            name: nameserver
            ports:
              - {containerPort: 1053, name: tcp, protocol: TCP}
              - {containerPort: 1053, name: udp, protocol: UDP}
              - {containerPort: 8080, name: admin}
            readinessProbe: {httpGet: {path: /readyz, port: admin}, periodSeconds: 2}
            resources: {requests: {cpu: '10m', memory: '32Mi'}}
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
              readOnlyRootFilesystem: true
            volumeMounts:
              - {mountPath: /config, name: dnsrecords}
              - {mountPath: /var/run/secrets/tailspan, name: watcher, readOnly: true}
        dnsPolicy: Default
        enableServiceLinks: false
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        serviceAccountName: nameserver
        topologySpreadConstraints:
          - labelSelector: {matchLabels: {app: nameserver}}
            matchLabelKeys: [pod-template-hash]
            maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway
        volumes:
          - {configMap: {name: dnsrecords}, name: dnsrecords}
          - name: watcher
            projected:
              sources:
                - {serviceAccountToken: {audience: tailspan-watcher, expirationSeconds: 3600, path: token}}
                - {configMap: {items: [{key: ca.crt, path: ca.crt}], name: tailspan-ca, optional: true}}

PodDisruptionBudget tailscale/nameserver:
  metadata:
    annotations: {tailspan.io/added-keys: 'app.kubernetes.io/component,app.kubernetes.io/name'}
    labels:
      app.kubernetes.io/component: nameserver
      app.kubernetes.io/name: tailscale
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: main
      tailscale.com/parent-resource-ns: tailscale
      tailscale.com/parent-resource-type: nameserver
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: DNSConfig, name: main, uid: uid-of-main}
  spec:
    maxUnavailable: 1
    selector: {matchLabels: {app: nameserver}}
    unhealthyPodEvictionPolicy: AlwaysAllow

Service tailscale/nameserver:
  metadata:
    annotations: {tailspan.io/added-keys: 'app.kubernetes.io/component,app.kubernetes.io/name'}
    labels:
      app.kubernetes.io/component: nameserver
      app.kubernetes.io/name: tailscale
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: main
      tailscale.com/parent-resource-ns: tailscale
      tailscale.com/parent-resource-type: nameserver
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: DNSConfig, name: main, uid: uid-of-main}
  spec:
    clusterIP: <IPv4 of Service nameserver>
    clusterIPs: [<IPv4 of Service nameserver>]
    ports:
      - {name: udp, port: 53, protocol: UDP, targetPort: 1053}
      - {name: tcp, port: 53, protocol: TCP, targetPort: 1053}
    selector: {app: nameserver}

ServiceAccount tailscale/nameserver:
  metadata:
    annotations: {tailspan.io/added-keys: 'app.kubernetes.io/component,app.kubernetes.io/name'}
    labels:
      app.kubernetes.io/component: nameserver
      app.kubernetes.io/name: tailscale
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: main
      tailscale.com/parent-resource-ns: tailscale
      tailscale.com/parent-resource-type: nameserver
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: DNSConfig, name: main, uid: uid-of-main}
---
# Its Pods turn ready

DNSConfig main:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: NameserverCreated
        reason: NameserverCreated
        status: 'True'
        type: NameserverReady
---
# Every setting and every field but the image

Deployment tailscale/nameserver:
  metadata: {labels: {tailspan.io/pull-secrets: dnsconfig}}
  spec:
    replicas: 3
    template:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {}, topologyKey: zone}]
        containers:
          - args: [serve]
            command: [tailspan-dns]
            env:
              - {name: TAILSPAN_WATCHER, value: 'https://one:8443,https://two:8443'}
              - {name: TAILSPAN_DNS_ZONES, value: 'ts.net,corp.example'}
              - {name: TAILSPAN_DNS_DRAIN, value: '5s'}
              - {name: TAILSPAN_DNS_UPSTREAMS, value: /etc/resolv.conf}
              - {name: TAILSPAN_DNS_CLUSTER_SERVERS, value: '192.0.2.53:53,[2001:db8::53]:53'}
              - {name: TAILSPAN_DNS_CLUSTER_SEARCH, value: 'svc.cluster.local,cluster.local'}
            image: 'registry.example.com/dns:2'
            imagePullPolicy: IfNotPresent
            livenessProbe: {httpGet: {path: /healthz, port: admin}, periodSeconds: 10}
            name: nameserver
            ports:
              - {containerPort: 1053, name: tcp, protocol: TCP}
              - {containerPort: 1053, name: udp, protocol: UDP}
              - {containerPort: 8080, name: admin}
            readinessProbe: {httpGet: {path: /readyz, port: admin}, periodSeconds: 2}
            resources: {requests: {cpu: '10m', memory: '32Mi'}}
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
              readOnlyRootFilesystem: true
            volumeMounts:
              - {mountPath: /config, name: dnsrecords}
              - {mountPath: /var/run/secrets/tailspan, name: watcher, readOnly: true}
        imagePullSecrets: [{name: mirror}, {name: own}, {name: registry}]
        nodeSelector: {marked: '', zone: edge}
        tolerations: [{key: edge, operator: Exists}]

Events:
  - 'DNSConfig main: Warning ClusterIPUnchanged: spec.nameserver.service.clusterIP: the Service keeps <IPv4 of Service nameserver>; delete the Service to move it to 10.200.0.53'
---
# Its Service is deleted, and comes back with the address that is asked for

DNSConfig main: {status: {nameserver: {ip: '10.200.0.53'}}}

Service tailscale/nameserver:
  metadata:
    annotations: {tailspan.io/added-keys: 'app.kubernetes.io/component,app.kubernetes.io/name'}
    labels:
      app.kubernetes.io/component: nameserver
      app.kubernetes.io/name: tailscale
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: main
      tailscale.com/parent-resource-ns: tailscale
      tailscale.com/parent-resource-type: nameserver
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: DNSConfig, name: main, uid: uid-of-main}
  spec:
    clusterIP: '10.200.0.53'
    ports:
      - {name: udp, port: 53, protocol: UDP, targetPort: 1053}
      - {name: tcp, port: 53, protocol: TCP, targetPort: 1053}
    selector: {app: nameserver}
---
# Somebody restarts it, and the restart outlasts the removal of those settings and fields

DNSConfig main:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'spec.nameserver.replicas is 0, so nothing answers; raise it'
        reason: NameserverUnavailable
        status: 'False'
        type: NameserverReady

Deployment tailscale/nameserver:
  spec:
    replicas: 0
    template:
      spec:
        affinity: <removed>
        containers:
          - args: [serve]
            command: [tailspan-dns]
            env:
              - {name: TAILSPAN_WATCHER, value: 'https://tailspan-watcher:8443'}
              - {name: TAILSPAN_DNS_ZONES, value: ts.net}
              - {name: TAILSPAN_DNS_DRAIN, value: '5s'}
              - {name: TAILSPAN_DNS_UPSTREAMS, value: /etc/resolv.conf}
              - {name: TAILSPAN_DNS_CLUSTER_SERVERS, value: ''}
              - {name: TAILSPAN_DNS_CLUSTER_SEARCH, value: ''}
            image: 'tailspan-dns:1'
            imagePullPolicy: IfNotPresent
            livenessProbe: {httpGet: {path: /healthz, port: admin}, periodSeconds: 10}
            name: nameserver
            ports:
              - {containerPort: 1053, name: tcp, protocol: TCP}
              - {containerPort: 1053, name: udp, protocol: UDP}
              - {containerPort: 8080, name: admin}
            readinessProbe: {httpGet: {path: /readyz, port: admin}, periodSeconds: 2}
            resources: {requests: {cpu: '10m', memory: '32Mi'}}
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
              readOnlyRootFilesystem: true
            volumeMounts:
              - {mountPath: /config, name: dnsrecords}
              - {mountPath: /var/run/secrets/tailspan, name: watcher, readOnly: true}
        imagePullSecrets: <removed>
        nodeSelector: <removed>
        tolerations: <removed>

Events:
  - 'DNSConfig main: Warning NameserverUnavailable: spec.nameserver.replicas is 0, so nothing answers; raise it'
---
# It names a repository, which takes what is for our image away

DNSConfig main:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: NameserverCreated
        reason: NameserverCreated
        status: 'True'
        type: NameserverReady

Deployment tailscale/nameserver:
  spec:
    replicas: 1
    template:
      spec:
        automountServiceAccountToken: <removed>
        containers:
          - image: 'mirror/k8s-nameserver:stable'
            imagePullPolicy: IfNotPresent
            lifecycle: {preStop: {sleep: {seconds: 5}}}
            name: nameserver
            ports:
              - {containerPort: 1053, name: tcp, protocol: TCP}
              - {containerPort: 1053, name: udp, protocol: UDP}
            readinessProbe: {periodSeconds: 2, tcpSocket: {port: 1053}}
            volumeMounts: [{mountPath: /config, name: dnsrecords}]
        dnsPolicy: <removed>
        enableServiceLinks: <removed>
        securityContext: <removed>
        volumes: [{configMap: {name: dnsrecords}, name: dnsrecords}]
---
# A second DNSConfig arrives

DNSConfig main:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: a cluster has one nameserver; delete this DNSConfig or second
        reason: MultipleDNSConfigsPresent
        status: 'False'
        type: NameserverReady

DNSConfig second:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: a cluster has one nameserver; delete this DNSConfig or main
        reason: MultipleDNSConfigsPresent
        status: 'False'
        type: NameserverReady

Events:
  - 'DNSConfig main: Warning MultipleDNSConfigsPresent: a cluster has one nameserver; delete this DNSConfig or second'
  - 'DNSConfig second: Warning MultipleDNSConfigsPresent: a cluster has one nameserver; delete this DNSConfig or main'
---
# The first is deleted, and hands its objects over

ConfigMap tailscale/dnsrecords:
  metadata:
    labels: {tailscale.com/parent-resource: second}
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: DNSConfig
        name: second
        uid: uid-of-second

DNSConfig main: <removed>

DNSConfig second:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: NameserverCreated
        reason: NameserverCreated
        status: 'True'
        type: NameserverReady
    nameserver: {ip: '10.200.0.53'}

Deployment tailscale/nameserver:
  metadata:
    labels: {tailscale.com/parent-resource: second}
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: DNSConfig
        name: second
        uid: uid-of-second
  spec: {replicas: 2}

PodDisruptionBudget tailscale/nameserver:
  metadata:
    labels: {tailscale.com/parent-resource: second}
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: DNSConfig
        name: second
        uid: uid-of-second

Service tailscale/nameserver:
  metadata:
    labels: {tailscale.com/parent-resource: second}
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: DNSConfig
        name: second
        uid: uid-of-second

ServiceAccount tailscale/nameserver:
  metadata:
    labels: {tailscale.com/parent-resource: second}
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: DNSConfig
        name: second
        uid: uid-of-second

# Generated from named-image.yaml by TAILSPAN_REGENERATE=1.
---
# A nameserver with a named image and address, whose Pod does not run

ConfigMap tailscale/dnsrecords:
  data: {records.json: '{"version":"v1alpha1","ip4":{}}'}
  metadata:
    annotations:
      tailspan.io/parent-name: a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    labels:
      app.kubernetes.io/component: nameserver
      app.kubernetes.io/name: tailscale
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: a.config.whose.name.is.longer.than.what.the.value.of.a-42e9c021
      tailscale.com/parent-resource-ns: tailscale
      tailscale.com/parent-resource-type: nameserver
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: DNSConfig
        name: a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
        uid: uid-of-a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold

DNSConfig a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'Pod nameserver-x7k2p does not run: Unschedulable: no node fits'
        reason: NameserverUnavailable
        status: 'False'
        type: NameserverReady
    nameserver: {ip: '10.200.0.53'}

Deployment tailscale/nameserver:
  metadata:
    annotations:
      tailspan.io/added-keys: 'app.kubernetes.io/component,app.kubernetes.io/name'
      tailspan.io/parent-name: a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    labels:
      app.kubernetes.io/component: nameserver
      app.kubernetes.io/name: tailscale
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: a.config.whose.name.is.longer.than.what.the.value.of.a-42e9c021
      tailscale.com/parent-resource-ns: tailscale
      tailscale.com/parent-resource-type: nameserver
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: DNSConfig
        name: a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
        uid: uid-of-a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
  spec:
    replicas: 2
    revisionHistoryLimit: 5
    selector: {matchLabels: {app: nameserver}}
    strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}, type: RollingUpdate}
    template:
      metadata: {labels: {app: nameserver}}
      spec:
        containers:
          - image: 'tailscale/k8s-nameserver:v1.102.3'
            imagePullPolicy: IfNotPresent
            lifecycle: {preStop: {sleep: {seconds: 5}}}
            name: nameserver
            ports:
              - {containerPort: 1053, name: tcp, protocol: TCP}
              - {containerPort: 1053, name: udp, protocol: UDP}
            readinessProbe: {periodSeconds: 2, tcpSocket: {port: 1053}}
            volumeMounts: [{mountPath: /config, name: dnsrecords}]
        imagePullSecrets: [{name: registry}]
        serviceAccountName: nameserver
        topologySpreadConstraints:
          - labelSelector: {matchLabels: {app: nameserver}}
            matchLabelKeys: [pod-template-hash]
            maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway
        volumes: [{configMap: {name: dnsrecords}, name: dnsrecords}]

Pod tailscale/nameserver-x7k2p: {metadata: {annotations: {tailspan.io/records-refresh: e895c61d}}}

PodDisruptionBudget tailscale/nameserver:
  metadata:
    annotations:
      tailspan.io/added-keys: 'app.kubernetes.io/component,app.kubernetes.io/name'
      tailspan.io/parent-name: a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    labels:
      app.kubernetes.io/component: nameserver
      app.kubernetes.io/name: tailscale
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: a.config.whose.name.is.longer.than.what.the.value.of.a-42e9c021
      tailscale.com/parent-resource-ns: tailscale
      tailscale.com/parent-resource-type: nameserver
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: DNSConfig
        name: a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
        uid: uid-of-a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
  spec:
    maxUnavailable: 1
    selector: {matchLabels: {app: nameserver}}
    unhealthyPodEvictionPolicy: AlwaysAllow

Service tailscale/nameserver:
  metadata:
    annotations:
      tailspan.io/added-keys: 'app.kubernetes.io/component,app.kubernetes.io/name'
      tailspan.io/parent-name: a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    labels:
      app.kubernetes.io/component: nameserver
      app.kubernetes.io/name: tailscale
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: a.config.whose.name.is.longer.than.what.the.value.of.a-42e9c021
      tailscale.com/parent-resource-ns: tailscale
      tailscale.com/parent-resource-type: nameserver
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: DNSConfig
        name: a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
        uid: uid-of-a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
  spec:
    clusterIP: '10.200.0.53'
    ports:
      - {name: udp, port: 53, protocol: UDP, targetPort: 1053}
      - {name: tcp, port: 53, protocol: TCP, targetPort: 1053}
    selector: {app: nameserver}

ServiceAccount tailscale/nameserver:
  metadata:
    annotations:
      tailspan.io/added-keys: 'app.kubernetes.io/component,app.kubernetes.io/name'
      tailspan.io/parent-name: a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
    labels:
      app.kubernetes.io/component: nameserver
      app.kubernetes.io/name: tailscale
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: a.config.whose.name.is.longer.than.what.the.value.of.a-42e9c021
      tailscale.com/parent-resource-ns: tailscale
      tailscale.com/parent-resource-type: nameserver
    ownerReferences:
      - apiVersion: tailscale.com/v1alpha1
        controller: true
        kind: DNSConfig
        name: a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold
        uid: uid-of-a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold

Events:
  - 'DNSConfig a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold: Warning NameserverUnavailable: Pod nameserver-x7k2p does not run: Unschedulable: no node fits'
---
# A template that lacks only our additions stays as the Tailscale operator left it

DNSConfig a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: NameserverCreated
        reason: NameserverCreated
        status: 'True'
        type: NameserverReady

Deployment tailscale/nameserver: {spec: {replicas: 2}}
---
# Its Pods are refused, so it gets the pull Secrets after all

DNSConfig a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold:
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: 'its Pods are refused: exceeded quota'
        reason: NameserverUnavailable
        status: 'False'
        type: NameserverReady

Deployment tailscale/nameserver:
  spec:
    template:
      spec:
        containers:
          - image: 'tailscale/k8s-nameserver:v1.102.3'
            imagePullPolicy: IfNotPresent
            lifecycle: {preStop: {sleep: {seconds: 5}}}
            name: nameserver
            ports:
              - {containerPort: 1053, name: tcp, protocol: TCP}
              - {containerPort: 1053, name: udp, protocol: UDP}
            readinessProbe: {periodSeconds: 2, tcpSocket: {port: 1053}}
            volumeMounts: [{mountPath: /config, name: dnsrecords}]
        imagePullSecrets: [{name: registry}]
        topologySpreadConstraints:
          - labelSelector: {matchLabels: {app: nameserver}}
            matchLabelKeys: [pod-template-hash]
            maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway

Events:
  - 'DNSConfig a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold: Warning NameserverUnavailable: its Pods are refused: exceeded quota'

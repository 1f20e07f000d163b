# Generated from recorder.yaml by TAILSPAN_REGENERATE=1.
---
# A Recorder that keeps its recordings in its Pod

ConfigMap tailscale/rec-devices:
  data:
    rec-0: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'
  metadata:
    annotations: {tailspan.io/devices-of: rec}
    labels:
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: rec
      tailscale.com/parent-resource-type: recorder

ConfigMap tailscale/tailspan-tailnet:
  data: {lost-devices: '{}', message: the tailnet accepts the credentials, reason: Accepted}
  metadata: {annotations: {tailspan.io/written-by: provisioner}, labels: {tailscale.com/managed: 'true'}}

Recorder rec:
  metadata: {finalizers: [tailscale.com/finalizer]}
  status:
    conditions:
      - lastTransitionTime: <varies>
        message: the recorder is StatefulSet tailscale/rec
        reason: RecorderCreated
        status: 'True'
        type: RecorderReady
    devices:
      - {hostname: rec-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9'], url: 'https://rec-0.tail.ts.net'}

Role tailscale/rec:
  metadata:
    annotations:
      tailspan.io/added-keys: 'app.kubernetes.io/instance,app.kubernetes.io/managed-by,app.kubernetes.io/name'
    labels:
      app.kubernetes.io/instance: rec
      app.kubernetes.io/managed-by: tailscale-operator
      app.kubernetes.io/name: recorder
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: rec
      tailscale.com/parent-resource-type: recorder
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: Recorder, name: rec, uid: uid-of-rec}
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - apiGroups: ['']
      resourceNames: [rec-0, rec-auth-0]
      resources: [secrets]
      verbs: [get, patch, update]

RoleBinding tailscale/rec:
  metadata:
    annotations:
      tailspan.io/added-keys: 'app.kubernetes.io/instance,app.kubernetes.io/managed-by,app.kubernetes.io/name'
    labels:
      app.kubernetes.io/instance: rec
      app.kubernetes.io/managed-by: tailscale-operator
      app.kubernetes.io/name: recorder
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: rec
      tailscale.com/parent-resource-type: recorder
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: Recorder, name: rec, uid: uid-of-rec}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rec}
  subjects: [{kind: ServiceAccount, name: rec, namespace: tailscale}]

Secret tailscale/rec-0:
  metadata:
    annotations:
      tailspan.io/device: '{"addresses":["100.64.0.1","fd7a:115c:a1e0::9"],"hostname":"rec-0","id":"<varies>","name":"rec-0.tail.ts.net"}'
    labels:
      app.kubernetes.io/instance: rec
      app.kubernetes.io/managed-by: tailscale-operator
      app.kubernetes.io/name: recorder
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: rec
      tailscale.com/parent-resource-type: recorder
      tailscale.com/secret-type: state

Secret tailscale/rec-auth-0:
  data: {authkey: key-1}
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:k8s'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: 'tag:k8s'
    labels:
      app.kubernetes.io/instance: rec
      app.kubernetes.io/managed-by: tailscale-operator
      app.kubernetes.io/name: recorder
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: rec
      tailscale.com/parent-resource-type: recorder
      tailscale.com/secret-type: config
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: Recorder, name: rec, uid: uid-of-rec}

ServiceAccount tailscale/rec:
  metadata:
    annotations:
      tailspan.io/added-keys: 'app.kubernetes.io/instance,app.kubernetes.io/managed-by,app.kubernetes.io/name'
    labels:
      app.kubernetes.io/instance: rec
      app.kubernetes.io/managed-by: tailscale-operator
      app.kubernetes.io/name: recorder
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: rec
      tailscale.com/parent-resource-type: recorder
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: Recorder, name: rec, uid: uid-of-rec}

StatefulSet tailscale/rec:
  metadata:
    annotations:
      reloader.stakater.com/auto: 'false'
      tailspan.io/added-keys: 'app.kubernetes.io/instance,app.kubernetes.io/managed-by,app.kubernetes.io/name,reloader.stakater.com/auto'
    labels:
      app.kubernetes.io/instance: rec
      app.kubernetes.io/managed-by: tailscale-operator
      app.kubernetes.io/name: recorder
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: rec
      tailscale.com/parent-resource-type: recorder
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: Recorder, name: rec, uid: uid-of-rec}
  spec:
    replicas: 1
    selector:
      matchLabels:
        app.kubernetes.io/instance: rec
        app.kubernetes.io/managed-by: tailscale-operator
        app.kubernetes.io/name: recorder
    template:
      metadata:
        labels:
          app.kubernetes.io/instance: rec
          app.kubernetes.io/managed-by: tailscale-operator
          app.kubernetes.io/name: recorder
        name: rec
        namespace: tailscale
      spec:
        containers:
          - command: [/tsrecorder]
            env:
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
              - {name: TS_AUTHKEY_FILE, value: /etc/tailscaled/$(POD_NAME)/authkey}
              - {name: TS_STATE, value: 'kube:$(POD_NAME)'}
              - {name: TSRECORDER_HOSTNAME, value: $(POD_NAME)}
              - {name: TSRECORDER_LOGIN_SERVER, value: 'https://controlplane.tailscale.com'}
              - {name: TSRECORDER_DST, value: /data/recordings}
              - {name: TSRECORDER_UI, value: 'true'}
            image: 'tailscale/tsrecorder:v1.102.3'
            name: recorder
            volumeMounts:
              - {mountPath: /data, name: data}
              - {mountPath: /etc/tailscaled/rec-0, name: authkey-0, readOnly: true}
        serviceAccountName: rec
        volumes:
          - {emptyDir: {}, name: data}
          - {name: authkey-0, secret: {items: [{key: authkey, path: authkey}], secretName: rec-auth-0}}
---
# It gets a bucket, and every other field but the tailnet

ConfigMap tailscale/rec-devices:
  data:
    rec-1: '{"cluster":"this","id":"<varies>","loginServer":"https://controlplane.tailscale.com","machineKey":"<varies>"}'

PodDisruptionBudget tailscale/rec-proxies:
  metadata:
    annotations:
      tailspan.io/added-keys: 'app.kubernetes.io/instance,app.kubernetes.io/managed-by,app.kubernetes.io/name'
    labels:
      app.kubernetes.io/instance: rec
      app.kubernetes.io/managed-by: tailscale-operator
      app.kubernetes.io/name: recorder
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: rec
      tailscale.com/parent-resource-type: recorder
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: Recorder, name: rec, uid: uid-of-rec}
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        app.kubernetes.io/instance: rec
        app.kubernetes.io/managed-by: tailscale-operator
        app.kubernetes.io/name: recorder
    unhealthyPodEvictionPolicy: AlwaysAllow

Recorder rec:
  status:
    devices:
      - {hostname: rec-0, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9'], url: 'https://rec-0.tail.ts.net'}
      - {hostname: rec-1, tailnetIPs: ['100.64.0.1', 'fd7a:115c:a1e0::9'], url: 'https://rec-1.tail.ts.net'}

Role tailscale/rec:
  rules:
    - {apiGroups: [''], resources: [events], verbs: [create, patch, get]}
    - apiGroups: ['']
      resourceNames: [rec-0, rec-1, rec-auth-0, rec-auth-1]
      resources: [secrets]
      verbs: [get, patch, update]

RoleBinding tailscale/rec: {subjects: [{kind: ServiceAccount, name: uploader, namespace: tailscale}]}

Secret tailscale/rec-1:
  metadata:
    annotations:
      tailspan.io/device: '{"addresses":["100.64.0.1","fd7a:115c:a1e0::9"],"hostname":"rec-1","id":"<varies>","name":"rec-1.tail.ts.net"}'
    labels:
      app.kubernetes.io/instance: rec
      app.kubernetes.io/managed-by: tailscale-operator
      app.kubernetes.io/name: recorder
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: rec
      tailscale.com/parent-resource-type: recorder
      tailscale.com/secret-type: state

Secret tailscale/rec-auth-0:
  metadata: {annotations: {tailspan.io/device-tags: 'tag:recorder', tailspan.io/tags: 'tag:recorder'}}

Secret tailscale/rec-auth-1:
  data: {authkey: key-2}
  metadata:
    annotations:
      tailspan.io/device-tags: 'tag:recorder'
      tailspan.io/tagged-by: stable/1.2.3
      tailspan.io/tags: 'tag:recorder'
    labels:
      app.kubernetes.io/instance: rec
      app.kubernetes.io/managed-by: tailscale-operator
      app.kubernetes.io/name: recorder
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: rec
      tailscale.com/parent-resource-type: recorder
      tailscale.com/secret-type: config
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: Recorder, name: rec, uid: uid-of-rec}

ServiceAccount tailscale/rec: <removed>

ServiceAccount tailscale/uploader:
  metadata:
    annotations:
      example.com/role: uploads
      tailspan.io/added-keys: 'app.kubernetes.io/instance,app.kubernetes.io/managed-by,app.kubernetes.io/name,example.com/role'
    labels:
      app.kubernetes.io/instance: rec
      app.kubernetes.io/managed-by: tailscale-operator
      app.kubernetes.io/name: recorder
      tailscale.com/managed: 'true'
      tailscale.com/parent-resource: rec
      tailscale.com/parent-resource-type: recorder
    ownerReferences:
      - {apiVersion: tailscale.com/v1alpha1, controller: true, kind: Recorder, name: rec, uid: uid-of-rec}

StatefulSet tailscale/rec:
  metadata:
    annotations:
      example.com/owner: audit
      tailspan.io/added-keys: 'app.kubernetes.io/instance,app.kubernetes.io/managed-by,app.kubernetes.io/name,example.com/owner,reloader.stakater.com/auto,team'
    labels: {team: audit}
  spec:
    replicas: 2
    template:
      metadata: {annotations: {example.com/scrape: 'false'}, labels: {tier: logs}}
      spec:
        affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}
        containers:
          - command: [/tsrecorder]
            env:
              - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
              - {name: TS_AUTHKEY_FILE, value: /etc/tailscaled/$(POD_NAME)/authkey}
              - {name: TS_STATE, value: 'kube:$(POD_NAME)'}
              - {name: TSRECORDER_HOSTNAME, value: $(POD_NAME)}
              - {name: TSRECORDER_LOGIN_SERVER, value: 'https://controlplane.tailscale.com'}
              - {name: AWS_REGION, value: north-1}
              - {name: TSRECORDER_DST, value: 's3://s3.example.com'}
              - {name: TSRECORDER_BUCKET, value: sessions}
            envFrom: [{secretRef: {name: s3-keys}}]
            image: 'mirror/tsrecorder:v1.100.0'
            imagePullPolicy: Always
            name: recorder
            resources: {limits: {memory: '1Gi'}, requests: {cpu: '100m'}}
            securityContext: {readOnlyRootFilesystem: true}
            volumeMounts:
              - {mountPath: /data, name: data}
              - {mountPath: /etc/tailscaled/rec-0, name: authkey-0, readOnly: true}
              - {mountPath: /etc/tailscaled/rec-1, name: authkey-1, readOnly: true}
        imagePullSecrets: [{name: registry}]
        nodeSelector: {disk: fast}
        securityContext: {runAsUser: 1000}
        serviceAccountName: uploader
        tolerations: [{key: audit, operator: Exists}]
        volumes:
          - {emptyDir: {}, name: data}
          - {name: authkey-0, secret: {items: [{key: authkey, path: authkey}], secretName: rec-auth-0}}
          - {name: authkey-1, secret: {items: [{key: authkey, path: authkey}], secretName: rec-auth-1}}
---
# It is deleted

ConfigMap tailscale/rec-devices: <removed>

PodDisruptionBudget tailscale/rec-proxies: <removed>

Recorder rec: <removed>

Role tailscale/rec: <removed>

RoleBinding tailscale/rec: <removed>

Secret tailscale/rec-0: <removed>

Secret tailscale/rec-1: <removed>

Secret tailscale/rec-auth-0: <removed>

Secret tailscale/rec-auth-1: <removed>

ServiceAccount tailscale/uploader: <removed>

StatefulSet tailscale/rec: <removed>

- about: A Recorder that keeps its recordings in its Pod
  apply:
    - {kind: Recorder, metadata: {name: rec}, spec: {enableUI: true}}
- about: It gets a bucket, and every other field but the tailnet
  apply:
    - kind: Recorder
      metadata: {name: rec}
      spec:
        replicas: 2
        tags: ["tag:recorder"]
        enableUI: false
        storage: {s3: {endpoint: s3.example.com, bucket: sessions, credentials: {secret: {name: s3-keys}}}}
        statefulSet:
          labels: {team: audit, app.kubernetes.io/name: overruled}
          annotations: {example.com/owner: audit}
          pod:
            labels: {tier: logs}
            annotations: {example.com/scrape: "false"}
            affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}
            securityContext: {runAsUser: 1000}
            imagePullSecrets: [{name: registry}]
            nodeSelector: {disk: fast}
            tolerations: [{key: audit, operator: Exists}]
            serviceAccount: {name: uploader, annotations: {example.com/role: uploads}}
            container:
              env: [{name: AWS_REGION, value: north-1}]
              image: mirror/tsrecorder:v1.100.0
              imagePullPolicy: Always
              resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}
              securityContext: {readOnlyRootFilesystem: true}
- about: It is deleted
  delete: [Recorder rec]

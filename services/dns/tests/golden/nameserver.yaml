- about: Our own nameserver, with the default settings
  apply:
    - {kind: DNSConfig, metadata: {name: main}, spec: {nameserver: {}}}
- about: Its Pods turn ready
  apply:
    - {kind: Deployment, metadata: {namespace: tailscale, name: nameserver}, status: {readyReplicas: 2}}
- about: Every setting and every field but the image
  flags:
    - --image=registry.example.com/dns:2
    - --zones=ts.net,Corp.Example.
    - --watcher=https://one:8443
    - --watcher=https://two:8443
    - --pull-secret=registry
    - --pull-secret=mirror
    - --resolver=192.0.2.53:53
    - --resolver=[2001:db8::53]:53
    - --search=svc.cluster.local
    - --search=cluster.local
  apply:
    - kind: DNSConfig
      metadata: {name: main}
      spec:
        nameserver:
          replicas: 3
          service: {clusterIP: 10.200.0.53}
          pod:
            nodeSelector: {zone: edge, marked: ""}
            imagePullSecrets: [{name: own}, {name: registry}]
            tolerations: [{key: edge, operator: Exists}]
            affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}}]}}
- about: Its Service is deleted, and comes back with the address that is asked for
  delete: [Service tailscale/nameserver]
- about: Somebody restarts it, and the restart outlasts the removal of those settings and fields
  flags: []
  apply:
    - kind: Deployment
      metadata: {namespace: tailscale, name: nameserver}
      spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: "2025-01-01T00:00:00Z"}}}}
    - {kind: DNSConfig, metadata: {name: main}, spec: {nameserver: {replicas: 0, pod: null, service: null}}}
- about: It names a repository, which takes what is for our image away
  apply:
    - {kind: DNSConfig, metadata: {name: main}, spec: {nameserver: {replicas: 1, image: {repo: mirror/k8s-nameserver}}}}
- about: A second DNSConfig arrives
  apply:
    - {kind: DNSConfig, metadata: {name: second}, spec: {nameserver: {image: {repo: mirror/k8s-nameserver}}}}
- about: The first is deleted, and hands its objects over
  delete: [DNSConfig main]

- about: A nameserver with a named image and address, whose Pod does not run
  flags: [--pull-secret=registry]
  apply:
    - kind: Pod
      metadata: {namespace: tailscale, name: nameserver-x7k2p, labels: {app: nameserver}}
      status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no node fits}]}
    - kind: DNSConfig
      metadata: {name: a.config.whose.name.is.longer.than.what.the.value.of.any.label.can.hold}
      spec: {nameserver: {image: {tag: v1.102.3}, service: {clusterIP: 10.200.0.53}}}
- about: A template that lacks only our additions stays as the Tailscale operator left it
  apply:
    - kind: Deployment
      metadata: {namespace: tailscale, name: nameserver}
      status: {readyReplicas: 1}
      spec:
        replicas: 1
        template:
          spec:
            imagePullSecrets: null
            topologySpreadConstraints: null
            containers:
              - name: nameserver
                image: tailscale/k8s-nameserver:v1.102.3
                imagePullPolicy: IfNotPresent
                ports: [{name: tcp, protocol: TCP, containerPort: 1053}, {name: udp, protocol: UDP, containerPort: 1053}]
                volumeMounts: [{name: dnsrecords, mountPath: /config}]
- about: Its Pods are refused, so it gets the pull Secrets after all
  apply:
    - kind: Deployment
      metadata: {namespace: tailscale, name: nameserver}
      status:
        readyReplicas: 0
        conditions: [{type: ReplicaFailure, status: "True", message: 'pods "nameserver-x" is forbidden: exceeded quota'}]

- about: A class whose fields are empty, with anti-affinity in place of our spread, and only limits
  flags: [--proxy-priority-class-name=from-settings]
  apply:
    - kind: ProxyClass
      metadata: {name: sparse}
      spec:
        metrics: {enable: true}
        statefulSet:
          pod:
            nodeName: ""
            priorityClassName: ""
            nodeSelector: {}
            tolerations: []
            securityContext: {}
            dnsConfig: {}
            affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}
            tailscaleContainer: {image: "", resources: {requests: {}, limits: {memory: 32Mi}}, debug: {}}
            tailscaleInitContainer: {resources: {}, securityContext: {}}
    - {kind: ProxyGroup, metadata: {name: out}, spec: {type: egress, proxyClass: sparse}}
- about: Its resources are empty, and its image has no tag
  apply:
    - kind: ProxyClass
      metadata: {name: sparse}
      spec: {statefulSet: {pod: {tailscaleContainer: {image: "registry.example.com:5000/proxy", resources: {limits: {memory: null}}}}}}

- about: A class with every field, on each of the three shapes of Pod
  flags: [--owner-id=us, --proxy-priority-class-name=from-settings]
  apply:
    - {kind: CustomResourceDefinition, metadata: {name: servicemonitors.monitoring.coreos.com}}
    - kind: Node
      metadata: {name: edge, labels: {zone: edge}}
      status: {addresses: [{type: ExternalIP, address: 192.0.2.1}, {type: ExternalIP, address: "2001:db8::1"}]}
    - kind: ProxyClass
      metadata: {name: full}
      spec:
        metrics: &metrics {enable: true, serviceMonitor: {enable: true, labels: {release: prometheus, ts_proxy_type: ignored}}}
        tailscale: {acceptRoutes: true}
        useLetsEncryptStagingEnvironment: true
        staticEndpoints: {nodePort: {ports: [{port: 30000, endPort: 30009}], selector: {zone: edge}}}
        statefulSet:
          labels: &labels {team: net, empty: "", tailscale.com/managed: ignored}
          annotations: &annotations {example.com/note: "a: b", reloader.stakater.com/auto: "true"}
          pod:
            <<: &pod
              labels: {tier: edge, app: from-class}
              annotations: {example.com/scrape: "false", example.com/empty: ""}
              affinity:
                nodeAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [edge]}]}]
                podAffinity:
                  preferredDuringSchedulingIgnoredDuringExecution:
                    - {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {}, namespaceSelector: {}}}
              securityContext: {runAsUser: 0, runAsNonRoot: false, sysctls: [{name: net.ipv4.ip_forward, value: "1"}]}
              imagePullSecrets: [{name: registry}]
              nodeName: edge
              nodeSelector: {zone: edge, marked: ""}
              tolerations: [{key: edge, operator: Exists, effect: NoExecute, tolerationSeconds: 0}]
              topologySpreadConstraints: [{maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}]
              priorityClassName: from-class
              dnsPolicy: None
              dnsConfig: {nameservers: [192.0.2.53], searches: [example.com], options: [{name: ndots, value: "2"}, {name: edns0}]}
              tailscaleContainer:
                image: registry.example.com/proxy:v1
                imagePullPolicy: Never
                env: [{name: TS_DEBUG_FIREWALL_MODE, value: iptables}, {name: UNSET}, {name: EMPTY, value: ""}]
                resources: {requests: {cpu: 1, memory: 128Mi}, limits: {cpu: "1.5"}, claims: [{name: ignored}]}
                securityContext: {privileged: false, capabilities: {add: [NET_ADMIN]}}
                debug: {enable: true}
            tailscaleInitContainer:
              image: registry.example.com/init:v1
              imagePullPolicy: Always
              env: [{name: INIT, value: "1"}]
              resources: {limits: {memory: 16Mi}}
              securityContext: {privileged: true, readOnlyRootFilesystem: true}
    - kind: ProxyClass
      metadata: {name: full-without-init}
      spec:
        metrics: *metrics
        tailscale: {acceptRoutes: true}
        useLetsEncryptStagingEnvironment: true
        staticEndpoints: {nodePort: {ports: [{port: 30010, endPort: 30011}], selector: {zone: edge}}}
        statefulSet: {labels: *labels, annotations: *annotations, pod: *pod}
    - {kind: Connector, metadata: {name: routes}, spec: {exitNode: true, proxyClass: full}}
    - {kind: ProxyGroup, metadata: {name: front}, spec: {type: ingress, proxyClass: full}}
    - kind: ProxyGroup
      metadata: {name: api}
      spec: {type: kube-apiserver, replicas: 1, kubeAPIServer: {mode: noauth}, proxyClass: full-without-init}
- about: An API server proxy has no init container, and no init container can be debugged
  apply:
    - kind: ProxyClass
      metadata: {name: debugs-init}
      spec: {statefulSet: {pod: {tailscaleInitContainer: {debug: {enable: true}}}}}
    - kind: ProxyGroup
      metadata: {name: api-with-init}
      spec: {type: kube-apiserver, kubeAPIServer: {mode: noauth}, proxyClass: full}
    - {kind: Connector, metadata: {name: debugged}, spec: {exitNode: true, proxyClass: debugs-init}}
    - {kind: ProxyGroup, metadata: {name: debugged}, spec: {type: egress, proxyClass: debugs-init}}
    - {kind: ProxyGroup, metadata: {name: debugged-api}, spec: {type: kube-apiserver, proxyClass: debugs-init}}
- about: The proxies look as if the Tailscale operator had made them, so the digests of their templates are noted
  apply:
    - {kind: StatefulSet, metadata: {namespace: tailscale, name: ts-routes-825eb80e}, spec: &theirs {template: {spec: {enableServiceLinks: false}}}}
    - {kind: StatefulSet, metadata: {namespace: tailscale, name: front}, spec: *theirs}
    - {kind: StatefulSet, metadata: {namespace: tailscale, name: api}, spec: *theirs}
    - {kind: Secret, metadata: {namespace: tailscale, name: ts-routes-825eb80e-0, annotations: null}}
    - {kind: Secret, metadata: {namespace: tailscale, name: front-0-config, annotations: null}}
    - {kind: Secret, metadata: {namespace: tailscale, name: front-1-config, annotations: null}}
    - {kind: Secret, metadata: {namespace: tailscale, name: api-0-config, annotations: null}}
- about: The first class turns its ServiceMonitor off, and the second its metrics and debugging
  apply:
    - {kind: ProxyClass, metadata: {name: full}, spec: {metrics: {serviceMonitor: {enable: false}}}}
    - kind: ProxyClass
      metadata: {name: full-without-init}
      spec: {metrics: null, statefulSet: {pod: {tailscaleContainer: {debug: null}}}}
- about: The classes are taken away
  apply:
    - {kind: Connector, metadata: {name: routes}, spec: {proxyClass: null}}
    - {kind: ProxyGroup, metadata: {name: front}, spec: {proxyClass: null}}
    - {kind: ProxyGroup, metadata: {name: api}, spec: {proxyClass: null}}

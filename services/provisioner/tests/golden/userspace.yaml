- about: A Service is exposed in userspace mode
  apply:
    - kind: Service
      metadata: {namespace: shop, name: db, annotations: {tailscale.com/expose: "true", tailspan.io/userspace: "true"}}
      spec: {clusterIP: 10.200.0.1, ports: [{name: sql, port: 5432}, {name: https, port: 443}]}
- about: It asks for PROXY headers, and for TLS on one port
  apply:
    - kind: Service
      metadata:
        {namespace: shop, name: db, annotations: {tailscale.com/proxy-protocol: "2", tailspan.io/terminate-tls: https}}
- about: It swaps a port for a UDP one, so only what it takes away applies
  apply:
    - kind: Service
      metadata: {namespace: shop, name: db}
      spec: {ports: [{name: dns, port: 53, protocol: UDP}, {name: https, port: 443}]}
- about: It goes to kernel mode
  apply:
    - kind: Service
      metadata:
        namespace: shop
        name: db
        annotations: {tailspan.io/userspace: "false", tailscale.com/proxy-protocol: null, tailspan.io/terminate-tls: null}
- about: The setting makes a Connector unprivileged, whose class is not, and refuses an egress group
  flags: [--proxy-userspace=true]
  apply:
    - kind: ProxyClass
      metadata: {name: shared}
      spec:
        metrics: {enable: true}
        statefulSet:
          pod:
            securityContext: {runAsUser: 1000}
            tailscaleContainer: {securityContext: {capabilities: {add: [NET_ADMIN]}, readOnlyRootFilesystem: true}}
    - {kind: Connector, metadata: {name: exit}, spec: {hostname: exit, exitNode: true, proxyClass: shared}}
    - {kind: ProxyGroup, metadata: {name: out}, spec: {type: egress}}

- about: An egress group
  apply:
    - {kind: ProxyGroup, metadata: {name: out}, spec: {type: egress, hostnamePrefix: exit, tags: ["tag:out"]}}
- about: A class moves the local listener, which takes the pre-stop hook away
  apply:
    - kind: ProxyClass
      metadata: {name: moved}
      spec: {statefulSet: {pod: {tailscaleContainer: {env: [{name: TS_LOCAL_ADDR_PORT, value: "[::]:9100"}]}}}}
    - {kind: ProxyGroup, metadata: {name: out}, spec: {proxyClass: moved}}
- about: It shrinks to one replica without a class
  apply:
    - {kind: ProxyGroup, metadata: {name: out}, spec: {replicas: 1, proxyClass: null}}
- about: It shrinks to none while a Service uses it
  apply:
    - kind: Service
      metadata:
        {namespace: shop, name: db, annotations: {tailscale.com/tailnet-ip: 192.168.0.9, tailscale.com/proxy-group: out}}
      spec: {type: ExternalName, externalName: placeholder, ports: [{port: 5432}]}
    - {kind: ProxyGroup, metadata: {name: out}, spec: {replicas: 0}}
- about: It is deleted
  delete: [ProxyGroup out]

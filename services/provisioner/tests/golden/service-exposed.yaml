- about: A Service is exposed, and has no ready endpoint
  apply:
    - kind: Service
      metadata:
        {namespace: shop, name: web, annotations: {tailscale.com/expose: "true", tailscale.com/tags: "tag:web,tag:shop"}}
      spec: {clusterIP: 10.200.0.1, selector: {app: web}, ports: [{port: 80}]}
- about: It gets a hostname and other tags
  apply:
    - kind: Service
      metadata: {namespace: shop, name: web, annotations: {tailscale.com/hostname: store, tailscale.com/tags: "tag:web"}}
- about: Somebody restarts the proxy, and the restart outlasts a new cluster IP
  apply:
    - kind: StatefulSet
      metadata: {namespace: tailscale, name: ts-web-1fdeb351}
      spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: "2025-01-01T00:00:00Z"}}}}
    - {kind: Service, metadata: {namespace: shop, name: web}, spec: {clusterIP: 10.200.0.2}}
- about: The shared account has pull Secrets
  apply:
    - kind: ServiceAccount
      metadata: {namespace: tailscale, name: proxies}
      imagePullSecrets: [{name: registry}, {name: proxies-dockercfg-abcde}]
- about: It turns invalid and its cluster IP changes, so the proxy stops
  apply:
    - kind: Service
      metadata: {namespace: shop, name: web, annotations: {tailscale.com/hostname: not a name}}
      spec: {clusterIP: 10.200.0.3}
- about: It is no longer exposed
  apply:
    - {kind: Service, metadata: {namespace: shop, name: web, annotations: null}}

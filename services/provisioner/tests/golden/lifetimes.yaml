- about: Devices are ephemeral and have the installation's tag, and one Service keeps its own
  flags: [--proxy-ephemeral=true, "--installation-tag=tag:prod", "--predecessors=tag:old"]
  apply:
    - kind: Service
      metadata:
        {namespace: shop, name: web, annotations: {tailscale.com/expose: "true", tailspan.io/keep-device: "true"}}
      spec: {clusterIP: 10.200.0.1, ports: [{port: 80}]}
- about: It is deleted, and its state and its record stay
  delete: [Service shop/web]
- about: Another Service asks for the same name
  apply:
    - kind: Service
      metadata: {namespace: shop, name: next, annotations: {tailscale.com/expose: "true", tailscale.com/hostname: shop-web}}
      spec: {clusterIP: 10.200.0.2, ports: [{port: 80}]}
- about: The kept device is given up, and the other takes the name
  apply:
    - {kind: Secret, metadata: {namespace: tailscale, name: ts-web-1fdeb351-0, annotations: {tailspan.io/keep-device: "false"}}}

- about: An ExternalName Service with a name of 63 characters is exposed, and its proxy has yet to log in
  flags: [--block-logins]
  apply:
    - {kind: ProxyClass, metadata: {name: watched}, spec: {metrics: {enable: true}}}
    - kind: Service
      metadata:
        namespace: shop
        name: a-service-whose-name-is-as-long-as-kubernetes-lets-any-name-get
        annotations: {tailscale.com/expose: "true", tailscale.com/proxy-class: watched}
      spec: {type: ExternalName, externalName: db.example.com}

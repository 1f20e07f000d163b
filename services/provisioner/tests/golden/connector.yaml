- about: A subnet router and exit node with two replicas, and an app connector with a long name
  apply:
    - kind: Connector
      metadata: {name: routes}
      spec:
        replicas: 2
        hostnamePrefix: router
        tags: ["tag:router"]
        exitNode: true
        subnetRouter: {advertiseRoutes: [10.40.0.0/16, "fd40::/64"]}
    - kind: Connector
      metadata: {name: an.app.connector.whose.name.is.longer.than.what.the.value.of.any.label.can.hold}
      spec: {hostname: apps, appConnector: {routes: [192.0.2.0/24]}}
- about: The router names a missing class, so only what it takes away applies
  apply:
    - kind: Connector
      metadata: {name: routes}
      spec: {proxyClass: missing, exitNode: false, subnetRouter: {advertiseRoutes: [10.40.1.0/24, 10.50.0.0/16]}}
- about: It becomes an exit node with one replica and the default hostname
  apply:
    - kind: Connector
      metadata: {name: routes}
      spec: {proxyClass: null, replicas: 1, hostnamePrefix: null, exitNode: true, subnetRouter: null}

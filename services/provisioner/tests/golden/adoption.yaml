- about: A Service and an egress group as the Tailscale operator might leave them, with another image and template
  apply:
    - kind: Secret
      metadata:
        namespace: tailscale
        name: ts-web-x7k2p-0
        labels: &web
          tailscale.com/managed: "true"
          tailscale.com/parent-resource: web
          tailscale.com/parent-resource-ns: shop
          tailscale.com/parent-resource-type: svc
      stringData: {cap-106.hujson: '{"Version":"alpha0","Hostname":"shop-web"}'}
    - kind: StatefulSet
      metadata: {namespace: tailscale, name: ts-web-x7k2p, labels: *web}
      spec:
        replicas: 1
        serviceName: ts-web-x7k2p
        selector: {matchLabels: {app: an-earlier-uid}}
        template:
          metadata: {labels: {<<: *web, app: an-earlier-uid}}
          spec:
            serviceAccountName: proxies
            containers:
              - name: tailscale
                image: mirror/tailscale:v1.110.0
                env: [{name: TS_USERSPACE, value: "false"}, {name: TS_DEST_IP, value: 10.200.0.1}, {name: TS_LATER, value: "1"}]
            volumes: [{name: config, secret: {secretName: ts-web-x7k2p-0, defaultMode: 420}}]
    - kind: Service
      metadata: {namespace: shop, name: web, annotations: {tailscale.com/expose: "true"}}
      spec: {clusterIP: 10.200.0.1, ports: [{port: 80}]}
    - kind: Secret
      metadata:
        namespace: tailscale
        name: out-0
        labels:
          <<: &out {tailscale.com/managed: "true", tailscale.com/parent-resource: out, tailscale.com/parent-resource-type: proxygroup}
          tailscale.com/secret-type: state
        ownerReferences: [{apiVersion: tailscale.com/v1alpha1, kind: ProxyGroup, name: out, uid: uid-of-out, controller: true}]
    - kind: Secret
      metadata: {namespace: tailscale, name: out-0-config, labels: {<<: *out, tailscale.com/secret-type: config}}
      stringData: {cap-106.hujson: '{"Version":"alpha0","Hostname":"out-0"}'}
    - kind: StatefulSet
      metadata: {namespace: tailscale, name: out, labels: *out}
      spec:
        replicas: 1
        selector: {matchLabels: *out}
        template:
          metadata: {labels: *out}
          spec:
            serviceAccountName: out
            containers:
              - name: tailscale
                image: tailscale/tailscale:latest
                env: [{name: TS_USERSPACE, value: "false"}, {name: TS_DEBUG_FIREWALL_MODE, value: auto}]
            volumes: [{name: config, secret: {secretName: out-0-config}}, {name: files, configMap: {name: out-egress-config}}]
    - {kind: ProxyGroup, metadata: {name: out}, spec: {type: egress, replicas: 1}}
- about: The Service changes, so it gets our template and keeps its image
  apply:
    - {kind: Service, metadata: {namespace: shop, name: web}, spec: {clusterIP: 10.200.0.2}}
- about: An image is named, with which no Pod turns ready
  flags: ["--proxy-image=proxy:broken"]

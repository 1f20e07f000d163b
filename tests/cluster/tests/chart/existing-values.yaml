# As someone who runs the Tailscale operator might have it.
fullnameOverride: operator
resources: {limits: {memory: 1Gi}}
oauth: {clientId: 12345, clientSecret: "s3: #cret", existingSecret: mine}
loginServer: https://control.example.com
annotations: {reloader.stakater.com/auto: "true"}
imagePullSecrets: [{name: registry}]
ingressClass: {name: tailnet}
apiServerProxyConfig: {mode: true}
operatorConfig:
  hostname: home-operator
  defaultTags: [tag:operator]
  image: {repo: mirror.example.com/k8s-operator, tag: v1.90.0}
  logging: debug
  sharedACMEAccountKey: true
  resources: {limits: {memory: 200Mi}}
  tolerations: [{operator: Exists}]
  podLabels: {team: network}
  securityContext: {readOnlyRootFilesystem: false}
  extraEnv:
    - {name: OPERATOR_DEFAULT_LOAD_BALANCER, value: "true"}
    - {name: PROXY_FIREWALL_MODE, value: nftables}
    - {name: OPERATOR_HOSTNAME, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
proxyConfig:
  image: {repo: mirror.example.com/tailscale, tag: v1.90.0}
  defaultTags: [tag:a, " tag:b"]
  defaultProxyClass: small

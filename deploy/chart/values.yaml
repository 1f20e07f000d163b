# A values file written for the Tailscale operator's chart works here as it is.
# Its keys that this chart does not read are listed in the notes after an install.
# An unknown key under a value that only this chart has is refused.

# ---- The tailnet ----

# Without a clientId, create the Secret operator-oauth (keys client_id and client_secret), before or after.
oauth:
  clientId: ""
  clientSecret: ""
  # Selects workload identity: clientId is then the federated identity, and no secret is stored.
  audience: ""
  # Another name for that Secret.
  secretName: ""

# Any volume source that holds the files client_id and client_secret. It wins over oauth.
oauthSecretVolume: {}

# The control server and its API. Empty means Tailscale's.
loginServer: ""

headscale:
  # A Secret whose key api_key holds a Headscale API key. It wins over every kind of OAuth.
  apiKeySecret: ""
  # The owner of new auth keys. Only Headscale before 0.28 needs one.
  user: ""

# The domains that the nameserver answers for. With Headscale, its base_domain.
dnsZones: [ts.net]

# ---- Proxies ----

proxyConfig:
  image:
    repository: tailscale/tailscale
    # Empty means v1.102.3. It does not follow Tailspan's version, so an upgrade restarts no proxy.
    tag: ""
    digest: ""
  # A list, or one string with commas.
  defaultTags: tag:k8s
  # auto, iptables or nftables.
  firewallMode: auto
  defaultProxyClass: ""
  # Runs proxies without privileges, so that they meet the restricted Pod Security standard. A change restarts them.
  # What needs the kernel, such as UDP and egress Services, is then refused. The annotation tailspan.io/userspace wins.
  userspace: false
  # The tailnet removes new devices once they have been offline for a while. The annotation tailspan.io/ephemeral wins.
  ephemeral: false

# Which devices may be deleted to free a name. That happens only while no device with the tag is online outside this cluster.
devices:
  # A tag for every device of this installation, as in tag:prod-cluster. The credential must be allowed to use it.
  # A cluster that is rebuilt with the same value gets its names back. Give each living cluster its own.
  installationTag: ""
  # The tags of installations that this one replaces. A list, or one string with commas.
  predecessors: []

ingressClass:
  name: tailscale
  enabled: true

gatewayClass:
  name: tailspan
  # auto creates it if the cluster has Gateway API's CRDs and no class of that name. `helm template` sees no cluster,
  # and so needs true. Set false before you remove those CRDs, as Helm cannot change a release with an unknown kind.
  enabled: auto

# The shared account "proxies", for proxies adopted from the Tailscale operator and for Pods of your own.
proxiesAccount:
  enabled: true
  # Lets it read and write every Secret in the namespace, the tailnet's credential among them.
  allSecrets: false

openShift:
  # A SecurityContextConstraints that every account in the namespace may use. Proxies in kernel mode need privileged.
  proxySCC: ""

apiServerProxyConfig:
  # "true" or "noauth" adds a ProxyGroup that serves the Kubernetes API. With "true" it acts as the tailnet's users.
  mode: "false"
  # "true" lets ProxyGroups of your own do that.
  allowImpersonation: "false"
  # Empty serves on one device, named by operatorConfig.hostname. A name serves from two replicas, under a
  # Tailscale Service of that name. A group that has served under a Tailscale Service stays there.
  hostname: ""
  # Change it if you have a ProxyGroup of this name.
  groupName: kube-apiserver
  # Empty means tailscale/k8s-proxy:v1.102.3.
  image: {repository: "", tag: "", digest: ""}

# ---- The installation ----

# As given to the Tailscale operator's chart. They rename only the Secrets "operator" and "operator-oauth".
nameOverride: ""
fullnameOverride: ""

# The CRDs stay when the release is uninstalled.
installCRDs: true

# Serve Services, Ingresses, Gateways and routes only in these namespaces and Tailspan's own. Empty means all.
watchNamespaces: []

# Jobs that remove Tailspan's finalizers after an uninstall, and from namespaces outside watchNamespaces.
finalizerHooks:
  enabled: true

# RBAC subjects who may run tailspan status and explain, as in {kind: Group, name: developers}.
viewers: []

# Subjects who may also run tailspan trace and canary. They can forward a port to any Pod in the namespace.
debuggers: []

images:
  # Where deploy/push put the images, as in registry.example.com/team. The chart that it pushes knows that already.
  registry: ""
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# For the services, the hooks, the nameserver and the proxies, as in [{name: registry}].
imagePullSecrets: []

# On every Deployment.
annotations: {}

# The stream's certificate. By default the watcher issues and renews its own.
tls:
  # A kubernetes.io/tls Secret for tailspan-watcher.<namespace>.svc, such as one from cert-manager.
  secretName: ""
  # Its CA, in PEM. Leave empty if something else keeps the key ca.crt of the ConfigMap tailspan-ca.
  ca: ""

tracing:
  # An OTLP collector, such as http://collector.observability:4317. Empty sends nothing.
  endpoint: ""
  # grpc or http/protobuf.
  protocol: grpc
  # A link to one trace in your backend, such as https://jaeger.example.com/trace/{trace_id}.
  url: ""

# Confine egress and dns to their own fields, and keep our Roles in a watched namespace that is being
# deleted until its finalizers are released.
admissionPolicies:
  enabled: true

# Lets the provisioner write ValidatingAdmissionPolicies, by which it enforces ProxyGroupPolicies.
proxyGroupPolicies:
  enabled: true

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may read metrics. Empty means anyone.
  metricsFrom: []
  # NetworkPolicy peers that may reach the stream, besides Tailspan's own Pods. They still need a grant by RBAC.
  streamFrom: []

# For the four services and the nameserver. Needs the Prometheus operator.
serviceMonitors:
  enabled: false
  labels: {}
  interval: 30s

# ---- The four services ----

operatorConfig:
  # The name and the tags of the API server proxy's device.
  hostname: tailscale-operator
  defaultTags: [tag:k8s-operator]
  # The Secret in which the Tailscale operator kept that device. Empty means "operator".
  stateSecret: ""
  # Ingress groups use one ACME account for each tailnet, unless their annotation says otherwise.
  sharedACMEAccountKey: false

  # The rest is for all four. A service's own section wins.
  # info, debug, or a RUST_LOG filter.
  logging: info
  # Empty means requests of 10m and 24Mi to 40Mi, and a memory limit of 1Gi.
  resources: {}
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  # Laid over defaults that meet the restricted Pod Security standard.
  podSecurityContext: {}
  securityContext: {}
  # These two may carry credentials, so only the provisioner gets them.
  extraEnv: []
  serviceAccountAnnotations: {}

watcher: &service
  # Empty fields follow "images". A digest wins over a tag.
  image: {repository: "", tag: "", digest: ""}
  replicas: 1
  resources: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # Empty prefers one replica on each node.
  topologySpreadConstraints: []
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  livenessProbe: {httpGet: {path: /healthz, port: admin}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
  readinessProbe: {httpGet: {path: /readyz, port: admin}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 3}
  disruptionBudget: {enabled: true, maxUnavailable: 1}
  # Replaces "replicas". The target is the mean CPU of a replica.
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 5, targetCPU: 300m}
  # A second Deployment. It takes any of the keys above from image to readinessProbe, and inherits the rest.
  # "percent" is its share of the work. A canary watcher has none: it joins the others behind their Service.
  canary: {enabled: false, replicas: 1, percent: 10}
  # The same for a Deployment that plans everything and writes nothing. The watcher has none.
  shadow: {enabled: false, replicas: 1}

egress: *service
dns:
  <<: *service
  # With "nameserver", the canary also runs its image as one more nameserver Pod while it owns dns.
  canary: {enabled: false, replicas: 1, percent: 10, nameserver: false}
provisioner: *service

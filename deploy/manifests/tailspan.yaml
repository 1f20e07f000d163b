# Rendered from deploy/chart. Change it there, or with Kustomize.
---
# Source: tailspan/templates/network-policy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  namespace: "tailscale"
  name: "tailspan-watcher"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tailspan-watcher
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
    - ports: [{port: 7443, protocol: TCP}]
      from:
        - podSelector: {matchLabels: {app.kubernetes.io/part-of: tailspan}}
        - podSelector: {matchLabels: {app: nameserver}}
---
# Source: tailspan/templates/network-policy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  namespace: "tailscale"
  name: "tailspan-egress"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tailspan-egress
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
---
# Source: tailspan/templates/network-policy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  namespace: "tailscale"
  name: "tailspan-dns"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tailspan-dns
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
---
# Source: tailspan/templates/network-policy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  namespace: "tailscale"
  name: "tailspan-provisioner"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tailspan-provisioner
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]

---
# Source: tailspan/templates/scaling.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "tailscale"
  name: "tailspan-watcher"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tailspan-watcher
      tailspan.io/track: stable
---
# Source: tailspan/templates/scaling.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "tailscale"
  name: "tailspan-egress"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tailspan-egress
      tailspan.io/track: stable
---
# Source: tailspan/templates/scaling.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "tailscale"
  name: "tailspan-dns"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tailspan-dns
      tailspan.io/track: stable
---
# Source: tailspan/templates/scaling.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "tailscale"
  name: "tailspan-provisioner"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tailspan-provisioner
      tailspan.io/track: stable

---
# Source: tailspan/templates/proxies-account.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "tailscale"
  name: "proxies"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled

---
# Source: tailspan/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "tailscale"
  name: "tailspan-watcher"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
---
# Source: tailspan/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "tailscale"
  name: "tailspan-egress"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
---
# Source: tailspan/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "tailscale"
  name: "tailspan-dns"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
---
# Source: tailspan/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "tailscale"
  name: "tailspan-provisioner"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "tailspan-watcher"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {"apiGroups":["tailscale.com"],"resources":["connectors","dnsconfigs","peerrelays","proxyclasses","proxygroups","recorders","tailnets"],"verbs":["list","watch"]}
  - {"apiGroups":["tailspan.io"],"resources":["tenantpolicies"],"verbs":["list","watch"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["gatewayclasses"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["namespaces","nodes"],"verbs":["list","watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["gatewayclasses.gateway.networking.k8s.io","gateways.gateway.networking.k8s.io","httproutes.gateway.networking.k8s.io","peerrelays.tailscale.com","proxygrouppolicies.tailscale.com","recorders.tailscale.com","referencegrants.gateway.networking.k8s.io","servicemonitors.monitoring.coreos.com","tailnets.tailscale.com","tcproutes.gateway.networking.k8s.io","tenantpolicies.tailspan.io"],"resources":["customresourcedefinitions"],"verbs":["list","watch"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingadmissionpolicies","validatingadmissionpolicybindings"],"verbs":["list","watch"]}
  - {"apiGroups":["authentication.k8s.io"],"resources":["tokenreviews"],"verbs":["create"]}
  - {"apiGroups":["authorization.k8s.io"],"resources":["subjectaccessreviews"],"verbs":["create"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["list","watch"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["ingresses"],"verbs":["list","watch"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["gateways","httproutes","referencegrants","tcproutes"],"verbs":["list","watch"]}
  - {"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["list","watch"]}
  - {"apiGroups":["tailscale.com"],"resources":["proxygrouppolicies"],"verbs":["list","watch"]}
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "tailspan-egress"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {"apiGroups":["tailscale.com"],"resources":["proxygroups"],"verbs":["get"]}
  - {"apiGroups":["tailspan.io"],"resources":["tenantpolicies"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["get","create"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["get","patch"]}
  - {"apiGroups":[""],"resources":["services/status"],"verbs":["patch"]}
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "tailspan-dns"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {"apiGroups":["tailscale.com"],"resources":["dnsconfigs"],"verbs":["get","patch"]}
  - {"apiGroups":["tailscale.com"],"resources":["dnsconfigs/status"],"verbs":["patch"]}
  - {"apiGroups":["tailscale.com"],"resources":["dnsconfigs/finalizers"],"verbs":["update"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["get","create"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["get"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["ingresses"],"verbs":["get"]}
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "tailspan-provisioner"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {"apiGroups":["tailscale.com"],"resources":["connectors","peerrelays","proxyclasses","proxygroups","recorders","tailnets"],"verbs":["get","patch"]}
  - {"apiGroups":["tailscale.com"],"resources":["connectors/status","peerrelays/status","proxyclasses/status","proxygroups/status","recorders/status","tailnets/status"],"verbs":["patch"]}
  - {"apiGroups":["tailscale.com"],"resources":["proxygroups/finalizers","recorders/finalizers"],"verbs":["update"]}
  - {"apiGroups":["tailspan.io"],"resources":["tenantpolicies"],"verbs":["get"]}
  - {"apiGroups":["tailspan.io"],"resources":["tenantpolicies/status"],"verbs":["patch"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["gatewayclasses"],"verbs":["get"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["gatewayclasses/status"],"verbs":["patch"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingadmissionpolicies","validatingadmissionpolicybindings"],"verbs":["create"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingadmissionpolicies","validatingadmissionpolicybindings"],"verbs":["get","patch","delete"]}
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["get","create"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["get","patch"]}
  - {"apiGroups":[""],"resources":["services/status"],"verbs":["patch"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["ingresses"],"verbs":["get","patch"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["ingresses/status"],"verbs":["patch"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["gateways"],"verbs":["get","patch"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["httproutes","referencegrants","tcproutes"],"verbs":["get"]}
  - {"apiGroups":["gateway.networking.k8s.io"],"resources":["gateways/status","httproutes/status","tcproutes/status"],"verbs":["patch"]}
  - {"apiGroups":["tailscale.com"],"resources":["proxygrouppolicies"],"verbs":["get"]}
  - {"apiGroups":["tailscale.com"],"resources":["proxygrouppolicies/status"],"verbs":["patch"]}
  - {"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["get"]}
---
# Source: tailspan/templates/viewer.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "tailspan-viewer"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {apiGroups: [""], resources: [events, namespaces, nodes, services], verbs: [get, list]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses, gateways, httproutes, referencegrants, tcproutes], verbs: [get, list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list]}
  - {apiGroups: [tailscale.com], resources: [connectors, dnsconfigs, peerrelays, proxyclasses, proxygroups, recorders, tailnets], verbs: [get, list]}
  - {apiGroups: [tailscale.com], resources: [proxygrouppolicies], verbs: [get, list]}
  - {apiGroups: [tailspan.io], resources: [tenantpolicies], verbs: [get, list]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies, validatingadmissionpolicybindings], verbs: [get, list]}
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "tailspan-watcher"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tailspan-watcher}
subjects:
  - kind: ServiceAccount
    name: tailspan-watcher
    namespace: tailscale
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "tailspan-egress"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tailspan-egress}
subjects:
  - kind: ServiceAccount
    name: tailspan-egress
    namespace: tailscale
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "tailspan-dns"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tailspan-dns}
subjects:
  - kind: ServiceAccount
    name: tailspan-dns
    namespace: tailscale
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "tailspan-provisioner"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tailspan-provisioner}
subjects:
  - kind: ServiceAccount
    name: tailspan-provisioner
    namespace: tailscale
---
# Source: tailspan/templates/debugger.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "tailscale"
  name: "tailspan-debugger"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}

---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "tailscale"
  name: "tailspan-watcher"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {"apiGroups":[""],"resources":["configmaps","events","pods","secrets","serviceaccounts"],"verbs":["list","watch"]}
  - {"apiGroups":["apps"],"resources":["deployments","statefulsets"],"verbs":["list","watch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["rolebindings","roles"],"verbs":["list","watch"]}
  - {"apiGroups":["policy"],"resources":["poddisruptionbudgets"],"verbs":["list","watch"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["networkpolicies"],"verbs":["list","watch"]}
  - {"apiGroups":["monitoring.coreos.com"],"resources":["servicemonitors"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["configmaps","secrets"],"verbs":["create"]}
  - {"apiGroups":[""],"resourceNames":["tailspan-watcher-tls"],"resources":["secrets"],"verbs":["get","update"]}
  - {"apiGroups":[""],"resourceNames":["tailspan-ca"],"resources":["configmaps"],"verbs":["get","update"]}
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "tailscale"
  name: "tailspan-egress"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {"apiGroups":[""],"resources":["services"],"verbs":["create","delete"]}
  - {"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["get","create","patch","delete"]}
  - {"apiGroups":["discovery.k8s.io"],"resources":["endpointslices/restricted"],"verbs":["create"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["networkpolicies"],"verbs":["get","create","patch","delete"]}
  - {"apiGroups":[""],"resources":["configmaps","pods"],"verbs":["get","patch"]}
  - {"apiGroups":[""],"resources":["pods/status"],"verbs":["patch"]}
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["list","watch","create","patch","delete"]}
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "tailscale"
  name: "tailspan-dns"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {"apiGroups":[""],"resources":["configmaps","serviceaccounts","services"],"verbs":["create"]}
  - {"apiGroups":["apps"],"resources":["deployments"],"verbs":["create"]}
  - {"apiGroups":[""],"resourceNames":["dnsrecords"],"resources":["configmaps"],"verbs":["get","patch","delete"]}
  - {"apiGroups":[""],"resourceNames":["nameserver"],"resources":["serviceaccounts","services"],"verbs":["get","patch","delete"]}
  - {"apiGroups":["apps"],"resourceNames":["nameserver","nameserver-canary"],"resources":["deployments"],"verbs":["get","patch","delete"]}
  - {"apiGroups":["policy"],"resources":["poddisruptionbudgets"],"verbs":["create"]}
  - {"apiGroups":["policy"],"resourceNames":["nameserver"],"resources":["poddisruptionbudgets"],"verbs":["get","patch","delete"]}
  - {"apiGroups":[""],"resources":["pods","services"],"verbs":["get","patch"]}
  - {"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["get"]}
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["list","watch","create","patch","delete"]}
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "tailscale"
  name: "tailspan-provisioner"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {"apiGroups":[""],"resources":["configmaps","secrets","serviceaccounts","services"],"verbs":["get","create","patch","delete"]}
  - {"apiGroups":["apps"],"resources":["statefulsets"],"verbs":["get","create","patch","delete"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["rolebindings","roles"],"verbs":["get","create","patch","delete"]}
  - {"apiGroups":["policy"],"resources":["poddisruptionbudgets"],"verbs":["get","create","patch","delete"]}
  - {"apiGroups":["monitoring.coreos.com"],"resources":["servicemonitors"],"verbs":["get","create","patch","delete"]}
  - {"apiGroups":["networking.k8s.io"],"resources":["networkpolicies"],"verbs":["get","create","patch","delete"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["get","patch","delete"]}
  - {"apiGroups":[""],"resources":["pods/status"],"verbs":["patch"]}
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":[""],"resourceNames":["tailspan-provisioner"],"resources":["serviceaccounts/token"],"verbs":["create"]}
  - {"apiGroups":[""],"resources":["secrets"],"verbs":["list","watch","update"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["patch"]}
---
# Source: tailspan/templates/stream.yaml
# Bind this to a client of the stream, which needs the CA and cannot mount it from another namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "tailscale"
  name: "tailspan-ca-reader"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [tailspan-ca], verbs: [get, list, watch]}

---
# Source: tailspan/templates/viewer.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "tailscale"
  name: "tailspan-viewer"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
rules:
  - {apiGroups: [""], resources: [configmaps, pods, serviceaccounts], verbs: [get, list]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings, roles], verbs: [get, list]}
  - {apiGroups: [monitoring.coreos.com], resources: [servicemonitors], verbs: [get, list]}

---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "tailscale"
  name: "tailspan-watcher"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tailspan-watcher}
subjects:
  - kind: ServiceAccount
    name: tailspan-watcher
    namespace: tailscale
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "tailscale"
  name: "tailspan-egress"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tailspan-egress}
subjects:
  - kind: ServiceAccount
    name: tailspan-egress
    namespace: tailscale
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "tailscale"
  name: "tailspan-dns"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tailspan-dns}
subjects:
  - kind: ServiceAccount
    name: tailspan-dns
    namespace: tailscale
---
# Source: tailspan/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "tailscale"
  name: "tailspan-provisioner"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tailspan-provisioner}
subjects:
  - kind: ServiceAccount
    name: tailspan-provisioner
    namespace: tailscale

---
# Source: tailspan/templates/stream.yaml
apiVersion: v1
kind: Service
metadata:
  namespace: "tailscale"
  name: "tailspan-watcher"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  selector:
    app.kubernetes.io/name: tailspan-watcher
  ports:
    - {name: stream, port: 7443, targetPort: stream}
---
# Source: tailspan/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "tailscale"
  name: "tailspan-watcher"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  replicas: 1
  revisionHistoryLimit: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: tailspan-watcher
      tailspan.io/track: stable
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tailspan-watcher
        app.kubernetes.io/part-of: tailspan
        tailspan.io/track: stable
    spec:
      serviceAccountName: tailspan-watcher
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: watcher
          image: "tailspan-watcher:0.1.0"
          imagePullPolicy: IfNotPresent
          env:
            - name: OPERATOR_NAMESPACE
              value: tailscale
            - name: RUST_LOG
              value: info
            - name: TAILSPAN_ADMIN_ADDR
              value: :8080
            - name: TAILSPAN_GRPC_ADDR
              value: :7443
          ports:
            - {name: admin, containerPort: 8080}
            - {name: stream, containerPort: 7443}
          lifecycle: {preStop: {sleep: {seconds: 3}}}
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /healthz
              port: admin
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            failureThreshold: 3
            httpGet:
              path: /readyz
              port: admin
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 10m
              memory: 40Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/name: tailspan-watcher
              tailspan.io/track: stable
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
      nodeSelector:
        kubernetes.io/os: linux
---
# Source: tailspan/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "tailscale"
  name: "tailspan-egress"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  replicas: 1
  revisionHistoryLimit: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: tailspan-egress
      tailspan.io/track: stable
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tailspan-egress
        app.kubernetes.io/part-of: tailspan
        tailspan.io/track: stable
    spec:
      serviceAccountName: tailspan-egress
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: egress
          image: "tailspan-egress:0.1.0"
          imagePullPolicy: IfNotPresent
          env:
            - name: OPERATOR_NAMESPACE
              value: tailscale
            - name: RUST_LOG
              value: info
            - name: TAILSPAN_ADMIN_ADDR
              value: :8080
            - name: TAILSPAN_WATCHER
              value: https://tailspan-watcher.tailscale.svc:7443
          ports:
            - {name: admin, containerPort: 8080}
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /healthz
              port: admin
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            failureThreshold: 3
            httpGet:
              path: /readyz
              port: admin
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 10m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - mountPath: /var/run/secrets/tailspan
              name: stream
              readOnly: true
      volumes:
        - name: stream
          projected:
            sources:
            - serviceAccountToken:
                audience: tailspan-watcher
                expirationSeconds: 3600
                path: token
            - configMap:
                items:
                - key: ca.crt
                  path: ca.crt
                name: tailspan-ca
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/name: tailspan-egress
              tailspan.io/track: stable
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
      nodeSelector:
        kubernetes.io/os: linux
---
# Source: tailspan/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "tailscale"
  name: "tailspan-dns"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  replicas: 1
  revisionHistoryLimit: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: tailspan-dns
      tailspan.io/track: stable
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tailspan-dns
        app.kubernetes.io/part-of: tailspan
        tailspan.io/track: stable
    spec:
      serviceAccountName: tailspan-dns
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: dns
          image: "tailspan-dns:0.1.0"
          imagePullPolicy: IfNotPresent
          env:
            - name: OPERATOR_NAMESPACE
              value: tailscale
            - name: RUST_LOG
              value: info
            - name: TAILSPAN_ADMIN_ADDR
              value: :8080
            - name: TAILSPAN_DNS_ZONES
              value: ts.net
            - name: TAILSPAN_NAMESERVER_IMAGE
              value: tailspan-dns:0.1.0
            - name: TAILSPAN_WATCHER
              value: https://tailspan-watcher.tailscale.svc:7443
          ports:
            - {name: admin, containerPort: 8080}
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /healthz
              port: admin
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            failureThreshold: 3
            httpGet:
              path: /readyz
              port: admin
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 10m
              memory: 24Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - mountPath: /var/run/secrets/tailspan
              name: stream
              readOnly: true
      volumes:
        - name: stream
          projected:
            sources:
            - serviceAccountToken:
                audience: tailspan-watcher
                expirationSeconds: 3600
                path: token
            - configMap:
                items:
                - key: ca.crt
                  path: ca.crt
                name: tailspan-ca
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/name: tailspan-dns
              tailspan.io/track: stable
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
      nodeSelector:
        kubernetes.io/os: linux
---
# Source: tailspan/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "tailscale"
  name: "tailspan-provisioner"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  replicas: 1
  revisionHistoryLimit: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: tailspan-provisioner
      tailspan.io/track: stable
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tailspan-provisioner
        app.kubernetes.io/part-of: tailspan
        tailspan.io/track: stable
    spec:
      serviceAccountName: tailspan-provisioner
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: provisioner
          image: "tailspan-provisioner:0.1.0"
          imagePullPolicy: IfNotPresent
          env:
            - name: K8S_PROXY_IMAGE
              value: tailscale/k8s-proxy:v1.102.3
            - name: OPERATOR_INGRESS_CLASS_NAME
              value: tailscale
            - name: OPERATOR_NAMESPACE
              value: tailscale
            - name: PROXY_FIREWALL_MODE
              value: auto
            - name: PROXY_IMAGE
              value: tailscale/tailscale:v1.102.3
            - name: PROXY_TAGS
              value: tag:k8s
            - name: RUST_LOG
              value: info
            - name: TAILSPAN_ADMIN_ADDR
              value: :8080
            - name: TAILSPAN_FORWARDER_IMAGE
              value: tailspan-provisioner:0.1.0
            - name: TAILSPAN_WATCHER
              value: https://tailspan-watcher.tailscale.svc:7443
          ports:
            - {name: admin, containerPort: 8080}
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /healthz
              port: admin
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            failureThreshold: 3
            httpGet:
              path: /readyz
              port: admin
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 10m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - mountPath: /var/run/secrets/tailspan
              name: stream
              readOnly: true
            - mountPath: /oauth
              name: credential
              readOnly: true
      volumes:
        - name: stream
          projected:
            sources:
            - serviceAccountToken:
                audience: tailspan-watcher
                expirationSeconds: 3600
                path: token
            - configMap:
                items:
                - key: ca.crt
                  path: ca.crt
                name: tailspan-ca
        - name: credential
          secret:
            optional: true
            secretName: operator-oauth
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/name: tailspan-provisioner
              tailspan.io/track: stable
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
      nodeSelector:
        kubernetes.io/os: linux

---
# Source: tailspan/templates/ingress-class.yaml
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: "tailscale"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  controller: tailscale.com/ts-ingress

---
# Source: tailspan/templates/admission-egress-groups.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "tailspan-egress-groups"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: tailscale.com/v1alpha1, kind: ProxyGroup}
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: "tailscale"}
    objectSelector:
      matchExpressions: [{key: tailscale.com/parent-resource, operator: Exists}]
    resourceRules:
      - {apiGroups: [networking.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [networkpolicies]}
  matchConditions:
    - name: account
      expression: request.userInfo.username == 'system:serviceaccount:tailscale:tailspan-egress'
  validations:
    - message: tailspan-egress may write a NetworkPolicy only for a ProxyGroup of type egress
      expression: object.metadata.name != params.metadata.name + '-egress-clients' || dyn(params).spec.type == 'egress'
---
# Source: tailspan/templates/admission-pull-secrets.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "tailspan-dns-pull-secrets"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: tailscale.com/v1alpha1, kind: DNSConfig}
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: "tailscale"}
    objectSelector:
      matchExpressions: [{key: tailspan.io/pull-secrets, operator: Exists}]
    resourceRules:
      - {apiGroups: [apps], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [deployments]}
  matchConditions:
    - name: account
      expression: request.userInfo.username == 'system:serviceaccount:tailscale:tailspan-dns'
  validations:
    - message: the nameserver may have only the pull Secrets of the chart or the DNSConfig
      expression: >-
        object.spec.template.spec.?imagePullSecrets.orValue([]).all(s, s.?name.orValue('') in [""] || (request.operation == 'UPDATE' && s in oldObject.spec.template.spec.?imagePullSecrets.orValue([]))
          || dyn(params).?spec.?nameserver.?pod.?imagePullSecrets.orValue([]).exists(named, named.?name == s.?name))
---
# Source: tailspan/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "tailspan-egress"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [configmaps, pods, pods/status, serviceaccounts, services, services/status]}
      - {apiGroups: [apps, coordination.k8s.io, discovery.k8s.io, networking.k8s.io, policy, tailscale.com], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: ["*"]}
  matchConditions:
    - name: account
      expression: request.userInfo.username == 'system:serviceaccount:tailscale:tailspan-egress'
  variables:
    - name: resource
      expression: request.resource.resource
    - name: updates
      expression: request.operation == 'UPDATE'
    - name: new
      expression: "dyn(request.operation == 'DELETE' ? oldObject : object)"
    - name: old
      expression: "dyn(request.operation == 'CREATE' ? object : oldObject)"
    - name: versions
      expression: "[variables.old, variables.new]"
    - name: changedFinalizers
      expression: >-
        (variables.old.metadata.?finalizers.orValue([]) + variables.new.metadata.?finalizers.orValue([]))
          .filter(f, variables.versions.exists(o, !(f in o.metadata.?finalizers.orValue([]))))
    - name: changedConditions
      expression: >-
        (variables.old.?status.?conditions.orValue([]) + variables.new.?status.?conditions.orValue([]))
          .filter(c, variables.versions.exists(o, !(c in o.?status.?conditions.orValue([])))).map(c, c.type)
    - name: keepsLabelsAndOwners
      expression: >-
        variables.old.metadata.?labels == variables.new.metadata.?labels
          && variables.old.metadata.?ownerReferences == variables.new.metadata.?ownerReferences
    - name: changedAnnotations
      expression: >-
        [[variables.old.metadata.?annotations.orValue({}), variables.new.metadata.?annotations.orValue({})]].map(m,
          m[0].filter(k, !(k in m[1]) || m[0][k] != m[1][k]) + m[1].filter(k, !(k in m[0])))[0]
    - name: changedBinaryData
      expression: >-
        [[variables.old.?binaryData.orValue({}), variables.new.?binaryData.orValue({})]].map(m,
          m[0].filter(k, !(k in m[1]) || m[0][k] != m[1][k]) + m[1].filter(k, !(k in m[0])))[0]
    - name: changedData
      expression: >-
        [[variables.old.?data.orValue({}), variables.new.?data.orValue({})]].map(m,
          m[0].filter(k, !(k in m[1]) || m[0][k] != m[1][k]) + m[1].filter(k, !(k in m[0])))[0]
    - name: changedSpec
      expression: >-
        [[variables.old.?spec.orValue({}), variables.new.?spec.orValue({})]].map(m,
          m[0].filter(k, !(k in m[1]) || m[0][k] != m[1][k]) + m[1].filter(k, !(k in m[0])))[0]
    - name: changedStatus
      expression: >-
        [[variables.old.?status.orValue({}), variables.new.?status.orValue({})]].map(m,
          m[0].filter(k, !(k in m[1]) || m[0][k] != m[1][k]) + m[1].filter(k, !(k in m[0])))[0]
  validations:
    - message: tailspan-egress may write only its own Leases
      expression: >-
        variables.resource != 'leases' || variables.versions.all(o,
          o.metadata.name.startsWith('tailspan-egress-') && o.metadata.labels['tailspan.io/service'] == 'tailspan-egress')
    - message: tailspan-egress may write its own ClusterIP Services, and of others only its finalizer, its conditions and externalName
      expression: >-
        variables.resource != 'services'
          || (request.namespace == 'tailscale' && variables.new.metadata.name.startsWith('ts-') && variables.new.metadata.?labels[?'tailscale.com/svc-type'].orValue('') == 'egress' && (variables.old.metadata.?labels[?'tailscale.com/svc-type'].orValue('') == 'egress' || (variables.old.metadata.?labels[?'tailscale.com/svc-type'].orValue('') == '' && !variables.old.?spec.?selector.hasValue() && (variables.resource == 'services' ? variables.old.spec.?ports : variables.old.?ports).orValue([]).exists(p, p.?name.orValue('').startsWith('tailscale-health-check'))))
            && (request.operation == 'DELETE' || (variables.new.spec.type == 'ClusterIP'
              && !has(variables.new.spec.selector) && !has(variables.new.spec.externalIPs))))
          || (variables.updates && variables.keepsLabelsAndOwners && size(variables.changedAnnotations) == 0 && variables.changedFinalizers.all(k, k in ["tailscale.com/finalizer"]) && variables.changedSpec.all(k, k in ["externalName"]) && variables.changedStatus.all(k, k in ["conditions"]) && variables.changedConditions.all(k, k in ["TailscaleEgressSvcValid","TailscaleEgressSvcConfigured","TailscaleEgressSvcReady","TailscaleProxyReady"]) && size(variables.changedData) == 0 && size(variables.changedBinaryData) == 0)
    - message: tailspan-egress may point only a Service with tailscale.com/proxy-group, and only at one of its own
      expression: >-
        variables.resource != 'services' || !('externalName' in variables.changedSpec)
          || !has(variables.new.spec.externalName)
          || ('tailscale.com/proxy-group' in variables.new.metadata.?annotations.orValue({})
            && variables.new.spec.externalName.matches('^ts-[a-z0-9-]+[.]tailscale[.]svc[.]'))
    - message: tailspan-egress may write only the EndpointSlices of its own Services
      expression: >-
        variables.resource != 'endpointslices' || (request.namespace == 'tailscale' && variables.new.metadata.name.startsWith('ts-') && variables.new.metadata.?labels[?'tailscale.com/svc-type'].orValue('') == 'egress' && (variables.old.metadata.?labels[?'tailscale.com/svc-type'].orValue('') == 'egress' || (variables.old.metadata.?labels[?'tailscale.com/svc-type'].orValue('') == '' && !variables.old.?spec.?selector.hasValue() && (variables.resource == 'services' ? variables.old.spec.?ports : variables.old.?ports).orValue([]).exists(p, p.?name.orValue('').startsWith('tailscale-health-check'))))
          && variables.new.metadata.name.startsWith(variables.new.metadata.labels['kubernetes.io/service-name'] + '-ipv'))
    - message: tailspan-egress may change only its entries in a group's ConfigMap
      expression: >-
        variables.resource != 'configmaps' || (variables.new.metadata.name.endsWith('-egress-config')
          && variables.updates && variables.keepsLabelsAndOwners && variables.changedAnnotations.all(k, k in ["tracing.k8s.io/traceparent"]) && size(variables.changedFinalizers) == 0 && size(variables.changedSpec) == 0 && size(variables.changedStatus) == 0 && size(variables.changedConditions) == 0 && variables.changedData.all(k, k in ["egress-services","tailspan-retry"]) && variables.changedBinaryData.all(k, k in ["egress-services","tailspan-retry"]))
    - message: tailspan-egress may write only the NetworkPolicy that says who may use a group's Services
      expression: >-
        variables.resource != 'networkpolicies' || (request.namespace == 'tailscale'
          && variables.new.metadata.name == variables.new.metadata.?labels[?'tailscale.com/parent-resource'].orValue('') + '-egress-clients'
          && variables.versions.all(o, o.metadata.?labels[?'tailscale.com/parent-resource-type'].orValue('') == 'proxygroup'
            || 'tailspan.io/guards' in o.metadata.?annotations.orValue({}))
          && (request.operation == 'DELETE' || (variables.updates && size(variables.changedSpec) == 0)
            || (variables.new.spec.policyTypes == ['Ingress']
              && variables.new.spec.podSelector.?matchLabels.orValue({}) == {'tailscale.com/managed': dyn('true'),
                'tailscale.com/parent-resource-type': dyn('proxygroup'), 'tailscale.com/parent-resource': dyn(variables.new.metadata.?labels[?'tailscale.com/parent-resource'].orValue(''))}
              && variables.new.spec.podSelector.?matchExpressions.orValue([])
                .exists(e, e.key == 'tailspan.io/outbound-proxy' && e.operator == 'DoesNotExist'))))
    - message: tailspan-egress may change only its annotation and its readiness gate, on a group's Pods
      expression: >-
        variables.resource != 'pods'
          || (variables.old.metadata.?labels[?'tailscale.com/parent-resource-type'].orValue('') == 'proxygroup'
            && variables.updates && variables.keepsLabelsAndOwners && variables.changedAnnotations.all(k, k in ["tracing.k8s.io/traceparent","tailspan.io/egress-refresh"]) && size(variables.changedFinalizers) == 0 && size(variables.changedSpec) == 0 && variables.changedStatus.all(k, k in ["conditions"]) && variables.changedConditions.all(k, k in ["tailscale.com/egress-services"]) && size(variables.changedData) == 0 && size(variables.changedBinaryData) == 0)
---
# Source: tailspan/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "tailspan-dns"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [configmaps, pods, pods/status, serviceaccounts, services, services/status]}
      - {apiGroups: [apps, coordination.k8s.io, discovery.k8s.io, networking.k8s.io, policy, tailscale.com], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: ["*"]}
  matchConditions:
    - name: account
      expression: request.userInfo.username == 'system:serviceaccount:tailscale:tailspan-dns'
  variables:
    - name: resource
      expression: request.resource.resource
    - name: updates
      expression: request.operation == 'UPDATE'
    - name: new
      expression: "dyn(request.operation == 'DELETE' ? oldObject : object)"
    - name: old
      expression: "dyn(request.operation == 'CREATE' ? object : oldObject)"
    - name: versions
      expression: "[variables.old, variables.new]"
    - name: changedFinalizers
      expression: >-
        (variables.old.metadata.?finalizers.orValue([]) + variables.new.metadata.?finalizers.orValue([]))
          .filter(f, variables.versions.exists(o, !(f in o.metadata.?finalizers.orValue([]))))
    - name: changedConditions
      expression: >-
        (variables.old.?status.?conditions.orValue([]) + variables.new.?status.?conditions.orValue([]))
          .filter(c, variables.versions.exists(o, !(c in o.?status.?conditions.orValue([])))).map(c, c.type)
    - name: keepsLabelsAndOwners
      expression: >-
        variables.old.metadata.?labels == variables.new.metadata.?labels
          && variables.old.metadata.?ownerReferences == variables.new.metadata.?ownerReferences
    - name: changedAnnotations
      expression: >-
        [[variables.old.metadata.?annotations.orValue({}), variables.new.metadata.?annotations.orValue({})]].map(m,
          m[0].filter(k, !(k in m[1]) || m[0][k] != m[1][k]) + m[1].filter(k, !(k in m[0])))[0]
    - name: changedBinaryData
      expression: >-
        [[variables.old.?binaryData.orValue({}), variables.new.?binaryData.orValue({})]].map(m,
          m[0].filter(k, !(k in m[1]) || m[0][k] != m[1][k]) + m[1].filter(k, !(k in m[0])))[0]
    - name: changedData
      expression: >-
        [[variables.old.?data.orValue({}), variables.new.?data.orValue({})]].map(m,
          m[0].filter(k, !(k in m[1]) || m[0][k] != m[1][k]) + m[1].filter(k, !(k in m[0])))[0]
    - name: changedSpec
      expression: >-
        [[variables.old.?spec.orValue({}), variables.new.?spec.orValue({})]].map(m,
          m[0].filter(k, !(k in m[1]) || m[0][k] != m[1][k]) + m[1].filter(k, !(k in m[0])))[0]
    - name: changedStatus
      expression: >-
        [[variables.old.?status.orValue({}), variables.new.?status.orValue({})]].map(m,
          m[0].filter(k, !(k in m[1]) || m[0][k] != m[1][k]) + m[1].filter(k, !(k in m[0])))[0]
  validations:
    - message: tailspan-dns may write only its own Leases
      expression: >-
        variables.resource != 'leases' || variables.versions.all(o,
          o.metadata.name.startsWith('tailspan-dns-') && o.metadata.labels['tailspan.io/service'] == 'tailspan-dns')
    - message: tailspan-dns may write only the nameserver's own objects
      expression: >-
        !(variables.resource in ['configmaps', 'deployments', 'poddisruptionbudgets', 'serviceaccounts'])
          || variables.new.metadata.name == (variables.resource == 'configmaps' ? 'dnsrecords' : 'nameserver')
          || (variables.resource == 'deployments' && variables.new.metadata.name == 'nameserver-canary')
    - message: the canary nameserver is one Pod, and selects no other
      expression: >-
        variables.resource != 'deployments' || request.operation == 'DELETE'
          || variables.new.metadata.name != 'nameserver-canary'
          || (variables.new.spec.replicas <= 1 && variables.new.spec.selector.?matchLabels.orValue({}) == {'app': 'nameserver', 'tailspan.io/track': 'canary'})
    - message: tailspan-dns may write the nameserver's Service, and of a proxy's only its finalizer and annotations
      expression: >-
        variables.resource != 'services' || (variables.new.metadata.name == 'nameserver'
          ? (request.operation == 'CREATE' || variables.changedSpec.exists(k, k != 'ports')
            ? variables.new.spec.selector == {'app': 'nameserver'} && !has(variables.new.spec.externalIPs)
              && variables.new.spec.type == (variables.updates ? variables.old.spec.type : 'ClusterIP')
            : true)
          : variables.old.metadata.?labels[?'tailscale.com/managed'].orValue('') == 'true'
            && variables.updates && variables.keepsLabelsAndOwners && variables.changedAnnotations.all(k, k in ["tracing.k8s.io/traceparent","tailscale.com/magic-dnsname","tailspan.io/dns-orphaned"]) && variables.changedFinalizers.all(k, k in ["tailscale.com/dns-records-reconciler"]) && size(variables.changedSpec) == 0 && size(variables.changedStatus) == 0 && size(variables.changedConditions) == 0 && size(variables.changedData) == 0 && size(variables.changedBinaryData) == 0)
    - message: the nameserver's disruption budget must cover only its own Pods
      expression: >-
        variables.resource != 'poddisruptionbudgets' || request.operation == 'DELETE'
          || variables.new.spec.?selector.?matchLabels.?app.orValue('') == 'nameserver'
    - message: tailspan-dns may change only its annotation, on the nameserver's Pods
      expression: >-
        variables.resource != 'pods' || (variables.old.metadata.?labels[?'app'].orValue('') == 'nameserver'
          && variables.updates && variables.keepsLabelsAndOwners && variables.changedAnnotations.all(k, k in ["tracing.k8s.io/traceparent","tailspan.io/records-refresh"]) && size(variables.changedFinalizers) == 0 && size(variables.changedSpec) == 0 && size(variables.changedStatus) == 0 && size(variables.changedConditions) == 0 && size(variables.changedData) == 0 && size(variables.changedBinaryData) == 0)
    - message: tailspan-dns may change only the finalizer of a DNSConfig
      expression: >-
        variables.resource != 'dnsconfigs'
          || (variables.updates && variables.keepsLabelsAndOwners && size(variables.changedAnnotations) == 0 && variables.changedFinalizers.all(k, k in ["tailscale.com/finalizer"]) && size(variables.changedSpec) == 0 && size(variables.changedStatus) == 0 && size(variables.changedConditions) == 0 && size(variables.changedData) == 0 && size(variables.changedBinaryData) == 0)
    - message: the nameserver must run under its own account and label, with no access to its node
      expression: >-
        variables.resource != 'deployments' || request.operation == 'DELETE'
          || (variables.new.spec.template.metadata.labels
              == (variables.new.metadata.name == 'nameserver-canary' ? {'app': 'nameserver', 'tailspan.io/track': 'canary'} : {'app': 'nameserver'})
            && [variables.new.spec.template.spec].all(pod, pod.serviceAccountName == 'nameserver'
              && !pod.?hostNetwork.orValue(false) && !pod.?hostPID.orValue(false) && !pod.?hostIPC.orValue(false)
              && !has(pod.initContainers) && !has(pod.resourceClaims)
              && pod.?securityContext.orValue({}).all(k, k in ['runAsNonRoot', 'runAsUser', 'runAsGroup', 'seccompProfile'])
              && pod.containers.all(c, c.?ports.orValue([]).all(p, !has(p.hostPort))
                && !c.?securityContext.?capabilities.?add.hasValue()
                && c.?securityContext.orValue({}).all(k, k in ['allowPrivilegeEscalation', 'capabilities', 'readOnlyRootFilesystem']))))
    - message: the nameserver may read only its records, its token, the watcher's CA and the pull Secrets of the chart or the DNSConfig
      expression: >-
        variables.resource != 'deployments' || request.operation == 'DELETE'
          || [variables.new.spec.template.spec].all(pod,
            (variables.new.metadata.?labels[?'tailspan.io/pull-secrets'].hasValue()
              || pod.?imagePullSecrets.orValue([]).all(s, s.?name.orValue('') in [""] || (request.operation == 'UPDATE' && s in oldObject.spec.template.spec.?imagePullSecrets.orValue([]))))
            && pod.containers.all(c, !has(c.envFrom) && c.?env.orValue([]).all(e, !has(e.valueFrom)))
            && pod.?volumes.orValue([]).all(v, v.?configMap.?name.orValue('') == 'dnsrecords' || (has(v.projected)
              && v.projected.sources.all(s, s.?configMap.?name.orValue('') == 'tailspan-ca'
                || s.?serviceAccountToken.?audience.orValue('') == 'tailspan-watcher'))))
---
# Source: tailspan/templates/admission-egress-groups.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "tailspan-egress-groups"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  policyName: tailspan-egress-groups
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]

---
# Source: tailspan/templates/admission-pull-secrets.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "tailspan-dns-pull-secrets"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  policyName: tailspan-dns-pull-secrets
  paramRef: {selector: {}, parameterNotFoundAction: Deny}
  validationActions: [Deny]

---
# Source: tailspan/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "tailspan-egress"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  policyName: tailspan-egress
  validationActions: [Deny]
---
# Source: tailspan/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "tailspan-dns"
  labels:
    app.kubernetes.io/part-of: tailspan
    app.kubernetes.io/instance: "tailspan"
spec:
  policyName: tailspan-dns
  validationActions: [Deny]

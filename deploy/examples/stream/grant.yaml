# Lets the account "inventory" in the namespace "default" follow two kinds of the stream. See docs/stream.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: inventory
  namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: inventory-stream
rules:
  - apiGroups: [tailspan.io]
    resources: [streams]
    resourceNames: [Service, DnsRecords]
    verbs: [watch]
---
# A RoleBinding would not do, as the stream shows every namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: inventory-stream
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: inventory-stream}
subjects:
  - {kind: ServiceAccount, name: inventory, namespace: default}
---
# The account may read the watcher's CA. This goes in Tailspan's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: inventory-ca
  namespace: tailscale
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tailspan-ca-reader}
subjects:
  - {kind: ServiceAccount, name: inventory, namespace: default}

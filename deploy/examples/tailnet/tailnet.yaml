# A further tailnet, and an egress group on it. Create the Secret in Tailspan's namespace:
#
#   kubectl -n tailscale create secret generic partner-oauth --from-file=client_id --from-file=client_secret
apiVersion: tailscale.com/v1alpha1
kind: Tailnet
metadata:
  name: partner
spec:
  credentials:
    secretName: partner-oauth
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata:
  name: partner-egress
spec:
  type: egress
  tailnet: partner

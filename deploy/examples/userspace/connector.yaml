# A subnet router without privileges. Hosts in the subnet see connections come from its Pod.
# Approve the route in the tailnet, by hand or with autoApprovers.
apiVersion: tailscale.com/v1alpha1
kind: Connector
metadata:
  name: warehouse
  annotations:
    tailspan.io/userspace: "true"
spec:
  subnetRouter:
    advertiseRoutes:
      - 192.168.8.0/24

# A subnet router that is also an exit node. Approve both in the tailnet, by hand or with autoApprovers.
apiVersion: tailscale.com/v1alpha1
kind: Connector
metadata:
  name: office
spec:
  exitNode: true
  subnetRouter:
    advertiseRoutes:
      - 192.168.0.0/24
      - 10.40.0.0/14

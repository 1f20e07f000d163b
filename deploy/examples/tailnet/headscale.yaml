# A further tailnet on a Headscale server, and a subnet router on it. Create the Secret in Tailspan's namespace:
#
#   kubectl -n tailscale create secret generic lab-api-key --from-file=api_key
apiVersion: tailscale.com/v1alpha1
kind: Tailnet
metadata:
  name: lab
spec:
  loginUrl: https://headscale.example.com
  credentials:
    secretName: lab-api-key
---
apiVersion: tailscale.com/v1alpha1
kind: Connector
metadata:
  name: lab-router
spec:
  tailnet: lab
  subnetRouter:
    advertiseRoutes:
      - 10.40.0.0/14

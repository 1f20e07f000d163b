# Two proxies that carry traffic from the cluster to the tailnet, for any number of Services.
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata:
  name: egress
spec:
  type: egress
  replicas: 2

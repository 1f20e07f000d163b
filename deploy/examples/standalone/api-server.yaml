# The Kubernetes API at https://tailscale-operator.<tailnet>.ts.net, from one Pod and without a Tailscale Service.
# After a migration it takes over the Tailscale operator's own device. The chart's apiServerProxyConfig.mode
# creates such a group, and a cluster can have only one. In this mode, callers bring their own token.
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata:
  name: kube-apiserver
  annotations:
    tailspan.io/operator-hostname: tailscale-operator
    tailspan.io/operator-tags: tag:k8s-operator
spec:
  type: kube-apiserver
  kubeAPIServer:
    mode: noauth

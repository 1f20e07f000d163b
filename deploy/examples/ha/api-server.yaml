# The Kubernetes API at https://kube.<tailnet>.ts.net. Requests act as the caller's tailnet identity, which
# needs the chart's apiServerProxyConfig.allowImpersonation. With mode noauth, callers bring their own token.
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata:
  name: api
spec:
  type: kube-apiserver
  replicas: 2
  kubeAPIServer:
    mode: auth
    hostname: kube

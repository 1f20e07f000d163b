# Services in the namespace shop may reach the tailnet only through the ProxyGroup egress.
# No Ingress or exposed Service there may use a group, as the list ingress is absent.
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroupPolicy
metadata:
  name: groups
  namespace: shop
spec:
  egress: [egress]

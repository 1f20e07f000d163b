# Lets Pods reach a tailnet host, on every port, as nas.default.svc.
apiVersion: v1
kind: Service
metadata:
  name: nas
  annotations:
    tailscale.com/tailnet-fqdn: nas.tail1234.ts.net # Or tailscale.com/tailnet-ip: 100.64.0.9
spec:
  type: ExternalName
  externalName: placeholder # Tailspan overwrites this.

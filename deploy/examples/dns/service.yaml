# Pods reach the host as cache.default.svc and, once cluster DNS forwards ts.net, by its tailnet name.
apiVersion: v1
kind: Service
metadata:
  name: cache
  annotations:
    tailscale.com/tailnet-fqdn: cache.tail1234.ts.net
spec:
  type: ExternalName
  externalName: placeholder

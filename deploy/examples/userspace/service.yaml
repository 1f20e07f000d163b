# Exposes a Service through a proxy without privileges. Only the TCP ports that are listed here can be reached.
apiVersion: v1
kind: Service
metadata:
  name: redis
  annotations:
    tailscale.com/expose: "true"
    tailscale.com/hostname: redis
    tailspan.io/userspace: "true" # Or on a ProxyClass, or proxyConfig.userspace in the chart's values.
spec:
  selector:
    app: redis
  ports:
    - port: 6379

# The tailnet removes this device once it has been offline for a while, so a cluster that is thrown away leaves nothing.
# Set the annotation from the start, as a device that has joined stays as it is.
apiVersion: v1
kind: Service
metadata:
  name: preview
  annotations:
    tailscale.com/expose: "true"
    tailscale.com/hostname: preview
    tailspan.io/ephemeral: "true" # Or on a ProxyClass, or proxyConfig.ephemeral in the chart's values.
spec:
  selector:
    app: preview
  ports:
    - port: 8080

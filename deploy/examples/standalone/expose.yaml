# Makes a Service reachable from the tailnet, on every port, as postgres.<tailnet>.ts.net.
apiVersion: v1
kind: Service
metadata:
  name: postgres
  annotations:
    tailscale.com/expose: "true" # The quotes matter: annotations are text.
    tailscale.com/hostname: postgres # Without this: <namespace>-<name>.
spec:
  selector:
    app: postgres
  ports:
    - port: 5432

# Pods reach a database on the tailnet as db.default.svc, or by its own name.
apiVersion: v1
kind: Service
metadata:
  name: db
  namespace: default
  annotations:
    tailscale.com/proxy-group: egress
    # Replace this with the host's full MagicDNS name, or use tailscale.com/tailnet-ip.
    tailscale.com/tailnet-fqdn: db.example.ts.net
spec:
  type: ExternalName
  # Kubernetes requires a value. Tailspan replaces it.
  externalName: placeholder
  ports:
    - name: postgres
      port: 5432

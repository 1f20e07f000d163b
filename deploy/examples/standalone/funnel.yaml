# Serves https://blog.<tailnet>.ts.net to THE WHOLE INTERNET.
# The tailnet's policy must give the proxy's tag the `funnel` node attribute.
apiVersion: v1
kind: Service
metadata:
  name: blog
spec:
  selector:
    app: blog
  ports:
    - port: 80
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: blog
  annotations:
    tailscale.com/funnel: "true"
    tailscale.com/http-redirect: "true"
spec:
  ingressClassName: tailscale
  tls:
    - hosts: [blog]
  defaultBackend:
    service:
      name: blog
      port:
        number: 80

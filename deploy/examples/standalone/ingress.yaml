# Serves two Services at https://shop.<tailnet>.ts.net.
apiVersion: v1
kind: Service
metadata:
  name: storefront
spec:
  selector:
    app: storefront
  ports:
    - name: web
      port: 80
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector:
    app: api
  ports:
    - name: https # A backend port named https, or numbered 443, is spoken to over TLS.
      port: 8443
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
spec:
  ingressClassName: tailscale
  tls:
    - hosts: [shop]
  defaultBackend:
    service:
      name: storefront
      port:
        name: web
  rules:
    - http:
        paths:
          - path: /api
            pathType: Prefix
            backend:
              service:
                name: api
                port:
                  name: https

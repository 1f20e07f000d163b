# https://shop.<tailnet>.ts.net, served by every proxy of the group. Plain HTTP is redirected.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  namespace: default
  annotations:
    tailscale.com/proxy-group: ingress
    tailscale.com/http-redirect: "true"
spec:
  ingressClassName: tailscale
  tls:
    - hosts: [shop]
  rules:
    - host: shop
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: storefront
                port:
                  name: web
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
  namespace: default
spec:
  selector:
    app: storefront
  ports:
    - name: web
      port: 80

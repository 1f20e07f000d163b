apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  namespace: $NAMESPACE
  annotations: {tailscale.com/proxy-class: read-only}
spec:
  ingressClassName: tailscale
  defaultBackend: {service: {name: shop, port: {number: 80}}}
  tls: [{hosts: [shop]}]
---
apiVersion: v1
kind: Service
metadata: {name: shop, namespace: $NAMESPACE}
spec: {ports: [{port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: shop
  namespace: $NAMESPACE
  labels: {kubernetes.io/service-name: shop}
addressType: IPv4
ports: [{port: 9002}]
endpoints: [{addresses: [$ADDRESS]}]

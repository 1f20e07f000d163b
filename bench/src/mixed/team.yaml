# What each team applies, besides its Services on the egress groups. TEAM stands for its namespace.
apiVersion: v1
kind: Namespace
metadata: {name: TEAM, labels: {tenant: team}}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroupPolicy
metadata: {name: groups, namespace: TEAM}
spec: {ingress: [in], egress: [out0, out1, out2]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: TEAM}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: exposed
  namespace: TEAM
  annotations: {tailscale.com/expose: "true", tailscale.com/proxy-class: production}
spec: {ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata:
  name: nas
  namespace: TEAM
  annotations: {tailscale.com/tailnet-ip: 100.64.200.1}
spec: {type: ExternalName, externalName: placeholder}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
# The admission policy of Tailscale's operator fails on an Ingress that has no annotations.
metadata: {name: private, namespace: TEAM, annotations: {example.com/team: TEAM}}
spec:
  ingressClassName: tailscale
  tls: [{hosts: [TEAM-private]}]
  defaultBackend: {service: {name: web, port: {number: 80}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: storefront
  namespace: TEAM
  annotations: {tailscale.com/proxy-group: in}
spec:
  ingressClassName: tailscale
  tls: [{hosts: [TEAM-storefront]}]
  defaultBackend: {service: {name: web, port: {number: 80}}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: queue, namespace: TEAM, labels: {kubernetes.io/service-name: queue}}
addressType: IPv4
endpoints: [{addresses: [10.244.9.9], conditions: {ready: true}}]
---
apiVersion: v1
kind: Service
metadata:
  name: queue
  namespace: TEAM
  annotations: {tailscale.com/proxy-group: in}
spec: {type: LoadBalancer, loadBalancerClass: tailscale, ports: [{port: 5672}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: TEAM}
spec:
  parentRefs: [{name: apps, namespace: default, sectionName: https}]
  rules: [{matches: [{path: {value: /TEAM}}], backendRefs: [{name: web, port: 80}]}]

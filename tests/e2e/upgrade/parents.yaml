# One parent of every kind. Recording a fixture applies these.
apiVersion: v1
kind: ServiceAccount
metadata: {name: kube-apiserver-auth-proxy, namespace: tailscale}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyClass
metadata: {name: production}
spec:
  metrics: {enable: true}
  statefulSet:
    pod:
      labels: {team: network}
      tailscaleContainer: {resources: {requests: {cpu: 50m, memory: 64Mi}}}
---
apiVersion: tailscale.com/v1alpha1
kind: DNSConfig
metadata: {name: ts-dns}
spec: {nameserver: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: by-address
  namespace: shop
  annotations: {tailscale.com/tailnet-ip: 100.64.0.9}
spec: {type: ExternalName, externalName: placeholder}
---
apiVersion: v1
kind: Service
metadata:
  name: by-name
  namespace: shop
  annotations: {tailscale.com/tailnet-fqdn: nas.sandbox.ts.net}
spec: {type: ExternalName, externalName: placeholder}
---
apiVersion: v1
kind: Service
metadata:
  name: exposed
  namespace: shop
  annotations:
    tailscale.com/expose: "true"
    tailscale.com/hostname: postgres
    tailscale.com/tags: tag:db
    tailscale.com/proxy-class: production
spec: {ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: balanced, namespace: shop}
spec: {type: LoadBalancer, loadBalancerClass: tailscale, ports: [{port: 1883}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: private, namespace: shop}
spec:
  ingressClassName: tailscale
  tls: [{hosts: [private]}]
  rules:
    - http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}
          - {path: /login, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: public
  namespace: shop
  annotations: {tailscale.com/funnel: "true"}
spec:
  ingressClassName: tailscale
  tls: [{hosts: [public]}]
  defaultBackend: {service: {name: web, port: {number: 80}}}
---
apiVersion: tailscale.com/v1alpha1
kind: Connector
metadata: {name: office}
spec:
  replicas: 2
  hostnamePrefix: office
  exitNode: true
  subnetRouter: {advertiseRoutes: [192.168.0.0/24]}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: out}
spec: {type: egress, replicas: 2}
---
apiVersion: v1
kind: Service
metadata:
  name: out-by-name
  namespace: shop
  annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-fqdn: db.sandbox.ts.net}
spec: {type: ExternalName, externalName: placeholder, ports: [{name: sql, port: 5432}, {name: dns, port: 53, protocol: UDP}]}
---
apiVersion: v1
kind: Service
metadata:
  name: out-by-address
  namespace: shop
  annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-ip: 100.64.0.9}
spec: {type: ExternalName, externalName: placeholder, ports: [{port: 6379}]}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: in}
spec: {type: ingress, replicas: 2}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: in-web
  namespace: shop
  annotations: {tailscale.com/proxy-group: in}
spec:
  ingressClassName: tailscale
  tls: [{hosts: [storefront]}]
  defaultBackend: {service: {name: web, port: {number: 80}}}
---
apiVersion: v1
kind: Service
metadata:
  name: in-queue
  namespace: shop
  annotations: {tailscale.com/proxy-group: in, tailscale.com/hostname: queue}
spec: {type: LoadBalancer, loadBalancerClass: tailscale, ports: [{port: 5672}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: in-queue, namespace: shop, labels: {kubernetes.io/service-name: in-queue}}
addressType: IPv4
endpoints: [{addresses: [10.244.9.9], conditions: {ready: true}}]
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: api}
spec: {type: kube-apiserver, replicas: 2, kubeAPIServer: {mode: auth, hostname: kube}}

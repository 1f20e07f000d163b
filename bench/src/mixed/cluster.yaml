# What a cluster's administrators apply. The Tailnet "partner" is added in code, as it needs an address.
apiVersion: v1
kind: ServiceAccount
metadata: {name: kube-apiserver-auth-proxy, namespace: tailscale}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: tailscale}
spec: {controller: tailscale.com/ts-ingress}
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
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: out0}
spec: {type: egress, replicas: 2}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: out1}
spec: {type: egress, replicas: 2}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: out2}
spec: {type: egress, replicas: 2}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: in}
spec: {type: ingress, replicas: 2}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: api}
spec: {type: kube-apiserver, replicas: 2, kubeAPIServer: {mode: auth, hostname: kube}}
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
kind: Recorder
metadata: {name: recorder}
spec: {enableUI: true}
---
apiVersion: tailscale.com/v1alpha1
kind: PeerRelay
metadata: {name: relay}
spec: {replicas: 2, tailnet: partner}
---
apiVersion: tailspan.io/v1alpha1
kind: TenantPolicy
metadata: {name: teams}
spec:
  namespaceSelector: {matchLabels: {tenant: team}}
  proxyGroups: [in, out0, out1, out2]
  funnel: false
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: tailspan}
spec: {controllerName: tailspan.io/gateway}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: apps, namespace: default}
spec:
  gatewayClassName: tailspan
  listeners:
    - {name: https, protocol: HTTPS, port: 443, allowedRoutes: {namespaces: {from: All}}}
    - {name: postgres, protocol: TCP, port: 5432}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: postgres, namespace: default}
spec:
  parentRefs: [{name: apps, sectionName: postgres}]
  rules: [{backendRefs: [{name: postgres, namespace: data, port: 5432}]}]
---
apiVersion: v1
kind: Service
metadata: {name: postgres, namespace: data}
spec: {ports: [{port: 5432}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: postgres, namespace: data}
spec:
  from: [{group: gateway.networking.k8s.io, kind: TCPRoute, namespace: default}]
  to: [{group: "", kind: Service, name: postgres}]

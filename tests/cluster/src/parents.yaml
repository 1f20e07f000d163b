apiVersion: v1
kind: Service
metadata:
  name: by-name
  namespace: $NAMESPACE
  annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-fqdn: $PEER_NAME}
spec: {type: ExternalName, externalName: placeholder, ports: [{port: 8080}]}
---
apiVersion: v1
kind: Service
metadata:
  name: by-address
  namespace: $NAMESPACE
  annotations: {tailscale.com/proxy-group: out, tailscale.com/tailnet-ip: $PEER_ADDRESS}
spec: {type: ExternalName, externalName: placeholder, ports: [{port: 8080}]}
---
apiVersion: v1
kind: Service
metadata:
  name: standalone
  namespace: $NAMESPACE
  annotations: {tailscale.com/tailnet-ip: $PEER_ADDRESS, tailscale.com/proxy-class: preloaded}
spec: {type: ExternalName, externalName: placeholder}
---
apiVersion: v1
kind: Service
metadata:
  name: exposed
  namespace: $NAMESPACE
  annotations: {tailscale.com/proxy-class: preloaded}
spec:
  type: LoadBalancer
  loadBalancerClass: tailscale
  selector: {app: app}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: tailscale.com/v1alpha1
kind: Connector
metadata: {name: router}
spec:
  proxyClass: preloaded
  subnetRouter: {advertiseRoutes: [$APP_ADDRESS/32]}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: out}
spec: {type: egress, replicas: 2, proxyClass: preloaded}
---
apiVersion: tailscale.com/v1alpha1
kind: DNSConfig
metadata: {name: names}
spec: {nameserver: {}}
---
# The image may exist only on the nodes.
apiVersion: tailscale.com/v1alpha1
kind: ProxyClass
metadata: {name: preloaded}
spec:
  statefulSet:
    pod:
      tailscaleContainer: {imagePullPolicy: IfNotPresent, resources: {requests: {cpu: 50m}}}
      tailscaleInitContainer: {imagePullPolicy: IfNotPresent}

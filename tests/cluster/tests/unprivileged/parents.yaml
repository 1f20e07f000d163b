# With metrics and debugging, each proxy has listeners that no peer may reach.
apiVersion: tailscale.com/v1alpha1
kind: ProxyClass
metadata: {name: watched}
spec:
  metrics: {enable: true}
  statefulSet:
    pod:
      tailscaleContainer: {debug: {enable: true}, resources: {requests: {cpu: 50m}}}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyClass
metadata: {name: read-only}
spec:
  statefulSet:
    pod:
      tailscaleContainer: {securityContext: {readOnlyRootFilesystem: true}, resources: {requests: {cpu: 50m}}}
---
apiVersion: v1
kind: Service
metadata:
  name: aliased
  namespace: $NAMESPACE
  annotations: {tailscale.com/expose: "true", tailscale.com/proxy-class: read-only}
spec: {type: ExternalName, externalName: app.$NAMESPACE.svc.cluster.local, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: balanced
  namespace: $NAMESPACE
  annotations: {tailscale.com/proxy-class: watched}
spec:
  type: LoadBalancer
  loadBalancerClass: tailscale
  selector: {app: app}
  ports: [{name: web, port: 80, targetPort: 8080}, {name: https, port: 443, targetPort: 8080}]
---
apiVersion: v1
kind: Service
metadata:
  name: annotated
  namespace: $NAMESPACE
  annotations: {tailscale.com/expose: "true", tailscale.com/proxy-class: watched}
spec:
  selector: {app: app}
  ports: [{name: web, port: 80, targetPort: 8080}]
---
apiVersion: tailscale.com/v1alpha1
kind: Connector
metadata: {name: router}
spec:
  proxyClass: watched
  subnetRouter: {advertiseRoutes: [$APP_ADDRESS/32]}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata:
  name: out
  annotations: {tailspan.io/outbound-proxy: "true", tailspan.io/allow-namespaces: $NAMESPACE}
spec: {type: egress, replicas: 1, proxyClass: watched}

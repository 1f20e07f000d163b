# With ../parents.yaml, one object of every kind that the Tailscale operator serves.
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroupPolicy
metadata: {name: allowed, namespace: $NAMESPACE}
spec: {ingress: [in], egress: [out]}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyClass
metadata: {name: measured}
spec:
  metrics: {enable: true}
  statefulSet:
    labels: {team: network}
    pod:
      annotations: {example.com/owner: network}
      tailscaleContainer: {env: [{name: EXAMPLE, value: set}], resources: {requests: {cpu: 20m}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site
  namespace: $NAMESPACE
  annotations: {tailscale.com/proxy-class: measured}
spec:
  ingressClassName: tailscale
  tls: [{hosts: [site]}]
  defaultBackend: {service: {name: app, port: {number: 80}}}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: in}
spec: {type: ingress, replicas: 1, proxyClass: requests}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  namespace: $NAMESPACE
  annotations: {tailscale.com/proxy-group: in}
spec:
  ingressClassName: tailscale
  tls: [{hosts: [shop]}]
  defaultBackend: {service: {name: app, port: {number: 80}}}
---
apiVersion: v1
kind: Service
metadata:
  name: queue
  namespace: $NAMESPACE
  annotations: {tailscale.com/proxy-group: in, tailscale.com/hostname: queue}
spec:
  type: LoadBalancer
  loadBalancerClass: tailscale
  selector: {app: app}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: api}
spec: {type: kube-apiserver, replicas: 1, kubeAPIServer: {mode: auth, hostname: kube}}
---
apiVersion: v1
kind: Secret
metadata: {name: second-oauth, namespace: $OWN_NAMESPACE}
stringData: {client_id: "$SECOND_CLIENT_ID", client_secret: "$SECOND_CLIENT_SECRET"}
---
apiVersion: tailscale.com/v1alpha1
kind: Tailnet
metadata: {name: second}
spec: {loginUrl: "$SECOND_LOGIN_SERVER", credentials: {secretName: second-oauth}}
---
apiVersion: tailscale.com/v1alpha1
kind: Connector
metadata: {name: abroad}
spec: {tailnet: second, exitNode: true}
---
apiVersion: tailscale.com/v1alpha1
kind: Recorder
metadata: {name: sessions}
spec:
  enableUI: true
  statefulSet: {pod: {labels: {team: security}, container: {image: "$RECORDER_IMAGE"}}}
---
apiVersion: tailscale.com/v1alpha1
kind: PeerRelay
metadata: {name: relay}
spec: {replicas: 1, service: {annotations: {example.com/owner: network}}}

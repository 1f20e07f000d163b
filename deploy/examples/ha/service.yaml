# db.<tailnet>.ts.net, on every port, for as long as the Service has a ready endpoint.
apiVersion: v1
kind: Service
metadata:
  name: db
  namespace: default
  annotations:
    tailscale.com/proxy-group: ingress
    tailscale.com/hostname: db
spec:
  type: LoadBalancer
  loadBalancerClass: tailscale
  ipFamilyPolicy: PreferDualStack
  selector:
    app: db
  ports:
    - port: 5432

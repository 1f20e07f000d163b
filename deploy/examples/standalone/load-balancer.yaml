# Exposes a Service, and shows its tailnet name and address under EXTERNAL-IP in `kubectl get service`.
apiVersion: v1
kind: Service
metadata:
  name: mqtt
spec:
  type: LoadBalancer
  loadBalancerClass: tailscale
  selector:
    app: mqtt
  ports:
    - port: 1883

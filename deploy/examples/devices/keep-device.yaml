# Deleting this Service leaves its device on the tailnet. A new Service with the same namespace and name takes it up,
# with its address and certificate. To delete the device too, remove the annotation before you delete the Service.
apiVersion: v1
kind: Service
metadata:
  name: git
  annotations:
    tailscale.com/expose: "true"
    tailscale.com/hostname: git
    tailspan.io/keep-device: "true"
spec:
  selector:
    app: git
  ports:
    - port: 22

# Tells the backend each client's tailnet address, in a PROXY header at the start of the connection.
# The backend must expect that header on every port. The annotation selects userspace mode.
apiVersion: v1
kind: Service
metadata:
  name: mail
  annotations:
    tailscale.com/expose: "true"
    tailscale.com/hostname: mail
    tailscale.com/proxy-protocol: "2" # Version "1" is text, and "2" is binary.
spec:
  selector:
    app: mail
  ports:
    - name: submission
      port: 587

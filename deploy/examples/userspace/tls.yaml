# Clients connect with TLS to broker.<tailnet>.ts.net:8883, and the backend gets plain TCP. Port 1883 stays plain.
# Enable HTTPS in the tailnet's DNS settings first. The annotation selects userspace mode.
apiVersion: v1
kind: Service
metadata:
  name: broker
  annotations:
    tailscale.com/expose: "true"
    tailscale.com/hostname: broker
    tailspan.io/terminate-tls: mqtts # The names or numbers of ports, with commas.
spec:
  selector:
    app: broker
  ports:
    - name: mqtt
      port: 1883
    - name: mqtts
      port: 8883
      targetPort: 1883

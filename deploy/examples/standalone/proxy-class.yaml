# A class with resources, placement and metrics, and a Service that uses it.
apiVersion: tailscale.com/v1alpha1
kind: ProxyClass
metadata:
  name: production
spec:
  metrics:
    enable: true
  statefulSet:
    pod:
      labels:
        team: network
      nodeSelector:
        kubernetes.io/os: linux
      tailscaleContainer:
        imagePullPolicy: IfNotPresent
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
---
apiVersion: v1
kind: Service
metadata:
  name: grafana
  annotations:
    tailscale.com/expose: "true"
    tailscale.com/proxy-class: production
spec:
  selector:
    app: grafana
  ports:
    - port: 3000

# An egress group that grows with its load. It needs the metrics server.
# Leave out replicas, or applying this file again would undo the autoscaler's work.
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata:
  name: elastic
  annotations:
    # An autoscaler can target only what has a namespace. With this, the group follows its StatefulSet's size.
    tailspan.io/autoscale: "true"
spec:
  type: egress
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: elastic
  namespace: tailscale # Tailspan's namespace.
spec:
  # A group's StatefulSet has its name. For a Connector's, run:
  #   kubectl -n tailscale get statefulset -l tailscale.com/parent-resource=NAME
  scaleTargetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: elastic
  minReplicas: 2
  maxReplicas: 8 # Going above 8 restarts the running Pods once.
  metrics:
    # Proxies request next to no CPU, so a percentage of the request would mean little.
    - type: Resource
      resource:
        name: cpu
        target:
          type: AverageValue
          averageValue: 500m
  behavior:
    # Removing a replica ends its connections and deletes its device.
    scaleDown:
      stabilizationWindowSeconds: 1800

# Two app connectors, saas-0 and saas-1. The tailnet's policy says which domains go through them.
apiVersion: tailscale.com/v1alpha1
kind: Connector
metadata:
  name: saas
spec:
  appConnector: {}
  replicas: 2
  hostnamePrefix: saas

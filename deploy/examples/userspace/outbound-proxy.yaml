# Lets Pods in the namespace "default" reach every host that the tailnet's policy opens to this group's tags.
# The proxy asks for no password. Only a NetworkPolicy keeps other namespaces out, so your network plugin must enforce those.
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata:
  name: tailnet
  annotations:
    tailspan.io/outbound-proxy: "true"
    tailspan.io/allow-namespaces: default # With commas for more than one.
spec:
  type: egress
---
# A client. The Service is <group>-outbound in Tailspan's namespace, and its one port speaks HTTP and SOCKS5.
apiVersion: batch/v1
kind: Job
metadata:
  name: fetch-wiki
  namespace: default
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: curl
          image: curlimages/curl
          # Replace this with a host on your tailnet. The proxy looks the name up, so the cluster's DNS need not know it.
          args: [--fail, https://wiki.example.ts.net]
          env:
            - name: HTTPS_PROXY
              value: http://tailnet-outbound.tailscale.svc:1080 # For SOCKS5, write socks5h:// in place of http://.
            # Without this, calls inside the cluster would go through the proxy too. Add your API server's address
            # if the program uses it.
            - name: NO_PROXY
              value: localhost,.svc,.cluster.local

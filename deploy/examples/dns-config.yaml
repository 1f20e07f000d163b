# A nameserver that lets Pods use tailnet names. Point cluster DNS at its status.nameserver.ip for ts.net.
apiVersion: tailscale.com/v1alpha1
kind: DNSConfig
metadata:
  name: ts-dns
spec:
  nameserver: {}

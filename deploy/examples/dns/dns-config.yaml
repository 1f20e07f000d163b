# Two nameservers at a fixed address, so that cluster DNS can be set up ahead of them.
# Choose a free address in your cluster's Service range, or leave `service` out.
apiVersion: tailscale.com/v1alpha1
kind: DNSConfig
metadata:
  name: ts-dns
spec:
  nameserver:
    replicas: 2
    service:
      clusterIP: 10.96.0.53
    pod:
      nodeSelector:
        kubernetes.io/os: linux

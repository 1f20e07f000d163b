# Two relays, each behind a public UDP load balancer of its own. Grant their use in the tailnet's policy.
apiVersion: tailscale.com/v1alpha1
kind: PeerRelay
metadata:
  name: relay
spec:
  replicas: 2

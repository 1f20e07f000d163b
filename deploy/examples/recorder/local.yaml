# A recorder to try things with. Its recordings are in its Pod, and end with it.
apiVersion: tailscale.com/v1alpha1
kind: Recorder
metadata:
  name: recorder
spec:
  enableUI: true

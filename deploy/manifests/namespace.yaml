apiVersion: v1
kind: Namespace
metadata:
  name: tailscale
  labels:
    # Most proxies are privileged. Tailspan's own Pods meet the restricted standard.
    pod-security.kubernetes.io/enforce: privileged

apiVersion: v1
kind: Namespace
metadata:
  name: tailscale
  # It holds the proxies and their identities, so it must survive a prune.
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    # Most proxies are privileged. Tailspan's own Pods meet the restricted standard, so this can be "restricted"
    # if the proxies run in userspace mode. kustomization.yaml shows how.
    pod-security.kubernetes.io/enforce: privileged

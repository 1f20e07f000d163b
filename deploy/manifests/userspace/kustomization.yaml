# What the chart's value proxyConfig.userspace does, and a namespace that enforces the restricted standard.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Namespace}
    patch: |-
      - {op: replace, path: /metadata/labels/pod-security.kubernetes.io~1enforce, value: restricted}
  - target: {kind: Deployment, name: tailspan-provisioner}
    patch: |-
      - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: TAILSPAN_PROXY_USERSPACE, value: "true"}}

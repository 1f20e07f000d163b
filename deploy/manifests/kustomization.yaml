# The CRDs are left out, so that deleting all this keeps them. Apply ../chart/files/crds.yaml first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - tailspan.yaml

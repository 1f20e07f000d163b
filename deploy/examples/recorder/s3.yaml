# Two recorders that write to one bucket. Create the Secret in Tailspan's namespace:
#
#   kubectl -n tailscale create secret generic recordings-s3 \
#     --from-file=AWS_ACCESS_KEY_ID --from-file=AWS_SECRET_ACCESS_KEY
apiVersion: tailscale.com/v1alpha1
kind: Recorder
metadata:
  name: audit
spec:
  replicas: 2
  tags: [tag:k8s-recorder]
  storage:
    s3:
      endpoint: s3.eu-west-1.amazonaws.com
      bucket: example-recordings
      credentials:
        secret:
          name: recordings-s3

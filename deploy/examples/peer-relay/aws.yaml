# A relay on AWS whose address stays if its load balancer is replaced. Each replica needs one Elastic IP.
apiVersion: tailscale.com/v1alpha1
kind: PeerRelay
metadata:
  name: fixed
spec:
  replicas: 1
  aws:
    elasticIPs:
      - allocationID: eipalloc-0a1b2c3d
        subnetID: subnet-0a1b2c3d

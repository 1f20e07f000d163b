apiVersion: v2
name: tailspan
description: Connects a Kubernetes cluster to a tailnet, in place of the Tailscale operator
type: application
version: 0.1.0
appVersion: 0.1.0

- about: Every setting that shapes a proxy
  flags:
    - --proxy-image=registry.example.com/tailscale:latest
    - --k8s-proxy-image=registry.example.com/k8s-proxy:v1
    - --proxy-firewall-mode=iptables
    - --proxy-default-class=usual
    - --proxy-priority-class-name=high
    - --ingress-class-name=tailnet
    - --disruption-budgets=false
    - --api-server-address=fd99::1
    - --login-server=https://control.example.com
    - --owner-id=us
  apply:
    - {kind: ProxyClass, metadata: {name: usual}, spec: {metrics: {enable: true}}}
    - {kind: Service, metadata: {namespace: shop, name: web}, spec: {clusterIP: "fd99::2", ports: [{port: 80}]}}
    - kind: Ingress
      metadata: {namespace: shop, name: shop}
      spec: {ingressClassName: tailnet, defaultBackend: {service: {name: web, port: {number: 80}}}}
    - {kind: ProxyGroup, metadata: {name: out}, spec: {type: egress}}
    - {kind: ProxyGroup, metadata: {name: api}, spec: {type: kube-apiserver, replicas: 1, kubeAPIServer: {mode: noauth}}}
- about: The settings go back to their defaults, and the devices stay with their control server
  flags: [--ingress-class-name=tailnet, --owner-id=us]

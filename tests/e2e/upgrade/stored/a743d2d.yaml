# Recorded, not written: see "The upgrade test" in docs/testing.md.
devices:
  by_id:
    n00001CNTRL:
      addresses: ["100.64.0.9","fd7a:115c:a1e0::9"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:32.140952923Z"
      expires: null
      hostname: "db"
      id: "n00001CNTRL"
      machine_key: "mkey:72c290c4c00b5a66ef91ea68cc3a073fe6abd16f43ae57b8d30757cc3515b49e"
      name: "db.sandbox.ts.net"
      renamed: false
      routes: []
      secret: ""
      tags: []
    n00002CNTRL:
      addresses: ["100.64.0.10","fd7a:115c:a1e0::a"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:32.141023745Z"
      expires: null
      hostname: "nas"
      id: "n00002CNTRL"
      machine_key: "mkey:6044e84279ce8a6e02b4d3b18b7fff59d61b6865aa1ae237f31d1b582e3f3d2e"
      name: "nas.sandbox.ts.net"
      renamed: false
      routes: []
      secret: ""
      tags: []
    n00003CNTRL:
      addresses: ["100.80.0.1","fd7a:115c:a1e0::80:1"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:33.415523697Z"
      expires: null
      hostname: "shop-balanced"
      id: "n00003CNTRL"
      machine_key: "mkey:336e3c415df956f321a911cb5eac6a4b019d62ca8338e215ef412c9a83ddd657"
      name: "shop-balanced.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "ts-balanced-6d599718-0"
      tags: ["tag:k8s"]
    n00004CNTRL:
      addresses: ["100.80.0.2","fd7a:115c:a1e0::80:2"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:33.490185458Z"
      expires: null
      hostname: "shop-by-name"
      id: "n00004CNTRL"
      machine_key: "mkey:bebea77a9767fe9f2ef216f7e26ea3043e3051493d233814fbdede49e4bc4955"
      name: "shop-by-name.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "ts-by-name-dd2602c0-0"
      tags: ["tag:k8s"]
    n00005CNTRL:
      addresses: ["100.80.0.3","fd7a:115c:a1e0::80:3"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:33.507660938Z"
      expires: null
      hostname: "public"
      id: "n00005CNTRL"
      machine_key: "mkey:89c96d0861804dce73465146cdf00053ac9ac9cf8d0ee4261e339959c2803513"
      name: "public.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "ts-public-f9e0ee2e-0"
      tags: ["tag:k8s"]
    n00006CNTRL:
      addresses: ["100.80.0.4","fd7a:115c:a1e0::80:4"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:33.610421975Z"
      expires: null
      hostname: "postgres"
      id: "n00006CNTRL"
      machine_key: "mkey:407bd27b91fc6c5e7deb45cd4ca1d843ed6de234f5799a5259710063d476c11f"
      name: "postgres.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "ts-exposed-2d68de7a-0"
      tags: ["tag:db"]
    n00007CNTRL:
      addresses: ["100.80.0.5","fd7a:115c:a1e0::80:5"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:33.666011386Z"
      expires: null
      hostname: "shop-by-address"
      id: "n00007CNTRL"
      machine_key: "mkey:4821726ba810a3618c0bfaf4a8ff43eabcaf61d30dc290d092aabecfb4f8633b"
      name: "shop-by-address.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "ts-by-address-6835a84d-0"
      tags: ["tag:k8s"]
    n00008CNTRL:
      addresses: ["100.80.0.6","fd7a:115c:a1e0::80:6"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:33.81530946Z"
      expires: null
      hostname: "private"
      id: "n00008CNTRL"
      machine_key: "mkey:89415900cdfbebdf448f4fc6fa98ea838fa4f7a00fd84b16557c0c45bd232608"
      name: "private.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "ts-private-ff9ac177-0"
      tags: ["tag:k8s"]
    n00009CNTRL:
      addresses: ["100.80.0.7","fd7a:115c:a1e0::80:7"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:33.918186725Z"
      expires: null
      hostname: "office-0"
      id: "n00009CNTRL"
      machine_key: "mkey:1e46dce32b957b913a2eebe7f99dc9f744474e2fa82a3ff53ef0e5fc4d109654"
      name: "office-0.sandbox.ts.net"
      renamed: false
      routes: ["0.0.0.0/0","::/0","192.168.0.0/24"]
      secret: "ts-office-4abf4dc8-0"
      tags: ["tag:k8s"]
    n00010CNTRL:
      addresses: ["100.80.0.8","fd7a:115c:a1e0::80:8"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:34.105149128Z"
      expires: null
      hostname: "out-0"
      id: "n00010CNTRL"
      machine_key: "mkey:b030386160e031c6e7e44853771cb22521df75902311947093ce93af0e98a12b"
      name: "out-0.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "out-0"
      tags: ["tag:k8s"]
    n00011CNTRL:
      addresses: ["100.80.0.9","fd7a:115c:a1e0::80:9"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:34.208604975Z"
      expires: null
      hostname: "office-1"
      id: "n00011CNTRL"
      machine_key: "mkey:9670880f748dee5904062de94cf652e51bbb8e41c70940b3894591cd940fa538"
      name: "office-1.sandbox.ts.net"
      renamed: false
      routes: ["0.0.0.0/0","::/0","192.168.0.0/24"]
      secret: "ts-office-4abf4dc8-1"
      tags: ["tag:k8s"]
    n00012CNTRL:
      addresses: ["100.80.0.10","fd7a:115c:a1e0::80:a"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:34.236749546Z"
      expires: null
      hostname: "in-0"
      id: "n00012CNTRL"
      machine_key: "mkey:04cbbcaaf64869922e479164fc126f5b7d4fee5bb0ec73fd4ff4a80624dc7a3e"
      name: "in-0.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "in-0"
      tags: ["tag:k8s"]
    n00013CNTRL:
      addresses: ["100.80.0.11","fd7a:115c:a1e0::80:b"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:34.301237664Z"
      expires: null
      hostname: "api-0"
      id: "n00013CNTRL"
      machine_key: "mkey:f9fed962092b33a45a2b01fa9a844192b220b6568161a2ae026b86d81135c758"
      name: "api-0.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "api-0"
      tags: ["tag:k8s"]
    n00014CNTRL:
      addresses: ["100.80.0.12","fd7a:115c:a1e0::80:c"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:34.797486105Z"
      expires: null
      hostname: "out-1"
      id: "n00014CNTRL"
      machine_key: "mkey:4a21e3c2f297cef760317fd6f57b069157e92b2eb0dc7866e4cd547ecc33057d"
      name: "out-1.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "out-1"
      tags: ["tag:k8s"]
    n00015CNTRL:
      addresses: ["100.80.0.13","fd7a:115c:a1e0::80:d"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:34.835702578Z"
      expires: null
      hostname: "in-1"
      id: "n00015CNTRL"
      machine_key: "mkey:047627f536c2fabad3fa55eeb3b90c0ad83e9e05e8a170c445f9431ecc19724b"
      name: "in-1.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "in-1"
      tags: ["tag:k8s"]
    n00016CNTRL:
      addresses: ["100.80.0.14","fd7a:115c:a1e0::80:e"]
      app_connector: false
      authorized: true
      created: "2026-12-30T02:41:34.851929892Z"
      expires: null
      hostname: "api-1"
      id: "n00016CNTRL"
      machine_key: "mkey:6047bdc4c1fce71e4199bd5b84067933078a4f7858da95e1ca936ddbf999ef16"
      name: "api-1.sandbox.ts.net"
      renamed: false
      routes: []
      secret: "api-1"
      tags: ["tag:k8s"]
  id_by_name:
    api-0.sandbox.ts.net: "n00013CNTRL"
    api-1.sandbox.ts.net: "n00016CNTRL"
    db.sandbox.ts.net: "n00001CNTRL"
    in-0.sandbox.ts.net: "n00012CNTRL"
    in-1.sandbox.ts.net: "n00015CNTRL"
    nas.sandbox.ts.net: "n00002CNTRL"
    office-0.sandbox.ts.net: "n00009CNTRL"
    office-1.sandbox.ts.net: "n00011CNTRL"
    out-0.sandbox.ts.net: "n00010CNTRL"
    out-1.sandbox.ts.net: "n00014CNTRL"
    postgres.sandbox.ts.net: "n00006CNTRL"
    private.sandbox.ts.net: "n00008CNTRL"
    public.sandbox.ts.net: "n00005CNTRL"
    shop-balanced.sandbox.ts.net: "n00003CNTRL"
    shop-by-address.sandbox.ts.net: "n00007CNTRL"
    shop-by-name.sandbox.ts.net: "n00004CNTRL"
  last_address: 14
  last_id: 16
services:
  approved: []
  created: 3
  defined:
    "svc:kube":
      addrs: ["100.100.0.3","fd7a:115c:a1e0::100:3"]
      annotations:
        tailscale.com/owner-references: "{\"ownerRefs\":[{\"operatorID\":\"tailspan-ea5339dc-c43f-468e-ab16-87e4b5aa888d\",\"resource\":{\"kind\":\"ProxyGroup\",\"name\":\"api\",\"uid\":\"78e0014d-9518-4983-955f-4e244071e2af\"}}]}"
      comment: "Managed from Kubernetes by Tailspan. Edits made here may be overwritten."
      name: "svc:kube"
      ports: ["tcp:443"]
      tags: ["tag:k8s"]
    "svc:queue":
      addrs: ["100.100.0.1","fd7a:115c:a1e0::100:1"]
      annotations: {"tailscale.com/owner-references":"{\"ownerRefs\":[{\"operatorID\":\"tailspan-ea5339dc-c43f-468e-ab16-87e4b5aa888d\"}]}"}
      comment: "Managed from Kubernetes by Tailspan. Edits made here may be overwritten."
      name: "svc:queue"
      ports: ["do-not-validate"]
      tags: ["tag:k8s"]
    "svc:storefront":
      addrs: ["100.100.0.2","fd7a:115c:a1e0::100:2"]
      annotations: {"tailscale.com/owner-references":"{\"ownerRefs\":[{\"operatorID\":\"tailspan-ea5339dc-c43f-468e-ab16-87e4b5aa888d\"}]}"}
      comment: "Managed from Kubernetes by Tailspan. Edits made here may be overwritten."
      name: "svc:storefront"
      ports: ["tcp:443"]
      tags: ["tag:k8s"]
  need_approval: false
  unsupported: false
--- # Namespace kube-system
apiVersion: "v1"
kind: "Namespace"
metadata: {"creationTimestamp":"2026-12-30T02:41:29Z","labels":{"kubernetes.io/metadata.name":"kube-system"},"name":"kube-system","uid":"07136c14-9267-468b-8028-7bf2b02b1b6f"}
spec: {"finalizers":["kubernetes"]}
status: {"phase":"Active"}
--- # Namespace shop
apiVersion: "v1"
kind: "Namespace"
metadata: {"creationTimestamp":"2026-12-30T02:41:32Z","labels":{"kubernetes.io/metadata.name":"shop"},"name":"shop","uid":"59f45828-a33c-497e-a5df-37f0bf16ded4"}
spec: {"finalizers":["kubernetes"]}
status: {"phase":"Active"}
--- # Namespace tailscale
apiVersion: "v1"
kind: "Namespace"
metadata: {"creationTimestamp":"2026-12-30T02:41:30Z","labels":{"kubernetes.io/metadata.name":"tailscale"},"name":"tailscale","uid":"03233bff-8905-4484-87b2-55195b853cac"}
spec: {"finalizers":["kubernetes"]}
status: {"phase":"Active"}
--- # ProxyClass production
apiVersion: "tailscale.com/v1alpha1"
kind: "ProxyClass"
metadata: {"creationTimestamp":"2026-12-30T02:41:32Z","generation":1,"name":"production","uid":"48a1eeab-1850-4e28-a068-5ce37b996559"}
spec: {"metrics":{"enable":true},"statefulSet":{"pod":{"labels":{"team":"network"},"tailscaleContainer":{"resources":{"requests":{"cpu":"50m","memory":"64Mi"}}}}}}
status: {"conditions":[{"lastTransitionTime":"2026-12-30T02:41:32Z","message":"the class is valid","observedGeneration":1,"reason":"ProxyClassValid","status":"True","type":"ProxyClassReady"}]}
--- # ProxyGroup api
apiVersion: "tailscale.com/v1alpha1"
kind: "ProxyGroup"
metadata: {"creationTimestamp":"2026-12-30T02:41:33Z","finalizers":["tailscale.com/finalizer","tailscale.com/kube-apiserver-finalizer"],"generation":1,"name":"api","uid":"78e0014d-9518-4983-955f-4e244071e2af"}
spec: {"kubeAPIServer":{"hostname":"kube","mode":"auth"},"replicas":2,"type":"kube-apiserver"}
status:
  conditions:
    - {"lastTransitionTime":"2026-12-30T02:41:34Z","message":"2 of 2 proxies are running","observedGeneration":1,"reason":"ProxyGroupAvailable","status":"True","type":"ProxyGroupAvailable"}
    - {"lastTransitionTime":"2026-12-30T02:41:33Z","message":"the group is valid","observedGeneration":1,"reason":"KubeAPIServerProxyValid","status":"True","type":"KubeAPIServerProxyValid"}
    - {"lastTransitionTime":"2026-12-30T02:41:35Z","message":"the API server is at https://kube.sandbox.ts.net","observedGeneration":1,"reason":"KubeAPIServerProxyConfigured","status":"True","type":"KubeAPIServerProxyConfigured"}
    - {"lastTransitionTime":"2026-12-30T02:41:35Z","message":"2 of 2 proxies are running","observedGeneration":1,"reason":"ProxyGroupReady","status":"True","type":"ProxyGroupReady"}
  devices: [{"hostname":"api-0","tailnetIPs":["100.80.0.11","fd7a:115c:a1e0::80:b"]},{"hostname":"api-1","tailnetIPs":["100.80.0.14","fd7a:115c:a1e0::80:e"]}]
  url: "https://kube.sandbox.ts.net"
--- # ProxyGroup in
apiVersion: "tailscale.com/v1alpha1"
kind: "ProxyGroup"
metadata: {"creationTimestamp":"2026-12-30T02:41:32Z","finalizers":["tailscale.com/finalizer"],"generation":1,"name":"in","uid":"67f7e921-e9d8-466f-a39a-9aa7c0181265"}
spec: {"replicas":2,"type":"ingress"}
status:
  conditions:
    - {"lastTransitionTime":"2026-12-30T02:41:34Z","message":"2 of 2 proxies are running","observedGeneration":1,"reason":"ProxyGroupAvailable","status":"True","type":"ProxyGroupAvailable"}
    - {"lastTransitionTime":"2026-12-30T02:41:35Z","message":"2 of 2 proxies are running","observedGeneration":1,"reason":"ProxyGroupReady","status":"True","type":"ProxyGroupReady"}
  devices: [{"hostname":"in-0","tailnetIPs":["100.80.0.10","fd7a:115c:a1e0::80:a"]},{"hostname":"in-1","tailnetIPs":["100.80.0.13","fd7a:115c:a1e0::80:d"]}]
--- # ProxyGroup out
apiVersion: "tailscale.com/v1alpha1"
kind: "ProxyGroup"
metadata: {"creationTimestamp":"2026-12-30T02:41:32Z","finalizers":["tailscale.com/finalizer"],"generation":1,"name":"out","uid":"ba4c64b7-ffdc-4455-8f14-73f0026bd7a9"}
spec: {"replicas":2,"type":"egress"}
status:
  conditions:
    - {"lastTransitionTime":"2026-12-30T02:41:34Z","message":"2 of 2 proxies are running","observedGeneration":1,"reason":"ProxyGroupAvailable","status":"True","type":"ProxyGroupAvailable"}
    - {"lastTransitionTime":"2026-12-30T02:41:35Z","message":"2 of 2 proxies are running","observedGeneration":1,"reason":"ProxyGroupReady","status":"True","type":"ProxyGroupReady"}
  devices: [{"hostname":"out-0","tailnetIPs":["100.80.0.8","fd7a:115c:a1e0::80:8"]},{"hostname":"out-1","tailnetIPs":["100.80.0.12","fd7a:115c:a1e0::80:c"]}]
--- # Connector office
apiVersion: "tailscale.com/v1alpha1"
kind: "Connector"
metadata: {"creationTimestamp":"2026-12-30T02:41:32Z","finalizers":["tailscale.com/finalizer"],"generation":1,"name":"office","uid":"4afa32e6-5329-48e1-82fe-b457f91c8b9c"}
spec: {"exitNode":true,"hostnamePrefix":"office","replicas":2,"subnetRouter":{"advertiseRoutes":["192.168.0.0/24"]}}
status:
  conditions: [{"lastTransitionTime":"2026-12-30T02:41:33Z","message":"the proxy is StatefulSet tailscale/ts-office-4abf4dc8","observedGeneration":1,"reason":"ConnectorCreated","status":"True","type":"ConnectorReady"}]
  devices: [{"hostname":"office-0.sandbox.ts.net","tailnetIPs":["100.80.0.7","fd7a:115c:a1e0::80:7"]},{"hostname":"office-1.sandbox.ts.net","tailnetIPs":["100.80.0.9","fd7a:115c:a1e0::80:9"]}]
  hostname: "office-0.sandbox.ts.net"
  isAppConnector: false
  isExitNode: true
  subnetRoutes: "192.168.0.0/24"
  tailnetIPs: ["100.80.0.7","fd7a:115c:a1e0::80:7"]
--- # DNSConfig ts-dns
apiVersion: "tailscale.com/v1alpha1"
kind: "DNSConfig"
metadata: {"creationTimestamp":"2026-12-30T02:41:32Z","finalizers":["tailscale.com/finalizer"],"generation":1,"name":"ts-dns","uid":"5953c856-5fc4-440e-8b05-820a1474c013"}
spec: {"nameserver":{}}
status: {"conditions":[{"lastTransitionTime":"2026-12-30T02:41:32Z","message":"NameserverCreated","observedGeneration":1,"reason":"NameserverCreated","status":"True","type":"NameserverReady"}],"nameserver":{"ip":"10.96.219.236"}}
--- # Ingress shop/in-web
apiVersion: "networking.k8s.io/v1"
kind: "Ingress"
metadata:
  annotations: {"tailscale.com/proxy-group":"in"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/ingress-pg-finalizer"]
  generation: 1
  name: "in-web"
  namespace: "shop"
  uid: "eb41d432-4d84-4f1d-a641-e95309f62eae"
spec: {"defaultBackend":{"service":{"name":"web","port":{"number":80}}},"ingressClassName":"tailscale","tls":[{"hosts":["storefront"]}]}
status: {"loadBalancer":{"ingress":[{"hostname":"storefront.sandbox.ts.net","ports":[{"port":443,"protocol":"TCP"}]}]}}
--- # Ingress shop/private
apiVersion: "networking.k8s.io/v1"
kind: "Ingress"
metadata: {"creationTimestamp":"2026-12-30T02:41:32Z","finalizers":["tailscale.com/finalizer"],"generation":1,"name":"private","namespace":"shop","uid":"39c697e7-c550-4ca5-9fa6-438171e95760"}
spec:
  ingressClassName: "tailscale"
  rules: [{"http":{"paths":[{"backend":{"service":{"name":"web","port":{"name":"http"}}},"path":"/","pathType":"Prefix"},{"backend":{"service":{"name":"web","port":{"number":80}}},"path":"/login","pathType":"Exact"}]}}]
  tls: [{"hosts":["private"]}]
status: {"loadBalancer":{"ingress":[{"hostname":"private.sandbox.ts.net","ports":[{"port":443,"protocol":"TCP"}]}]}}
--- # Ingress shop/public
apiVersion: "networking.k8s.io/v1"
kind: "Ingress"
metadata: {"annotations":{"tailscale.com/funnel":"true"},"creationTimestamp":"2026-12-30T02:41:32Z","finalizers":["tailscale.com/finalizer"],"generation":1,"name":"public","namespace":"shop","uid":"25822411-de99-4c36-a5ef-4227e4df2076"}
spec: {"defaultBackend":{"service":{"name":"web","port":{"number":80}}},"ingressClassName":"tailscale","tls":[{"hosts":["public"]}]}
status: {"loadBalancer":{"ingress":[{"hostname":"public.sandbox.ts.net","ports":[{"port":443,"protocol":"TCP"}]}]}}
--- # Service shop/balanced
apiVersion: "v1"
kind: "Service"
metadata:
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/finalizer"]
  managedFields:
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1: {"f:spec":{"f:loadBalancerClass":{},"f:ports":{"k:{\"port\":1883,\"protocol\":\"TCP\"}":{".":{},"f:port":{}}},"f:type":{}}}
      manager: "sandbox-user"
      operation: "Apply"
      time: "2026-12-30T02:41:32Z"
    - {"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"tailscale.com/finalizer\"":{}}}},"manager":"tailspan-provisioner","operation":"Update","time":"2026-12-30T02:41:32Z"}
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1: {"f:status":{"f:conditions":{".":{},"k:{\"type\":\"TailscaleProxyReady\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}},"f:loadBalancer":{"f:ingress":{}}}}
      manager: "tailspan-provisioner"
      operation: "Update"
      subresource: "status"
      time: "2026-12-30T02:41:33Z"
  name: "balanced"
  namespace: "shop"
  uid: "42188734-8f7a-46bf-b1df-34b3b82948f9"
spec:
  allocateLoadBalancerNodePorts: true
  clusterIP: "10.96.28.192"
  clusterIPs: ["10.96.28.192"]
  externalTrafficPolicy: "Cluster"
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4"]
  ipFamilyPolicy: "SingleStack"
  loadBalancerClass: "tailscale"
  ports: [{"nodePort":32550,"port":1883,"protocol":"TCP","targetPort":1883}]
  sessionAffinity: "None"
  type: "LoadBalancer"
status:
  conditions: [{"lastTransitionTime":"2026-12-30T02:41:33Z","message":"the proxy is Pod tailscale/ts-balanced-6d599718-0","reason":"ProxyCreated","status":"True","type":"TailscaleProxyReady"}]
  loadBalancer: {"ingress":[{"hostname":"shop-balanced.sandbox.ts.net"},{"ip":"100.80.0.1","ipMode":"VIP"}]}
--- # Service shop/by-address
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailscale.com/tailnet-ip":"100.64.0.9"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/finalizer"]
  managedFields:
    - {"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:tailscale.com/tailnet-ip":{}}},"f:spec":{"f:type":{}}},"manager":"sandbox-user","operation":"Apply","time":"2026-12-30T02:41:32Z"}
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1: {"f:metadata":{"f:finalizers":{".":{},"v:\"tailscale.com/finalizer\"":{}}},"f:spec":{"f:externalName":{}}}
      manager: "tailspan-provisioner"
      operation: "Update"
      time: "2026-12-30T02:41:32Z"
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1: {"f:status":{"f:conditions":{".":{},"k:{\"type\":\"TailscaleProxyReady\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}}
      manager: "tailspan-provisioner"
      operation: "Update"
      subresource: "status"
      time: "2026-12-30T02:41:32Z"
  name: "by-address"
  namespace: "shop"
  uid: "2b7248f1-e677-4f09-a820-0de0a854865c"
spec: {"externalName":"ts-by-address-6835a84d.tailscale.svc.cluster.local","sessionAffinity":"None","type":"ExternalName"}
status: {"conditions":[{"lastTransitionTime":"2026-12-30T02:41:32Z","message":"the proxy is Pod tailscale/ts-by-address-6835a84d-0","reason":"ProxyCreated","status":"True","type":"TailscaleProxyReady"}],"loadBalancer":{}}
--- # Service shop/by-name
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailscale.com/tailnet-fqdn":"nas.sandbox.ts.net"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/finalizer"]
  managedFields:
    - {"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:tailscale.com/tailnet-fqdn":{}}},"f:spec":{"f:type":{}}},"manager":"sandbox-user","operation":"Apply","time":"2026-12-30T02:41:32Z"}
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1: {"f:metadata":{"f:finalizers":{".":{},"v:\"tailscale.com/finalizer\"":{}}},"f:spec":{"f:externalName":{}}}
      manager: "tailspan-provisioner"
      operation: "Update"
      time: "2026-12-30T02:41:32Z"
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1: {"f:status":{"f:conditions":{".":{},"k:{\"type\":\"TailscaleProxyReady\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}}
      manager: "tailspan-provisioner"
      operation: "Update"
      subresource: "status"
      time: "2026-12-30T02:41:32Z"
  name: "by-name"
  namespace: "shop"
  uid: "2c2a41a3-51fa-4419-b46d-66971155b091"
spec: {"externalName":"ts-by-name-dd2602c0.tailscale.svc.cluster.local","sessionAffinity":"None","type":"ExternalName"}
status: {"conditions":[{"lastTransitionTime":"2026-12-30T02:41:32Z","message":"the proxy is Pod tailscale/ts-by-name-dd2602c0-0","reason":"ProxyCreated","status":"True","type":"TailscaleProxyReady"}],"loadBalancer":{}}
--- # Service shop/exposed
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailscale.com/expose":"true","tailscale.com/hostname":"postgres","tailscale.com/proxy-class":"production","tailscale.com/tags":"tag:db"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/finalizer"]
  managedFields:
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1:
        "f:metadata": {"f:annotations":{"f:tailscale.com/expose":{},"f:tailscale.com/hostname":{},"f:tailscale.com/proxy-class":{},"f:tailscale.com/tags":{}}}
        "f:spec": {"f:ports":{"k:{\"port\":5432,\"protocol\":\"TCP\"}":{".":{},"f:port":{}}}}
      manager: "sandbox-user"
      operation: "Apply"
      time: "2026-12-30T02:41:32Z"
    - {"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"tailscale.com/finalizer\"":{}}}},"manager":"tailspan-provisioner","operation":"Update","time":"2026-12-30T02:41:32Z"}
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1: {"f:status":{"f:conditions":{".":{},"k:{\"type\":\"TailscaleProxyReady\"}":{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}}}}
      manager: "tailspan-provisioner"
      operation: "Update"
      subresource: "status"
      time: "2026-12-30T02:41:32Z"
  name: "exposed"
  namespace: "shop"
  uid: "81007c0c-43cc-4b93-a93a-5fb8beb3eb0f"
spec:
  clusterIP: "10.96.204.4"
  clusterIPs: ["10.96.204.4"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4"]
  ipFamilyPolicy: "SingleStack"
  ports: [{"port":5432,"protocol":"TCP","targetPort":5432}]
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"conditions":[{"lastTransitionTime":"2026-12-30T02:41:32Z","message":"the proxy is Pod tailscale/ts-exposed-2d68de7a-0","reason":"ProxyCreated","status":"True","type":"TailscaleProxyReady"}],"loadBalancer":{}}
--- # Service shop/in-queue
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailscale.com/hostname":"queue","tailscale.com/proxy-group":"in"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/service-pg-finalizer"]
  managedFields:
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1: {"f:metadata":{"f:annotations":{"f:tailscale.com/hostname":{},"f:tailscale.com/proxy-group":{}}},"f:spec":{"f:loadBalancerClass":{},"f:ports":{"k:{\"port\":5672,\"protocol\":\"TCP\"}":{".":{},"f:port":{}}},"f:type":{}}}
      manager: "sandbox-user"
      operation: "Apply"
      time: "2026-12-30T02:41:32Z"
    - {"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"tailscale.com/service-pg-finalizer\"":{}}}},"manager":"tailspan-provisioner","operation":"Update","time":"2026-12-30T02:41:34Z"}
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1:
        "f:status":
          "f:conditions":
            ".": {}
            "k:{\"type\":\"TailscaleIngressSvcConfigured\"}": {".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}
            "k:{\"type\":\"TailscaleIngressSvcValid\"}": {".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}
          "f:loadBalancer": {"f:ingress":{}}
      manager: "tailspan-provisioner"
      operation: "Update"
      subresource: "status"
      time: "2026-12-30T02:41:35Z"
  name: "in-queue"
  namespace: "shop"
  uid: "53f5a354-73ff-4c7d-9cb0-7a72d2df871a"
spec:
  allocateLoadBalancerNodePorts: true
  clusterIP: "10.96.92.54"
  clusterIPs: ["10.96.92.54"]
  externalTrafficPolicy: "Cluster"
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4"]
  ipFamilyPolicy: "SingleStack"
  loadBalancerClass: "tailscale"
  ports: [{"nodePort":30657,"port":5672,"protocol":"TCP","targetPort":5672}]
  sessionAffinity: "None"
  type: "LoadBalancer"
status:
  conditions:
    - {"lastTransitionTime":"2026-12-30T02:41:32Z","message":"the Service is valid","reason":"IngressSvcValid","status":"True","type":"TailscaleIngressSvcValid"}
    - {"lastTransitionTime":"2026-12-30T02:41:35Z","message":"ProxyGroup in serves it as queue.sandbox.ts.net","reason":"IngressSvcConfigured","status":"True","type":"TailscaleIngressSvcConfigured"}
  loadBalancer: {"ingress":[{"hostname":"queue.sandbox.ts.net","ip":"100.100.0.1","ipMode":"VIP"}]}
--- # Service shop/out-by-address
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailscale.com/proxy-group":"out","tailscale.com/tailnet-ip":"100.64.0.9"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/finalizer"]
  managedFields:
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1: {"f:metadata":{"f:annotations":{"f:tailscale.com/proxy-group":{},"f:tailscale.com/tailnet-ip":{}}},"f:spec":{"f:ports":{"k:{\"port\":6379,\"protocol\":\"TCP\"}":{".":{},"f:port":{}}},"f:type":{}}}
      manager: "sandbox-user"
      operation: "Apply"
      time: "2026-12-30T02:41:32Z"
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1: {"f:metadata":{"f:finalizers":{".":{},"v:\"tailscale.com/finalizer\"":{}}},"f:spec":{"f:externalName":{}}}
      manager: "tailspan-egress"
      operation: "Update"
      time: "2026-12-30T02:41:32Z"
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1:
        "f:status":
          "f:conditions":
            ".": {}
            "k:{\"type\":\"TailscaleEgressSvcConfigured\"}": {".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}
            "k:{\"type\":\"TailscaleEgressSvcReady\"}": {".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}
            "k:{\"type\":\"TailscaleEgressSvcValid\"}": {".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}
      manager: "tailspan-egress"
      operation: "Update"
      subresource: "status"
      time: "2026-12-30T02:41:35Z"
  name: "out-by-address"
  namespace: "shop"
  uid: "a83d6ac1-692d-4348-98b5-220eb683a67c"
spec: {"externalName":"ts-out-by-address-3762853a.tailscale.svc.cluster.local","ports":[{"port":6379,"protocol":"TCP","targetPort":6379}],"sessionAffinity":"None","type":"ExternalName"}
status:
  conditions:
    - {"lastTransitionTime":"2026-12-30T02:41:35Z","message":"the Service's annotations and ports are valid","reason":"EgressSvcValid","status":"True","type":"TailscaleEgressSvcValid"}
    - lastTransitionTime: "2026-12-30T02:41:35Z"
      message: "ProxyGroup out has its entry"
      reason: "ConfiguredFor:ProxyGroup:out:Config:cb62fc0fde05ec972b7fe88e1282c6f043e171c011b7ab58c0ae4ea337940885"
      status: "True"
      type: "TailscaleEgressSvcConfigured"
    - {"lastTransitionTime":"2026-12-30T02:41:35Z","message":"2 of 2 replicas can route traffic","reason":"ReadyToRouteTraffic","status":"True","type":"TailscaleEgressSvcReady"}
  loadBalancer: {}
--- # Service shop/out-by-name
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailscale.com/proxy-group":"out","tailscale.com/tailnet-fqdn":"db.sandbox.ts.net"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/finalizer"]
  managedFields:
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1:
        "f:metadata": {"f:annotations":{"f:tailscale.com/proxy-group":{},"f:tailscale.com/tailnet-fqdn":{}}}
        "f:spec": {"f:ports":{"k:{\"port\":53,\"protocol\":\"UDP\"}":{".":{},"f:name":{},"f:port":{},"f:protocol":{}},"k:{\"port\":5432,\"protocol\":\"TCP\"}":{".":{},"f:name":{},"f:port":{}}},"f:type":{}}
      manager: "sandbox-user"
      operation: "Apply"
      time: "2026-12-30T02:41:32Z"
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1: {"f:metadata":{"f:finalizers":{".":{},"v:\"tailscale.com/finalizer\"":{}}},"f:spec":{"f:externalName":{}}}
      manager: "tailspan-egress"
      operation: "Update"
      time: "2026-12-30T02:41:32Z"
    - apiVersion: "v1"
      fieldsType: "FieldsV1"
      fieldsV1:
        "f:status":
          "f:conditions":
            ".": {}
            "k:{\"type\":\"TailscaleEgressSvcConfigured\"}": {".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}
            "k:{\"type\":\"TailscaleEgressSvcReady\"}": {".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}
            "k:{\"type\":\"TailscaleEgressSvcValid\"}": {".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}
      manager: "tailspan-egress"
      operation: "Update"
      subresource: "status"
      time: "2026-12-30T02:41:35Z"
  name: "out-by-name"
  namespace: "shop"
  uid: "1dc3b553-be72-4bb1-b7db-a1ef08854481"
spec:
  externalName: "ts-out-by-name-ce56a4b5.tailscale.svc.cluster.local"
  ports: [{"name":"sql","port":5432,"protocol":"TCP","targetPort":5432},{"name":"dns","port":53,"protocol":"UDP","targetPort":53}]
  sessionAffinity: "None"
  type: "ExternalName"
status:
  conditions:
    - {"lastTransitionTime":"2026-12-30T02:41:35Z","message":"the Service's annotations and ports are valid","reason":"EgressSvcValid","status":"True","type":"TailscaleEgressSvcValid"}
    - lastTransitionTime: "2026-12-30T02:41:35Z"
      message: "ProxyGroup out has its entry"
      reason: "ConfiguredFor:ProxyGroup:out:Config:d91f67d16646d35ee7a804f27303a3c3f8723dc4a87a3d376051f7bd71522ed8"
      status: "True"
      type: "TailscaleEgressSvcConfigured"
    - {"lastTransitionTime":"2026-12-30T02:41:35Z","message":"2 of 2 replicas can route traffic","reason":"ReadyToRouteTraffic","status":"True","type":"TailscaleEgressSvcReady"}
  loadBalancer: {}
--- # Service shop/web
apiVersion: "v1"
kind: "Service"
metadata:
  creationTimestamp: "2026-12-30T02:41:32Z"
  managedFields:
    - {"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:ports":{"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:name":{},"f:port":{}}}}},"manager":"sandbox-user","operation":"Apply","time":"2026-12-30T02:41:32Z"}
  name: "web"
  namespace: "shop"
  uid: "0ccb7b6e-9e41-40c9-93a9-9779d1d60a19"
spec:
  clusterIP: "10.96.174.250"
  clusterIPs: ["10.96.174.250"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4"]
  ipFamilyPolicy: "SingleStack"
  ports: [{"name":"http","port":80,"protocol":"TCP","targetPort":80}]
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # Service tailscale/nameserver
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailspan.io/added-keys":"app.kubernetes.io/component,app.kubernetes.io/name","tracing.k8s.io/traceparent":"00-29432b04f64bd96445781f66f8c27a6b-60aeb71c2459b372-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels:
    app.kubernetes.io/component: "nameserver"
    app.kubernetes.io/name: "tailscale"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "ts-dns"
    tailscale.com/parent-resource-ns: "tailscale"
    tailscale.com/parent-resource-type: "nameserver"
  name: "nameserver"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"DNSConfig","name":"ts-dns","uid":"5953c856-5fc4-440e-8b05-820a1474c013"}]
  uid: "860879df-1676-4866-b121-d9b20d2926fb"
spec:
  clusterIP: "10.96.219.236"
  clusterIPs: ["10.96.219.236"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4"]
  ipFamilyPolicy: "SingleStack"
  ports: [{"name":"udp","port":53,"protocol":"UDP","targetPort":1053},{"name":"tcp","port":53,"protocol":"TCP","targetPort":1053}]
  selector: {"app":"nameserver"}
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # Service tailscale/ts-balanced-6d599718
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-f19a59b2a6cfb456e39b35333dab199d-4f8f56e778ca64da-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"balanced","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-balanced-6d599718"
  namespace: "tailscale"
  uid: "4061c838-8a69-487d-852c-309187e3f9d4"
spec:
  clusterIP: "None"
  clusterIPs: ["None"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4","IPv6"]
  ipFamilyPolicy: "PreferDualStack"
  selector: {"app":"42188734-8f7a-46bf-b1df-34b3b82948f9"}
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # Service tailscale/ts-by-address-6835a84d
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-4503afba992a137cc2f0ae7ef5557e2c-5574fc415a810bda-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-address","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-address-6835a84d"
  namespace: "tailscale"
  uid: "0e4ce1da-be02-4afa-83bc-754cba044121"
spec:
  clusterIP: "None"
  clusterIPs: ["None"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4","IPv6"]
  ipFamilyPolicy: "PreferDualStack"
  selector: {"app":"2b7248f1-e677-4f09-a820-0de0a854865c"}
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # Service tailscale/ts-by-name-dd2602c0
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailscale.com/magic-dnsname":"nas.sandbox.ts.net","tracing.k8s.io/traceparent":"00-ea2de69ea96674d15e95894e9acc758d-67adef4154e07e04-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/dns-records-reconciler"]
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-name","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-name-dd2602c0"
  namespace: "tailscale"
  uid: "4c9a8ce4-cb58-401c-a3ed-14a6707f3c33"
spec:
  clusterIP: "None"
  clusterIPs: ["None"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4","IPv6"]
  ipFamilyPolicy: "PreferDualStack"
  selector: {"app":"2c2a41a3-51fa-4419-b46d-66971155b091"}
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # Service tailscale/ts-exposed-2d68de7a
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-4f720c29daba88cac4684280c6137db1-53168d574647b820-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"exposed","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-exposed-2d68de7a"
  namespace: "tailscale"
  uid: "546e7057-0be9-43e3-8b0c-14615752c9ec"
spec:
  clusterIP: "None"
  clusterIPs: ["None"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4","IPv6"]
  ipFamilyPolicy: "PreferDualStack"
  selector: {"app":"81007c0c-43cc-4b93-a93a-5fb8beb3eb0f"}
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # Service tailscale/ts-exposed-2d68de7a-metrics
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailspan.io/added-keys":"ts_prom_job,ts_proxy_parent_name,ts_proxy_parent_namespace,ts_proxy_type","tracing.k8s.io/traceparent":"00-4f720c29daba88cac4684280c6137db1-bdb0337db4fa968e-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels:
    tailscale.com/managed: "true"
    tailscale.com/metrics-target: "ts-exposed-2d68de7a"
    ts_prom_job: "ts_ingress_service_shop_exposed"
    ts_proxy_parent_name: "exposed"
    ts_proxy_parent_namespace: "shop"
    ts_proxy_type: "ingress_service"
  name: "ts-exposed-2d68de7a-metrics"
  namespace: "tailscale"
  uid: "9ade89ff-85c8-4422-ac19-9139720a0c37"
spec:
  clusterIP: "10.96.109.171"
  clusterIPs: ["10.96.109.171"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4"]
  ipFamilyPolicy: "SingleStack"
  ports: [{"name":"metrics","port":9002,"protocol":"TCP","targetPort":9002}]
  selector: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"exposed","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # Service tailscale/ts-office-4abf4dc8
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-42791706150822684708aa0c8cbc28b4-fbe499dc982b4a86-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"office","tailscale.com/parent-resource-ns":"","tailscale.com/parent-resource-type":"connector"}
  name: "ts-office-4abf4dc8"
  namespace: "tailscale"
  uid: "83d23d0a-7529-4bc7-9db6-27162b560991"
spec:
  clusterIP: "None"
  clusterIPs: ["None"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4","IPv6"]
  ipFamilyPolicy: "PreferDualStack"
  selector: {"app":"4afa32e6-5329-48e1-82fe-b457f91c8b9c"}
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # Service tailscale/ts-out-by-address-3762853a
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-3c9fc7f250caf7fecc8a26eae9b3fc38-7cb696dba556db7b-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels:
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "out-by-address"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "svc"
    tailscale.com/proxy-group: "out"
    tailscale.com/svc-type: "egress"
  name: "ts-out-by-address-3762853a"
  namespace: "tailscale"
  uid: "079187d6-7743-4e67-ba8e-1cd8688f8462"
spec:
  clusterIP: "10.96.112.58"
  clusterIPs: ["10.96.112.58","fd00:10:96::4616"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4","IPv6"]
  ipFamilyPolicy: "PreferDualStack"
  ports: [{"name":"tailscale-unnamed","port":6379,"protocol":"TCP","targetPort":10635},{"name":"tailscale-health-check","port":9002,"protocol":"TCP","targetPort":9002}]
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # Service tailscale/ts-out-by-name-ce56a4b5
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailscale.com/magic-dnsname":"db.sandbox.ts.net","tracing.k8s.io/traceparent":"00-6491a3b0f2069d6d38e03e731dc248ce-8b6539efb0034498-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/dns-records-reconciler"]
  labels:
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "out-by-name"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "svc"
    tailscale.com/proxy-group: "out"
    tailscale.com/svc-type: "egress"
  name: "ts-out-by-name-ce56a4b5"
  namespace: "tailscale"
  uid: "2c00b896-6e4d-4579-94d5-53cbccda217a"
spec:
  clusterIP: "10.96.99.254"
  clusterIPs: ["10.96.99.254","fd00:10:96::c67"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4","IPv6"]
  ipFamilyPolicy: "PreferDualStack"
  ports: [{"name":"sql","port":5432,"protocol":"TCP","targetPort":10567},{"name":"dns","port":53,"protocol":"UDP","targetPort":10274},{"name":"tailscale-health-check","port":9002,"protocol":"TCP","targetPort":9002}]
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # Service tailscale/ts-private-ff9ac177
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailscale.com/magic-dnsname":"private.sandbox.ts.net","tracing.k8s.io/traceparent":"00-035ec8f37927180731a6f4548c74ddd5-04b53cb9571de267-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/dns-records-reconciler"]
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"private","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-private-ff9ac177"
  namespace: "tailscale"
  uid: "bae9952c-74b8-48a0-81e4-4bb612b43261"
spec:
  clusterIP: "None"
  clusterIPs: ["None"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4","IPv6"]
  ipFamilyPolicy: "PreferDualStack"
  selector: {"app":"39c697e7-c550-4ca5-9fa6-438171e95760"}
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # Service tailscale/ts-public-f9e0ee2e
apiVersion: "v1"
kind: "Service"
metadata:
  annotations: {"tailscale.com/magic-dnsname":"public.sandbox.ts.net","tracing.k8s.io/traceparent":"00-c9b00897b069df8cc119c97a20405a61-a740d0f383857706-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  finalizers: ["tailscale.com/dns-records-reconciler"]
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"public","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-public-f9e0ee2e"
  namespace: "tailscale"
  uid: "60c77450-c2f3-481c-b0b9-fba16744c53a"
spec:
  clusterIP: "None"
  clusterIPs: ["None"]
  internalTrafficPolicy: "Cluster"
  ipFamilies: ["IPv4","IPv6"]
  ipFamilyPolicy: "PreferDualStack"
  selector: {"app":"25822411-de99-4c36-a5ef-4227e4df2076"}
  sessionAffinity: "None"
  type: "ClusterIP"
status: {"loadBalancer":{}}
--- # EndpointSlice shop/in-queue
addressType: "IPv4"
apiVersion: "discovery.k8s.io/v1"
endpoints: [{"addresses":["10.244.9.9"],"conditions":{"ready":true}}]
kind: "EndpointSlice"
metadata: {"creationTimestamp":"2026-12-30T02:41:32Z","generation":1,"labels":{"kubernetes.io/service-name":"in-queue"},"name":"in-queue","namespace":"shop","uid":"33b5ea16-7fca-417b-90ec-675f34f6b5d7"}
ports: null
--- # EndpointSlice tailscale/ts-out-by-address-3762853a-ipv4
addressType: "IPv4"
apiVersion: "discovery.k8s.io/v1"
endpoints:
  - {"addresses":["10.244.0.10"],"conditions":{"ready":true,"serving":true,"terminating":false},"hostname":"6b74ce6a-27b0-4e75-b760-c8c8d48cffef"}
  - {"addresses":["10.244.0.14"],"conditions":{"ready":true,"serving":true,"terminating":false},"hostname":"8fb42583-056d-4395-84ef-dcea87850d6a"}
kind: "EndpointSlice"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-3c9fc7f250caf7fecc8a26eae9b3fc38-f7dd1053c494d5cb-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generation: 3
  labels:
    endpointslice.kubernetes.io/managed-by: "tailscale.com"
    kubernetes.io/service-name: "ts-out-by-address-3762853a"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "out-by-address"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "svc"
    tailscale.com/proxy-group: "out"
    tailscale.com/svc-type: "egress"
  name: "ts-out-by-address-3762853a-ipv4"
  namespace: "tailscale"
  uid: "51b06238-a029-4bcc-9f70-af6334851b0e"
ports: [{"name":"tailscale-unnamed","port":10635,"protocol":"TCP"},{"name":"tailscale-health-check","port":9002,"protocol":"TCP"}]
--- # EndpointSlice tailscale/ts-out-by-address-3762853a-ipv6
addressType: "IPv6"
apiVersion: "discovery.k8s.io/v1"
endpoints: null
kind: "EndpointSlice"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-3c9fc7f250caf7fecc8a26eae9b3fc38-94448b42d7591f6c-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generation: 1
  labels:
    endpointslice.kubernetes.io/managed-by: "tailscale.com"
    kubernetes.io/service-name: "ts-out-by-address-3762853a"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "out-by-address"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "svc"
    tailscale.com/proxy-group: "out"
    tailscale.com/svc-type: "egress"
  name: "ts-out-by-address-3762853a-ipv6"
  namespace: "tailscale"
  uid: "ee2d2b21-84aa-41fe-99ec-dfc63fea3609"
ports: [{"name":"tailscale-unnamed","port":10635,"protocol":"TCP"},{"name":"tailscale-health-check","port":9002,"protocol":"TCP"}]
--- # EndpointSlice tailscale/ts-out-by-name-ce56a4b5-ipv4
addressType: "IPv4"
apiVersion: "discovery.k8s.io/v1"
endpoints:
  - {"addresses":["10.244.0.10"],"conditions":{"ready":true,"serving":true,"terminating":false},"hostname":"6b74ce6a-27b0-4e75-b760-c8c8d48cffef"}
  - {"addresses":["10.244.0.14"],"conditions":{"ready":true,"serving":true,"terminating":false},"hostname":"8fb42583-056d-4395-84ef-dcea87850d6a"}
kind: "EndpointSlice"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-6491a3b0f2069d6d38e03e731dc248ce-781ac0f2f4bfc9e4-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generation: 3
  labels:
    endpointslice.kubernetes.io/managed-by: "tailscale.com"
    kubernetes.io/service-name: "ts-out-by-name-ce56a4b5"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "out-by-name"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "svc"
    tailscale.com/proxy-group: "out"
    tailscale.com/svc-type: "egress"
  name: "ts-out-by-name-ce56a4b5-ipv4"
  namespace: "tailscale"
  uid: "ee055a7f-fab1-4d51-8e88-ff62f6b1a2a0"
ports: [{"name":"sql","port":10567,"protocol":"TCP"},{"name":"dns","port":10274,"protocol":"UDP"},{"name":"tailscale-health-check","port":9002,"protocol":"TCP"}]
--- # EndpointSlice tailscale/ts-out-by-name-ce56a4b5-ipv6
addressType: "IPv6"
apiVersion: "discovery.k8s.io/v1"
endpoints:
  - {"addresses":["fd00:10:244::9"],"conditions":{"ready":true,"serving":true,"terminating":false},"hostname":"6b74ce6a-27b0-4e75-b760-c8c8d48cffef"}
  - {"addresses":["fd00:10:244::d"],"conditions":{"ready":true,"serving":true,"terminating":false},"hostname":"8fb42583-056d-4395-84ef-dcea87850d6a"}
kind: "EndpointSlice"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-6491a3b0f2069d6d38e03e731dc248ce-679392aafc9cf6b1-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generation: 3
  labels:
    endpointslice.kubernetes.io/managed-by: "tailscale.com"
    kubernetes.io/service-name: "ts-out-by-name-ce56a4b5"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "out-by-name"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "svc"
    tailscale.com/proxy-group: "out"
    tailscale.com/svc-type: "egress"
  name: "ts-out-by-name-ce56a4b5-ipv6"
  namespace: "tailscale"
  uid: "fc6432e9-50a8-4cfe-967f-87c65da13370"
ports: [{"name":"sql","port":10567,"protocol":"TCP"},{"name":"dns","port":10274,"protocol":"UDP"},{"name":"tailscale-health-check","port":9002,"protocol":"TCP"}]
--- # ServiceAccount tailscale/api
apiVersion: "v1"
kind: "ServiceAccount"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-a29b5009a68c60c1-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup"}
  name: "api"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"api","uid":"78e0014d-9518-4983-955f-4e244071e2af"}]
  uid: "96925790-63d3-4fa0-b41d-e6261c200a9a"
--- # ServiceAccount tailscale/in
apiVersion: "v1"
kind: "ServiceAccount"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-793fe0e1621786bcd85f65df270b9415-71cdf14d7e29e560-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup"}
  name: "in"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"in","uid":"67f7e921-e9d8-466f-a39a-9aa7c0181265"}]
  uid: "76521715-60b2-44c5-a68e-dd14e5d19354"
--- # ServiceAccount tailscale/kube-apiserver-auth-proxy
apiVersion: "v1"
kind: "ServiceAccount"
metadata: {"creationTimestamp":"2026-12-30T02:41:32Z","name":"kube-apiserver-auth-proxy","namespace":"tailscale","uid":"aad5d481-742d-4ca7-b8b0-5778bd2d7065"}
--- # ServiceAccount tailscale/nameserver
apiVersion: "v1"
kind: "ServiceAccount"
metadata:
  annotations: {"tailspan.io/added-keys":"app.kubernetes.io/component,app.kubernetes.io/name","tracing.k8s.io/traceparent":"00-29432b04f64bd96445781f66f8c27a6b-5449a9841952469a-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels:
    app.kubernetes.io/component: "nameserver"
    app.kubernetes.io/name: "tailscale"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "ts-dns"
    tailscale.com/parent-resource-ns: "tailscale"
    tailscale.com/parent-resource-type: "nameserver"
  name: "nameserver"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"DNSConfig","name":"ts-dns","uid":"5953c856-5fc4-440e-8b05-820a1474c013"}]
  uid: "6970b9da-313a-444c-8d44-cedec97ebc0a"
--- # ServiceAccount tailscale/out
apiVersion: "v1"
kind: "ServiceAccount"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-2e16747b2afb49902d6a9f5c72bb305e-f5a22dc6c331fa1c-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup"}
  name: "out"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"out","uid":"ba4c64b7-ffdc-4455-8f14-73f0026bd7a9"}]
  uid: "1651078e-949a-4d15-9438-14d4f8f02d90"
--- # ServiceAccount tailscale/ts-balanced-6d599718
apiVersion: "v1"
kind: "ServiceAccount"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-f19a59b2a6cfb456e39b35333dab199d-caac2d09d2297c7f-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"balanced","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-balanced-6d599718"
  namespace: "tailscale"
  uid: "70837f31-88b1-47a3-b4dd-9df2963286b1"
--- # ServiceAccount tailscale/ts-by-address-6835a84d
apiVersion: "v1"
kind: "ServiceAccount"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-4503afba992a137cc2f0ae7ef5557e2c-bcdf529075d9c329-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-address","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-address-6835a84d"
  namespace: "tailscale"
  uid: "a407d80b-3ee4-4562-abf0-515071121b7a"
--- # ServiceAccount tailscale/ts-by-name-dd2602c0
apiVersion: "v1"
kind: "ServiceAccount"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-ea2de69ea96674d15e95894e9acc758d-be7a6a6b3074b79c-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-name","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-name-dd2602c0"
  namespace: "tailscale"
  uid: "1c004d2d-2475-43cb-843e-fe8152fe9543"
--- # ServiceAccount tailscale/ts-exposed-2d68de7a
apiVersion: "v1"
kind: "ServiceAccount"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-4f720c29daba88cac4684280c6137db1-8715234b92b1d234-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"exposed","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-exposed-2d68de7a"
  namespace: "tailscale"
  uid: "70e9d87e-cf5f-4c17-9ab2-16cf5a28ce3f"
--- # ServiceAccount tailscale/ts-office-4abf4dc8
apiVersion: "v1"
kind: "ServiceAccount"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-42791706150822684708aa0c8cbc28b4-c605bb4477ab5134-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"office","tailscale.com/parent-resource-ns":"","tailscale.com/parent-resource-type":"connector"}
  name: "ts-office-4abf4dc8"
  namespace: "tailscale"
  uid: "92f54b1b-0987-4b4c-ac47-0e29e171bf56"
--- # ServiceAccount tailscale/ts-private-ff9ac177
apiVersion: "v1"
kind: "ServiceAccount"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-035ec8f37927180731a6f4548c74ddd5-4affd9020ef82faf-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"private","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-private-ff9ac177"
  namespace: "tailscale"
  uid: "b023f106-304a-42a6-88fb-5f2f914bbeb2"
--- # ServiceAccount tailscale/ts-public-f9e0ee2e
apiVersion: "v1"
kind: "ServiceAccount"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-c9b00897b069df8cc119c97a20405a61-78e2de2c2b655cc5-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"public","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-public-f9e0ee2e"
  namespace: "tailscale"
  uid: "245d53bd-3764-484a-b7b0-3f6755529c3b"
--- # Role tailscale/api
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-b9b22aaeb9768e97-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup"}
  name: "api"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"api","uid":"78e0014d-9518-4983-955f-4e244071e2af"}]
  uid: "7f1bd883-2f8a-4b82-aea7-0fa2e29c5370"
rules:
  - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch","get"]}
  - {"apiGroups":[""],"resourceNames":["api-0","api-1"],"resources":["secrets"],"verbs":["get","patch","update"]}
  - {"apiGroups":[""],"resourceNames":["api-0-config","api-1-config"],"resources":["secrets"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["secrets"],"verbs":["list"]}
--- # Role tailscale/in
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-793fe0e1621786bcd85f65df270b9415-d5ed3682b0a94e22-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup"}
  name: "in"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"in","uid":"67f7e921-e9d8-466f-a39a-9aa7c0181265"}]
  uid: "f95bb7f2-a3fa-4a4f-990e-21d24b6113df"
rules:
  - {"apiGroups":[""],"resources":["events"],"verbs":["create","patch","get"]}
  - {"apiGroups":[""],"resourceNames":["in-0","in-1"],"resources":["secrets"],"verbs":["get","patch","update"]}
  - {"apiGroups":[""],"resources":["secrets"],"verbs":["list"]}
--- # Role tailscale/kube.sandbox.ts.net
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-f5c2bc83e30fb24f-01"}
  creationTimestamp: "2026-12-30T02:41:34Z"
  labels: {"tailscale.com/domain":"kube.sandbox.ts.net","tailscale.com/managed":"true","tailscale.com/proxy-group":"api"}
  name: "kube.sandbox.ts.net"
  namespace: "tailscale"
  uid: "fcf049d5-b306-4960-9e20-38aa26d32e41"
rules: [{"apiGroups":[""],"resourceNames":["kube.sandbox.ts.net"],"resources":["secrets"],"verbs":["get","list","patch","update"]}]
--- # Role tailscale/out
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-2e16747b2afb49902d6a9f5c72bb305e-850bff281dedc3cc-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup"}
  name: "out"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"out","uid":"ba4c64b7-ffdc-4455-8f14-73f0026bd7a9"}]
  uid: "38734de7-7bc9-4502-b4b2-42f919002ff7"
rules: [{"apiGroups":[""],"resources":["events"],"verbs":["create","patch","get"]},{"apiGroups":[""],"resourceNames":["out-0","out-1"],"resources":["secrets"],"verbs":["get","patch","update"]}]
--- # Role tailscale/storefront.sandbox.ts.net
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-8d0345d5227a9f74e69c73ab72962924-2535e6ad5e9aa496-01"}
  creationTimestamp: "2026-12-30T02:41:34Z"
  labels: {"tailscale.com/domain":"storefront.sandbox.ts.net","tailscale.com/managed":"true","tailscale.com/proxy-group":"in"}
  name: "storefront.sandbox.ts.net"
  namespace: "tailscale"
  uid: "ff61c814-6117-4603-9c31-5abcab0de48d"
rules: [{"apiGroups":[""],"resourceNames":["storefront.sandbox.ts.net"],"resources":["secrets"],"verbs":["get","list","patch","update"]}]
--- # Role tailscale/ts-balanced-6d599718
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-f19a59b2a6cfb456e39b35333dab199d-619cc6ad3cb68922-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"balanced","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-balanced-6d599718"
  namespace: "tailscale"
  uid: "1eaf8eb5-a910-4fea-8eda-af5a5b8d868e"
rules: [{"apiGroups":[""],"resources":["events"],"verbs":["create","patch","get"]},{"apiGroups":[""],"resourceNames":["ts-balanced-6d599718-0"],"resources":["secrets"],"verbs":["get","patch","update"]}]
--- # Role tailscale/ts-by-address-6835a84d
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-4503afba992a137cc2f0ae7ef5557e2c-acd4d5df3e98859c-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-address","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-address-6835a84d"
  namespace: "tailscale"
  uid: "139b3b74-e0a9-4894-ab57-06f9c07a53c6"
rules: [{"apiGroups":[""],"resources":["events"],"verbs":["create","patch","get"]},{"apiGroups":[""],"resourceNames":["ts-by-address-6835a84d-0"],"resources":["secrets"],"verbs":["get","patch","update"]}]
--- # Role tailscale/ts-by-name-dd2602c0
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-ea2de69ea96674d15e95894e9acc758d-6ffb447c56236f76-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-name","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-name-dd2602c0"
  namespace: "tailscale"
  uid: "644278ec-9ac5-49a2-9c7b-f7eefbf2a6d8"
rules: [{"apiGroups":[""],"resources":["events"],"verbs":["create","patch","get"]},{"apiGroups":[""],"resourceNames":["ts-by-name-dd2602c0-0"],"resources":["secrets"],"verbs":["get","patch","update"]}]
--- # Role tailscale/ts-exposed-2d68de7a
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-4f720c29daba88cac4684280c6137db1-9416c37ca76bf824-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"exposed","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-exposed-2d68de7a"
  namespace: "tailscale"
  uid: "508327b9-96e1-4ab9-ae13-059cc9f2ca40"
rules: [{"apiGroups":[""],"resources":["events"],"verbs":["create","patch","get"]},{"apiGroups":[""],"resourceNames":["ts-exposed-2d68de7a-0"],"resources":["secrets"],"verbs":["get","patch","update"]}]
--- # Role tailscale/ts-office-4abf4dc8
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-42791706150822684708aa0c8cbc28b4-72b0e75fbc348413-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"office","tailscale.com/parent-resource-ns":"","tailscale.com/parent-resource-type":"connector"}
  name: "ts-office-4abf4dc8"
  namespace: "tailscale"
  uid: "a4282c28-3fd8-466a-a8fa-cf32ba8c5d97"
rules: [{"apiGroups":[""],"resources":["events"],"verbs":["create","patch","get"]},{"apiGroups":[""],"resourceNames":["ts-office-4abf4dc8-0","ts-office-4abf4dc8-1"],"resources":["secrets"],"verbs":["get","patch","update"]}]
--- # Role tailscale/ts-private-ff9ac177
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-035ec8f37927180731a6f4548c74ddd5-3dfe2dd4e35baa25-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"private","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-private-ff9ac177"
  namespace: "tailscale"
  uid: "8e9039e8-6eee-4f44-8a84-005eec0b191a"
rules: [{"apiGroups":[""],"resources":["events"],"verbs":["create","patch","get"]},{"apiGroups":[""],"resourceNames":["ts-private-ff9ac177-0"],"resources":["secrets"],"verbs":["get","patch","update"]}]
--- # Role tailscale/ts-public-f9e0ee2e
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "Role"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-c9b00897b069df8cc119c97a20405a61-ea40aa58ef5d8166-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"public","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-public-f9e0ee2e"
  namespace: "tailscale"
  uid: "c32e723d-cb0f-4c5b-a5a8-7bec4654cee3"
rules: [{"apiGroups":[""],"resources":["events"],"verbs":["create","patch","get"]},{"apiGroups":[""],"resourceNames":["ts-public-f9e0ee2e-0"],"resources":["secrets"],"verbs":["get","patch","update"]}]
--- # RoleBinding tailscale/api
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-3f45d89dd41fccac-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup"}
  name: "api"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"api","uid":"78e0014d-9518-4983-955f-4e244071e2af"}]
  uid: "ffa97620-4834-4a95-8fb1-2a2a2ce4b68a"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"api"}
subjects: [{"kind":"ServiceAccount","name":"kube-apiserver-auth-proxy","namespace":"tailscale"}]
--- # RoleBinding tailscale/in
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-793fe0e1621786bcd85f65df270b9415-17f5858eb8596db4-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup"}
  name: "in"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"in","uid":"67f7e921-e9d8-466f-a39a-9aa7c0181265"}]
  uid: "bd249433-7250-42a2-aa97-4f5e0f0b3e76"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"in"}
subjects: [{"kind":"ServiceAccount","name":"in","namespace":"tailscale"}]
--- # RoleBinding tailscale/kube.sandbox.ts.net
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-4bcf1b4b1c522d63-01"}
  creationTimestamp: "2026-12-30T02:41:34Z"
  labels: {"tailscale.com/domain":"kube.sandbox.ts.net","tailscale.com/managed":"true","tailscale.com/proxy-group":"api"}
  name: "kube.sandbox.ts.net"
  namespace: "tailscale"
  uid: "ab6023ba-a2d7-4a86-800d-abdf9d80dd91"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"kube.sandbox.ts.net"}
subjects: [{"kind":"ServiceAccount","name":"kube-apiserver-auth-proxy","namespace":"tailscale"}]
--- # RoleBinding tailscale/out
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-2e16747b2afb49902d6a9f5c72bb305e-b954207852252220-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup"}
  name: "out"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"out","uid":"ba4c64b7-ffdc-4455-8f14-73f0026bd7a9"}]
  uid: "93510a46-497e-4dbc-9b64-0a0681ec38b1"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"out"}
subjects: [{"kind":"ServiceAccount","name":"out","namespace":"tailscale"}]
--- # RoleBinding tailscale/storefront.sandbox.ts.net
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-8d0345d5227a9f74e69c73ab72962924-942708371f2bc978-01"}
  creationTimestamp: "2026-12-30T02:41:34Z"
  labels: {"tailscale.com/domain":"storefront.sandbox.ts.net","tailscale.com/managed":"true","tailscale.com/proxy-group":"in"}
  name: "storefront.sandbox.ts.net"
  namespace: "tailscale"
  uid: "c15ef5cb-a9a7-4d39-9318-eabd1b95422e"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"storefront.sandbox.ts.net"}
subjects: [{"kind":"ServiceAccount","name":"in","namespace":"tailscale"}]
--- # RoleBinding tailscale/ts-balanced-6d599718
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-f19a59b2a6cfb456e39b35333dab199d-0f3b0ac3534c74da-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"balanced","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-balanced-6d599718"
  namespace: "tailscale"
  uid: "37962576-8bdb-45d6-93cb-32bd0425eb6c"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"ts-balanced-6d599718"}
subjects: [{"kind":"ServiceAccount","name":"ts-balanced-6d599718","namespace":"tailscale"}]
--- # RoleBinding tailscale/ts-by-address-6835a84d
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-4503afba992a137cc2f0ae7ef5557e2c-42b8be273cf4bc84-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-address","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-address-6835a84d"
  namespace: "tailscale"
  uid: "ef921d3f-e764-464d-9a80-0f61e209e1c1"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"ts-by-address-6835a84d"}
subjects: [{"kind":"ServiceAccount","name":"ts-by-address-6835a84d","namespace":"tailscale"}]
--- # RoleBinding tailscale/ts-by-name-dd2602c0
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-ea2de69ea96674d15e95894e9acc758d-25e90ad8c9d13322-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-name","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-name-dd2602c0"
  namespace: "tailscale"
  uid: "cdb76f6d-f667-4190-977f-ecc54b1ae3c5"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"ts-by-name-dd2602c0"}
subjects: [{"kind":"ServiceAccount","name":"ts-by-name-dd2602c0","namespace":"tailscale"}]
--- # RoleBinding tailscale/ts-exposed-2d68de7a
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-4f720c29daba88cac4684280c6137db1-6db98d6027bbb9e7-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"exposed","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-exposed-2d68de7a"
  namespace: "tailscale"
  uid: "c15b3584-092a-4b5d-8cca-f2edb81ebc25"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"ts-exposed-2d68de7a"}
subjects: [{"kind":"ServiceAccount","name":"ts-exposed-2d68de7a","namespace":"tailscale"}]
--- # RoleBinding tailscale/ts-office-4abf4dc8
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-42791706150822684708aa0c8cbc28b4-cb39539fd2000980-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"office","tailscale.com/parent-resource-ns":"","tailscale.com/parent-resource-type":"connector"}
  name: "ts-office-4abf4dc8"
  namespace: "tailscale"
  uid: "167bca74-382f-453a-a7d1-e8749be1814e"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"ts-office-4abf4dc8"}
subjects: [{"kind":"ServiceAccount","name":"ts-office-4abf4dc8","namespace":"tailscale"}]
--- # RoleBinding tailscale/ts-private-ff9ac177
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-035ec8f37927180731a6f4548c74ddd5-0a5d4aed31c2a567-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"private","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-private-ff9ac177"
  namespace: "tailscale"
  uid: "5a5a594c-2b40-4ed3-937c-8a283d7a08f9"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"ts-private-ff9ac177"}
subjects: [{"kind":"ServiceAccount","name":"ts-private-ff9ac177","namespace":"tailscale"}]
--- # RoleBinding tailscale/ts-public-f9e0ee2e
apiVersion: "rbac.authorization.k8s.io/v1"
kind: "RoleBinding"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-c9b00897b069df8cc119c97a20405a61-5da0a3231a1d268c-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"public","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-public-f9e0ee2e"
  namespace: "tailscale"
  uid: "156af03d-f441-4d7d-a537-96ad463fda74"
roleRef: {"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"ts-public-f9e0ee2e"}
subjects: [{"kind":"ServiceAccount","name":"ts-public-f9e0ee2e","namespace":"tailscale"}]
--- # ConfigMap tailscale/dnsrecords
apiVersion: "v1"
data:
  records.json: "{\"version\":\"v1alpha1\",\"ip4\":{\"db.sandbox.ts.net\":[\"10.96.99.254\"],\"nas.sandbox.ts.net\":[\"10.244.0.4\"],\"private.sandbox.ts.net\":[\"10.244.0.9\"],\"public.sandbox.ts.net\":[\"10.244.0.5\"]},\"ip6\":{\"db.sandbox.ts.net\":[\"fd00:10:96::c67\"],\"nas.sandbox.ts.net\":[\"fd00:10:244::3\"],\"private.sandbox.ts.net\":[\"fd00:10:244::8\"],\"public.sandbox.ts.net\":[\"fd00:10:244::4\"]}}"
kind: "ConfigMap"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-035ec8f37927180731a6f4548c74ddd5-ba87c2afb87bc9b6-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels:
    app.kubernetes.io/component: "nameserver"
    app.kubernetes.io/name: "tailscale"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "ts-dns"
    tailscale.com/parent-resource-ns: "tailscale"
    tailscale.com/parent-resource-type: "nameserver"
  name: "dnsrecords"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"DNSConfig","name":"ts-dns","uid":"5953c856-5fc4-440e-8b05-820a1474c013"}]
  uid: "5fdd5ce8-cb5d-493c-961c-a592e76df436"
--- # ConfigMap tailscale/in-ingress-config
apiVersion: "v1"
binaryData:
  ingress-config.json: "{\"svc:queue\":{\"IPv4Mapping\":{\"ClusterIP\":\"10.96.92.54\",\"TailscaleServiceIP\":\"100.100.0.1\"}}}"
  serve-config.json: "{\"Services\":{\"svc:storefront\":{\"TCP\":{\"443\":{\"HTTPS\":true}},\"Web\":{\"storefront.sandbox.ts.net:443\":{\"Handlers\":{\"/\":{\"Proxy\":\"http://10.96.174.250:80/\"}}}}}}}"
kind: "ConfigMap"
metadata:
  annotations: {"tailspan.io/config-changed":"2026-12-30T02:41:34.850735617Z","tracing.k8s.io/traceparent":"00-793fe0e1621786bcd85f65df270b9415-50e63803b068e99c-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup"}
  name: "in-ingress-config"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"in","uid":"67f7e921-e9d8-466f-a39a-9aa7c0181265"}]
  uid: "530ff5af-5f6b-4a4d-ba84-ae0cadec7a4a"
--- # ConfigMap tailscale/out-egress-config
apiVersion: "v1"
binaryData:
  egress-services: "{\"shop-out-by-address\":{\"healthCheckEndpoint\":\"http://ts-out-by-address-3762853a.tailscale.svc.cluster.local:9002/healthz\",\"tailnetTarget\":{\"ip\":\"100.64.0.9\",\"fqdn\":\"\"},\"ports\":[{\"protocol\":\"TCP\",\"matchPort\":10635,\"targetPort\":6379}]},\"shop-out-by-name\":{\"healthCheckEndpoint\":\"http://ts-out-by-name-ce56a4b5.tailscale.svc.cluster.local:9002/healthz\",\"tailnetTarget\":{\"ip\":\"\",\"fqdn\":\"db.sandbox.ts.net\"},\"ports\":[{\"protocol\":\"TCP\",\"matchPort\":10567,\"targetPort\":5432},{\"protocol\":\"UDP\",\"matchPort\":10274,\"targetPort\":53}]}}"
  hep-pings: "6"
kind: "ConfigMap"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-3c9fc7f250caf7fecc8a26eae9b3fc38-5ba05a4cb859b93d-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup"}
  name: "out-egress-config"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"out","uid":"ba4c64b7-ffdc-4455-8f14-73f0026bd7a9"}]
  uid: "8ef1c552-5f47-4bc7-b022-1eef03ba8ce7"
--- # ConfigMap tailscale/ts-service-kube
apiVersion: "v1"
data: {"addresses":"100.100.0.3,fd7a:115c:a1e0::100:3","domain":"kube.sandbox.ts.net","group":"api","owner":"tailspan-ea5339dc-c43f-468e-ab16-87e4b5aa888d","phase":"registered","ports":"tcp:443","service":"svc:kube","tags":"tag:k8s"}
kind: "ConfigMap"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-3b545479bb64e2d3-01"}
  creationTimestamp: "2026-12-30T02:41:34Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup","tailspan.io/claim":"true"}
  name: "ts-service-kube"
  namespace: "tailscale"
  uid: "71d95b8a-92fd-4798-9844-79c311806a57"
--- # ConfigMap tailscale/ts-service-queue
apiVersion: "v1"
data:
  addresses: "100.100.0.1,fd7a:115c:a1e0::100:1"
  domain: "queue.sandbox.ts.net"
  group: "in"
  mapping.json: "{\"IPv4Mapping\":{\"ClusterIP\":\"10.96.92.54\",\"TailscaleServiceIP\":\"100.100.0.1\"}}"
  owner: "tailspan-ea5339dc-c43f-468e-ab16-87e4b5aa888d"
  phase: "registered"
  ports: "do-not-validate"
  service: "svc:queue"
  tags: "tag:k8s"
kind: "ConfigMap"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-63e5747e1af46973794c2784a6949b86-85eeedd534663cb4-01"}
  creationTimestamp: "2026-12-30T02:41:34Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in-queue","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc","tailspan.io/claim":"true"}
  name: "ts-service-queue"
  namespace: "tailscale"
  uid: "ea5339dc-c43f-468e-ab16-87e4b5aa888d"
--- # ConfigMap tailscale/ts-service-storefront
apiVersion: "v1"
data:
  addresses: "100.100.0.2,fd7a:115c:a1e0::100:2"
  domain: "storefront.sandbox.ts.net"
  group: "in"
  owner: "tailspan-ea5339dc-c43f-468e-ab16-87e4b5aa888d"
  phase: "registered"
  ports: "tcp:443"
  serve.json: "{\"TCP\":{\"443\":{\"HTTPS\":true}},\"Web\":{\"storefront.sandbox.ts.net:443\":{\"Handlers\":{\"/\":{\"Proxy\":\"http://10.96.174.250:80/\"}}}}}"
  service: "svc:storefront"
  tags: "tag:k8s"
kind: "ConfigMap"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-8d0345d5227a9f74e69c73ab72962924-c2653dc44178fec8-01"}
  creationTimestamp: "2026-12-30T02:41:34Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in-web","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress","tailspan.io/claim":"true"}
  name: "ts-service-storefront"
  namespace: "tailscale"
  uid: "0b42884e-cc0f-4586-af17-6f50a11c9e71"
--- # Secret tailscale/api-0
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:de1cbbe386356a33642fee5c7a4a3df4173a112b59bb709bdc5ff0f12ce21f5c"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00013CNTRL\"}}"
  device_fqdn: "api-0.sandbox.ts.net."
  device_id: "n00013CNTRL"
  device_ips: "[\"100.80.0.11\",\"fd7a:115c:a1e0::80:b\"]"
  pod_uid: "8e881e90-04c0-4c29-b58a-b7b06a532815"
  profile-a1b2: "{\"AdvertiseServices\":[\"svc:kube\"],\"Config\":{\"NodeID\":\"n00013CNTRL\",\"PrivateNodeKey\":\"privkey:a5cbc23a64f631eb28b6d6f4a718e3c8b838e04c878e5dcf8bda5aff22e39a40\",\"UserProfile\":{\"LoginName\":\"api-0.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-bb53c788ba721298-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"state"}
  name: "api-0"
  namespace: "tailscale"
  uid: "ca707013-27de-4b3e-9051-8d31a469bf88"
type: "Opaque"
--- # Secret tailscale/api-0-config
apiVersion: "v1"
data:
  config.hujson: "{\"APIServerProxy\":{\"Enabled\":true,\"IssueCerts\":true,\"Mode\":\"auth\",\"ServiceName\":\"svc:kube\"},\"AcceptRoutes\":false,\"AdvertiseServices\":[\"svc:kube\"],\"App\":\"k8s-operator-proxygroup-kube-apiserver\",\"HealthCheckEnabled\":true,\"Hostname\":\"api-0\",\"LocalPort\":9002,\"LogLevel\":\"info\",\"MetricsEnabled\":false,\"ServerURL\":\"$LOGIN_SERVER\",\"State\":\"kube:api-0\",\"StaticEndpoints\":[],\"Version\":\"v1alpha1\"}"
kind: "Secret"
metadata:
  annotations: {"tailspan.io/config-changed":"2026-12-30T02:41:34.945357088Z","tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-6500fbb4e0743462-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"config"}
  name: "api-0-config"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"api","uid":"78e0014d-9518-4983-955f-4e244071e2af"}]
  uid: "8b22215c-0ddd-4015-97e9-2878625bd301"
type: "Opaque"
--- # Secret tailscale/api-1
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:559beb8365232ba17e126afde02ee8599aa8947ca039b9513979abe058bdce08"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00016CNTRL\"}}"
  device_fqdn: "api-1.sandbox.ts.net."
  device_id: "n00016CNTRL"
  device_ips: "[\"100.80.0.14\",\"fd7a:115c:a1e0::80:e\"]"
  pod_uid: "5ee5a26c-5d35-4362-ada2-7ed4784e3f60"
  profile-a1b2: "{\"AdvertiseServices\":[\"svc:kube\"],\"Config\":{\"NodeID\":\"n00016CNTRL\",\"PrivateNodeKey\":\"privkey:80d8798977dc4b7e160c9dbc7c6db62f3ba1b71376507537137d1fdaf83a4a6f\",\"UserProfile\":{\"LoginName\":\"api-1.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-74f814ab8c1a8a24-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"state"}
  name: "api-1"
  namespace: "tailscale"
  uid: "2a7c7ca2-d80c-47cf-b525-66249edd7d05"
type: "Opaque"
--- # Secret tailscale/api-1-config
apiVersion: "v1"
data:
  config.hujson: "{\"APIServerProxy\":{\"Enabled\":true,\"IssueCerts\":false,\"Mode\":\"auth\",\"ServiceName\":\"svc:kube\"},\"AcceptRoutes\":false,\"AdvertiseServices\":[\"svc:kube\"],\"App\":\"k8s-operator-proxygroup-kube-apiserver\",\"HealthCheckEnabled\":true,\"Hostname\":\"api-1\",\"LocalPort\":9002,\"LogLevel\":\"info\",\"MetricsEnabled\":false,\"ServerURL\":\"$LOGIN_SERVER\",\"State\":\"kube:api-1\",\"StaticEndpoints\":[],\"Version\":\"v1alpha1\"}"
kind: "Secret"
metadata:
  annotations: {"tailspan.io/config-changed":"2026-12-30T02:41:34.945533318Z","tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-2ff24515def86745-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"config"}
  name: "api-1-config"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"api","uid":"78e0014d-9518-4983-955f-4e244071e2af"}]
  uid: "1111a4e9-0425-43b8-9aa6-4c1ff64050d2"
type: "Opaque"
--- # Secret tailscale/in-0
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:3e4b7bc7eb6448f53dfe74152351927b4294e4b1413fecf4250732e84106823e"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00012CNTRL\"}}"
  device_fqdn: "in-0.sandbox.ts.net."
  device_id: "n00012CNTRL"
  device_ips: "[\"100.80.0.10\",\"fd7a:115c:a1e0::80:a\"]"
  https_endpoint: "in-0.sandbox.ts.net"
  ingress-config.json: "{\"configs\":{\"svc:queue\":{\"IPv4Mapping\":{\"ClusterIP\":\"10.96.92.54\",\"TailscaleServiceIP\":\"100.100.0.1\"}}},\"podIPv4\":\"10.244.0.11\",\"podIPv6\":\"fd00:10:244::a\"}"
  pod_uid: "637ff15e-78ed-409c-ab90-ca3d039f1ac5"
  profile-a1b2: "{\"AdvertiseServices\":[\"svc:queue\",\"svc:storefront\"],\"Config\":{\"NodeID\":\"n00012CNTRL\",\"PrivateNodeKey\":\"privkey:2a69b1b05a8366338791e5661e3ef95e73c3020df52ba190b2bd952b1260e3ef\",\"UserProfile\":{\"LoginName\":\"in-0.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-793fe0e1621786bcd85f65df270b9415-a960efaae9d97f80-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"state"}
  name: "in-0"
  namespace: "tailscale"
  uid: "275ee7bb-db20-4fd6-a43e-cc5c04658ec1"
type: "Opaque"
--- # Secret tailscale/in-0-config
apiVersion: "v1"
data: {"cap-106.hujson":"{\"AdvertiseServices\":[\"svc:queue\",\"svc:storefront\"],\"Hostname\":\"in-0\",\"Locked\":false,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"}
kind: "Secret"
metadata:
  annotations: {"tailspan.io/config-changed":"2026-12-30T02:41:34.990974243Z","tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-793fe0e1621786bcd85f65df270b9415-d989fea905b63c6f-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"config"}
  name: "in-0-config"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"in","uid":"67f7e921-e9d8-466f-a39a-9aa7c0181265"}]
  uid: "01fb0e4b-efa8-49fe-9bbe-a6317a18c375"
type: "Opaque"
--- # Secret tailscale/in-1
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:e294aae6a582e0c57aa31d5ac38ca441c3f59a270510be65a64560876bc14443"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00015CNTRL\"}}"
  device_fqdn: "in-1.sandbox.ts.net."
  device_id: "n00015CNTRL"
  device_ips: "[\"100.80.0.13\",\"fd7a:115c:a1e0::80:d\"]"
  https_endpoint: "in-1.sandbox.ts.net"
  ingress-config.json: "{\"configs\":{\"svc:queue\":{\"IPv4Mapping\":{\"ClusterIP\":\"10.96.92.54\",\"TailscaleServiceIP\":\"100.100.0.1\"}}},\"podIPv4\":\"10.244.0.15\",\"podIPv6\":\"fd00:10:244::e\"}"
  pod_uid: "8fe9871e-fedb-4ccc-b2a4-05fe1b1770b5"
  profile-a1b2: "{\"AdvertiseServices\":[\"svc:queue\",\"svc:storefront\"],\"Config\":{\"NodeID\":\"n00015CNTRL\",\"PrivateNodeKey\":\"privkey:81679d31b1221ee242ed0623c6316906fc8ef2949ed627861f4c0aa1a07b43b9\",\"UserProfile\":{\"LoginName\":\"in-1.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-793fe0e1621786bcd85f65df270b9415-a6f3dc42de7d5f4c-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"state"}
  name: "in-1"
  namespace: "tailscale"
  uid: "31c9cadf-8347-4ad2-bdbb-89dbb01c6ccb"
type: "Opaque"
--- # Secret tailscale/in-1-config
apiVersion: "v1"
data: {"cap-106.hujson":"{\"AdvertiseServices\":[\"svc:queue\",\"svc:storefront\"],\"Hostname\":\"in-1\",\"Locked\":false,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"}
kind: "Secret"
metadata:
  annotations: {"tailspan.io/config-changed":"2026-12-30T02:41:35.138192925Z","tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-793fe0e1621786bcd85f65df270b9415-13a5d9458f6518e4-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"config"}
  name: "in-1-config"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"in","uid":"67f7e921-e9d8-466f-a39a-9aa7c0181265"}]
  uid: "d23060e3-5d9c-49da-874d-633fba2c206a"
type: "Opaque"
--- # Secret tailscale/kube.sandbox.ts.net
apiVersion: "v1"
data: {"tls.crt":"","tls.key":""}
kind: "Secret"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-e40be39ce1855a91-01"}
  creationTimestamp: "2026-12-30T02:41:34Z"
  labels:
    tailscale.com/domain: "kube.sandbox.ts.net"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "api"
    tailscale.com/parent-resource-type: "proxygroup"
    tailscale.com/proxy-group: "api"
    tailscale.com/secret-type: "certs"
  name: "kube.sandbox.ts.net"
  namespace: "tailscale"
  uid: "2c39a1b1-f473-4263-b653-a5f6739c2d8d"
type: "kubernetes.io/tls"
--- # Secret tailscale/out-0
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:02683efa5a00fcf3a7a2c26e56bf8727b2d87fa9a774ccf1adca0156b3b82c02"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00010CNTRL\"}}"
  device_fqdn: "out-0.sandbox.ts.net."
  device_id: "n00010CNTRL"
  device_ips: "[\"100.80.0.8\",\"fd7a:115c:a1e0::80:8\"]"
  egress-services: "{\"podIPv4\":\"10.244.0.10\",\"podIPv6\":\"fd00:10:244::9\",\"services\":{\"shop-out-by-address\":{\"ports\":[{\"matchPort\":10635,\"protocol\":\"TCP\",\"targetPort\":6379}],\"tailnetTarget\":{\"fqdn\":\"\",\"ip\":\"100.64.0.9\"},\"tailnetTargetIPs\":[\"100.64.0.9\"]},\"shop-out-by-name\":{\"ports\":[{\"matchPort\":10274,\"protocol\":\"UDP\",\"targetPort\":53},{\"matchPort\":10567,\"protocol\":\"TCP\",\"targetPort\":5432}],\"tailnetTarget\":{\"fqdn\":\"db.sandbox.ts.net\",\"ip\":\"\"},\"tailnetTargetIPs\":[\"100.64.0.9\",\"fd7a:115c:a1e0::9\"]}}}"
  pod_uid: "6b74ce6a-27b0-4e75-b760-c8c8d48cffef"
  profile-a1b2: "{\"Config\":{\"NodeID\":\"n00010CNTRL\",\"PrivateNodeKey\":\"privkey:3d7ce1b12c2ffdff30b63936858633004bbd18cb4fa41f6deb5e1a3b07d19497\",\"UserProfile\":{\"LoginName\":\"out-0.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-2e16747b2afb49902d6a9f5c72bb305e-2a257ce514f5cedd-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"state"}
  name: "out-0"
  namespace: "tailscale"
  uid: "71c27af3-9d61-402b-aad5-a2f5892a0dd0"
type: "Opaque"
--- # Secret tailscale/out-0-config
apiVersion: "v1"
data: {"cap-106.hujson":"{\"Hostname\":\"out-0\",\"Locked\":false,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"}
kind: "Secret"
metadata:
  annotations: {"tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-2e16747b2afb49902d6a9f5c72bb305e-42d46b4538850f10-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"config"}
  name: "out-0-config"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"out","uid":"ba4c64b7-ffdc-4455-8f14-73f0026bd7a9"}]
  uid: "370bdf38-4c01-4d02-b293-9d754e4ea70e"
type: "Opaque"
--- # Secret tailscale/out-1
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:af14cd7dc23233440888dd1b23534d443fd58a636aa4816bd4633841418fc17b"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00014CNTRL\"}}"
  device_fqdn: "out-1.sandbox.ts.net."
  device_id: "n00014CNTRL"
  device_ips: "[\"100.80.0.12\",\"fd7a:115c:a1e0::80:c\"]"
  egress-services: "{\"podIPv4\":\"10.244.0.14\",\"podIPv6\":\"fd00:10:244::d\",\"services\":{\"shop-out-by-address\":{\"ports\":[{\"matchPort\":10635,\"protocol\":\"TCP\",\"targetPort\":6379}],\"tailnetTarget\":{\"fqdn\":\"\",\"ip\":\"100.64.0.9\"},\"tailnetTargetIPs\":[\"100.64.0.9\"]},\"shop-out-by-name\":{\"ports\":[{\"matchPort\":10274,\"protocol\":\"UDP\",\"targetPort\":53},{\"matchPort\":10567,\"protocol\":\"TCP\",\"targetPort\":5432}],\"tailnetTarget\":{\"fqdn\":\"db.sandbox.ts.net\",\"ip\":\"\"},\"tailnetTargetIPs\":[\"100.64.0.9\",\"fd7a:115c:a1e0::9\"]}}}"
  pod_uid: "8fb42583-056d-4395-84ef-dcea87850d6a"
  profile-a1b2: "{\"Config\":{\"NodeID\":\"n00014CNTRL\",\"PrivateNodeKey\":\"privkey:2129262150d5ca86efbad1283e0f738376f067ae79842ed7ee602ea72b231e69\",\"UserProfile\":{\"LoginName\":\"out-1.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-2e16747b2afb49902d6a9f5c72bb305e-ff16be44cd9fc3a6-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"state"}
  name: "out-1"
  namespace: "tailscale"
  uid: "6a22814d-9af2-4b0d-ab0b-b933ce4299f4"
type: "Opaque"
--- # Secret tailscale/out-1-config
apiVersion: "v1"
data: {"cap-106.hujson":"{\"Hostname\":\"out-1\",\"Locked\":false,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"}
kind: "Secret"
metadata:
  annotations: {"tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-2e16747b2afb49902d6a9f5c72bb305e-85ca654318bb81b7-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup","tailscale.com/secret-type":"config"}
  name: "out-1-config"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"out","uid":"ba4c64b7-ffdc-4455-8f14-73f0026bd7a9"}]
  uid: "8267fc40-07f5-493e-8435-9fe5f3867a55"
type: "Opaque"
--- # Secret tailscale/storefront.sandbox.ts.net
apiVersion: "v1"
data: {"tls.crt":"","tls.key":""}
kind: "Secret"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-8d0345d5227a9f74e69c73ab72962924-9fc968bb90fb265a-01"}
  creationTimestamp: "2026-12-30T02:41:34Z"
  labels:
    tailscale.com/domain: "storefront.sandbox.ts.net"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "in-web"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "ingress"
    tailscale.com/proxy-group: "in"
    tailscale.com/secret-type: "certs"
  name: "storefront.sandbox.ts.net"
  namespace: "tailscale"
  uid: "08e09827-886f-4633-89cb-a7a59186bef2"
type: "kubernetes.io/tls"
--- # Secret tailscale/tailspan-owner
apiVersion: "v1"
data: {"id":"tailspan-ea5339dc-c43f-468e-ab16-87e4b5aa888d"}
kind: "Secret"
metadata: {"creationTimestamp":"2026-12-30T02:41:34Z","name":"tailspan-owner","namespace":"tailscale","uid":"625977fc-eda4-4705-abcc-47f18e369647"}
type: "Opaque"
--- # Secret tailscale/ts-balanced-6d599718-0
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:c5f49ee9b04cca29e41129e9b5c8219021081ee248cf22cf503ea7b935fb0a32"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00003CNTRL\"}}"
  cap-107.hujson: "{\"AppConnector\":{\"Advertise\":false},\"Hostname\":\"shop-balanced\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  cap-95.hujson: "{\"Hostname\":\"shop-balanced\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  device_fqdn: "shop-balanced.sandbox.ts.net."
  device_id: "n00003CNTRL"
  device_ips: "[\"100.80.0.1\",\"fd7a:115c:a1e0::80:1\"]"
  pod_uid: "ce7c79d9-4713-4679-aa9d-b3238285be45"
  profile-a1b2: "{\"Config\":{\"NodeID\":\"n00003CNTRL\",\"PrivateNodeKey\":\"privkey:6d0cc69072aff029f932d1e16bca929d0e7063eef0d0a8b2525de8aab9b269e8\",\"UserProfile\":{\"LoginName\":\"shop-balanced.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-f19a59b2a6cfb456e39b35333dab199d-f9c75ae8424be3ca-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"balanced","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-balanced-6d599718-0"
  namespace: "tailscale"
  uid: "794f7d2e-647b-4d6b-9755-d64ecc6783f2"
type: "Opaque"
--- # Secret tailscale/ts-by-address-6835a84d-0
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:5a82022655d51573fcc9b6ae0e85fa946e34c4f9346a390dc81ce381aff3a86a"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00007CNTRL\"}}"
  cap-107.hujson: "{\"AppConnector\":{\"Advertise\":false},\"Hostname\":\"shop-by-address\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  cap-95.hujson: "{\"Hostname\":\"shop-by-address\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  device_fqdn: "shop-by-address.sandbox.ts.net."
  device_id: "n00007CNTRL"
  device_ips: "[\"100.80.0.5\",\"fd7a:115c:a1e0::80:5\"]"
  pod_uid: "dfd9d1c0-d89e-48a5-bfa2-1c3927f9852e"
  profile-a1b2: "{\"Config\":{\"NodeID\":\"n00007CNTRL\",\"PrivateNodeKey\":\"privkey:c4013aeb293e3d463f7ee44d49b17a0490a0f355d8d21f02e75eebdfe00b41c4\",\"UserProfile\":{\"LoginName\":\"shop-by-address.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-4503afba992a137cc2f0ae7ef5557e2c-f089136588bfffdb-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-address","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-address-6835a84d-0"
  namespace: "tailscale"
  uid: "19406ae5-3924-45d0-8060-38c5b5bb6ea8"
type: "Opaque"
--- # Secret tailscale/ts-by-name-dd2602c0-0
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:48e9283db65b702d96b30e9877786b04798623176e7aa9060140fe1cbb4438bb"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00004CNTRL\"}}"
  cap-107.hujson: "{\"AppConnector\":{\"Advertise\":false},\"Hostname\":\"shop-by-name\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  cap-95.hujson: "{\"Hostname\":\"shop-by-name\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  device_fqdn: "shop-by-name.sandbox.ts.net."
  device_id: "n00004CNTRL"
  device_ips: "[\"100.80.0.2\",\"fd7a:115c:a1e0::80:2\"]"
  pod_uid: "d2be4ed3-aa45-4e97-af02-bd16cb958823"
  profile-a1b2: "{\"Config\":{\"NodeID\":\"n00004CNTRL\",\"PrivateNodeKey\":\"privkey:69b4c992b19c60da6d2a6028b35df68300ede6cffc5ed3af5f3d99d862b7b064\",\"UserProfile\":{\"LoginName\":\"shop-by-name.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-ea2de69ea96674d15e95894e9acc758d-6443e164a18dc13b-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-name","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-name-dd2602c0-0"
  namespace: "tailscale"
  uid: "65654ff4-669f-4d3c-8add-f7b4e6ff53f3"
type: "Opaque"
--- # Secret tailscale/ts-exposed-2d68de7a-0
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:d78c6b2cdc760404a7f9a38fa39bbf9dd4d0db0966a6284f577bb3d0b9c5977b"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00006CNTRL\"}}"
  cap-107.hujson: "{\"AppConnector\":{\"Advertise\":false},\"Hostname\":\"postgres\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  cap-95.hujson: "{\"Hostname\":\"postgres\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  device_fqdn: "postgres.sandbox.ts.net."
  device_id: "n00006CNTRL"
  device_ips: "[\"100.80.0.4\",\"fd7a:115c:a1e0::80:4\"]"
  pod_uid: "36eb36a3-7294-4e59-ba0a-60df80415ee1"
  profile-a1b2: "{\"Config\":{\"NodeID\":\"n00006CNTRL\",\"PrivateNodeKey\":\"privkey:e9d624c69156bce69af9b88056f165597c2efb17f79a7b1304bb65d0d2740f8e\",\"UserProfile\":{\"LoginName\":\"postgres.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tailspan.io/tags":"tag:db","tracing.k8s.io/traceparent":"00-4f720c29daba88cac4684280c6137db1-8a65862555932c2c-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"exposed","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-exposed-2d68de7a-0"
  namespace: "tailscale"
  uid: "6437b29f-5d12-40b5-a41e-3d33e8c7d9de"
type: "Opaque"
--- # Secret tailscale/ts-office-4abf4dc8-0
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:d6565abf78211b36850d6e64d44f0001079e085e6cadec5136f7ba61d30e5a48"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00009CNTRL\"}}"
  cap-107.hujson: "{\"AdvertiseRoutes\":[\"0.0.0.0/0\",\"::/0\",\"192.168.0.0/24\"],\"AppConnector\":{\"Advertise\":false},\"Hostname\":\"office-0\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  cap-95.hujson: "{\"AdvertiseRoutes\":[\"0.0.0.0/0\",\"::/0\",\"192.168.0.0/24\"],\"Hostname\":\"office-0\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  device_fqdn: "office-0.sandbox.ts.net."
  device_id: "n00009CNTRL"
  device_ips: "[\"100.80.0.7\",\"fd7a:115c:a1e0::80:7\"]"
  pod_uid: "b8d64e7e-16cb-4091-86d0-c1dde1146d13"
  profile-a1b2: "{\"Config\":{\"NodeID\":\"n00009CNTRL\",\"PrivateNodeKey\":\"privkey:36fd60f1de74d08f0e8dd20b09685add804685b405a16972e6c80528de4f33ef\",\"UserProfile\":{\"LoginName\":\"office-0.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-42791706150822684708aa0c8cbc28b4-d6961ebcbf82b074-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"office","tailscale.com/parent-resource-ns":"","tailscale.com/parent-resource-type":"connector"}
  name: "ts-office-4abf4dc8-0"
  namespace: "tailscale"
  uid: "223c9cbd-5dff-4a27-bdca-d08b8cd31ae9"
type: "Opaque"
--- # Secret tailscale/ts-office-4abf4dc8-1
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:fdd7dbec8a190ff7bcedd3eb69816eafa80587ef87aebb94a25e4b2b638e8690"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00011CNTRL\"}}"
  cap-107.hujson: "{\"AdvertiseRoutes\":[\"0.0.0.0/0\",\"::/0\",\"192.168.0.0/24\"],\"AppConnector\":{\"Advertise\":false},\"Hostname\":\"office-1\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  cap-95.hujson: "{\"AdvertiseRoutes\":[\"0.0.0.0/0\",\"::/0\",\"192.168.0.0/24\"],\"Hostname\":\"office-1\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  device_fqdn: "office-1.sandbox.ts.net."
  device_id: "n00011CNTRL"
  device_ips: "[\"100.80.0.9\",\"fd7a:115c:a1e0::80:9\"]"
  pod_uid: "9c2b1923-05fb-4414-a5d8-59c5d2df908d"
  profile-a1b2: "{\"Config\":{\"NodeID\":\"n00011CNTRL\",\"PrivateNodeKey\":\"privkey:f3b824af4989b3af80a7e7550df8d0ce0632d45aa834d4d73ad5826000ff7ed7\",\"UserProfile\":{\"LoginName\":\"office-1.sandbox.ts.net\"}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-42791706150822684708aa0c8cbc28b4-0b5c68fc958ba542-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"office","tailscale.com/parent-resource-ns":"","tailscale.com/parent-resource-type":"connector"}
  name: "ts-office-4abf4dc8-1"
  namespace: "tailscale"
  uid: "ef7353a8-de33-4142-8851-bd2947f77254"
type: "Opaque"
--- # Secret tailscale/ts-private-ff9ac177-0
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:6e993cfe2c4ec6290dd56bde4e2ec904df402a93c02e55099d3c1a18947de109"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00008CNTRL\"}}"
  cap-107.hujson: "{\"AppConnector\":{\"Advertise\":false},\"Hostname\":\"private\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  cap-95.hujson: "{\"Hostname\":\"private\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  device_fqdn: "private.sandbox.ts.net."
  device_id: "n00008CNTRL"
  device_ips: "[\"100.80.0.6\",\"fd7a:115c:a1e0::80:6\"]"
  https_endpoint: "private.sandbox.ts.net"
  pod_uid: "7b1b4f5f-f5c0-473f-a4e6-46b3dc624a43"
  profile-a1b2: "{\"Config\":{\"NodeID\":\"n00008CNTRL\",\"PrivateNodeKey\":\"privkey:7d3c29c7a7cf6cf726f540725a01ea397df3c2a852d8f1f2a732355136bcbc8e\",\"UserProfile\":{\"LoginName\":\"private.sandbox.ts.net\"}}}"
  serve-config: "{\"TCP\":{\"443\":{\"HTTPS\":true}},\"Web\":{\"${TS_CERT_DOMAIN}:443\":{\"Handlers\":{\"/\":{\"Proxy\":\"http://10.96.174.250:80/\"},\"/login\":{\"Proxy\":\"http://10.96.174.250:80/login\"}}}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-035ec8f37927180731a6f4548c74ddd5-0a75027a524c190e-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"private","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-private-ff9ac177-0"
  namespace: "tailscale"
  uid: "0983295b-5b78-4f48-80f6-89d6562baf0e"
type: "Opaque"
--- # Secret tailscale/ts-public-f9e0ee2e-0
apiVersion: "v1"
data:
  "_current-profile": "profile-a1b2"
  "_machinekey": "privkey:316cec7c0d4629ed81502418e6013a5095f131927779d437fba42015cd2a6904"
  "_profiles": "{\"a1b2\":{\"Key\":\"profile-a1b2\",\"NodeID\":\"n00005CNTRL\"}}"
  cap-107.hujson: "{\"AppConnector\":{\"Advertise\":false},\"Hostname\":\"public\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  cap-95.hujson: "{\"Hostname\":\"public\",\"Locked\":false,\"NoStatefulFiltering\":true,\"ServerURL\":\"$LOGIN_SERVER\",\"Version\":\"alpha0\",\"acceptDNS\":false,\"acceptRoutes\":false}"
  device_fqdn: "public.sandbox.ts.net."
  device_id: "n00005CNTRL"
  device_ips: "[\"100.80.0.3\",\"fd7a:115c:a1e0::80:3\"]"
  https_endpoint: "public.sandbox.ts.net"
  pod_uid: "781c2538-9895-43bf-95c1-69ff243c0f63"
  profile-a1b2: "{\"Config\":{\"NodeID\":\"n00005CNTRL\",\"PrivateNodeKey\":\"privkey:e57be4d30ded0e2eb174c7fc66d7a7b2fa222055f64a182054a6475c640b000d\",\"UserProfile\":{\"LoginName\":\"public.sandbox.ts.net\"}}}"
  serve-config: "{\"AllowFunnel\":{\"${TS_CERT_DOMAIN}:443\":true},\"TCP\":{\"443\":{\"HTTPS\":true}},\"Web\":{\"${TS_CERT_DOMAIN}:443\":{\"Handlers\":{\"/\":{\"Proxy\":\"http://10.96.174.250:80/\"}}}}}"
  tailscale_capver: "142"
kind: "Secret"
metadata:
  annotations: {"tailspan.io/tags":"","tracing.k8s.io/traceparent":"00-c9b00897b069df8cc119c97a20405a61-3168116b76cad999-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"public","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-public-f9e0ee2e-0"
  namespace: "tailscale"
  uid: "bf2b2b0c-4190-4927-b2b4-b4be3c75b2c7"
type: "Opaque"
--- # PodDisruptionBudget tailscale/api-proxies
apiVersion: "policy/v1"
kind: "PodDisruptionBudget"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-62dd8e0b070abf2c-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup"}
  name: "api-proxies"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"api","uid":"78e0014d-9518-4983-955f-4e244071e2af"}]
  uid: "48b31d67-4111-47d1-8ba7-3509c9479c09"
spec: {"maxUnavailable":1,"selector":{"matchLabels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup"}},"unhealthyPodEvictionPolicy":"AlwaysAllow"}
status: {"currentHealthy":0,"desiredHealthy":0,"disruptionsAllowed":0,"expectedPods":0}
--- # PodDisruptionBudget tailscale/in-proxies
apiVersion: "policy/v1"
kind: "PodDisruptionBudget"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-793fe0e1621786bcd85f65df270b9415-a4c9bcb2bdf98871-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup"}
  name: "in-proxies"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"in","uid":"67f7e921-e9d8-466f-a39a-9aa7c0181265"}]
  uid: "8f88610e-0e33-41a9-aa81-3f0961a2466c"
spec: {"maxUnavailable":1,"selector":{"matchLabels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup"}},"unhealthyPodEvictionPolicy":"AlwaysAllow"}
status: {"currentHealthy":0,"desiredHealthy":0,"disruptionsAllowed":0,"expectedPods":0}
--- # PodDisruptionBudget tailscale/out-proxies
apiVersion: "policy/v1"
kind: "PodDisruptionBudget"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-2e16747b2afb49902d6a9f5c72bb305e-11c112d71e7ddb9d-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup"}
  name: "out-proxies"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"out","uid":"ba4c64b7-ffdc-4455-8f14-73f0026bd7a9"}]
  uid: "c75f386a-6320-4e30-892a-3befbcb5a80e"
spec: {"maxUnavailable":1,"selector":{"matchLabels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup"}},"unhealthyPodEvictionPolicy":"AlwaysAllow"}
status: {"currentHealthy":0,"desiredHealthy":0,"disruptionsAllowed":0,"expectedPods":0}
--- # PodDisruptionBudget tailscale/ts-office-4abf4dc8-proxies
apiVersion: "policy/v1"
kind: "PodDisruptionBudget"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-42791706150822684708aa0c8cbc28b4-8d96cb0d9e7f40f7-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"office","tailscale.com/parent-resource-ns":"","tailscale.com/parent-resource-type":"connector"}
  name: "ts-office-4abf4dc8-proxies"
  namespace: "tailscale"
  uid: "626e0a4b-cb5d-4376-82e6-c83daf21bdbd"
spec: {"maxUnavailable":1,"selector":{"matchLabels":{"app":"4afa32e6-5329-48e1-82fe-b457f91c8b9c"}},"unhealthyPodEvictionPolicy":"AlwaysAllow"}
status: {"currentHealthy":0,"desiredHealthy":0,"disruptionsAllowed":0,"expectedPods":0}
--- # Deployment tailscale/nameserver
apiVersion: "apps/v1"
kind: "Deployment"
metadata:
  annotations: {"deployment.kubernetes.io/revision":"1","tailspan.io/added-keys":"app.kubernetes.io/component,app.kubernetes.io/name","tracing.k8s.io/traceparent":"00-29432b04f64bd96445781f66f8c27a6b-9accd7c257512673-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  generation: 1
  labels:
    app.kubernetes.io/component: "nameserver"
    app.kubernetes.io/name: "tailscale"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "ts-dns"
    tailscale.com/parent-resource-ns: "tailscale"
    tailscale.com/parent-resource-type: "nameserver"
  name: "nameserver"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"DNSConfig","name":"ts-dns","uid":"5953c856-5fc4-440e-8b05-820a1474c013"}]
  uid: "931b2150-c48e-4980-9d9a-1351ec699e35"
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 5
  selector: {"matchLabels":{"app":"nameserver"}}
  strategy: {"rollingUpdate":{"maxSurge":1,"maxUnavailable":0},"type":"RollingUpdate"}
  template:
    metadata: {"labels":{"app":"nameserver"}}
    spec:
      automountServiceAccountToken: false
      containers:
        - args: ["serve"]
          command: ["tailspan-dns"]
          env: [{"name":"TAILSPAN_WATCHER","value":"http://127.0.0.1:19838"},{"name":"TAILSPAN_DNS_ZONES","value":"ts.net"},{"name":"TAILSPAN_DNS_DRAIN","value":"5s"}]
          image: "tailspan-dns:0.1.0"
          imagePullPolicy: "IfNotPresent"
          livenessProbe: {"failureThreshold":3,"httpGet":{"path":"/healthz","port":"admin","scheme":"HTTP"},"periodSeconds":10,"successThreshold":1,"timeoutSeconds":1}
          name: "nameserver"
          ports: [{"containerPort":1053,"name":"tcp","protocol":"TCP"},{"containerPort":1053,"name":"udp","protocol":"UDP"},{"containerPort":8080,"name":"admin","protocol":"TCP"}]
          readinessProbe: {"failureThreshold":3,"httpGet":{"path":"/readyz","port":"admin","scheme":"HTTP"},"periodSeconds":2,"successThreshold":1,"timeoutSeconds":1}
          resources: {"requests":{"cpu":"10m","memory":"32Mi"}}
          securityContext: {"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]},"readOnlyRootFilesystem":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
          volumeMounts: [{"mountPath":"/config","name":"dnsrecords"},{"mountPath":"/var/run/secrets/tailspan","name":"watcher","readOnly":true}]
      dnsPolicy: "ClusterFirst"
      enableServiceLinks: false
      restartPolicy: "Always"
      schedulerName: "default-scheduler"
      securityContext: {"runAsGroup":65532,"runAsNonRoot":true,"runAsUser":65532,"seccompProfile":{"type":"RuntimeDefault"}}
      serviceAccount: "nameserver"
      serviceAccountName: "nameserver"
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints: [{"labelSelector":{"matchLabels":{"app":"nameserver"}},"maxSkew":1,"topologyKey":"kubernetes.io/hostname","whenUnsatisfiable":"ScheduleAnyway"}]
      volumes:
        - {"configMap":{"defaultMode":420,"name":"dnsrecords"},"name":"dnsrecords"}
        - name: "watcher"
          projected:
            defaultMode: 420
            sources: [{"serviceAccountToken":{"audience":"tailspan-watcher","expirationSeconds":3600,"path":"token"}},{"configMap":{"items":[{"key":"ca.crt","path":"ca.crt"}],"name":"tailspan-ca","optional":true}}]
status:
  availableReplicas: 1
  conditions:
    - {"lastTransitionTime":"2026-12-30T02:41:32Z","lastUpdateTime":"2026-12-30T02:41:32Z","message":"Deployment has minimum availability.","reason":"MinimumReplicasAvailable","status":"True","type":"Available"}
    - lastTransitionTime: "2026-12-30T02:41:32Z"
      lastUpdateTime: "2026-12-30T02:41:32Z"
      message: "ReplicaSet \"nameserver-5679d887d6\" has successfully progressed."
      reason: "NewReplicaSetAvailable"
      status: "True"
      type: "Progressing"
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
--- # StatefulSet tailscale/api
apiVersion: "apps/v1"
kind: "StatefulSet"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-1b6f4eb80caf8aedd135f3bcbc24b74b-74625b5cdbf15eb9-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup"}
  name: "api"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"api","uid":"78e0014d-9518-4983-955f-4e244071e2af"}]
  uid: "e602bb88-c5fb-4ff6-bf1c-ccfc8b5b7151"
spec:
  persistentVolumeClaimRetentionPolicy: {"whenDeleted":"Retain","whenScaled":"Retain"}
  podManagementPolicy: "OrderedReady"
  replicas: 2
  revisionHistoryLimit: 10
  selector: {"matchLabels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup"}}
  serviceName: ""
  template:
    metadata: {"labels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup"}}
    spec:
      containers:
        - env:
            - {"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}
            - {"name":"POD_UID","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.uid"}}}
            - {"name":"POD_IP","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIP"}}}
            - {"name":"POD_IPS","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIPs"}}}
            - {"name":"TS_K8S_PROXY_CONFIG","value":"kube:tailscale/$(POD_NAME)-config"}
            - {"name":"TS_DEBUG_ACME_FORCE_RENEWAL","value":"true"}
          image: "tailscale/k8s-proxy:latest"
          imagePullPolicy: "Always"
          name: "tailscale"
          ports: [{"containerPort":443,"name":"k8s-proxy","protocol":"TCP"}]
          readinessProbe: {"failureThreshold":3,"httpGet":{"path":"/healthz","port":9002,"scheme":"HTTP"},"periodSeconds":3,"successThreshold":1,"timeoutSeconds":1}
          resources: {}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
      dnsPolicy: "ClusterFirst"
      readinessGates: [{"conditionType":"tailspan.io/services"}]
      restartPolicy: "Always"
      schedulerName: "default-scheduler"
      securityContext: {}
      serviceAccount: "kube-apiserver-auth-proxy"
      serviceAccountName: "kube-apiserver-auth-proxy"
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - labelSelector: {"matchLabels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"api","tailscale.com/parent-resource-type":"proxygroup"}}
          maxSkew: 1
          topologyKey: "kubernetes.io/hostname"
          whenUnsatisfiable: "ScheduleAnyway"
  updateStrategy: {"rollingUpdate":{"partition":0},"type":"RollingUpdate"}
status: {"availableReplicas":2,"collisionCount":0,"currentReplicas":2,"currentRevision":"api-6d6cc88ddc","observedGeneration":1,"readyReplicas":2,"replicas":2,"updateRevision":"api-6d6cc88ddc","updatedReplicas":2}
--- # StatefulSet tailscale/in
apiVersion: "apps/v1"
kind: "StatefulSet"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-793fe0e1621786bcd85f65df270b9415-24dfa6feccdcd00e-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup"}
  name: "in"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"in","uid":"67f7e921-e9d8-466f-a39a-9aa7c0181265"}]
  uid: "97085272-4a77-49bf-979e-c89bda54022a"
spec:
  persistentVolumeClaimRetentionPolicy: {"whenDeleted":"Retain","whenScaled":"Retain"}
  podManagementPolicy: "OrderedReady"
  replicas: 2
  revisionHistoryLimit: 10
  selector: {"matchLabels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup"}}
  serviceName: ""
  template:
    metadata: {"labels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup"}}
    spec:
      containers:
        - env:
            - {"name":"TS_USERSPACE","value":"false"}
            - {"name":"POD_IP","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIP"}}}
            - {"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}
            - {"name":"POD_UID","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.uid"}}}
            - {"name":"POD_IPS","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIPs"}}}
            - {"name":"TS_KUBE_SECRET","value":"$(POD_NAME)"}
            - {"name":"TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT","value":"false"}
            - {"name":"TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR","value":"/etc/tsconfig/$(POD_NAME)"}
            - {"name":"TS_DEBUG_ACME_FORCE_RENEWAL","value":"true"}
            - {"name":"TS_DEBUG_FIREWALL_MODE","value":"auto"}
            - {"name":"TS_INTERNAL_APP","value":"k8s-operator-proxygroup-ingress"}
            - {"name":"TS_INGRESS_PROXIES_CONFIG_PATH","value":"/etc/proxies/ingress-config.json"}
            - {"name":"TS_SERVE_CONFIG","value":"/etc/proxies/serve-config.json"}
            - {"name":"TS_EXPERIMENTAL_CERT_SHARE","value":"true"}
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "tailscale"
          resources: {"requests":{"cpu":"1m","memory":"1Mi"}}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
          volumeMounts:
            - {"mountPath":"/etc/tsconfig/in-0","name":"tailscaledconfig-0","readOnly":true}
            - {"mountPath":"/etc/tsconfig/in-1","name":"tailscaledconfig-1","readOnly":true}
            - {"mountPath":"/etc/proxies","name":"in-ingress-config","readOnly":true}
      dnsPolicy: "ClusterFirst"
      initContainers:
        - args: ["sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi"]
          command: ["/bin/sh","-c"]
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "sysctler"
          resources: {}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
      readinessGates: [{"conditionType":"tailspan.io/services"}]
      restartPolicy: "Always"
      schedulerName: "default-scheduler"
      securityContext: {}
      serviceAccount: "in"
      serviceAccountName: "in"
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - labelSelector: {"matchLabels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"in","tailscale.com/parent-resource-type":"proxygroup"}}
          maxSkew: 1
          topologyKey: "kubernetes.io/hostname"
          whenUnsatisfiable: "ScheduleAnyway"
      volumes:
        - {"name":"tailscaledconfig-0","secret":{"defaultMode":420,"secretName":"in-0-config"}}
        - {"name":"tailscaledconfig-1","secret":{"defaultMode":420,"secretName":"in-1-config"}}
        - {"configMap":{"defaultMode":420,"name":"in-ingress-config"},"name":"in-ingress-config"}
  updateStrategy: {"rollingUpdate":{"partition":0},"type":"RollingUpdate"}
status: {"availableReplicas":2,"collisionCount":0,"currentReplicas":2,"currentRevision":"in-6966bc9ccd","observedGeneration":1,"readyReplicas":2,"replicas":2,"updateRevision":"in-6966bc9ccd","updatedReplicas":2}
--- # StatefulSet tailscale/out
apiVersion: "apps/v1"
kind: "StatefulSet"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-2e16747b2afb49902d6a9f5c72bb305e-6ebdcebc6e2408af-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup"}
  name: "out"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"tailscale.com/v1alpha1","controller":true,"kind":"ProxyGroup","name":"out","uid":"ba4c64b7-ffdc-4455-8f14-73f0026bd7a9"}]
  uid: "7a82c9d5-9bc7-45df-849d-cc3419d71b6e"
spec:
  persistentVolumeClaimRetentionPolicy: {"whenDeleted":"Retain","whenScaled":"Retain"}
  podManagementPolicy: "OrderedReady"
  replicas: 2
  revisionHistoryLimit: 10
  selector: {"matchLabels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup"}}
  serviceName: ""
  template:
    metadata: {"labels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup"}}
    spec:
      containers:
        - env:
            - {"name":"TS_USERSPACE","value":"false"}
            - {"name":"POD_IP","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIP"}}}
            - {"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}
            - {"name":"POD_UID","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.uid"}}}
            - {"name":"POD_IPS","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIPs"}}}
            - {"name":"TS_KUBE_SECRET","value":"$(POD_NAME)"}
            - {"name":"TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT","value":"false"}
            - {"name":"TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR","value":"/etc/tsconfig/$(POD_NAME)"}
            - {"name":"TS_DEBUG_ACME_FORCE_RENEWAL","value":"true"}
            - {"name":"TS_DEBUG_FIREWALL_MODE","value":"auto"}
            - {"name":"TS_INTERNAL_APP","value":"k8s-operator-proxygroup-egress"}
            - {"name":"TS_EGRESS_PROXIES_CONFIG_PATH","value":"/etc/proxies"}
            - {"name":"TS_ENABLE_HEALTH_CHECK","value":"true"}
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          lifecycle: {"preStop":{"httpGet":{"path":"/internal-egress-services-preshutdown","port":9002,"scheme":"HTTP"}}}
          name: "tailscale"
          resources: {"requests":{"cpu":"1m","memory":"1Mi"}}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
          volumeMounts:
            - {"mountPath":"/etc/tsconfig/out-0","name":"tailscaledconfig-0","readOnly":true}
            - {"mountPath":"/etc/tsconfig/out-1","name":"tailscaledconfig-1","readOnly":true}
            - {"mountPath":"/etc/proxies","name":"out-egress-config","readOnly":true}
      dnsPolicy: "ClusterFirst"
      initContainers:
        - args: ["sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi"]
          command: ["/bin/sh","-c"]
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "sysctler"
          resources: {}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
      readinessGates: [{"conditionType":"tailscale.com/egress-services"}]
      restartPolicy: "Always"
      schedulerName: "default-scheduler"
      securityContext: {}
      serviceAccount: "out"
      serviceAccountName: "out"
      terminationGracePeriodSeconds: 90
      topologySpreadConstraints:
        - labelSelector: {"matchLabels":{"tailscale.com/managed":"true","tailscale.com/parent-resource":"out","tailscale.com/parent-resource-type":"proxygroup"}}
          maxSkew: 1
          topologyKey: "kubernetes.io/hostname"
          whenUnsatisfiable: "ScheduleAnyway"
      volumes:
        - {"name":"tailscaledconfig-0","secret":{"defaultMode":420,"secretName":"out-0-config"}}
        - {"name":"tailscaledconfig-1","secret":{"defaultMode":420,"secretName":"out-1-config"}}
        - {"configMap":{"defaultMode":420,"name":"out-egress-config"},"name":"out-egress-config"}
  updateStrategy: {"rollingUpdate":{"partition":0},"type":"RollingUpdate"}
status: {"availableReplicas":2,"collisionCount":0,"currentReplicas":2,"currentRevision":"out-594596b96d","observedGeneration":1,"readyReplicas":2,"replicas":2,"updateRevision":"out-594596b96d","updatedReplicas":2}
--- # StatefulSet tailscale/ts-balanced-6d599718
apiVersion: "apps/v1"
kind: "StatefulSet"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-f19a59b2a6cfb456e39b35333dab199d-54ec90572126a7cf-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"balanced","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-balanced-6d599718"
  namespace: "tailscale"
  uid: "9e287185-70b8-4735-9ca2-41bfcaa1d294"
spec:
  persistentVolumeClaimRetentionPolicy: {"whenDeleted":"Retain","whenScaled":"Retain"}
  podManagementPolicy: "OrderedReady"
  replicas: 1
  revisionHistoryLimit: 10
  selector: {"matchLabels":{"app":"42188734-8f7a-46bf-b1df-34b3b82948f9"}}
  serviceName: "ts-balanced-6d599718"
  template:
    metadata:
      annotations: {"tailscale.com/operator-last-set-cluster-ip":"10.96.28.192"}
      labels: {"app":"42188734-8f7a-46bf-b1df-34b3b82948f9","tailscale.com/managed":"true","tailscale.com/parent-resource":"balanced","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
    spec:
      containers:
        - env:
            - {"name":"TS_USERSPACE","value":"false"}
            - {"name":"POD_IP","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIP"}}}
            - {"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}
            - {"name":"POD_UID","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.uid"}}}
            - {"name":"POD_IPS","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIPs"}}}
            - {"name":"TS_KUBE_SECRET","value":"$(POD_NAME)"}
            - {"name":"TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT","value":"false"}
            - {"name":"TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR","value":"/etc/tsconfig/$(POD_NAME)"}
            - {"name":"TS_DEBUG_ACME_FORCE_RENEWAL","value":"true"}
            - {"name":"TS_DEBUG_FIREWALL_MODE","value":"auto"}
            - {"name":"TS_INTERNAL_APP","value":"k8s-operator-ingress-proxy"}
            - {"name":"TS_DEST_IP","value":"10.96.28.192"}
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "tailscale"
          resources: {"requests":{"cpu":"1m","memory":"1Mi"}}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
          volumeMounts: [{"mountPath":"/etc/tsconfig/ts-balanced-6d599718-0","name":"tailscaledconfig-0","readOnly":true}]
      dnsPolicy: "ClusterFirst"
      initContainers:
        - args: ["sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi"]
          command: ["/bin/sh","-c"]
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "sysctler"
          resources: {}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
      restartPolicy: "Always"
      schedulerName: "default-scheduler"
      securityContext: {}
      serviceAccount: "ts-balanced-6d599718"
      serviceAccountName: "ts-balanced-6d599718"
      terminationGracePeriodSeconds: 30
      volumes: [{"name":"tailscaledconfig-0","secret":{"defaultMode":420,"secretName":"ts-balanced-6d599718-0"}}]
  updateStrategy: {"rollingUpdate":{"partition":0},"type":"RollingUpdate"}
status:
  availableReplicas: 1
  collisionCount: 0
  currentReplicas: 1
  currentRevision: "ts-balanced-6d599718-56748bf5d"
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updateRevision: "ts-balanced-6d599718-56748bf5d"
  updatedReplicas: 1
--- # StatefulSet tailscale/ts-by-address-6835a84d
apiVersion: "apps/v1"
kind: "StatefulSet"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-4503afba992a137cc2f0ae7ef5557e2c-ff2d80d5330ebb2a-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-address","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-address-6835a84d"
  namespace: "tailscale"
  uid: "2d35adab-38ab-45bd-933b-60f8bd1b3401"
spec:
  persistentVolumeClaimRetentionPolicy: {"whenDeleted":"Retain","whenScaled":"Retain"}
  podManagementPolicy: "OrderedReady"
  replicas: 1
  revisionHistoryLimit: 10
  selector: {"matchLabels":{"app":"2b7248f1-e677-4f09-a820-0de0a854865c"}}
  serviceName: "ts-by-address-6835a84d"
  template:
    metadata:
      annotations: {"tailscale.com/operator-last-set-ts-tailnet-target-ip":"100.64.0.9"}
      labels: {"app":"2b7248f1-e677-4f09-a820-0de0a854865c","tailscale.com/managed":"true","tailscale.com/parent-resource":"by-address","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
    spec:
      containers:
        - env:
            - {"name":"TS_USERSPACE","value":"false"}
            - {"name":"POD_IP","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIP"}}}
            - {"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}
            - {"name":"POD_UID","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.uid"}}}
            - {"name":"POD_IPS","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIPs"}}}
            - {"name":"TS_KUBE_SECRET","value":"$(POD_NAME)"}
            - {"name":"TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT","value":"false"}
            - {"name":"TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR","value":"/etc/tsconfig/$(POD_NAME)"}
            - {"name":"TS_DEBUG_ACME_FORCE_RENEWAL","value":"true"}
            - {"name":"TS_DEBUG_FIREWALL_MODE","value":"auto"}
            - {"name":"TS_INTERNAL_APP","value":"k8s-operator-egress-proxy"}
            - {"name":"TS_TAILNET_TARGET_IP","value":"100.64.0.9"}
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "tailscale"
          resources: {"requests":{"cpu":"1m","memory":"1Mi"}}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
          volumeMounts: [{"mountPath":"/etc/tsconfig/ts-by-address-6835a84d-0","name":"tailscaledconfig-0","readOnly":true}]
      dnsPolicy: "ClusterFirst"
      initContainers:
        - args: ["sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi"]
          command: ["/bin/sh","-c"]
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "sysctler"
          resources: {}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
      restartPolicy: "Always"
      schedulerName: "default-scheduler"
      securityContext: {}
      serviceAccount: "ts-by-address-6835a84d"
      serviceAccountName: "ts-by-address-6835a84d"
      terminationGracePeriodSeconds: 30
      volumes: [{"name":"tailscaledconfig-0","secret":{"defaultMode":420,"secretName":"ts-by-address-6835a84d-0"}}]
  updateStrategy: {"rollingUpdate":{"partition":0},"type":"RollingUpdate"}
status:
  availableReplicas: 1
  collisionCount: 0
  currentReplicas: 1
  currentRevision: "ts-by-address-6835a84d-5dbf5f9c74"
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updateRevision: "ts-by-address-6835a84d-5dbf5f9c74"
  updatedReplicas: 1
--- # StatefulSet tailscale/ts-by-name-dd2602c0
apiVersion: "apps/v1"
kind: "StatefulSet"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-ea2de69ea96674d15e95894e9acc758d-c818da876b249fd6-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"by-name","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-by-name-dd2602c0"
  namespace: "tailscale"
  uid: "55312b1d-b699-4f7c-a4d7-80aa9c45f93d"
spec:
  persistentVolumeClaimRetentionPolicy: {"whenDeleted":"Retain","whenScaled":"Retain"}
  podManagementPolicy: "OrderedReady"
  replicas: 1
  revisionHistoryLimit: 10
  selector: {"matchLabels":{"app":"2c2a41a3-51fa-4419-b46d-66971155b091"}}
  serviceName: "ts-by-name-dd2602c0"
  template:
    metadata:
      annotations: {"tailscale.com/operator-last-set-ts-tailnet-target-fqdn":"nas.sandbox.ts.net."}
      labels: {"app":"2c2a41a3-51fa-4419-b46d-66971155b091","tailscale.com/managed":"true","tailscale.com/parent-resource":"by-name","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
    spec:
      containers:
        - env:
            - {"name":"TS_USERSPACE","value":"false"}
            - {"name":"POD_IP","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIP"}}}
            - {"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}
            - {"name":"POD_UID","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.uid"}}}
            - {"name":"POD_IPS","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIPs"}}}
            - {"name":"TS_KUBE_SECRET","value":"$(POD_NAME)"}
            - {"name":"TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT","value":"false"}
            - {"name":"TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR","value":"/etc/tsconfig/$(POD_NAME)"}
            - {"name":"TS_DEBUG_ACME_FORCE_RENEWAL","value":"true"}
            - {"name":"TS_DEBUG_FIREWALL_MODE","value":"auto"}
            - {"name":"TS_INTERNAL_APP","value":"k8s-operator-egress-proxy"}
            - {"name":"TS_TAILNET_TARGET_FQDN","value":"nas.sandbox.ts.net."}
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "tailscale"
          resources: {"requests":{"cpu":"1m","memory":"1Mi"}}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
          volumeMounts: [{"mountPath":"/etc/tsconfig/ts-by-name-dd2602c0-0","name":"tailscaledconfig-0","readOnly":true}]
      dnsPolicy: "ClusterFirst"
      initContainers:
        - args: ["sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi"]
          command: ["/bin/sh","-c"]
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "sysctler"
          resources: {}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
      restartPolicy: "Always"
      schedulerName: "default-scheduler"
      securityContext: {}
      serviceAccount: "ts-by-name-dd2602c0"
      serviceAccountName: "ts-by-name-dd2602c0"
      terminationGracePeriodSeconds: 30
      volumes: [{"name":"tailscaledconfig-0","secret":{"defaultMode":420,"secretName":"ts-by-name-dd2602c0-0"}}]
  updateStrategy: {"rollingUpdate":{"partition":0},"type":"RollingUpdate"}
status:
  availableReplicas: 1
  collisionCount: 0
  currentReplicas: 1
  currentRevision: "ts-by-name-dd2602c0-56db868b4f"
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updateRevision: "ts-by-name-dd2602c0-56db868b4f"
  updatedReplicas: 1
--- # StatefulSet tailscale/ts-exposed-2d68de7a
apiVersion: "apps/v1"
kind: "StatefulSet"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-4f720c29daba88cac4684280c6137db1-78ef647701a81475-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"exposed","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc"}
  name: "ts-exposed-2d68de7a"
  namespace: "tailscale"
  uid: "abf37328-ba6c-4251-af7a-a6b547285c74"
spec:
  persistentVolumeClaimRetentionPolicy: {"whenDeleted":"Retain","whenScaled":"Retain"}
  podManagementPolicy: "OrderedReady"
  replicas: 1
  revisionHistoryLimit: 10
  selector: {"matchLabels":{"app":"81007c0c-43cc-4b93-a93a-5fb8beb3eb0f"}}
  serviceName: "ts-exposed-2d68de7a"
  template:
    metadata:
      annotations: {"tailscale.com/operator-last-set-cluster-ip":"10.96.204.4"}
      labels: {"app":"81007c0c-43cc-4b93-a93a-5fb8beb3eb0f","tailscale.com/managed":"true","tailscale.com/parent-resource":"exposed","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"svc","team":"network"}
    spec:
      containers:
        - env:
            - {"name":"TS_USERSPACE","value":"false"}
            - {"name":"POD_IP","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIP"}}}
            - {"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}
            - {"name":"POD_UID","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.uid"}}}
            - {"name":"POD_IPS","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIPs"}}}
            - {"name":"TS_KUBE_SECRET","value":"$(POD_NAME)"}
            - {"name":"TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT","value":"false"}
            - {"name":"TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR","value":"/etc/tsconfig/$(POD_NAME)"}
            - {"name":"TS_DEBUG_ACME_FORCE_RENEWAL","value":"true"}
            - {"name":"TS_DEBUG_FIREWALL_MODE","value":"auto"}
            - {"name":"TS_INTERNAL_APP","value":"k8s-operator-ingress-proxy"}
            - {"name":"TS_DEST_IP","value":"10.96.204.4"}
            - {"name":"TS_DEBUG_ADDR_PORT","value":"$(POD_IP):9001"}
            - {"name":"TS_TAILSCALED_EXTRA_ARGS","value":"--debug=$(TS_DEBUG_ADDR_PORT)"}
            - {"name":"TS_LOCAL_ADDR_PORT","value":"$(POD_IP):9002"}
            - {"name":"TS_ENABLE_METRICS","value":"true"}
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "tailscale"
          ports: [{"containerPort":9001,"name":"debug","protocol":"TCP"},{"containerPort":9002,"name":"metrics","protocol":"TCP"}]
          resources: {"requests":{"cpu":"50m","memory":"64Mi"}}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
          volumeMounts: [{"mountPath":"/etc/tsconfig/ts-exposed-2d68de7a-0","name":"tailscaledconfig-0","readOnly":true}]
      dnsPolicy: "ClusterFirst"
      initContainers:
        - args: ["sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi"]
          command: ["/bin/sh","-c"]
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "sysctler"
          resources: {}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
      restartPolicy: "Always"
      schedulerName: "default-scheduler"
      securityContext: {}
      serviceAccount: "ts-exposed-2d68de7a"
      serviceAccountName: "ts-exposed-2d68de7a"
      terminationGracePeriodSeconds: 30
      volumes: [{"name":"tailscaledconfig-0","secret":{"defaultMode":420,"secretName":"ts-exposed-2d68de7a-0"}}]
  updateStrategy: {"rollingUpdate":{"partition":0},"type":"RollingUpdate"}
status:
  availableReplicas: 1
  collisionCount: 0
  currentReplicas: 1
  currentRevision: "ts-exposed-2d68de7a-7d75b4ccdf"
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updateRevision: "ts-exposed-2d68de7a-7d75b4ccdf"
  updatedReplicas: 1
--- # StatefulSet tailscale/ts-office-4abf4dc8
apiVersion: "apps/v1"
kind: "StatefulSet"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-42791706150822684708aa0c8cbc28b4-d80222745a94ad9b-01"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"office","tailscale.com/parent-resource-ns":"","tailscale.com/parent-resource-type":"connector"}
  name: "ts-office-4abf4dc8"
  namespace: "tailscale"
  uid: "a27bb3ce-371d-472b-93e3-0be8e822aa3f"
spec:
  persistentVolumeClaimRetentionPolicy: {"whenDeleted":"Retain","whenScaled":"Retain"}
  podManagementPolicy: "OrderedReady"
  replicas: 2
  revisionHistoryLimit: 10
  selector: {"matchLabels":{"app":"4afa32e6-5329-48e1-82fe-b457f91c8b9c"}}
  serviceName: "ts-office-4abf4dc8"
  template:
    metadata: {"labels":{"app":"4afa32e6-5329-48e1-82fe-b457f91c8b9c","tailscale.com/managed":"true","tailscale.com/parent-resource":"office","tailscale.com/parent-resource-ns":"","tailscale.com/parent-resource-type":"connector"}}
    spec:
      containers:
        - env:
            - {"name":"TS_USERSPACE","value":"false"}
            - {"name":"POD_IP","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIP"}}}
            - {"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}
            - {"name":"POD_UID","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.uid"}}}
            - {"name":"POD_IPS","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIPs"}}}
            - {"name":"TS_KUBE_SECRET","value":"$(POD_NAME)"}
            - {"name":"TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT","value":"false"}
            - {"name":"TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR","value":"/etc/tsconfig/$(POD_NAME)"}
            - {"name":"TS_DEBUG_ACME_FORCE_RENEWAL","value":"true"}
            - {"name":"TS_DEBUG_FIREWALL_MODE","value":"auto"}
            - {"name":"TS_INTERNAL_APP","value":"k8s-operator-connector-resource"}
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "tailscale"
          resources: {"requests":{"cpu":"1m","memory":"1Mi"}}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
          volumeMounts: [{"mountPath":"/etc/tsconfig/ts-office-4abf4dc8-0","name":"tailscaledconfig-0","readOnly":true},{"mountPath":"/etc/tsconfig/ts-office-4abf4dc8-1","name":"tailscaledconfig-1","readOnly":true}]
      dnsPolicy: "ClusterFirst"
      initContainers:
        - args: ["sysctl -w net.ipv4.ip_forward=1 && if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi"]
          command: ["/bin/sh","-c"]
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "sysctler"
          resources: {}
          securityContext: {"privileged":true}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
      restartPolicy: "Always"
      schedulerName: "default-scheduler"
      securityContext: {}
      serviceAccount: "ts-office-4abf4dc8"
      serviceAccountName: "ts-office-4abf4dc8"
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints: [{"labelSelector":{"matchLabels":{"app":"4afa32e6-5329-48e1-82fe-b457f91c8b9c"}},"maxSkew":1,"topologyKey":"kubernetes.io/hostname","whenUnsatisfiable":"ScheduleAnyway"}]
      volumes: [{"name":"tailscaledconfig-0","secret":{"defaultMode":420,"secretName":"ts-office-4abf4dc8-0"}},{"name":"tailscaledconfig-1","secret":{"defaultMode":420,"secretName":"ts-office-4abf4dc8-1"}}]
  updateStrategy: {"rollingUpdate":{"partition":0},"type":"RollingUpdate"}
status:
  availableReplicas: 2
  collisionCount: 0
  currentReplicas: 2
  currentRevision: "ts-office-4abf4dc8-6fccbfc798"
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  updateRevision: "ts-office-4abf4dc8-6fccbfc798"
  updatedReplicas: 2
--- # StatefulSet tailscale/ts-private-ff9ac177
apiVersion: "apps/v1"
kind: "StatefulSet"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-035ec8f37927180731a6f4548c74ddd5-e8145cef73071e3a-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"private","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-private-ff9ac177"
  namespace: "tailscale"
  uid: "ab8faf40-aacf-423b-aaf5-8cd0187e88fb"
spec:
  persistentVolumeClaimRetentionPolicy: {"whenDeleted":"Retain","whenScaled":"Retain"}
  podManagementPolicy: "OrderedReady"
  replicas: 1
  revisionHistoryLimit: 10
  selector: {"matchLabels":{"app":"39c697e7-c550-4ca5-9fa6-438171e95760"}}
  serviceName: "ts-private-ff9ac177"
  template:
    metadata: {"labels":{"app":"39c697e7-c550-4ca5-9fa6-438171e95760","tailscale.com/managed":"true","tailscale.com/parent-resource":"private","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}}
    spec:
      containers:
        - env:
            - {"name":"TS_USERSPACE","value":"true"}
            - {"name":"POD_IP","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIP"}}}
            - {"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}
            - {"name":"POD_UID","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.uid"}}}
            - {"name":"POD_IPS","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIPs"}}}
            - {"name":"TS_KUBE_SECRET","value":"$(POD_NAME)"}
            - {"name":"TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT","value":"false"}
            - {"name":"TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR","value":"/etc/tsconfig/$(POD_NAME)"}
            - {"name":"TS_DEBUG_ACME_FORCE_RENEWAL","value":"true"}
            - {"name":"TS_DEBUG_FIREWALL_MODE","value":"auto"}
            - {"name":"TS_INTERNAL_APP","value":"k8s-operator-ingress-resource"}
            - {"name":"TS_SERVE_CONFIG","value":"/etc/tailscaled/$(POD_NAME)/serve-config"}
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "tailscale"
          resources: {"requests":{"cpu":"1m","memory":"1Mi"}}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
          volumeMounts: [{"mountPath":"/etc/tsconfig/ts-private-ff9ac177-0","name":"tailscaledconfig-0","readOnly":true},{"mountPath":"/etc/tailscaled/ts-private-ff9ac177-0","name":"serve-config-0","readOnly":true}]
      dnsPolicy: "ClusterFirst"
      restartPolicy: "Always"
      schedulerName: "default-scheduler"
      securityContext: {}
      serviceAccount: "ts-private-ff9ac177"
      serviceAccountName: "ts-private-ff9ac177"
      terminationGracePeriodSeconds: 30
      volumes:
        - {"name":"tailscaledconfig-0","secret":{"defaultMode":420,"secretName":"ts-private-ff9ac177-0"}}
        - {"name":"serve-config-0","secret":{"defaultMode":420,"items":[{"key":"serve-config","path":"serve-config"}],"secretName":"ts-private-ff9ac177-0"}}
  updateStrategy: {"rollingUpdate":{"partition":0},"type":"RollingUpdate"}
status:
  availableReplicas: 1
  collisionCount: 0
  currentReplicas: 1
  currentRevision: "ts-private-ff9ac177-65dc7fff7"
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updateRevision: "ts-private-ff9ac177-65dc7fff7"
  updatedReplicas: 1
--- # StatefulSet tailscale/ts-public-f9e0ee2e
apiVersion: "apps/v1"
kind: "StatefulSet"
metadata:
  annotations: {"tracing.k8s.io/traceparent":"00-c9b00897b069df8cc119c97a20405a61-32127ad1e987439a-01"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  generation: 1
  labels: {"tailscale.com/managed":"true","tailscale.com/parent-resource":"public","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}
  name: "ts-public-f9e0ee2e"
  namespace: "tailscale"
  uid: "038509ea-4cc2-4b3c-b97c-05ae59bcb45b"
spec:
  persistentVolumeClaimRetentionPolicy: {"whenDeleted":"Retain","whenScaled":"Retain"}
  podManagementPolicy: "OrderedReady"
  replicas: 1
  revisionHistoryLimit: 10
  selector: {"matchLabels":{"app":"25822411-de99-4c36-a5ef-4227e4df2076"}}
  serviceName: "ts-public-f9e0ee2e"
  template:
    metadata: {"labels":{"app":"25822411-de99-4c36-a5ef-4227e4df2076","tailscale.com/managed":"true","tailscale.com/parent-resource":"public","tailscale.com/parent-resource-ns":"shop","tailscale.com/parent-resource-type":"ingress"}}
    spec:
      containers:
        - env:
            - {"name":"TS_USERSPACE","value":"true"}
            - {"name":"POD_IP","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIP"}}}
            - {"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}
            - {"name":"POD_UID","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.uid"}}}
            - {"name":"POD_IPS","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"status.podIPs"}}}
            - {"name":"TS_KUBE_SECRET","value":"$(POD_NAME)"}
            - {"name":"TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT","value":"false"}
            - {"name":"TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR","value":"/etc/tsconfig/$(POD_NAME)"}
            - {"name":"TS_DEBUG_ACME_FORCE_RENEWAL","value":"true"}
            - {"name":"TS_DEBUG_FIREWALL_MODE","value":"auto"}
            - {"name":"TS_INTERNAL_APP","value":"k8s-operator-ingress-resource"}
            - {"name":"TS_SERVE_CONFIG","value":"/etc/tailscaled/$(POD_NAME)/serve-config"}
          image: "tailscale/tailscale:latest"
          imagePullPolicy: "Always"
          name: "tailscale"
          resources: {"requests":{"cpu":"1m","memory":"1Mi"}}
          terminationMessagePath: "/dev/termination-log"
          terminationMessagePolicy: "File"
          volumeMounts: [{"mountPath":"/etc/tsconfig/ts-public-f9e0ee2e-0","name":"tailscaledconfig-0","readOnly":true},{"mountPath":"/etc/tailscaled/ts-public-f9e0ee2e-0","name":"serve-config-0","readOnly":true}]
      dnsPolicy: "ClusterFirst"
      restartPolicy: "Always"
      schedulerName: "default-scheduler"
      securityContext: {}
      serviceAccount: "ts-public-f9e0ee2e"
      serviceAccountName: "ts-public-f9e0ee2e"
      terminationGracePeriodSeconds: 30
      volumes:
        - {"name":"tailscaledconfig-0","secret":{"defaultMode":420,"secretName":"ts-public-f9e0ee2e-0"}}
        - {"name":"serve-config-0","secret":{"defaultMode":420,"items":[{"key":"serve-config","path":"serve-config"}],"secretName":"ts-public-f9e0ee2e-0"}}
  updateStrategy: {"rollingUpdate":{"partition":0},"type":"RollingUpdate"}
status:
  availableReplicas: 1
  collisionCount: 0
  currentReplicas: 1
  currentRevision: "ts-public-f9e0ee2e-784fd6d476"
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updateRevision: "ts-public-f9e0ee2e-784fd6d476"
  updatedReplicas: 1
--- # Pod tailscale/api-0
apiVersion: "v1"
kind: "Pod"
metadata:
  creationTimestamp: "2026-12-30T02:41:34Z"
  generateName: "api-"
  generation: 1
  labels:
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: "api-6d6cc88ddc"
    statefulset.kubernetes.io/pod-name: "api-0"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "api"
    tailscale.com/parent-resource-type: "proxygroup"
  name: "api-0"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"api","uid":"e602bb88-c5fb-4ff6-bf1c-ccfc8b5b7151"}]
  uid: "8e881e90-04c0-4c29-b58a-b7b06a532815"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"tailspan.io/services"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/k8s-proxy:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.13"
  podIPs: [{"ip":"10.244.0.13"},{"ip":"fd00:10:244::c"}]
  qosClass: "BestEffort"
  startTime: "2026-12-30T02:41:34Z"
--- # Pod tailscale/api-1
apiVersion: "v1"
kind: "Pod"
metadata:
  creationTimestamp: "2026-12-30T02:41:34Z"
  generateName: "api-"
  generation: 1
  labels:
    apps.kubernetes.io/pod-index: "1"
    controller-revision-hash: "api-6d6cc88ddc"
    statefulset.kubernetes.io/pod-name: "api-1"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "api"
    tailscale.com/parent-resource-type: "proxygroup"
  name: "api-1"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"api","uid":"e602bb88-c5fb-4ff6-bf1c-ccfc8b5b7151"}]
  uid: "5ee5a26c-5d35-4362-ada2-7ed4784e3f60"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"tailspan.io/services"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/k8s-proxy:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.16"
  podIPs: [{"ip":"10.244.0.16"},{"ip":"fd00:10:244::f"}]
  qosClass: "BestEffort"
  startTime: "2026-12-30T02:41:34Z"
--- # Pod tailscale/in-0
apiVersion: "v1"
kind: "Pod"
metadata:
  annotations: {"tailspan.io/config-refresh":"2026-12-30T02:41:34.990974243Z 3"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generateName: "in-"
  generation: 1
  labels:
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: "in-6966bc9ccd"
    statefulset.kubernetes.io/pod-name: "in-0"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "in"
    tailscale.com/parent-resource-type: "proxygroup"
  name: "in-0"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"in","uid":"97085272-4a77-49bf-979e-c89bda54022a"}]
  uid: "637ff15e-78ed-409c-ab90-ca3d039f1ac5"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"tailspan.io/services"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.11"
  podIPs: [{"ip":"10.244.0.11"},{"ip":"fd00:10:244::a"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:34Z"
--- # Pod tailscale/in-1
apiVersion: "v1"
kind: "Pod"
metadata:
  annotations: {"tailspan.io/config-refresh":"2026-12-30T02:41:35.138192925Z 3"}
  creationTimestamp: "2026-12-30T02:41:34Z"
  generateName: "in-"
  generation: 1
  labels:
    apps.kubernetes.io/pod-index: "1"
    controller-revision-hash: "in-6966bc9ccd"
    statefulset.kubernetes.io/pod-name: "in-1"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "in"
    tailscale.com/parent-resource-type: "proxygroup"
  name: "in-1"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"in","uid":"97085272-4a77-49bf-979e-c89bda54022a"}]
  uid: "8fe9871e-fedb-4ccc-b2a4-05fe1b1770b5"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:35Z","status":"True","type":"tailspan.io/services"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:35Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.15"
  podIPs: [{"ip":"10.244.0.15"},{"ip":"fd00:10:244::e"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:34Z"
--- # Pod tailscale/out-0
apiVersion: "v1"
kind: "Pod"
metadata:
  annotations: {"tailspan.io/egress-refresh":"349-0"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generateName: "out-"
  generation: 1
  labels:
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: "out-594596b96d"
    statefulset.kubernetes.io/pod-name: "out-0"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "out"
    tailscale.com/parent-resource-type: "proxygroup"
  name: "out-0"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"out","uid":"7a82c9d5-9bc7-45df-849d-cc3419d71b6e"}]
  uid: "6b74ce6a-27b0-4e75-b760-c8c8d48cffef"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"tailscale.com/egress-services"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.10"
  podIPs: [{"ip":"10.244.0.10"},{"ip":"fd00:10:244::9"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:33Z"
--- # Pod tailscale/out-1
apiVersion: "v1"
kind: "Pod"
metadata:
  annotations: {"tailspan.io/egress-refresh":"349-0"}
  creationTimestamp: "2026-12-30T02:41:34Z"
  generateName: "out-"
  generation: 1
  labels:
    apps.kubernetes.io/pod-index: "1"
    controller-revision-hash: "out-594596b96d"
    statefulset.kubernetes.io/pod-name: "out-1"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "out"
    tailscale.com/parent-resource-type: "proxygroup"
  name: "out-1"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"out","uid":"7a82c9d5-9bc7-45df-849d-cc3419d71b6e"}]
  uid: "8fb42583-056d-4395-84ef-dcea87850d6a"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"tailscale.com/egress-services"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.14"
  podIPs: [{"ip":"10.244.0.14"},{"ip":"fd00:10:244::d"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:34Z"
--- # Pod tailscale/ts-balanced-6d599718-0
apiVersion: "v1"
kind: "Pod"
metadata:
  annotations: {"tailscale.com/operator-last-set-cluster-ip":"10.96.28.192"}
  creationTimestamp: "2026-12-30T02:41:32Z"
  generateName: "ts-balanced-6d599718-"
  generation: 1
  labels:
    app: "42188734-8f7a-46bf-b1df-34b3b82948f9"
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: "ts-balanced-6d599718-56748bf5d"
    statefulset.kubernetes.io/pod-name: "ts-balanced-6d599718-0"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "balanced"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "svc"
  name: "ts-balanced-6d599718-0"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"ts-balanced-6d599718","uid":"9e287185-70b8-4735-9ca2-41bfcaa1d294"}]
  uid: "ce7c79d9-4713-4679-aa9d-b3238285be45"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.3"
  podIPs: [{"ip":"10.244.0.3"},{"ip":"fd00:10:244::2"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:33Z"
--- # Pod tailscale/ts-by-address-6835a84d-0
apiVersion: "v1"
kind: "Pod"
metadata:
  annotations: {"tailscale.com/operator-last-set-ts-tailnet-target-ip":"100.64.0.9"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generateName: "ts-by-address-6835a84d-"
  generation: 1
  labels:
    app: "2b7248f1-e677-4f09-a820-0de0a854865c"
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: "ts-by-address-6835a84d-5dbf5f9c74"
    statefulset.kubernetes.io/pod-name: "ts-by-address-6835a84d-0"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "by-address"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "svc"
  name: "ts-by-address-6835a84d-0"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"ts-by-address-6835a84d","uid":"2d35adab-38ab-45bd-933b-60f8bd1b3401"}]
  uid: "dfd9d1c0-d89e-48a5-bfa2-1c3927f9852e"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.6"
  podIPs: [{"ip":"10.244.0.6"},{"ip":"fd00:10:244::5"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:33Z"
--- # Pod tailscale/ts-by-name-dd2602c0-0
apiVersion: "v1"
kind: "Pod"
metadata:
  annotations: {"tailscale.com/operator-last-set-ts-tailnet-target-fqdn":"nas.sandbox.ts.net."}
  creationTimestamp: "2026-12-30T02:41:32Z"
  generateName: "ts-by-name-dd2602c0-"
  generation: 1
  labels:
    app: "2c2a41a3-51fa-4419-b46d-66971155b091"
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: "ts-by-name-dd2602c0-56db868b4f"
    statefulset.kubernetes.io/pod-name: "ts-by-name-dd2602c0-0"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "by-name"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "svc"
  name: "ts-by-name-dd2602c0-0"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"ts-by-name-dd2602c0","uid":"55312b1d-b699-4f7c-a4d7-80aa9c45f93d"}]
  uid: "d2be4ed3-aa45-4e97-af02-bd16cb958823"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.4"
  podIPs: [{"ip":"10.244.0.4"},{"ip":"fd00:10:244::3"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:33Z"
--- # Pod tailscale/ts-exposed-2d68de7a-0
apiVersion: "v1"
kind: "Pod"
metadata:
  annotations: {"tailscale.com/operator-last-set-cluster-ip":"10.96.204.4"}
  creationTimestamp: "2026-12-30T02:41:33Z"
  generateName: "ts-exposed-2d68de7a-"
  generation: 1
  labels:
    app: "81007c0c-43cc-4b93-a93a-5fb8beb3eb0f"
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: "ts-exposed-2d68de7a-7d75b4ccdf"
    statefulset.kubernetes.io/pod-name: "ts-exposed-2d68de7a-0"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "exposed"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "svc"
    team: "network"
  name: "ts-exposed-2d68de7a-0"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"ts-exposed-2d68de7a","uid":"abf37328-ba6c-4251-af7a-a6b547285c74"}]
  uid: "36eb36a3-7294-4e59-ba0a-60df80415ee1"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.7"
  podIPs: [{"ip":"10.244.0.7"},{"ip":"fd00:10:244::6"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:33Z"
--- # Pod tailscale/ts-office-4abf4dc8-0
apiVersion: "v1"
kind: "Pod"
metadata:
  creationTimestamp: "2026-12-30T02:41:33Z"
  generateName: "ts-office-4abf4dc8-"
  generation: 1
  labels:
    app: "4afa32e6-5329-48e1-82fe-b457f91c8b9c"
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: "ts-office-4abf4dc8-6fccbfc798"
    statefulset.kubernetes.io/pod-name: "ts-office-4abf4dc8-0"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "office"
    tailscale.com/parent-resource-ns: ""
    tailscale.com/parent-resource-type: "connector"
  name: "ts-office-4abf4dc8-0"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"ts-office-4abf4dc8","uid":"a27bb3ce-371d-472b-93e3-0be8e822aa3f"}]
  uid: "b8d64e7e-16cb-4091-86d0-c1dde1146d13"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.8"
  podIPs: [{"ip":"10.244.0.8"},{"ip":"fd00:10:244::7"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:33Z"
--- # Pod tailscale/ts-office-4abf4dc8-1
apiVersion: "v1"
kind: "Pod"
metadata:
  creationTimestamp: "2026-12-30T02:41:33Z"
  generateName: "ts-office-4abf4dc8-"
  generation: 1
  labels:
    app: "4afa32e6-5329-48e1-82fe-b457f91c8b9c"
    apps.kubernetes.io/pod-index: "1"
    controller-revision-hash: "ts-office-4abf4dc8-6fccbfc798"
    statefulset.kubernetes.io/pod-name: "ts-office-4abf4dc8-1"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "office"
    tailscale.com/parent-resource-ns: ""
    tailscale.com/parent-resource-type: "connector"
  name: "ts-office-4abf4dc8-1"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"ts-office-4abf4dc8","uid":"a27bb3ce-371d-472b-93e3-0be8e822aa3f"}]
  uid: "9c2b1923-05fb-4414-a5d8-59c5d2df908d"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:34Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.12"
  podIPs: [{"ip":"10.244.0.12"},{"ip":"fd00:10:244::b"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:34Z"
--- # Pod tailscale/ts-private-ff9ac177-0
apiVersion: "v1"
kind: "Pod"
metadata:
  creationTimestamp: "2026-12-30T02:41:33Z"
  generateName: "ts-private-ff9ac177-"
  generation: 1
  labels:
    app: "39c697e7-c550-4ca5-9fa6-438171e95760"
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: "ts-private-ff9ac177-65dc7fff7"
    statefulset.kubernetes.io/pod-name: "ts-private-ff9ac177-0"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "private"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "ingress"
  name: "ts-private-ff9ac177-0"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"ts-private-ff9ac177","uid":"ab8faf40-aacf-423b-aaf5-8cd0187e88fb"}]
  uid: "7b1b4f5f-f5c0-473f-a4e6-46b3dc624a43"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.9"
  podIPs: [{"ip":"10.244.0.9"},{"ip":"fd00:10:244::8"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:33Z"
--- # Pod tailscale/ts-public-f9e0ee2e-0
apiVersion: "v1"
kind: "Pod"
metadata:
  creationTimestamp: "2026-12-30T02:41:32Z"
  generateName: "ts-public-f9e0ee2e-"
  generation: 1
  labels:
    app: "25822411-de99-4c36-a5ef-4227e4df2076"
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: "ts-public-f9e0ee2e-784fd6d476"
    statefulset.kubernetes.io/pod-name: "ts-public-f9e0ee2e-0"
    tailscale.com/managed: "true"
    tailscale.com/parent-resource: "public"
    tailscale.com/parent-resource-ns: "shop"
    tailscale.com/parent-resource-type: "ingress"
  name: "ts-public-f9e0ee2e-0"
  namespace: "tailscale"
  ownerReferences: [{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,"kind":"StatefulSet","name":"ts-public-f9e0ee2e","uid":"038509ea-4cc2-4b3c-b97c-05ae59bcb45b"}]
  uid: "781c2538-9895-43bf-95c1-69ff243c0f63"
spec: null
status:
  conditions:
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Initialized"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"ContainersReady"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"Ready"}
    - {"lastProbeTime":null,"lastTransitionTime":"2026-12-30T02:41:33Z","status":"True","type":"PodScheduled"}
  containerStatuses: [{"image":"tailscale/tailscale:latest","imageID":"","lastState":{},"name":"tailscale","ready":true,"restartCount":0,"started":true,"state":{"running":{"startedAt":null}}}]
  phase: "Running"
  podIP: "10.244.0.5"
  podIPs: [{"ip":"10.244.0.5"},{"ip":"fd00:10:244::4"}]
  qosClass: "Burstable"
  startTime: "2026-12-30T02:41:33Z"

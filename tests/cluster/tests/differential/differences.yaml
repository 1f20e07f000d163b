# Every difference between what the Tailscale operator v1.102.3 and Tailspan make of the same manifests. A line says
# what Tailspan does otherwise, and * stands for any text. docs/differences.md states each of them for users.

# Bookkeeping

- reason: Tailspan notes on a child which track wrote it, in which trace, and what it must remember about it.
  lines:
    - '* /metadata/annotations/tailspan.io/* added *'
    - '* /metadata/annotations/tracing.k8s.io/traceparent added *'
- reason: Tailspan records which devices and Tailscale Services are its own, and what it found on a Tailnet.
  lines:
    - ConfigMap *-devices added
    - ConfigMap ts-service-* added
    - ConfigMap tailspan-tailnet-second added
- reason: Tailspan has no device whose ID could mark it as the owner of a Tailscale Service.
  lines: [Secret tailspan-owner added]
- reason: A proxy rereads its Secrets, so Reloader must not restart it.
  lines: ['StatefulSet * /metadata/annotations/reloader.stakater.com/auto added "false"']
- reason: Setting it would need the right to update each parent's finalizers.
  lines: ['* /metadata/ownerReferences/*/blockOwnerDeletion removed true']
- reason: A state Secret must outlast its parent until the device has been deleted.
  lines:
    - Secret api-0 /metadata/ownerReferences/api/* removed *
    - Secret in-0 /metadata/ownerReferences/in/* removed *
    - Secret out-0 /metadata/ownerReferences/out/* removed *
    - Secret out-1 /metadata/ownerReferences/out/* removed *
    - Secret sessions-0 /metadata/ownerReferences/sessions/* removed *
- reason: The watcher finds children by these labels, which the Tailscale operator leaves off a Recorder's.
  lines:
    - '* sessions* /metadata/labels/tailscale.com/managed added "true"'
    - '* sessions* /metadata/labels/tailscale.com/parent-resource added "sessions"'
    - '* sessions* /metadata/labels/tailscale.com/parent-resource-type added "recorder"'
    - Secret sessions-* /metadata/labels/tailscale.com/secret-type added *

# Rights

- reason: A standalone proxy or a relay has an account of its own, which opens only its own Secrets.
  lines:
    - ServiceAccount ts-*-xxxxx added
    - Role ts-*-xxxxx added
    - RoleBinding ts-*-xxxxx added
    - ServiceAccount peerrelay-relay added
    - Role peerrelay-relay added
    - RoleBinding peerrelay-relay added
    - StatefulSet ts-* /spec/template/spec/serviceAccount* "proxies" became "ts-*-xxxxx"
    - StatefulSet peerrelay-relay /spec/template/spec/serviceAccount* "proxies" became "peerrelay-relay"
- reason: A group cannot list the namespace's Secrets, or write its own configuration.
  lines:
    - Role * /rules/secrets/any removed "list watch"
    - Role in /rules/secrets/in-0-config removed "get patch update"
    - Role out /rules/secrets/out-*-config removed "get patch update"
    - Role api /rules/secrets/api-0-config "get patch update" became "get list watch"
- reason: Every group gets an account, though one in auth mode runs as another. It has no rights.
  lines: [ServiceAccount api added]

# Pods

- reason: A proxy requests about what it uses, so that a busy node does not starve it.
  lines:
    - StatefulSet ts-abroad-xxxxx /*/resources/requests/cpu "1m" became "20m"
    - StatefulSet ts-abroad-xxxxx /*/resources/requests/memory "1Mi" became "64Mi"
    - StatefulSet api /*/resources/requests/cpu added "20m"
    - StatefulSet api /*/resources/requests/memory added "64Mi"
    - StatefulSet peerrelay-relay /*/resources/requests/cpu added "20m"
    - StatefulSet peerrelay-relay /*/resources/requests/memory added "64Mi"
- reason: A standalone proxy has Kubernetes' default pull policy, and so can restart while its registry is down.
  lines: ['StatefulSet ts-* /*/imagePullPolicy "Always" became "IfNotPresent"']
- reason: A standalone proxy is told its addresses of both families, as a group's is.
  lines: ['StatefulSet ts-* /*/env/POD_IPS/* added *']
- reason: Kubernetes ignores these fields of a Pod template, and the proxy ignores these variables.
  lines:
    - StatefulSet * /spec/template/metadata/deletionGracePeriodSeconds removed *
    - StatefulSet * /spec/template/metadata/name removed *
    - StatefulSet * /spec/template/metadata/namespace removed *
    - StatefulSet * /*/env/TS_STATE/* removed *
    - StatefulSet out /*/env/TS_EGRESS_SERVICES_CONFIG_PATH/* removed *
- reason: A group's rollout waits until each new Pod serves.
  lines:
    - 'StatefulSet out /spec/template/spec/readinessGates added [{"conditionType":"tailscale.com/egress-services"}]'
    - 'StatefulSet in /spec/template/spec/readinessGates added [{"conditionType":"tailspan.io/services"}]'
    - 'StatefulSet api /spec/template/spec/readinessGates added [{"conditionType":"tailspan.io/services"}]'
    - StatefulSet api /*/readinessProbe/* added *
- reason: An egress group drains for longer, spreads over nodes, and is not evicted all at once.
  lines:
    - StatefulSet out /spec/template/spec/terminationGracePeriodSeconds 30 became 90
    - StatefulSet out /spec/template/spec/topologySpreadConstraints added *
    - PodDisruptionBudget out-proxies added
- reason: A Pod mounts the config Secrets of replicas that do not exist yet, so that scaling does not restart it.
  lines:
    - StatefulSet in /*/volume*/tailscaledconfig-*/* added *
    - StatefulSet out /*/volume*/tailscaledconfig-*/* added *
    - StatefulSet ts-abroad-xxxxx /*/volume*/tailscaledconfig-*/* added *
    - StatefulSet ts-router-xxxxx /*/volume*/tailscaledconfig-*/* added *
- reason: A single replica spreads over nodes too, or a second would restart it.
  lines:
    - StatefulSet api /spec/template/spec/topologySpreadConstraints added *
    - StatefulSet in /spec/template/spec/topologySpreadConstraints added *
    - StatefulSet ts-abroad-xxxxx /spec/template/spec/topologySpreadConstraints added *
    - StatefulSet ts-router-xxxxx /spec/template/spec/topologySpreadConstraints added *
- reason: With iptables, one IPv6 target can crash all of an egress group's proxies.
  lines: ['StatefulSet out /*/env/TS_DEBUG_FIREWALL_MODE/value "auto" became "nftables"']

# Configuration

- reason: These are k8s-proxy's defaults, spelled out.
  lines:
    - Secret api-0-config /data/config.hujson/AcceptRoutes added false
    - Secret api-0-config /data/config.hujson/MetricsEnabled added false
    - Secret api-0-config /data/config.hujson/StaticEndpoints added []
- reason: A relay is told its control server, and keeps no auth key after its login.
  lines:
    - Secret peerrelay-relay-0-config /data/cap-*.hujson/ServerURL added *
    - Secret peerrelay-relay-0-config /data/cap-*.hujson/AuthKey removed *

# DNS

- reason: The nameserver is Tailspan's own program, which follows the watcher and runs without privileges.
  lines:
    - Deployment nameserver /spec/template/spec/containers/nameserver/image * became *
    - Deployment nameserver /spec/template/spec/containers/nameserver/* added *
    - Deployment nameserver /spec/template/spec/volumes/watcher/* added *
    - Deployment nameserver /spec/template/spec/securityContext/* added *
    - Deployment nameserver /spec/template/spec/automountServiceAccountToken added false
    - Deployment nameserver /spec/template/spec/enableServiceLinks added false
    - Deployment nameserver /spec/template/spec/dnsPolicy "ClusterFirst" became "Default"
- reason: The nameserver answers throughout a rollout or a drain.
  lines:
    - Deployment nameserver /spec/replicas 1 became 2
    - Deployment nameserver /spec/strategy/type "Recreate" became "RollingUpdate"
    - Deployment nameserver /spec/strategy/rollingUpdate/* added *
    - Deployment nameserver /spec/template/spec/topologySpreadConstraints added *
    - PodDisruptionBudget nameserver added
- reason: An Ingress on a group has DNS records too.
  lines: ['ConfigMap dnsrecords /data/records.json/ip*/shop.* added *']

# Admission

- reason: The rules admit an object without annotations, and updates that are not a user's edit.
  lines:
    - ValidatingAdmissionPolicy ts-* /spec/validations * became *
    - ValidatingAdmissionPolicy ts-* /spec/matchConditions/is-a-users-edit/* added *

# The parents

- reason: Tailspan reports these too.
  lines:
    - ProxyGroupPolicy allowed /status/conditions/ProxyGroupPolicyReady added "True ProxyGroupPolicyEnforced"
    - Service queue /status/conditions/TailscaleIngressSvcValid added "True IngressSvcValid"
- reason: The scale subresource needs a count of replicas in the spec, and a count and a selector in the status.
  lines:
    - Connector * /spec/replicas added 1
    - Connector * /status/tailspan/* added *
    - ProxyGroup * /status/tailspan/* added *
- reason: A ProxyClass has nothing to clean up.
  lines: ['ProxyClass * /metadata/finalizers removed ["tailscale.com/finalizer"]']
- reason: The Tailscale operator writes whole objects back, and so adds empty fields.
  lines:
    - Connector abroad /status/subnetRoutes removed ""
    - Connector router /spec/exitNode removed false
    - Recorder sessions /spec/* removed {}

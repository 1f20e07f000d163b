//! Objects in the shapes in which the Tailscale operator leaves them, with Pods that run before Tailspan starts.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::NAMESPACE;

use crate::parents::{merged, own};
use crate::tailnet::login_url;
use crate::world::{World, custom, provisioner};

pub const TAILSCALE: &str = "https://controlplane.tailscale.com";
/// Older than the image that Tailspan would choose.
pub const RECORDER_IMAGE: &str = "tailscale/tsrecorder:v1.98.1";

pub fn plain(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value})
}

pub fn field(name: &str, path: &str) -> Value {
    json!({"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}})
}

pub fn parent_labels(kind: &str, name: &str) -> Value {
    json!({
        "tailscale.com/managed": "true",
        "tailscale.com/parent-resource-type": kind,
        "tailscale.com/parent-resource": name,
    })
}

/// The login server of a parent with this spec.
fn server(spec: &Value) -> String {
    spec["tailnet"].as_str().map_or(TAILSCALE.to_owned(), login_url)
}

fn replicas(spec: &Value) -> u64 {
    spec["replicas"].as_u64().unwrap_or(1)
}

/// Each replica's config Secret as a volume, and its mount.
pub fn config_volumes(set: &str, count: u64) -> (Vec<Value>, Vec<Value>) {
    let both = |ordinal| {
        let (name, pod) = (format!("tailscaledconfig-{ordinal}"), format!("{set}-{ordinal}"));
        let volume =
            json!({"name": name, "secret": {"secretName": format!("{pod}-config"), "defaultMode": 420}});
        (volume, json!({"name": name, "readOnly": true, "mountPath": format!("/etc/tsconfig/{pod}")}))
    };
    (0..count).map(both).unzip()
}

impl World {
    fn leave(&mut self, resource: Resource, name: &str, metadata: &Value, body: Value) {
        let object = merged(body, json!({"metadata": merged(own(name), metadata.clone())}));
        self.cluster.apply(resource, object).unwrap();
    }

    /// Returns the owner references of its children.
    fn leave_parent(&mut self, resource: Resource, name: &str, spec: &Value) -> Value {
        let (ready, uid) = (resource.managed().unwrap().ready, format!("uid-of-{name}"));
        let condition =
            json!({"type": ready, "status": "True", "reason": "Created", "observedGeneration": 1});
        let rest = json!({
            "metadata": {"uid": uid, "finalizers": ["tailscale.com/finalizer"]},
            "status": {"conditions": [condition]},
        });
        self.cluster.apply(resource, merged(custom(name, spec.clone()), rest)).unwrap();
        json!([{"apiVersion": "tailscale.com/v1alpha1", "kind": resource.kind(), "name": name, "uid": uid, "controller": true}])
    }

    fn leave_key(&mut self, server: &str, pod: &str) -> String {
        let key = format!("earlier-{pod}");
        self.tailnet.at(server).borrow_mut().keys.insert(key.clone(), vec!["tag:k8s".to_owned()]);
        key
    }

    /// The state and the config of one replica. `file` is the name of its config, and that without the key.
    fn leave_secrets(&mut self, pod: &str, metadata: &Value, (file, config): (&str, Value)) {
        let key = self.leave_key(config["ServerURL"].as_str().unwrap_or_default(), pod);
        for (name, kind) in [(pod.to_owned(), "state"), (format!("{pod}-config"), "config")] {
            let metadata = merged(metadata.clone(), json!({"labels": {"tailscale.com/secret-type": kind}}));
            self.leave(Resource::Secret, &name, &metadata, json!({}));
        }
        let shared = json!({"Version": "alpha0", "Locked": false, "acceptDNS": false, "acceptRoutes": false, "AuthKey": key});
        self.write_state(&format!("{pod}-config"), json!({file: merged(shared, config).to_string()}));
    }

    fn leave_set(&mut self, name: &str, metadata: &Value, replicas: u64, template: Value) {
        let selector = json!({"matchLabels": template["metadata"]["labels"]});
        let spec = json!({"replicas": replicas, "selector": selector, "template": template});
        self.leave(Resource::StatefulSet, name, metadata, json!({"spec": spec}));
    }

    /// A Recorder whose `statefulSet` has at most Pod labels and a ServiceAccount. Before v1.92 its key was a variable.
    pub fn leave_recorder(&mut self, name: &str, spec: Value, is_before_1_92: bool) {
        let labels = json!({
            "app.kubernetes.io/name": "recorder",
            "app.kubernetes.io/instance": name,
            "app.kubernetes.io/managed-by": "tailscale-operator",
        });
        let metadata =
            json!({"labels": labels, "ownerReferences": self.leave_parent(Resource::Recorder, name, &spec)});
        let mut env = vec![field("POD_NAME", "metadata.name"), field("POD_UID", "metadata.uid")];
        let mut volumes = vec![json!({"name": "data", "emptyDir": {}})];
        let mut mounts = vec![json!({"name": "data", "mountPath": "/data"})];
        let mut secrets = Vec::new();
        for ordinal in 0..replicas(&spec) {
            let (pod, volume) = (format!("{name}-{ordinal}"), format!("authkey-{ordinal}"));
            let holder = if is_before_1_92 { name.to_owned() } else { format!("{name}-auth-{ordinal}") };
            [&pod, &holder].into_iter().for_each(|it| self.leave(Resource::Secret, it, &metadata, json!({})));
            let key = self.leave_key(&server(&spec), &pod);
            self.write_state(&holder, json!({"authkey": key}));
            if is_before_1_92 {
                env.push(json!({"name": "TS_AUTHKEY", "valueFrom": {"secretKeyRef": {"name": holder, "key": "authkey"}}}));
            } else {
                let items = [json!({"key": "authkey", "path": "authkey"})];
                volumes.push(json!({"name": volume, "secret": {"secretName": holder, "items": items, "defaultMode": 420}}));
                mounts.push(
                    json!({"name": volume, "readOnly": true, "mountPath": format!("/etc/tailscaled/{pod}")}),
                );
            }
            secrets.extend([pod, holder]);
        }
        env.extend(
            (!is_before_1_92).then(|| plain("TS_AUTHKEY_FILE", "/etc/tailscaled/$(POD_NAME)/authkey")),
        );
        env.extend([plain("TS_STATE", "kube:$(POD_NAME)"), plain("TSRECORDER_HOSTNAME", "$(POD_NAME)")]);
        env.push(plain("TSRECORDER_LOGIN_SERVER", &server(&spec)));
        let s3 = &spec["storage"]["s3"];
        match s3["endpoint"].as_str().zip(s3["bucket"].as_str()) {
            Some((host, bucket)) => env.extend([
                plain("TSRECORDER_DST", &format!("s3://{host}")),
                plain("TSRECORDER_BUCKET", bucket),
            ]),
            None => env.push(plain("TSRECORDER_DST", "/data/recordings")),
        }
        env.extend((spec["enableUI"] == true).then(|| plain("TSRECORDER_UI", "true")));

        let pod = &spec["statefulSet"]["pod"];
        let account = pod["serviceAccount"]["name"].as_str().unwrap_or(name);
        self.leave(Resource::ServiceAccount, account, &metadata, json!({}));
        let rule = json!({"apiGroups": [""], "resources": ["secrets"], "resourceNames": secrets, "verbs": ["get", "patch", "update"]});
        self.leave(Resource::Role, name, &metadata, json!({"rules": [rule]}));
        let binding = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": NAMESPACE}],
        });
        self.leave(Resource::RoleBinding, name, &metadata, binding);
        let container = json!({
            "name": "recorder", "image": RECORDER_IMAGE, "imagePullPolicy": "IfNotPresent", "command": ["/tsrecorder"],
            "env": env, "volumeMounts": mounts, "resources": {}, "terminationMessagePath": "/dev/termination-log",
        });
        let template = json!({
            "metadata": merged(own(name), json!({"labels": merged(pod["labels"].clone(), labels)})),
            "spec": {"serviceAccountName": account, "containers": [container], "volumes": volumes, "dnsPolicy": "ClusterFirst"},
        });
        self.leave_set(name, &metadata, replicas(&spec), template);
    }

    /// A PeerRelay whose Services have the node ports from 31000 and the addresses from 203.0.113.10. `file` is the
    /// name of its config, which has a login server only after v1.102.
    pub fn leave_relay(&mut self, name: &str, spec: Value, file: &str) {
        self.leave_parent(Resource::PeerRelay, name, &spec);
        let (set, labels) = (format!("peerrelay-{name}"), parent_labels("peerrelay", name));
        for ordinal in 0..replicas(&spec) {
            let (pod, ip) = (format!("{set}-{ordinal}"), format!("203.0.113.{}", 10 + ordinal));
            let labels =
                merged(labels.clone(), json!({"tailscale.com/peer-relay-replica": ordinal.to_string()}));
            let port = json!({"name": "peerrelay", "protocol": "UDP", "port": 41641, "targetPort": 41641, "nodePort": 31000 + ordinal});
            let service = json!({
                "metadata": {"finalizers": ["service.kubernetes.io/load-balancer-cleanup"]},
                "spec": {"type": "LoadBalancer", "selector": {"statefulset.kubernetes.io/pod-name": pod}, "ports": [port]},
                "status": {"loadBalancer": {"ingress": [{"ip": ip}]}},
            });
            self.leave(Resource::Service, &pod, &json!({"labels": labels}), service);
            let config = json!({
                "Hostname": format!("{name}-{ordinal}"),
                "ServerURL": (file != "cap-142.hujson").then(|| server(&spec)),
                "RelayServerPort": 41641,
                "RelayServerStaticEndpoints": [format!("{ip}:41641")],
            });
            self.leave_secrets(&pod, &json!({"labels": labels}), (file, config));
        }
        let (volumes, mounts) = config_volumes(&set, replicas(&spec));
        let container = json!({
            "name": "tailscaled", "image": "tailscale/tailscale:v1.102.3", "volumeMounts": mounts,
            "ports": [{"name": "healthz", "containerPort": 9002, "protocol": "TCP"}],
            "env": [
                field("POD_NAME", "metadata.name"),
                plain("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR", "/etc/tsconfig/$(POD_NAME)"),
                plain("TS_KUBE_SECRET", "$(POD_NAME)"),
                plain("TS_ENABLE_HEALTH_CHECK", "true"),
            ],
        });
        let pod = json!({"serviceAccountName": "proxies", "containers": [container], "volumes": volumes});
        self.leave_set(
            &set,
            &json!({"labels": labels}),
            replicas(&spec),
            json!({"metadata": {"labels": labels}, "spec": pod}),
        );
        self.leave(Resource::StatefulSet, &set, &json!({}), json!({"spec": {"serviceName": set}}));
    }

    /// An ingress or egress group of one replica, as an operator after v1.102 makes it. `env` ends its variables.
    pub fn leave_group(&mut self, name: &str, spec: Value, env: &[Value]) {
        let (labels, kind) = (parent_labels("proxygroup", name), spec["type"].as_str().unwrap());
        let owners =
            self.leave_parent(Resource::ProxyGroup, name, &merged(spec.clone(), json!({"replicas": 1})));
        let (metadata, files) =
            (json!({"labels": labels, "ownerReferences": owners}), format!("{name}-{kind}-config"));
        let config = json!({"Hostname": format!("{name}-0"), "ServerURL": server(&spec)});
        self.leave_secrets(&format!("{name}-0"), &metadata, ("cap-106.hujson", config));
        self.leave(Resource::ConfigMap, &files, &metadata, json!({}));

        let (mut volumes, mut mounts) = config_volumes(name, 1);
        volumes.push(json!({"name": files, "configMap": {"name": files}}));
        mounts.push(json!({"name": files, "readOnly": true, "mountPath": "/etc/proxies"}));
        let shared = [
            plain("TS_USERSPACE", "false"),
            field("POD_NAME", "metadata.name"),
            field("POD_UID", "metadata.uid"),
            plain("TS_KUBE_SECRET", "$(POD_NAME)"),
            plain("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR", "/etc/tsconfig/$(POD_NAME)"),
            plain("TS_DEBUG_FIREWALL_MODE", "auto"),
        ];
        let base = json!({"image": "tailscale/tailscale:unstable-v1.103.9", "securityContext": {"privileged": true}});
        let init = json!({"name": "sysctler", "command": ["/bin/sh", "-c"], "args": ["echo 1 > /proc/sys/net/ipv4/ip_forward"]});
        let main = json!({"name": "tailscale", "env": ([&shared, env].concat()), "volumeMounts": mounts});
        let pod = json!({
            "serviceAccountName": name,
            "initContainers": [merged(base.clone(), init)],
            "containers": [merged(base, main)],
            "volumes": volumes,
            "readinessGates": (kind == "egress").then(|| [json!({"conditionType": "tailscale.com/egress-services"})]),
        });
        self.leave_set(name, &metadata, 1, json!({"metadata": {"labels": labels}, "spec": pod}));
    }

    /// Lets the Pods start and log in, and then starts a provisioner, which has yet to plan. Returns the Pods.
    pub fn hand_over(&mut self, args: &Args) -> Vec<String> {
        while self.run_pods() {}
        self.cluster.restart(provisioner(args)).unwrap();
        assert_eq!(self.cluster.writes, []);
        self.pods()
    }
}

//! A simulated cluster with just enough of a StatefulSet controller, proxies and a tailnet.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::*;
use serde_json::{Value, json};
use tailspan_children::naming::short_hash;
use tailspan_provisioner::{Args, Provisioner, Settings};
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::{NAMESPACE, Simulation};

use crate::tailnet::Shared;

/// Its Pods never turn Ready.
pub const BROKEN_IMAGE: &str = "proxy:broken";

/// Holds the ID under which the cluster owns Tailscale Services.
const OWNER_SECRET: &str = "tailspan-owner";

pub struct World {
    pub cluster: Simulation<Provisioner>,
    pub tailnet: Shared,
    pub logins_blocked: bool,
    /// Proxies that run write nothing.
    pub frozen: bool,
}

pub fn settings(args: &Args) -> Settings {
    Settings { cluster_id: "this".to_owned(), ..args.resolve(NAMESPACE, "cluster.local", None).unwrap() }
}

/// The world connects it to the tailnet when it starts.
pub fn provisioner(args: &Args) -> Provisioner {
    Provisioner::offline(settings(args))
}

/// A Service in namespace `shop`. Annotations are named without `tailscale.com/`, and null removes one.
pub fn service(name: &str, annotations: Value) -> Value {
    let annotations = annotations.as_object().unwrap().iter();
    let annotations: Value =
        annotations.map(|(key, value)| (format!("tailscale.com/{key}"), value.clone())).collect();
    json!({
        "metadata": {"namespace": "shop", "name": name, "annotations": annotations},
        "spec": {"ports": [{"name": "web", "port": 80}]},
    })
}

pub fn custom(name: &str, spec: Value) -> Value {
    json!({"metadata": {"name": name}, "spec": spec})
}

pub fn ready(world: &World, service: &str) -> Value {
    world.cluster.get(Resource::Service, "shop", service).unwrap()["status"]["conditions"][0].clone()
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn data(secret: &Value, key: &str) -> Option<String> {
    Some(String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str()?).unwrap()).unwrap())
}

pub fn config(secret: &Value) -> Value {
    let files = ["cap-145", "cap-142", "cap-107", "cap-106", "config"];
    let file = files.iter().find_map(|name| data(secret, &format!("{name}.hujson")));
    file.map_or(Value::Null, |text| serde_json::from_str(&text).unwrap())
}

pub fn key_in(secret: &Value) -> Option<String> {
    config(secret)["AuthKey"].as_str().map(str::to_owned).or_else(|| data(secret, "authkey"))
}

impl World {
    pub fn new() -> Self {
        Self::with(&Args::default())
    }

    pub fn with(args: &Args) -> Self {
        Self::on(Shared::default(), args)
    }

    /// An empty cluster, on a tailnet that may have a past.
    pub fn on(tailnet: Shared, args: &Args) -> Self {
        let shared = tailnet.clone();
        let mut cluster = Simulation::connected(provisioner(args), move |offline, cluster| {
            Provisioner::new(offline.settings().clone(), shared.client(cluster))
        });
        let metadata = json!({"namespace": NAMESPACE, "name": OWNER_SECRET});
        let owner = json!({"metadata": metadata, "data": {"id": BASE64_STANDARD.encode("us")}});
        cluster.apply(Resource::Secret, owner).unwrap();
        Self { cluster, tailnet, logins_blocked: false, frozen: false }
    }

    /// Applies a merge patch, or creates the object, and lets everything settle.
    pub fn apply(&mut self, resource: Resource, patch: Value) {
        self.cluster.apply(resource, patch).unwrap();
        self.settle();
    }

    pub fn settle(&mut self) {
        for _ in 0..100 {
            self.cluster.advance(Duration::from_secs(15)).unwrap();
            if !self.run_pods() {
                return;
            }
        }
        panic!("the Pods never come to rest");
    }

    /// Lets Pods and timers run for so many seconds.
    pub fn wait(&mut self, seconds: u64) {
        let mut pods_move = true;
        for _ in 0..seconds / 5 {
            let writes = self.cluster.writes.len();
            self.cluster.advance(Duration::from_secs(5)).unwrap();
            // Pods that have come to rest stay so until the provisioner writes.
            pods_move = (pods_move || self.cluster.writes.len() > writes) && self.run_pods();
        }
    }

    /// The one object of this kind in Tailspan's namespace.
    pub fn only(&self, resource: Resource) -> Value {
        let children = self.children(resource);
        assert_eq!(children.len(), 1, "{children:?}");
        children[0].clone()
    }

    pub fn children(&self, resource: Resource) -> Vec<Value> {
        self.cluster
            .list(resource)
            .into_iter()
            .filter(|object| {
                object["metadata"]["namespace"] == NAMESPACE && !name(object).starts_with("tailspan-")
            })
            .cloned()
            .collect()
    }

    /// An object in Tailspan's namespace, or null.
    pub fn child(&self, resource: Resource, name: &str) -> Value {
        self.cluster.get(resource, NAMESPACE, name).cloned().unwrap_or_default()
    }

    pub fn said(&self, text: &str) -> bool {
        self.cluster.events.iter().any(|event| event.reason == text || event.message.contains(text))
    }

    pub fn write_state(&mut self, secret: &str, files: Value) {
        let encode = |value: &Value| json!(value.as_str().map(|text| BASE64_STANDARD.encode(text)));
        let data: Value =
            files.as_object().unwrap().iter().map(|(key, value)| (key.clone(), encode(value))).collect();
        let patch = json!({"metadata": {"namespace": NAMESPACE, "name": secret}, "data": data});
        self.cluster.apply(Resource::Secret, patch).unwrap();
    }

    /// Moves each Pod one step on. Returns whether anything changed.
    pub fn run_pods(&mut self) -> bool {
        let (mut wanted, mut changed) = (BTreeMap::new(), false);
        for mut set in self.children(Resource::StatefulSet) {
            let revision = short_hash(&set["spec"]["template"].to_string());
            let status =
                json!({"observedGeneration": set["metadata"]["generation"], "updateRevision": revision});
            if set["status"] != status {
                let metadata = json!({"namespace": NAMESPACE, "name": name(&set)});
                self.cluster
                    .apply(Resource::StatefulSet, json!({"metadata": metadata, "status": status}))
                    .unwrap();
                changed = true;
            }
            set["spec"]["template"]["metadata"]["labels"]["controller-revision-hash"] = json!(revision);
            for ordinal in 0..set["spec"]["replicas"].as_u64().unwrap() {
                wanted.insert(format!("{}-{ordinal}", name(&set)), set["spec"]["template"].clone());
            }
        }
        for pod in self.children(Resource::Pod) {
            changed |= match wanted.remove(name(&pod)) {
                Some(template) if template["metadata"]["labels"] == pod["metadata"]["labels"] => {
                    self.run_proxies(&pod)
                }
                _ => self.cluster.delete(Resource::Pod, NAMESPACE, name(&pod)).is_ok(),
            };
        }
        for (name, mut pod) in wanted {
            pod["metadata"]["name"] = json!(name);
            pod["metadata"]["namespace"] = json!(NAMESPACE);
            let ready = if pod["spec"]["containers"][0]["image"] == BROKEN_IMAGE { "False" } else { "True" };
            pod["status"] = json!({"conditions": [{"type": "Ready", "status": ready}]});
            self.cluster.apply(Resource::Pod, pod).unwrap();
            changed = true;
        }
        changed
    }
}

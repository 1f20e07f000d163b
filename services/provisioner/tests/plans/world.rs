//! A simulated cluster with just enough of a StatefulSet controller, proxies and a tailnet.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::*;
use serde_json::{Value, json};
use tailspan_children::naming::short_hash;
use tailspan_proto::{Kinded, ProxySecret};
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
    let file =
        ["cap-107.hujson", "cap-106.hujson", "config.hujson"].iter().find_map(|name| data(secret, name));
    file.map_or(Value::Null, |text| serde_json::from_str(&text).unwrap())
}

pub fn key_in(secret: &Value) -> Option<String> {
    config(secret)["AuthKey"].as_str().map(str::to_owned)
}

impl World {
    pub fn new() -> Self {
        Self::with(&Args::default())
    }

    pub fn with(args: &Args) -> Self {
        let tailnet = Shared::default();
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
                object["metadata"]["namespace"] == NAMESPACE
                    && !["tailspan-tailnet", OWNER_SECRET].contains(&name(object))
            })
            .cloned()
            .collect()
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
                    self.run_proxy(&pod)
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

    /// The public half of the key in a state Secret. The provisioner's view may lag, so this does not use it.
    fn machine_key(&self, secret: &str) -> Option<String> {
        let secret =
            serde_json::from_value(self.cluster.get(Resource::Secret, NAMESPACE, secret)?.clone()).unwrap();
        let values = tailspan_normalize::normalize(Resource::Secret, &secret, NAMESPACE).unwrap();
        values.iter().find_map(ProxySecret::from_object).map(|state| state.machine_key.clone())
    }

    /// As the real proxy: it logs in once, asks for a key after any failure, and forgets its device when one comes.
    fn run_proxy(&mut self, pod: &Value) -> bool {
        let secret = |name: &str| self.cluster.get(Resource::Secret, NAMESPACE, name).cloned();
        let Some(state) = secret(name(pod)).filter(|_| !self.logins_blocked && !self.frozen) else {
            return false;
        };
        let files = secret(&format!("{}-config", name(pod))).unwrap_or_else(|| state.clone());
        let (key, uid) = (key_in(&files).unwrap_or_default(), pod["metadata"]["uid"].as_str().unwrap());
        let shared = self.tailnet.clone();
        let mut tailnet = shared.borrow_mut();
        if let Some(failed) = tailnet.waiting_pods.get(uid) {
            if key.is_empty() || key == *failed {
                return false;
            }
            tailnet.waiting_pods.remove(uid);
            let forgotten = ["reissue_authkey", "device_id", "device_fqdn", "_machinekey"];
            self.write_state(name(pod), forgotten.map(|file| (file, Value::Null)).into_iter().collect());
            return true;
        }
        if data(&state, "_machinekey").is_none() {
            tailnet.machines += 1;
            let private = format!("privkey:{:032x}{:032x}", tailnet.machines, 0);
            self.write_state(name(pod), json!({"_machinekey": private}));
        }
        let device = match tailnet.running_pods.get(uid) {
            Some(id) => Some(id.clone()),
            None => {
                let Some(machine_key) = self.machine_key(name(pod)) else { return false };
                tailnet.log_in(&machine_key, &key)
            }
        };
        let report = match device {
            Some(id) => {
                let hostname = config(&files)["Hostname"].as_str().unwrap_or_default().to_owned();
                let fqdn = format!("{}.tail.ts.net", tailnet.names.get(&id).unwrap_or(&hostname));
                tailnet.running_pods.insert(uid.to_owned(), id.clone());
                let mut report =
                    json!({"device_id": id, "device_fqdn": fqdn, "https_endpoint": fqdn, "pod_uid": uid});
                if !key.is_empty() {
                    report["reissue_authkey"] = Value::Null;
                }
                report
            }
            None => {
                tailnet.waiting_pods.insert(uid.to_owned(), key.clone());
                json!({"reissue_authkey": key, "pod_uid": uid})
            }
        };
        let is_news = report
            .as_object()
            .unwrap()
            .iter()
            .any(|(file, text)| data(&state, file).as_deref() != text.as_str());
        if is_news {
            self.write_state(name(pod), report);
        }
        is_news
    }
}

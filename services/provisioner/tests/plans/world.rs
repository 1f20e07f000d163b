//! A simulated cluster with just enough of a StatefulSet controller, proxies and a tailnet.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, time::Duration};

use anyhow::{Context, ensure};
use base64::prelude::*;
use serde_json::{Value, json};
use tailspan_formats::tailscaled::AuthKey;
use tailspan_provisioner::{Args, Effect, Provisioner};
use tailspan_reconcile::{
    Resource,
    naming::short_hash,
    simulation::{NAMESPACE, Simulation},
};

/// Its Pods never turn Ready.
pub const BROKEN_IMAGE: &str = "proxy:broken";

#[derive(Default)]
pub struct Tailnet {
    pub minted: usize,
    /// Keys that are neither used nor revoked, with their tags.
    pub keys: BTreeMap<String, Vec<String>>,
    /// By ID, with their tags.
    pub devices: BTreeMap<String, Vec<String>>,
    pub services: crate::ha::Services,
}

pub struct World {
    pub cluster: Simulation<Provisioner>,
    pub tailnet: Rc<RefCell<Tailnet>>,
    pub logins_blocked: bool,
}

pub fn provisioner(args: &Args) -> Provisioner {
    Provisioner::offline(args.resolve(NAMESPACE, "cluster.local", None).unwrap())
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

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn data(secret: &Value, key: &str) -> Option<String> {
    Some(String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str()?).unwrap()).unwrap())
}

pub fn config(secret: &Value) -> Value {
    let file = data(secret, "cap-107.hujson").or_else(|| data(secret, "cap-106.hujson"));
    file.map_or(Value::Null, |text| serde_json::from_str(&text).unwrap())
}

fn key_in(secret: &Value) -> Option<String> {
    config(secret)["AuthKey"].as_str().map(str::to_owned)
}

impl World {
    pub fn new() -> Self {
        Self::with(&Args::default())
    }

    pub fn with(args: &Args) -> Self {
        let (mut cluster, tailnet) = (Simulation::new(provisioner(args)), Rc::<RefCell<Tailnet>>::default());
        let shared = tailnet.clone();
        cluster.on_effect(move |cluster, effect| perform(cluster, &mut shared.borrow_mut(), effect));
        Self { cluster, tailnet, logins_blocked: false }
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
            .filter(|object| object["metadata"]["namespace"] == NAMESPACE)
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

    fn run_proxy(&mut self, pod: &Value) -> bool {
        let secret = |name: &str| self.cluster.get(Resource::Secret, NAMESPACE, name).cloned();
        let Some(state) = secret(name(pod)).filter(|_| !self.logins_blocked) else { return false };
        let files = secret(&format!("{}-config", name(pod))).unwrap_or_else(|| state.clone());
        let key = key_in(&files).unwrap_or_default();
        let mut tailnet = self.tailnet.borrow_mut();
        let mut device = data(&state, "device_id").filter(|id| tailnet.devices.contains_key(id));
        if let (None, Some(tags)) = (&device, tailnet.keys.remove(&key)) {
            device = Some(format!("device-of-{key}"));
            tailnet.devices.insert(format!("device-of-{key}"), tags);
        }
        drop(tailnet);
        let fqdn = format!("{}.tail.ts.net", config(&files)["Hostname"].as_str().unwrap_or_default());
        let report = match device {
            Some(id) => json!({
                "device_id": id,
                "device_fqdn": fqdn,
                "https_endpoint": fqdn,
                "pod_uid": pod["metadata"]["uid"],
                "reissue_authkey": null,
            }),
            None => json!({"reissue_authkey": key}),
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

fn perform(
    cluster: &mut Simulation<Provisioner>,
    tailnet: &mut Tailnet,
    effect: Effect,
) -> anyhow::Result<()> {
    let stored_key =
        |secret: &str| cluster.get(Resource::Secret, NAMESPACE, secret).and_then(key_in).context("no key");
    match effect {
        Effect::KeepKey(write) => {
            let key = AuthKey(stored_key(&write.target.key.name)?);
            cluster.write(write.with_key(Some(&key)))?;
        }
        Effect::MintKey { write, tags } => {
            tailnet.minted += 1;
            let key = format!("key-{}", tailnet.minted);
            tailnet.keys.insert(key.clone(), tags);
            cluster.write(write.with_key(Some(&AuthKey(key))))?;
        }
        Effect::TailnetService(request) => crate::ha::perform(cluster, &mut tailnet.services, request)?,
        Effect::RevokeKey(secret) => drop(tailnet.keys.remove(&stored_key(&secret.key.name)?)),
        Effect::DeleteDevice(id) => {
            let secrets = cluster.list(Resource::Secret);
            let holder = secrets
                .iter()
                .find(|secret| data(secret, "device_id").as_ref() == Some(&id))
                .context("no Secret")?;
            let is_retired = holder["metadata"]["annotations"]["tailspan.io/retired"].is_string()
                && cluster.get(Resource::Pod, NAMESPACE, name(holder)).is_none();
            ensure!(is_retired || data(holder, "reissue_authkey").is_some(), "{id} is in use");
            tailnet.devices.remove(&id);
        }
        Effect::Retag { id, tags } => drop(tailnet.devices.entry(id).and_modify(|held| *held = tags)),
    }
    Ok(())
}

//! The simulated tailnet, and the API through which the provisioner's real effects reach it.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use serde_json::{Value, json};
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::ApiServer;

/// A status code and a body.
pub type Answer = (u16, Value);

/// One tailnet, for the test, the proxies and each provisioner that is started.
#[derive(Clone, Default)]
pub struct Shared(Arc<RwLock<Tailnet>>);

impl Shared {
    pub fn borrow(&self) -> RwLockReadGuard<'_, Tailnet> {
        self.0.try_read().unwrap()
    }

    pub fn borrow_mut(&self) -> RwLockWriteGuard<'_, Tailnet> {
        self.0.try_write().unwrap()
    }

    pub fn client(&self, cluster: &ApiServer) -> tailspan_tailnet::Tailnet {
        let (tailnet, cluster) = (self.clone(), cluster.clone());
        tailspan_tailnet::Tailnet::in_memory(Arc::new(move |request, body| {
            tailnet.borrow_mut().answer(&cluster, request, body)
        }))
    }
}

pub fn found(body: Option<Value>) -> Answer {
    body.map_or((404, json!({"message": "not found"})), |body| (200, body))
}

#[derive(Default)]
pub struct Tailnet {
    pub minted: usize,
    /// Keys that are neither used nor revoked, with their tags.
    pub keys: BTreeMap<String, Vec<String>>,
    /// By ID, with their tags.
    pub devices: BTreeMap<String, Vec<String>>,
    /// By ID, names that stand in for the hostname.
    pub names: BTreeMap<String, String>,
    pub expired: Vec<String>,
    pub connected_elsewhere: Vec<String>,
    pub services: crate::ha::Services,
    /// By hostname, each Tailscale Service as it was last written.
    pub definitions: BTreeMap<String, Value>,
    pub control_is_down: bool,
    pub api_is_down: bool,
    /// The credentials are for a tailnet that has none of these devices.
    pub api_is_elsewhere: bool,
    pub lists: usize,
    pub retags: usize,
    pub machines: usize,
    /// By UID, the device that each Pod logged in as.
    pub running_pods: BTreeMap<String, String>,
    /// By UID, the key with which each Pod failed.
    pub waiting_pods: BTreeMap<String, String>,
    machine_keys: BTreeMap<String, String>,
}

impl Tailnet {
    pub fn add_foreign(&mut self, id: &str) {
        self.devices.insert(id.to_owned(), Vec::new());
        self.machine_keys.insert(id.to_owned(), "mkey:foreign".to_owned());
    }

    pub fn log_in(&mut self, machine_key: &str, auth_key: &str) -> Option<String> {
        if self.control_is_down {
            return None;
        }
        if let Some(id) = self.devices.keys().find(|id| self.machine_keys[*id] == machine_key) {
            return Some(id.clone()).filter(|id| !self.expired.contains(id));
        }
        let id = format!("device-of-{auth_key}");
        self.devices.insert(id.clone(), self.keys.remove(auth_key)?);
        self.machine_keys.insert(id.clone(), machine_key.to_owned());
        Some(id)
    }

    fn device(&self, cluster: &ApiServer, id: &str) -> Option<Value> {
        let (id, tags) = self.devices.get_key_value(id).filter(|_| !self.api_is_elsewhere)?;
        let runs_it =
            |pod: &Arc<Value>| self.running_pods.get(pod["metadata"]["uid"].as_str().unwrap()) == Some(id);
        Some(json!({
            "nodeId": id,
            "tags": tags,
            "machineKey": self.machine_keys[id],
            "connectedToControl": self.connected_elsewhere.contains(id) || cluster.list(Resource::Pod).iter().any(runs_it),
            "expires": self.expired.contains(id).then_some("2020-01-01T00:00:00Z"),
        }))
    }

    fn answer(&mut self, cluster: &ApiServer, request: &str, body: &Value) -> Answer {
        if self.api_is_down {
            return (503, Value::Null);
        }
        let (method, path) = request.split_once(" /api/v2/").unwrap();
        let path: Vec<_> = path.trim_start_matches("tailnet/-/").split('/').collect();
        let strings = |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).unwrap();
        found(match (method, &path[..]) {
            ("POST", ["keys"]) => {
                self.minted += 1;
                let key = format!("key-{}", self.minted);
                self.keys.insert(key.clone(), strings(&body["capabilities"]["devices"]["create"]["tags"]));
                Some(json!({"id": key, "key": key}))
            }
            ("DELETE", ["keys", id]) => self.keys.remove(*id).map(|_| json!({})),
            ("GET", ["devices"]) => {
                self.lists += 1;
                Some(
                    json!({"devices": Vec::from_iter(self.devices.keys().filter_map(|id| self.device(cluster, id)))}),
                )
            }
            ("GET", ["device", id]) => self.device(cluster, id),
            ("DELETE", ["device", id]) => self.devices.remove(*id).map(|_| json!({})),
            ("POST", ["device", id, "tags"]) => self.devices.get_mut(*id).map(|tags| {
                *tags = strings(&body["tags"]);
                self.retags += 1;
                json!({})
            }),
            ("POST", ["device", id, "name"]) => {
                match body["name"].as_str().unwrap() {
                    "" => self.names.remove(*id),
                    name => self.names.insert(id.to_string(), name.to_owned()),
                };
                Some(json!({}))
            }
            (_, path) => return self.answer_for_services(cluster, method, path, body),
        })
    }
}

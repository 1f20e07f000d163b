//! The stand-in tailnet's Tailscale Services.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Services {
    /// As the API gives them, by name with `svc:`.
    pub(super) defined: BTreeMap<String, Value>,
    /// Those that had an advertiser when `State::count_gaps` last looked.
    #[serde(skip)]
    pub(super) advertised: BTreeSet<String>,
    pub(super) need_approval: bool,
    pub(super) approved: BTreeSet<String>,
    /// How often each has lost its last advertiser.
    #[serde(skip)]
    pub(super) gaps: BTreeMap<String, usize>,
    #[serde(skip)]
    pub(super) deleted: Vec<Value>,
    pub(super) created: u8,
    pub(super) unsupported: bool,
}

impl Services {
    pub(super) fn is_approved(&self, name: &str) -> bool {
        self.defined.contains_key(name) && (!self.need_approval || self.approved.contains(name))
    }

    pub(super) fn remove(&mut self, name: &str) -> Option<Value> {
        self.approved.remove(name);
        self.defined.remove(name)
    }
}

pub(super) fn store(services: &mut Services, name: &str, mut service: Value) -> Value {
    service["name"] = json!(name);
    if service["addrs"].is_null() {
        services.created = services.created.wrapping_add(1);
        let number = services.created;
        service["addrs"] = json!([format!("100.100.0.{number}"), format!("fd7a:115c:a1e0::100:{number:x}")]);
    }
    services.defined.insert(name.to_owned(), service.clone());
    service
}

//! Tailscale Services in the stand-in tailnet: their API, and which devices advertise them.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use axum::extract::{self, Path};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use axum::{Json as Body, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::{Problem, Reply, authorize, not_found, permitted_tags, require};
use super::devices::full_name;
use super::state::State;
use super::{DOMAIN, Device, Tailnet};
use crate::shared::Shared;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Services {
    /// As the API gives them, by name with `svc:`.
    defined: BTreeMap<String, Value>,
    /// Those that had an advertiser when [`State::count_gaps`] last looked.
    #[serde(skip)]
    advertised: BTreeSet<String>,
    need_approval: bool,
    approved: BTreeSet<String>,
    /// How often each has lost its last advertiser.
    #[serde(skip)]
    gaps: BTreeMap<String, usize>,
    #[serde(skip)]
    deleted: Vec<Value>,
    created: u8,
    unsupported: bool,
}

impl Services {
    pub(super) fn has_name(&self, name: &str) -> bool {
        service_name(name).is_some_and(|name| self.defined.contains_key(&name))
    }

    fn is_approved(&self, name: &str) -> bool {
        self.defined.contains_key(name) && (!self.need_approval || self.approved.contains(name))
    }

    fn remove(&mut self, name: &str) -> Option<Value> {
        self.approved.remove(name);
        self.defined.remove(name)
    }
}

fn service_name(dns_name: &str) -> Option<String> {
    Some(format!("svc:{}", full_name(dns_name).strip_suffix(&format!(".{DOMAIN}"))?))
}

impl State {
    /// To be called whenever a Service may have lost an advertiser.
    pub(super) fn count_gaps(&mut self) {
        let advertised = self.reachable().flat_map(|(client, _)| client.advertised.iter().cloned()).collect();
        for name in self.services.advertised.difference(&advertised) {
            *self.services.gaps.entry(name.clone()).or_default() += 1;
        }
        self.services.advertised = advertised;
    }

    /// Each with its Pod.
    fn advertisers<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a str, &'a Device)> {
        let clients = self.reachable().filter(move |(client, _)| client.advertised.contains(name));
        clients.map(|(client, device)| (client.pod.as_str(), device))
    }

    pub(super) fn resolve_service(&self, dns_name: &str) -> Option<Vec<IpAddr>> {
        let name = service_name(dns_name).filter(|name| self.services.is_approved(name))?;
        self.advertisers(&name).next()?;
        serde_json::from_value(self.services.defined.get(&name)?["addrs"].clone()).ok()
    }
}

impl Tailnet {
    /// A Service as the API gives it. All these methods take the name with `svc:`.
    pub fn service(&self, name: &str) -> Option<Value> {
        self.state.lock().services.defined.get(name).cloned()
    }

    pub fn services(&self) -> Vec<Value> {
        self.state.lock().services.defined.values().cloned().collect()
    }

    /// Writes a Service as an administrator or another cluster would.
    pub fn put_service(&self, name: &str, service: Value) {
        store(&mut self.state.lock().services, name, service);
    }

    /// Deletes a Service as an administrator would. Gives whether it existed.
    pub fn delete_service(&self, name: &str) -> bool {
        self.state.lock().services.remove(name).is_some()
    }

    /// Changes a Service as an administrator would. Gives whether it existed.
    pub fn edit_service(&self, name: &str, edit: impl FnOnce(&mut Value)) -> bool {
        self.state.lock().services.defined.get_mut(name).map(edit).is_some()
    }

    /// Those deleted through the API.
    pub fn deleted_services(&self) -> Vec<Value> {
        self.state.lock().services.deleted.clone()
    }

    /// While set, the policy approves no host: a Service carries no traffic and gets no certificate until
    /// [`Self::approve_service`].
    pub fn require_service_approval(&self, required: bool) {
        self.state.lock().services.need_approval = required;
    }

    /// Approves all its hosts, until it is deleted.
    pub fn approve_service(&self, name: &str) {
        self.state.lock().services.approved.insert(name.to_owned());
    }

    /// Whether it exists and its hosts are approved.
    pub fn is_approved(&self, name: &str) -> bool {
        self.state.lock().services.is_approved(name)
    }

    /// Adds a foreign device that advertises a Service, as another cluster's proxy would.
    pub fn add_foreign_host(&self, name: &str, hostname: &str) -> Device {
        let device = self.add_foreign_device(hostname, &["tag:k8s"]);
        let mut state = self.state.lock();
        state.sessions.advertise_as(&device.id, name);
        state.count_gaps();
        device
    }

    /// The Pods that advertise a Service and that peers can reach, in order.
    pub fn advertisers(&self, name: &str) -> Vec<String> {
        let state = self.state.lock();
        let pods = state.advertisers(name).map(|(pod, _)| pod.to_owned()).filter(|pod| !pod.is_empty());
        BTreeSet::from_iter(pods).into_iter().collect()
    }

    /// How often a Service has lost its last advertiser.
    pub fn gaps(&self, name: &str) -> usize {
        self.state.lock().services.gaps.get(name).copied().unwrap_or(0)
    }

    /// Without Services the API answers as Headscale's does: it has no such route.
    pub fn set_services_supported(&self, supported: bool) {
        self.state.lock().services.unsupported = !supported;
    }
}

pub(super) fn routes() -> Router<Shared<State>> {
    Router::new()
        .route("/api/v2/tailnet/-/vip-services", get(list))
        .route("/api/v2/tailnet/-/vip-services/{name}", get(read).put(write).delete(delete))
        .route("/api/v2/tailnet/-/services/{name}/devices", get(list_hosts))
}

type Api = extract::State<Shared<State>>;

fn admit(state: &State, headers: &HeaderMap) -> Result<(), Problem> {
    require(!state.services.unsupported, StatusCode::NOT_FOUND, "no such route")?;
    authorize(state, headers, "services")
}

async fn list(state: Api, headers: HeaderMap) -> Reply {
    let state = state.lock();
    admit(&state, &headers)?;
    Ok(Body(json!({"vipServices": Vec::from_iter(state.services.defined.values())})))
}

async fn read(state: Api, headers: HeaderMap, Path(name): Path<String>) -> Reply {
    let state = state.lock();
    admit(&state, &headers)?;
    require_no_device(&state, &name)?;
    state.services.defined.get(&name).cloned().map(Body).ok_or_else(not_found)
}

async fn list_hosts(state: Api, headers: HeaderMap, Path(name): Path<String>) -> Reply {
    let state = state.lock();
    admit(&state, &headers)?;
    authorize(&state, &headers, "devices:core")?;
    require_no_device(&state, &name)?;
    state.services.defined.get(&name).ok_or_else(not_found)?;
    let level = match (state.services.need_approval, state.services.approved.contains(&name)) {
        (false, _) => "approved:auto",
        (true, true) => "approved:manual",
        (true, false) => "not-approved",
    };
    let ids = BTreeSet::from_iter(state.advertisers(&name).map(|(_, device)| &device.id));
    let host = |id| json!({"stableNodeID": id, "approvalLevel": level, "configured": "ready"});
    Ok(Body(json!({"hosts": Vec::from_iter(ids.into_iter().map(host))})))
}

fn require_no_device(state: &State, name: &str) -> Result<(), Problem> {
    let device = state.devices.named(name.trim_start_matches("svc:"));
    require(device.is_none(), StatusCode::BAD_REQUEST, "name exists but is not a service")
}

async fn write(state: Api, headers: HeaderMap, Path(name): Path<String>, Body(body): Body<Value>) -> Reply {
    let mut state = state.lock();
    admit(&state, &headers)?;
    permitted_tags(&state, &body["tags"])?;
    let host = name.strip_prefix("svc:").unwrap_or_default();
    require(!host.is_empty() && body["name"] == name.as_str(), StatusCode::BAD_REQUEST, "invalid name")?;
    require_no_device(&state, &name)?;
    let addresses = state.services.defined.get(&name).map_or(&Value::Null, |live| &live["addrs"]);
    require(body["addrs"] == *addresses, StatusCode::BAD_REQUEST, "an update must carry the addresses")?;
    Ok(Body(store(&mut state.services, &name, body)))
}

async fn delete(state: Api, headers: HeaderMap, Path(name): Path<String>) -> Result<(), Problem> {
    let mut state = state.lock();
    admit(&state, &headers)?;
    require_no_device(&state, &name)?;
    let service = state.services.remove(&name).ok_or_else(not_found)?;
    state.services.deleted.push(service);
    Ok(())
}

fn store(services: &mut Services, name: &str, mut service: Value) -> Value {
    service["name"] = json!(name);
    if service["addrs"].is_null() {
        services.created = services.created.wrapping_add(1);
        let number = services.created;
        service["addrs"] = json!([format!("100.100.0.{number}"), format!("fd7a:115c:a1e0::100:{number:x}")]);
    }
    services.defined.insert(name.to_owned(), service.clone());
    service
}

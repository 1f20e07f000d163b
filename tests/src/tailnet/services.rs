//! Tailscale Services in the stand-in tailnet: their API, and which devices advertise them.

use std::collections::{BTreeMap, BTreeSet};

use axum::extract::{self, Path};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use axum::{Json as Body, Router};
use serde_json::{Value, json};

use super::api::{Problem, Reply, authorize, not_found, permitted_tags, require};
use super::state::State;
use super::{DOMAIN, Tailnet};
use crate::shared::Shared;

#[derive(Default)]
pub(super) struct Services {
    /// As the API gives them, by name with `svc:`.
    defined: BTreeMap<String, Value>,
    /// By Pod.
    advertised: BTreeMap<String, BTreeSet<String>>,
    /// How often each has lost its last advertiser.
    gaps: BTreeMap<String, usize>,
    created: u8,
    unsupported: bool,
}

impl Services {
    pub(super) fn has_host(&self, full_name: &str) -> bool {
        full_name.split('.').next().is_some_and(|host| self.defined.contains_key(&format!("svc:{host}")))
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

    /// The Pods that advertise a Service.
    pub fn advertisers(&self, name: &str) -> Vec<String> {
        let state = self.state.lock();
        state
            .services
            .advertised
            .iter()
            .filter(|(_, names)| names.contains(name))
            .map(|(pod, _)| pod.clone())
            .collect()
    }

    /// How often a Service has lost its last advertiser.
    pub fn gaps(&self, name: &str) -> usize {
        self.state.lock().services.gaps.get(name).copied().unwrap_or(0)
    }

    /// Without Services the API answers as Headscale's does: it has no such route.
    pub fn set_services_supported(&self, supported: bool) {
        self.state.lock().services.unsupported = !supported;
    }

    pub(crate) fn advertise(&self, pod: &str, names: &[String]) {
        let services = &mut self.state.lock().services;
        let before = services.advertised.insert(pod.to_owned(), names.iter().cloned().collect());
        for name in before.unwrap_or_default() {
            if !services.advertised.values().any(|names| names.contains(&name)) {
                *services.gaps.entry(name).or_default() += 1;
            }
        }
    }
}

pub(super) fn routes() -> Router<Shared<State>> {
    Router::new()
        .route("/api/v2/tailnet/-/vip-services", get(list))
        .route("/api/v2/tailnet/-/vip-services/{name}", get(read).put(write).delete(delete))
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
    state.services.defined.get(&name).cloned().map(Body).ok_or_else(not_found)
}

async fn write(state: Api, headers: HeaderMap, Path(name): Path<String>, Body(body): Body<Value>) -> Reply {
    let mut state = state.lock();
    admit(&state, &headers)?;
    permitted_tags(&state, &body["tags"])?;
    let host = name.strip_prefix("svc:").unwrap_or_default();
    require(!host.is_empty() && body["name"] == name.as_str(), StatusCode::BAD_REQUEST, "invalid name")?;
    let is_a_device = state.resolve(&format!("{host}.{DOMAIN}")).is_some();
    require(!is_a_device, StatusCode::BAD_REQUEST, "a device has this name")?;
    let addresses = state.services.defined.get(&name).map_or(&Value::Null, |live| &live["addrs"]);
    require(body["addrs"] == *addresses, StatusCode::BAD_REQUEST, "an update must carry the addresses")?;
    Ok(Body(store(&mut state.services, &name, body)))
}

async fn delete(state: Api, headers: HeaderMap, Path(name): Path<String>) -> Result<(), Problem> {
    let mut state = state.lock();
    admit(&state, &headers)?;
    state.services.defined.remove(&name).map(drop).ok_or_else(not_found)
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

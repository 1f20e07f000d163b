//! The part of the stand-in's API v2 that serves Tailscale Services.

use std::collections::BTreeSet;

use axum::extract::{self, Path};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use axum::{Json as Body, Router};
use serde_json::{Value, json};

use super::checks::{Problem, Reply, authorize, not_found, permitted_tags, require};
use super::service_store::store;
use super::state::State;
use crate::shared::Shared;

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

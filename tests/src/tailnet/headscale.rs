//! The stand-in's HTTP surface in Headscale mode: the parts of `/api/v1` that an operator uses.
//!
//! Errors are those of the release after 0.29, against which the contract tests were run.

use axum::extract::{self, Path, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json as Body, Router};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::checks::credentials;
use super::device::Device;
use super::state::{Key, State};
use crate::Json;
use crate::shared::Shared;

type Api = extract::State<Shared<State>>;
type Reply = Result<Body<Value>, Problem>;

enum Problem {
    BadRequest(String),
    NotFound,
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        match self {
            Self::BadRequest(detail) => problem(StatusCode::BAD_REQUEST, &detail),
            Self::NotFound => problem(StatusCode::NOT_FOUND, "node not found"),
        }
    }
}

fn problem(status: StatusCode, detail: &str) -> Response {
    let body = json!({"title": status.canonical_reason(), "status": status.as_u16(), "detail": detail});
    (status, [(CONTENT_TYPE, "application/problem+json")], body.to_string()).into_response()
}

pub(super) fn routes(state: Shared<State>) -> Router<Shared<State>> {
    Router::new()
        .route("/api/v1/user", get(async || Body(json!({"users": []}))))
        .route("/api/v1/preauthkey", post(create_key))
        .route("/api/v1/preauthkey/expire", post(expire_key))
        .route("/api/v1/node", get(list_nodes))
        .route("/api/v1/node/{id}", get(get_node).delete(delete_node))
        .route("/api/v1/node/{id}/tags", post(set_tags))
        .route("/api/v1/node/{id}/rename/{name}", post(rename_node))
        .route("/api/v1/node/{id}/expire", post(expire_node))
        .layer(middleware::from_fn_with_state(state, authorize))
}

async fn authorize(state: Api, request: Request, next: Next) -> Response {
    let is_known = credentials(request.headers(), "Bearer") == Some(&state.lock().client_secret);
    if is_known { next.run(request).await } else { problem(StatusCode::UNAUTHORIZED, "Unauthorized") }
}

fn well_formed(tags: &Value) -> Result<Vec<String>, String> {
    let tags: Vec<String> = serde_json::from_value(tags.clone()).unwrap_or_default();
    let is_tag = |tag: &&String| tag.starts_with("tag:") && tag.to_lowercase() == **tag && !tag.contains(' ');
    match tags.iter().find(|tag| !is_tag(tag)) {
        Some(tag) => Err(format!("tag {tag:?} is malformed")),
        None => Ok(tags),
    }
}

/// The policy has no say in the tags of a key.
async fn create_key(state: Api, Body(body): Body<Value>) -> Reply {
    let tags = well_formed(&body["aclTags"]).map_err(Problem::BadRequest)?;
    if tags.is_empty() {
        return Err(Problem::BadRequest("a key needs tags or a user".into()));
    }
    let mut state = state.lock();
    let key = Key {
        id: (state.keys.len() + 1).to_string(),
        secret: state.issue("hskey-auth"),
        description: String::new(),
        tags,
        reusable: body["reusable"] == true,
        ephemeral: body["ephemeral"] == true,
        preauthorized: true,
        created: Timestamp::now(),
        expires: body.str_at("/expiration").parse().unwrap_or(Timestamp::MAX),
        used: false,
        revoked: false,
    };
    let reply = json!({
        "id": key.id, "key": key.secret, "aclTags": key.tags, "ephemeral": key.ephemeral, "expiration": body["expiration"],
    });
    state.keys.push(key);
    Ok(Body(json!({"preAuthKey": reply})))
}

async fn expire_key(state: Api, Body(body): Body<Value>) -> Body<Value> {
    let mut state = state.lock();
    let obeys = !state.ignores_revocations;
    state.keys.iter_mut().filter(|key| body["id"] == key.id).for_each(|key| key.revoked |= obeys);
    Body(json!({}))
}

async fn list_nodes(state: Api) -> Body<Value> {
    let state = state.lock();
    Body(json!({"nodes": Vec::from_iter(state.devices.all().map(|device| node_json(&state, device)))}))
}

async fn get_node(state: Api, Path(id): Path<String>) -> Reply {
    node_reply(&state.lock(), &row(&id)?)
}

async fn delete_node(state: Api, Path(id): Path<String>) -> Reply {
    let id = row(&id)?;
    let delete = |state: &mut State| state.delete_device(&id).then_some(()).ok_or(Problem::NotFound);
    state.lock().write_device("delete", &id, delete).ok_or(Problem::NotFound)??;
    Ok(Body(json!({})))
}

async fn set_tags(state: Api, Path(id): Path<String>, Body(body): Body<Value>) -> Reply {
    let (id, tags) = (row(&id)?, well_formed(&body["tags"]).map_err(Problem::BadRequest)?);
    let mut state = state.lock();
    let retag = |state: &mut State| {
        let refused = state.refused_tags(&tags).join(" ");
        if tags.is_empty() || !refused.is_empty() {
            let message = format!("requested tags [{refused}] are invalid or not permitted");
            return Err(Problem::BadRequest(message));
        }
        state.devices.get_mut(&id).ok_or(Problem::NotFound)?.tags = tags;
        Ok(())
    };
    state.write_device("retag", &id, retag).ok_or(Problem::NotFound)??;
    node_reply(&state, &id)
}

async fn rename_node(state: Api, Path((id, name)): Path<(String, String)>) -> Reply {
    let (id, mut state) = (row(&id)?, state.lock());
    let renamed = state.write_device("rename", &id, |state| state.rename_device(&id, &name));
    renamed.ok_or(Problem::NotFound)?.map_err(|error| Problem::BadRequest(error.to_string()))?;
    node_reply(&state, &id)
}

async fn expire_node(state: Api, Path(id): Path<String>) -> Reply {
    let (id, mut state) = (row(&id)?, state.lock());
    state.devices.get_mut(&id).ok_or(Problem::NotFound)?.expires = Some(Timestamp::now());
    state.count_gaps();
    node_reply(&state, &id)
}

/// An ID is a row number, so `007` names the same node as `7`.
fn row(id: &str) -> Result<String, Problem> {
    let number = id.parse::<u64>().map_err(|_| Problem::BadRequest("type mismatch: node_id".into()))?;
    Ok(number.to_string())
}

fn node_reply(state: &State, id: &str) -> Reply {
    Ok(Body(json!({"node": node_json(state, state.devices.get(id).ok_or(Problem::NotFound)?)})))
}

fn node_json(state: &State, device: &Device) -> Value {
    json!({
        "id": device.id,
        "machineKey": device.machine_key,
        "name": device.hostname,
        "givenName": device.label(),
        "ipAddresses": device.addresses,
        "tags": device.tags,
        "online": state.sessions.is_connected(device),
        "lastSeen": state.sessions.last_seen(device).unwrap_or(device.created),
        "expiry": device.expires,
        "createdAt": device.created,
        "preAuthKey": {"ephemeral": device.ephemeral},
    })
}

//! The stand-in's HTTP surface: the parts of Tailscale's API v2 that an operator uses.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::extract::{self, Path, Request};
use axum::http::header::{RETRY_AFTER, USER_AGENT};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Form, Json as Body, Router};
use base64::prelude::*;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::checks::{Problem, Reply, authorize, credentials, not_found, permitted_tags, require};
use super::device::Device;
use super::state::{CLIENT_ID, Call, Failure, Key, State};
use crate::Json;
use crate::shared::Shared;

const TOKEN_SECONDS: u64 = 3600;
const LONGEST_KEY_SECONDS: u64 = 90 * 24 * 3600;

type Tailnet = extract::State<Shared<State>>;
type Fields = Form<HashMap<String, String>>;

pub(super) fn router(state: Shared<State>) -> Router {
    let routes = if state.lock().is_headscale { super::headscale::routes(state.clone()) } else { routes() };
    routes.layer(middleware::from_fn_with_state(state.clone(), disturb_and_record)).with_state(state)
}

fn routes() -> Router<Shared<State>> {
    Router::new()
        .route("/api/v2/oauth/token", post(token))
        .route("/api/v2/oauth/token-exchange", post(exchange_token))
        .route("/api/v2/tailnet/-/keys", get(list_keys).post(create_key))
        .route("/api/v2/tailnet/-/keys/{id}", get(get_key).delete(revoke_key))
        .route("/api/v2/tailnet/-/devices", get(list_devices))
        .route("/api/v2/device/{id}", get(get_device).delete(delete_device))
        .route("/api/v2/device/{id}/tags", post(set_tags))
        .route("/api/v2/device/{id}/name", post(set_name))
        .route("/api/v2/device/{id}/authorized", post(set_authorized))
        .merge(super::services_api::routes())
}

async fn disturb_and_record(state: Tailnet, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let mut call = Call {
        method: request.method().to_string(),
        path: request.uri().path().to_owned(),
        status: 0,
        user_agent: header(USER_AGENT.as_str()).unwrap_or_default(),
        traceparent: header("traceparent"),
        at: Instant::now(),
    };
    let (latency, outage, failure) = {
        let mut state = state.lock();
        *state.begun.entry(call.method.clone()).or_default() += 1;
        let applies = |(method, part): &(String, String)| call.method == *method && call.path.contains(part);
        let lasting = state.lasting_failures.iter().find(|(to, _)| applies(to)).map(|(_, failure)| *failure);
        (state.latency, state.outage, lasting.or_else(|| state.failures.pop_front()))
    };
    tokio::time::sleep(latency).await;
    let problem = |status, message: &str| Problem(status, message.to_owned()).into_response();
    let response = match failure {
        _ if outage => (StatusCode::SERVICE_UNAVAILABLE, "no healthy backend").into_response(),
        None => next.run(request).await,
        Some(Failure::Unauthorized) => problem(StatusCode::UNAUTHORIZED, "API token invalid"),
        Some(Failure::ServerError) => problem(StatusCode::INTERNAL_SERVER_ERROR, "internal error"),
        Some(Failure::NotImplemented) => problem(StatusCode::NOT_IMPLEMENTED, "not implemented"),
        Some(Failure::Refusal(status, message)) => {
            problem(StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST), message)
        }
        Some(Failure::RateLimited { retry_after_seconds }) => {
            let header = [(RETRY_AFTER, retry_after_seconds.to_string())];
            (header, problem(StatusCode::TOO_MANY_REQUESTS, "too many requests")).into_response()
        }
        Some(Failure::LostReply) => {
            next.run(request).await;
            StatusCode::BAD_GATEWAY.into_response()
        }
    };
    call.status = response.status().as_u16();
    let mut state = state.lock();
    let wrote = call.method != "GET" && !call.path.contains("/oauth/") && response.status().is_success();
    if let Some(after_write) = state.after_write.as_ref().filter(|_| wrote) {
        after_write();
    }
    state.calls.push(call);
    response
}

async fn token(state: Tailnet, headers: HeaderMap, Form(form): Fields) -> Reply {
    let field = |name: &str| form.get(name).map_or("", String::as_str);
    let grant = field("grant_type");
    require(["", "client_credentials"].contains(&grant), StatusCode::BAD_REQUEST, "unsupported grant type")?;
    let presented = match credentials(&headers, "Basic") {
        Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap_or_default(),
        None => format!("{}:{}", field("client_id"), field("client_secret")).into_bytes(),
    };
    let mut state = state.lock();
    let expected = format!("{CLIENT_ID}:{}", state.client_secret);
    require(presented == expected.as_bytes(), StatusCode::UNAUTHORIZED, "API token invalid")?;
    Ok(grant_token(&mut state))
}

async fn exchange_token(state: Tailnet, Form(form): Fields) -> Reply {
    let jwt = form.get("jwt").map_or("", String::as_str);
    let known = form.get("client_id").is_some_and(|id| id == CLIENT_ID);
    let claims = claims(jwt).unwrap_or_default();
    let current = claims["exp"].as_i64().is_some_and(|expiry| expiry > Timestamp::now().as_second());
    require(known && current, StatusCode::UNAUTHORIZED, "the identity token is not accepted")?;
    let mut state = state.lock();
    state.secrets.push(jwt.to_owned());
    state.identities.push(claims);
    Ok(grant_token(&mut state))
}

/// The signature is not checked.
fn claims(jwt: &str) -> Option<Value> {
    let [_, claims, _] = jwt.split('.').collect::<Vec<_>>()[..] else { return None };
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?).ok()
}

fn grant_token(state: &mut State) -> Body<Value> {
    let token = state.issue("tskey-api");
    state.tokens.insert(token.clone(), Timestamp::now() + Duration::from_secs(TOKEN_SECONDS));
    let scope = Vec::from_iter(state.scopes.iter().cloned()).join(" ");
    Body(json!({"access_token": token, "token_type": "Bearer", "expires_in": TOKEN_SECONDS, "scope": scope}))
}

async fn create_key(state: Tailnet, headers: HeaderMap, Body(body): Body<Value>) -> Reply {
    let mut state = state.lock();
    authorize(&state, &headers, "auth_keys")?;
    let create = &body["capabilities"]["devices"]["create"];
    let tags = permitted_tags(&state, &create["tags"])?;
    let description = body.str_at("/description");
    let plain = description.chars().all(|c| c.is_ascii_alphanumeric() || "- _".contains(c));
    require(plain && description.len() <= 50, StatusCode::BAD_REQUEST, "invalid key description")?;
    let seconds =
        body["expirySeconds"].as_u64().filter(|seconds| *seconds > 0).unwrap_or(LONGEST_KEY_SECONDS);
    require(seconds <= LONGEST_KEY_SECONDS, StatusCode::BAD_REQUEST, "a key lasts at most 90 days")?;

    let id = format!("k{:05}CNTRL", state.keys.len() + 1);
    let key = Key {
        secret: state.issue(&format!("tskey-auth-{id}")),
        id,
        description: description.to_owned(),
        tags,
        reusable: create["reusable"] == true,
        ephemeral: create["ephemeral"] == true,
        preauthorized: create["preauthorized"] == true,
        created: Timestamp::now(),
        expires: Timestamp::now() + Duration::from_secs(seconds),
        used: false,
        revoked: false,
    };
    let mut reply = key_json(&key);
    reply["key"] = json!(key.secret);
    state.keys.push(key);
    Ok(Body(reply))
}

/// Only Tailscale's operator asks, to check a Tailnet's credential.
async fn list_keys(state: Tailnet, headers: HeaderMap) -> Reply {
    let state = state.lock();
    authorize(&state, &headers, "auth_keys")?;
    Ok(Body(json!({"keys": Vec::from_iter(state.keys.iter().map(key_json))})))
}

async fn get_key(state: Tailnet, headers: HeaderMap, Path(id): Path<String>) -> Reply {
    let state = state.lock();
    authorize(&state, &headers, "auth_keys")?;
    state.keys.iter().find(|key| key.id == id).map(key_json).map(Body).ok_or_else(not_found)
}

async fn revoke_key(state: Tailnet, headers: HeaderMap, Path(id): Path<String>) -> Result<(), Problem> {
    let mut state = state.lock();
    authorize(&state, &headers, "auth_keys")?;
    let obeys = !state.ignores_revocations;
    state.keys.iter_mut().find(|key| key.id == id && !key.revoked).ok_or_else(not_found)?.revoked = obeys;
    Ok(())
}

async fn list_devices(state: Tailnet, headers: HeaderMap) -> Reply {
    let state = state.lock();
    authorize(&state, &headers, "devices:core")?;
    Ok(Body(
        json!({"devices": Vec::from_iter(state.devices.all().map(|device| device_json(&state, device)))}),
    ))
}

async fn get_device(state: Tailnet, headers: HeaderMap, Path(id): Path<String>) -> Reply {
    let state = state.lock();
    authorize(&state, &headers, "devices:core")?;
    state.devices.get(&node_id(&id)).map(|device| Body(device_json(&state, device))).ok_or_else(not_found)
}

async fn delete_device(state: Tailnet, headers: HeaderMap, Path(id): Path<String>) -> Result<(), Problem> {
    let mut state = state.lock();
    authorize(&state, &headers, "devices:core")?;
    let id = node_id(&id);
    let delete = |state: &mut State| state.delete_device(&id).then_some(()).ok_or_else(not_found);
    state.write_device("delete", &id, delete).ok_or_else(not_found)?
}

async fn set_tags(
    state: Tailnet,
    headers: HeaderMap,
    Path(id): Path<String>,
    Body(body): Body<Value>,
) -> Result<(), Problem> {
    let mut state = state.lock();
    authorize(&state, &headers, "devices:core")?;
    let tags = permitted_tags(&state, &body["tags"])?;
    edit_device(&mut state, "retag", &id, |device| device.tags = tags)
}

async fn set_authorized(
    state: Tailnet,
    headers: HeaderMap,
    Path(id): Path<String>,
    Body(body): Body<Value>,
) -> Result<(), Problem> {
    let mut state = state.lock();
    authorize(&state, &headers, "devices:core")?;
    edit_device(&mut state, "authorize", &id, |device| device.authorized = body["authorized"] == true)
}

async fn set_name(
    state: Tailnet,
    headers: HeaderMap,
    Path(id): Path<String>,
    Body(body): Body<Value>,
) -> Result<(), Problem> {
    let (id, mut state) = (node_id(&id), state.lock());
    authorize(&state, &headers, "devices:core")?;
    let renamed = state.write_device("rename", &id, |state| state.rename_device(&id, body.str_at("/name")));
    renamed.ok_or_else(not_found)?.map_err(|error| Problem(StatusCode::BAD_REQUEST, error.to_string()))
}

fn edit_device(
    state: &mut State,
    verb: &'static str,
    id: &str,
    edit: impl FnOnce(&mut Device),
) -> Result<(), Problem> {
    let id = node_id(id);
    let write = |state: &mut State| state.devices.get_mut(&id).map(edit).ok_or_else(not_found);
    state.write_device(verb, &id, write).ok_or_else(not_found)?
}

/// The API takes a device's older, numeric ID too.
fn node_id(id: &str) -> String {
    if id.chars().all(|c| c.is_ascii_digit()) { format!("n{id}CNTRL") } else { id.to_owned() }
}

fn key_json(key: &Key) -> Value {
    let create = json!({
        "reusable": key.reusable, "ephemeral": key.ephemeral, "preauthorized": key.preauthorized, "tags": key.tags,
    });
    json!({
        "id": key.id,
        "description": key.description,
        "created": format!("{:.0}", key.created),
        "expires": format!("{:.0}", key.expires),
        "invalid": !key.is_usable(),
        "capabilities": {"devices": {"create": create}},
    })
}

fn device_json(state: &State, device: &Device) -> Value {
    // A device whose key never expires still shows the date on which it would have.
    let expires = device.expires.unwrap_or(device.created + 2 * Duration::from_secs(LONGEST_KEY_SECONDS));
    let mut json = json!({
        "id": device.id.trim_matches(char::is_alphabetic),
        "nodeId": device.id,
        "machineKey": device.machine_key,
        "name": device.name,
        "hostname": device.hostname,
        "addresses": device.addresses,
        "authorized": device.authorized,
        "isEphemeral": device.ephemeral,
        "blocksIncomingConnections": device.shields_up,
        "connectedToControl": state.sessions.is_connected(device),
        "keyExpiryDisabled": device.expires.is_none(),
        "expires": format!("{expires:.0}"),
        "created": format!("{:.0}", device.created),
    });
    if !device.tags.is_empty() {
        json["tags"] = json!(device.tags);
    }
    if let Some(at) = state.sessions.last_seen(device) {
        json["lastSeen"] = json!(format!("{at:.0}"));
    }
    if let Some(fields) = state.misreported.get(&device.id) {
        json_patch::merge(&mut json, fields);
    }
    json
}

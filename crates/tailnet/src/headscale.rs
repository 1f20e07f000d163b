//! `/api/v1` of Headscale, from 0.25.

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::call::{Body, Call};
use crate::model::{AuthKey, Device, KeyRequest, expiry_from_now, has_passed, unless_never};
use crate::session::Session;
use crate::{Error, ErrorKind, ExposeSecret, Secret};

/// Keys have had this prefix since 0.28, the release that began to expire them by ID.
const MODERN_KEY: &str = "hskey-auth-";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct KeyReply {
    pre_auth_key: Key,
}

#[derive(Deserialize)]
struct Key {
    id: String,
    key: Secret,
}

#[derive(Deserialize)]
struct NodeReply {
    node: Node,
}

#[derive(Deserialize)]
struct NodeList {
    nodes: Vec<Node>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Node {
    id: String,
    machine_key: String,
    online: bool,
    expiry: Option<jiff::Timestamp>,
    created_at: Option<jiff::Timestamp>,
    last_seen: Option<jiff::Timestamp>,
    pre_auth_key: Option<UsedKey>,
    name: String,
    given_name: String,
    ip_addresses: Vec<String>,
    tags: Vec<String>,
    /// Before 0.28, a node's tags are in these two.
    forced_tags: Vec<String>,
    valid_tags: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UsedKey {
    ephemeral: bool,
}

impl From<Node> for Device {
    fn from(node: Node) -> Self {
        let mut tags = [node.tags, node.forced_tags, node.valid_tags].concat();
        tags.sort();
        tags.dedup();
        Self {
            id: node.id,
            machine_key: node.machine_key,
            is_connected: node.online,
            has_expired: has_passed(node.expiry),
            name: node.given_name,
            hostname: node.name,
            addresses: node.ip_addresses,
            tags,
            created: unless_never(node.created_at),
            last_seen: unless_never(node.last_seen),
            is_ephemeral: node.pre_auth_key.is_some_and(|key| key.ephemeral),
        }
    }
}

pub(crate) async fn check(session: &Session) -> Result<(), Error> {
    session.call(Call::new("list_users", Method::GET, "/api/v1/user")).await.map(drop)
}

pub(crate) async fn create_key(
    session: &Session,
    user: Option<&str>,
    KeyRequest { tags, expiry, is_ephemeral, .. }: KeyRequest<'_>,
) -> Result<AuthKey, Error> {
    let expires = expiry_from_now(expiry);
    let mut body =
        json!({ "reusable": false, "ephemeral": is_ephemeral, "expiration": expires, "aclTags": tags });
    if let Some(user) = user {
        body["user"] = user.into();
    }
    let call = Call::new("create_key", Method::POST, "/api/v1/preauthkey");
    let call = Call { body: Body::Json(body), tags, is_idempotent: false, ..call };
    let KeyReply { pre_auth_key: key } = session.fetch(call).await.map_err(|error| match error.kind() {
        ErrorKind::Refused => {
            let hint = "TAILSPAN_HEADSCALE_USER must be a name on 0.25, and a numeric ID on 0.26 and 0.27";
            Error::new(ErrorKind::Refused, format!("{error}; {hint}"))
        }
        _ => error,
    })?;
    Ok(AuthKey { id: key.id, secret: key.key, expires })
}

pub(crate) async fn revoke_key(session: &Session, user: Option<&str>, key: &AuthKey) -> Result<(), Error> {
    let body = match key.secret.expose_secret() {
        secret if secret.starts_with(MODERN_KEY) => json!({ "id": key.id }),
        secret => json!({ "user": user, "key": secret }),
    };
    let call = Call::new("revoke_key", Method::POST, "/api/v1/preauthkey/expire");
    let outcome = session.call(Call { id: Some(&key.id), body: Body::Json(body), ..call }).await;
    // The server's words may repeat an old key, which has no prefix to know it by.
    outcome.map(drop).map_err(|error| match error.kind() {
        ErrorKind::Refused => Error::new(ErrorKind::Refused, "Headscale refused to expire the key"),
        _ => error,
    })
}

pub(crate) async fn device(session: &Session, id: &str) -> Result<Option<Device>, Error> {
    let call = Call { id: Some(id), ..Call::new("get_device", Method::GET, "/api/v1/node/{id}") };
    let Some(reply) = unless_gone(session, id, session.call(call).await).await? else { return Ok(None) };
    Ok(Some(reply.json::<NodeReply>()?.node.into()))
}

pub(crate) async fn devices(session: &Session) -> Result<Vec<Device>, Error> {
    let list: NodeList = session.fetch(Call::new("list_devices", Method::GET, "/api/v1/node")).await?;
    Ok(list.nodes.into_iter().map(Device::from).collect())
}

pub(crate) async fn rename_device(session: &Session, id: &str, name: &str) -> Result<(), Error> {
    let call = Call::new("rename_device", Method::POST, "/api/v1/node/{id}/rename/{name}");
    session.call(Call { id: Some(id), name: Some(name), ..call }).await.map(drop)
}

pub(crate) async fn delete_device(session: &Session, id: &str) -> Result<(), Error> {
    let call = Call { id: Some(id), ..Call::new("delete_device", Method::DELETE, "/api/v1/node/{id}") };
    unless_gone(session, id, session.call(call).await).await.map(drop)
}

pub(crate) async fn set_tags(session: &Session, id: &str, tags: &[String]) -> Result<(), Error> {
    let call = Call::new("set_tags", Method::POST, "/api/v1/node/{id}/tags");
    let call = Call { id: Some(id), body: Body::Json(json!({ "tags": tags })), tags, ..call };
    unless_gone(session, id, session.call(call).await).await.map(drop)
}

/// Before 0.27 an unknown node is a server error like any other, so the list of nodes has to tell.
async fn unless_gone<T>(
    session: &Session,
    id: &str,
    outcome: Result<Option<T>, Error>,
) -> Result<Option<T>, Error> {
    if !outcome.as_ref().is_err_and(|error| matches!(error.kind(), ErrorKind::Refused | ErrorKind::Outage)) {
        return outcome;
    }
    if devices(session).await?.iter().any(|device| device.id == id) { outcome } else { Ok(None) }
}

//! `/api/v2`: Tailscale, and Headscale from 0.30.

use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::call::{Body, Call};
use crate::model::{AuthKey, Device, KeyRequest, expiry_from_now, has_passed, unless_never};
use crate::session::Session;
use crate::{Error, ErrorKind, Scope, Secret};

const KEYS_SCOPE: &str = Scope::AuthKeys.name();
const DEVICES_SCOPE: &str = Scope::Devices.name();
const LONGEST_DESCRIPTION: usize = 50;

#[derive(Deserialize)]
struct Key {
    id: String,
    key: Secret,
    expires: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireDevice {
    node_id: String,
    machine_key: String,
    name: String,
    hostname: String,
    addresses: Option<Vec<String>>,
    tags: Option<Vec<String>>,
    connected_to_control: Option<bool>,
    last_seen: Option<String>,
    created: Option<String>,
    is_ephemeral: bool,
    key_expiry_disabled: bool,
    /// Empty for a device that another tailnet shares.
    expires: Option<String>,
}

#[derive(Deserialize)]
struct DeviceList {
    devices: Vec<WireDevice>,
}

impl From<WireDevice> for Device {
    fn from(device: WireDevice) -> Self {
        let time = |text: &Option<String>| unless_never(text.as_ref().and_then(|text| text.parse().ok()));
        Self {
            id: device.node_id,
            machine_key: device.machine_key,
            // Headscale says only when it last saw a device that is offline.
            is_connected: device.connected_to_control.unwrap_or(device.last_seen.is_none()),
            has_expired: !device.key_expiry_disabled && has_passed(time(&device.expires)),
            created: time(&device.created),
            last_seen: time(&device.last_seen),
            is_ephemeral: device.is_ephemeral,
            name: device.name.trim_end_matches('.').to_ascii_lowercase(),
            hostname: device.hostname,
            addresses: device.addresses.unwrap_or_default(),
            tags: device.tags.unwrap_or_default(),
        }
    }
}

/// Fails if the credentials lack `scope`. `granted` is what the token says; where that does not tell, a list is read.
pub(crate) async fn check_scope(session: &Session, scope: Scope, granted: &str) -> Result<(), Error> {
    match scope.is_writable_with(granted) {
        Some(true) => return Ok(()),
        Some(false) => return Err(Error::missing_scope(scope.name())),
        None => {}
    }
    let Some((operation, route)) = scope.list() else { return Ok(()) };
    match session.call(Call { scope: scope.name(), ..Call::new(operation, Method::GET, route) }).await {
        // A server that has no such list says nothing of the credentials.
        Err(error) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::Unsupported) => Ok(()),
        outcome => outcome.map(drop),
    }
}

pub(crate) async fn create_key(
    session: &Session,
    KeyRequest { tags, description, expiry, is_ephemeral }: KeyRequest<'_>,
) -> Result<AuthKey, Error> {
    let create = json!({ "reusable": false, "ephemeral": is_ephemeral, "preauthorized": true, "tags": tags });
    let body = json!({
        "capabilities": { "devices": { "create": create } },
        "expirySeconds": expiry.as_secs(),
        "description": acceptable(description),
    });
    let call = Call::new("create_key", Method::POST, "/api/v2/tailnet/-/keys");
    let call = Call { body: Body::Json(body), scope: KEYS_SCOPE, tags, is_idempotent: false, ..call };
    let key: Key = session.fetch(call).await?;
    Ok(AuthKey {
        id: key.id,
        secret: key.key,
        expires: key.expires.unwrap_or_else(|| expiry_from_now(expiry)),
    })
}

pub(crate) async fn revoke_key(session: &Session, key: &AuthKey) -> Result<(), Error> {
    let call = Call::new("revoke_key", Method::DELETE, "/api/v2/tailnet/-/keys/{id}");
    session.call(Call { id: Some(&key.id), scope: KEYS_SCOPE, ..call }).await.map(drop)
}

pub(crate) async fn device(session: &Session, id: &str) -> Result<Option<Device>, Error> {
    let call = Call::new("get_device", Method::GET, "/api/v2/device/{id}");
    let Some(reply) = session.call(Call { id: Some(id), scope: DEVICES_SCOPE, ..call }).await? else {
        return Ok(None);
    };
    Ok(Some(reply.json::<WireDevice>()?.into()))
}

pub(crate) async fn devices(session: &Session) -> Result<Vec<Device>, Error> {
    let call = Call::new("list_devices", Method::GET, "/api/v2/tailnet/-/devices");
    let list: DeviceList = session.fetch(Call { scope: DEVICES_SCOPE, ..call }).await?;
    Ok(list.devices.into_iter().map(Device::from).collect())
}

pub(crate) async fn rename_device(session: &Session, id: &str, name: &str) -> Result<(), Error> {
    let call = Call::new("rename_device", Method::POST, "/api/v2/device/{id}/name");
    let body = Body::Json(json!({ "name": name }));
    session.call(Call { id: Some(id), body, scope: DEVICES_SCOPE, ..call }).await.map(drop)
}

pub(crate) async fn delete_device(session: &Session, id: &str) -> Result<(), Error> {
    let call = Call::new("delete_device", Method::DELETE, "/api/v2/device/{id}");
    session.call(Call { id: Some(id), scope: DEVICES_SCOPE, ..call }).await.map(drop)
}

pub(crate) async fn set_tags(session: &Session, id: &str, tags: &[String]) -> Result<(), Error> {
    let call = Call::new("set_tags", Method::POST, "/api/v2/device/{id}/tags");
    let body = Body::Json(json!({ "tags": tags }));
    session.call(Call { id: Some(id), body, scope: DEVICES_SCOPE, tags, ..call }).await.map(drop)
}

/// The API refuses a key whose description is long or has punctuation.
fn acceptable(description: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
    description.chars().map(allowed).take(LONGEST_DESCRIPTION).collect()
}

//! The stand-in control server: the API calls that the provisioner makes, logins, and who has which address.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::Result;
use axum::extract::{ConnectInfo, Path, State};
use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Mutex;

/// The port of the probes and of the control server.
pub const PORT: u16 = 8080;

#[derive(Serialize, Deserialize)]
pub struct Login {
    /// Of an earlier login.
    pub id: Option<String>,
    pub key: Option<String>,
    pub machine_key: String,
    pub hostname: String,
    pub routes: Vec<IpNet>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Device {
    pub id: String,
    pub machine_key: String,
    pub name: String,
    pub address: IpAddr,
    pub routes: Vec<IpNet>,
    /// Its Pod's address.
    pub endpoint: IpAddr,
    /// Each open `/stay` request holds a clone.
    #[serde(skip)]
    connections: Arc<()>,
}

impl Device {
    fn for_api(&self) -> Value {
        json!({
            "nodeId": self.id,
            "machineKey": self.machine_key,
            "name": self.name,
            "hostname": self.name.split('.').next(),
            "addresses": [self.address],
            "tags": ["tag:k8s"],
            "connectedToControl": Arc::strong_count(&self.connections) > 1,
            "keyExpiryDisabled": true,
            "authorized": true,
        })
    }
}

#[derive(Default)]
struct Tailnet {
    last_id: u32,
    unused_keys: BTreeSet<String>,
    devices: BTreeMap<String, Device>,
}

type Shared = State<Arc<Mutex<Tailnet>>>;
type Answer<T> = Result<Json<T>, (StatusCode, Json<Value>)>;

pub async fn serve() -> Result<()> {
    let tailnet = Tailnet { unused_keys: ["peer-key".to_owned()].into(), ..Tailnet::default() };
    let token =
        || async { Json(json!({"access_token": "token", "token_type": "Bearer", "expires_in": 3600})) };
    let router = Router::new()
        .route("/api/v2/oauth/token", post(token))
        .route("/api/v2/tailnet/-/keys", post(mint))
        .route("/api/v2/tailnet/-/keys/{id}", delete(revoke))
        .route("/api/v2/device/{id}", get(describe).delete(remove))
        .route("/api/v2/device/{id}/tags", post(retag))
        .route("/api/v2/tailnet/-/devices", get(list))
        .route("/stay/{id}", get(stay))
        .route("/login", post(log_in))
        .route("/find/{host}", get(find))
        .with_state(Arc::new(Mutex::new(tailnet)));
    let listener = TcpListener::bind(("0.0.0.0", PORT)).await?;
    Ok(axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()).await?)
}

fn found<T>(value: Option<T>) -> Answer<T> {
    value.map(Json).ok_or_else(|| (StatusCode::NOT_FOUND, Json(json!({"message": "not found"}))))
}

async fn mint(tailnet: Shared) -> Json<Value> {
    let mut tailnet = tailnet.lock().await;
    tailnet.last_id += 1;
    let (id, key) = (tailnet.last_id.to_string(), format!("key-{}", tailnet.last_id));
    tailnet.unused_keys.insert(key.clone());
    Json(json!({"id": id, "key": key}))
}

async fn revoke(tailnet: Shared, Path(id): Path<String>) -> Answer<String> {
    found(tailnet.lock().await.unused_keys.take(&format!("key-{id}")).map(|_| id))
}

async fn describe(tailnet: Shared, Path(id): Path<String>) -> Answer<Value> {
    found(tailnet.lock().await.devices.get(&id).map(Device::for_api))
}

/// This tailnet has one tag, which every device has.
async fn retag(tailnet: Shared, id: Path<String>, Json(request): Json<Value>) -> Answer<Value> {
    if request["tags"] != json!(["tag:k8s"]) {
        return Err((StatusCode::BAD_REQUEST, Json(json!({"message": "these tags are not permitted"}))));
    }
    describe(tailnet, id).await
}

async fn list(tailnet: Shared) -> Json<Value> {
    Json(json!({"devices": Vec::from_iter(tailnet.lock().await.devices.values().map(Device::for_api))}))
}

/// Never answers. The device counts as connected until its caller hangs up.
async fn stay(tailnet: Shared, Path(id): Path<String>) {
    let _held = tailnet.lock().await.devices.get(&id).map(|device| device.connections.clone());
    std::future::pending().await
}

async fn remove(tailnet: Shared, Path(id): Path<String>) -> Answer<Device> {
    found(tailnet.lock().await.devices.remove(&id))
}

async fn log_in(
    tailnet: Shared,
    ConnectInfo(caller): ConnectInfo<SocketAddr>,
    Json(login): Json<Login>,
) -> Answer<Device> {
    let mut tailnet = tailnet.lock().await;
    let known = login.id.and_then(|id| tailnet.devices.get(&id)?.id.parse().ok());
    let number = known.or_else(|| {
        tailnet.unused_keys.take(&login.key?)?;
        tailnet.last_id += 1;
        Some(tailnet.last_id)
    });
    let device = number.map(|number| Device {
        id: number.to_string(),
        machine_key: login.machine_key,
        name: format!("{}.testbed.ts.net", login.hostname),
        address: Ipv4Addr::from_bits(Ipv4Addr::new(100, 64, 0, 0).to_bits() + number).into(),
        routes: login.routes,
        endpoint: caller.ip(),
        connections: Arc::default(),
    });
    tailnet.devices.extend(device.clone().map(|device| (device.id.clone(), device)));
    found(device)
}

async fn find(tailnet: Shared, Path(host): Path<String>) -> Answer<Device> {
    let serves = |device: &&Device| match host.parse::<IpAddr>() {
        Ok(ip) => device.address == ip || device.routes.iter().any(|route| route.contains(&ip)),
        Err(_) => device.name == host.trim_end_matches('.'),
    };
    found(tailnet.lock().await.devices.values().find(serves).cloned())
}

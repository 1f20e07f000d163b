//! Tailscale Services: names with addresses of their own, which any number of devices may advertise.
//!
//! Each is named by its hostname, without `svc:`. The API has no preconditions, so the last write wins.

use std::collections::BTreeMap;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::call::{Body, Call, Reply, not_the_api};
use crate::{Api, Error, ErrorKind, Scope, Tailnet};

const SCOPE: &str = Scope::Services.name();
const ONE: &str = "/api/v2/tailnet/-/vip-services/svc:{id}";
const HOSTS: &str = "/api/v2/tailnet/-/services/svc:{id}/devices";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Service {
    /// The name starts with `svc:`.
    pub name: String,
    /// The server assigns them, and expects them back in an update.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub addrs: Vec<String>,
    pub comment: String,
    pub annotations: BTreeMap<String, String>,
    /// Such as `tcp:443`.
    pub ports: Vec<String>,
    pub tags: Vec<String>,
    /// An update replaces the whole Service, so fields that we do not know are sent back.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Deserialize)]
struct Hosts {
    hosts: Option<Vec<Host>>,
}

/// The API's schema has the first name for a host's ID, and its answers are reported to have the second.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Host {
    #[serde(rename = "stableNodeID")]
    stable_node_id: Option<String>,
    node_id: Option<String>,
    #[serde(default)]
    approval_level: String,
}

impl Error {
    /// Devices and Services share their names. The API has no code for a clash, so only its words tell.
    pub fn is_name_of_a_device(&self) -> bool {
        self.kind() == ErrorKind::Refused && self.to_string().contains("name exists but is not a service")
    }
}

impl Tailnet {
    /// Fails unless the control server has Services, and the credentials reach them.
    pub async fn services(&self) -> Result<Vec<Service>, Error> {
        let call = Call::new("list_services", Method::GET, "/api/v2/tailnet/-/vip-services");
        // An ID makes a 404 an answer, and this route has no place for it.
        let reply = self.call_services("all", call).await?.ok_or_else(unsupported)?;
        let mut body: Map<String, Value> = reply.json().map_err(|_| unsupported())?;
        let listed = body.remove("vipServices").unwrap_or_default();
        let listed: Option<Vec<_>> = serde_json::from_value(listed).map_err(|_| unsupported())?;
        listed.into_iter().flatten().map(parse).collect()
    }

    pub async fn service(&self, hostname: &str) -> Result<Option<Service>, Error> {
        let reply = self.call_services(hostname, Call::new("get_service", Method::GET, ONE)).await?;
        reply.map(|reply| parse(reply.json().map_err(|_| unsupported())?)).transpose()
    }

    /// The devices that advertise it, by ID, with whether each is approved as its host.
    /// `None` if the control server has no such list.
    pub async fn service_hosts(&self, hostname: &str) -> Result<Option<BTreeMap<String, bool>>, Error> {
        let reply = match self.call_services(hostname, Call::new("list_hosts", Method::GET, HOSTS)).await {
            Err(error) if error.kind() == ErrorKind::Unsupported => None,
            result => result?,
        };
        let Some(reply) = reply else { return Ok(None) };
        let entry = |host: Host| {
            (
                host.stable_node_id.or(host.node_id).unwrap_or_default(),
                host.approval_level.starts_with("approved"),
            )
        };
        Ok(Some(reply.json::<Hosts>()?.hosts.into_iter().flatten().map(entry).collect()))
    }

    /// Creates or replaces it.
    pub async fn put_service(&self, hostname: &str, service: &Service) -> Result<(), Error> {
        let call = Call::new("put_service", Method::PUT, ONE);
        let call = Call { body: Body::Json(json!(service)), tags: &service.tags, ..call };
        self.call_services(hostname, call).await?.map(drop).ok_or_else(unsupported)
    }

    /// A Service that is already gone counts as deleted.
    pub async fn delete_service(&self, hostname: &str) -> Result<(), Error> {
        self.call_services(hostname, Call::new("delete_service", Method::DELETE, ONE)).await.map(drop)
    }

    async fn call_services<'a>(&self, hostname: &'a str, call: Call<'a>) -> Result<Option<Reply>, Error> {
        if matches!(self.api, Api::Headscale { .. }) {
            return Err(unsupported());
        }
        let outcome = self.session.call(Call { id: Some(hostname), scope: SCOPE, ..call }).await;
        outcome.map_err(|error| if error == not_the_api() { unsupported() } else { error })
    }
}

fn parse(mut fields: Map<String, Value>) -> Result<Service, Error> {
    fields.retain(|_, value| !value.is_null());
    serde_json::from_value(Value::Object(fields)).map_err(|_| unsupported())
}

fn unsupported() -> Error {
    let message = "the control server has no Tailscale Services (Headscale has none), and ProxyGroups of type \
                   ingress and kube-apiserver need them";
    Error::new(ErrorKind::Unsupported, message)
}

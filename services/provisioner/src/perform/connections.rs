//! The client of each tailnet. A Tailnet's Secret is read for each use, so a rotation needs no restart.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::authentication::v1::{TokenRequest, TokenRequestSpec};
use k8s_openapi::api::core::v1::ServiceAccount;
use serde::Deserialize;
use tailspan_children::naming::short_hash;
use tailspan_proto::{Kind, ObjectKey};
use tailspan_reconcile::{Failure, Ref, Writer};
use tailspan_resources::OwningController;
use tailspan_tailnet::{Args, Supplied, Tailnet};
use tokio::time::{Instant, timeout};

use super::credential::Credential;
use crate::model::check::names::Targets;
use crate::model::tailnet::{Access, INVALID_SECRET};
use crate::model::{NO_TAILNET, Settings};

/// The token of a workload identity is replaced when half of this has passed.
const TOKEN_LIFE: Duration = Duration::from_secs(3600);
const TOKEN_DEADLINE: Duration = Duration::from_secs(15);
const KEYS: [&str; 5] = ["api_key", "user", "client_id", "client_secret", "audience"];

/// Those of [`KEYS`] that a Secret fills.
type Contents = BTreeMap<&'static str, String>;

pub struct Connection {
    pub client: Tailnet,
    /// Only that of the default tailnet says whether this replica is fit.
    pub credential: Arc<Credential>,
    /// Carried from one check of this tailnet to the next.
    pub targets: Mutex<Targets>,
    /// For a Tailnet: a digest of its server and client, which changes if it may have become another tailnet.
    pub fingerprint: String,
}

/// The default is for a replica that writes nothing.
#[derive(Default)]
pub struct Connections {
    default: Option<Arc<Connection>>,
    pub kube: Option<kube::Client>,
    /// By the name of the Tailnet.
    named: Mutex<HashMap<String, Opened>>,
}

struct Opened {
    login_url: String,
    contents: Contents,
    at: Instant,
    connection: Arc<Connection>,
}

impl Connections {
    pub fn new(client: Tailnet, credential: Arc<Credential>) -> Self {
        let connection =
            Connection { client, credential, targets: Mutex::default(), fingerprint: String::new() };
        Self { default: Some(Arc::new(connection)), kube: None, named: Mutex::default() }
    }

    pub fn of_default(&self) -> Result<Arc<Connection>, Failure> {
        self.default.clone().ok_or(Failure::Disowned)
    }

    /// Forgets the credentials of Tailnets that have gone.
    pub fn retain(&self, exists: impl Fn(&str) -> bool) {
        self.named().retain(|name, _| exists(name));
    }

    /// A client of the tailnet that has the Tailnet's devices, and of no other.
    ///
    /// A Secret is often deleted along with its Tailnet and that one's users, so a cleanup may use the last client.
    pub async fn accepted(
        &self,
        access: &Access,
        is_cleanup: bool,
        settings: &Settings,
        writer: &Writer,
    ) -> Result<Arc<Connection>, Failure> {
        let name = &access.name;
        let connection = match self.open(access, settings, writer).await {
            Err(Failure::Fault(fault)) if fault.reason == INVALID_SECRET => {
                let last = self.named().get(name).filter(|_| is_cleanup).map(|it| it.connection.clone());
                last.ok_or_else(|| {
                    Failure::rejected(NO_TAILNET, format!("Tailnet {name} is not ready: {}", fault.message))
                })?
            }
            opened => opened?,
        };
        if access.accepted.as_ref().is_some_and(|it| it.fingerprint == connection.fingerprint) {
            return Ok(connection);
        }
        let message =
            format!("Tailnet {name} has another server or client, which has yet to prove the same tailnet");
        Err(Failure::transient(NO_TAILNET, message))
    }

    /// A client with the server and the credentials that the Tailnet has now.
    pub async fn open(
        &self,
        access: &Access,
        settings: &Settings,
        writer: &Writer,
    ) -> Result<Arc<Connection>, Failure> {
        let Access { name, login_url, secret_name, .. } = access;
        let secret = Ref::unseen(ObjectKey::new(Kind::ProxySecret, &settings.namespace, secret_name));
        let invalid = |what: &str| Failure::rejected(INVALID_SECRET, format!("{secret} {what}"));
        let found = writer.read(&secret).await?.ok_or_else(|| invalid("does not exist; create it"))?;
        let contents = contents(&found.data["data"]);
        let audience = audience(&contents, login_url).map_err(invalid)?;
        let current = |all: &HashMap<String, Opened>| {
            let is_fresh = |it: &Opened| audience.is_none() || it.at.elapsed() < TOKEN_LIFE / 2;
            let same = all
                .get(name)
                .filter(|it| it.login_url == *login_url && it.contents == contents && is_fresh(it));
            same.map(|it| it.connection.clone())
        };
        if let Some(connection) = current(&self.named()) {
            return Ok(connection);
        }

        let mut files = contents.clone();
        if let Some(audience) = audience {
            files.insert(Args::IDENTITY_TOKEN, self.identity_token(audience, &settings.namespace).await?);
        }
        let supplied = Supplied::new(&secret.to_string(), files);
        let args = Args::for_secret(login_url, supplied, settings.tailnet_rate.clone());
        // Whoever came first meanwhile wins, so that all share one rate limit.
        let mut all = self.named();
        if let Some(connection) = current(&all) {
            return Ok(connection);
        }
        let client = (self.of_default()?.client.further(name, &args)).map_err(|_| {
            Failure::rejected(INVALID_SECRET, "no client can be made for spec.loginUrl; check it")
        })?;
        let connection = Arc::new(Connection {
            credential: Arc::new(Credential::new(client.clone(), false)),
            client,
            targets: Mutex::default(),
            fingerprint: fingerprint(login_url, &contents, &args),
        });
        let (login_url, at) = (login_url.clone(), Instant::now());
        all.insert(
            name.clone(),
            Opened { login_url, contents: contents.clone(), at, connection: connection.clone() },
        );
        Ok(connection)
    }

    async fn identity_token(&self, audience: &str, namespace: &str) -> Result<String, Failure> {
        let accounts =
            kube::Api::<ServiceAccount>::namespaced(self.kube.clone().ok_or(Failure::Disowned)?, namespace);
        let spec = TokenRequestSpec {
            audiences: vec![audience.to_owned()],
            expiration_seconds: TOKEN_LIFE.as_secs().try_into().ok(),
            bound_object_ref: None,
        };
        let (account, request) =
            (OwningController::Provisioner.name(), TokenRequest { spec, ..Default::default() });
        let failed = |why: &dyn std::fmt::Display| {
            Failure::transient(NO_TAILNET, format!("cannot get a token of ServiceAccount {account}: {why}"))
        };
        let answer =
            timeout(TOKEN_DEADLINE, accounts.create_token_request(account, &Default::default(), &request))
                .await;
        let issued = answer.map_err(|error| failed(&error))?.map_err(|error| failed(&error))?;
        Ok(issued.status.map(|status| status.token).unwrap_or_default())
    }

    fn named(&self) -> MutexGuard<'_, HashMap<String, Opened>> {
        self.named.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Changes when a Tailnet may have come to lead to another tailnet.
pub fn fingerprint(login_url: &str, contents: &Contents, args: &Args) -> String {
    let client_id = contents.get("client_id").filter(|_| !args.is_headscale()).map_or("", String::as_str);
    short_hash(&format!("{} {client_id}", login_url.trim_end_matches('/')))
}

/// The credentials in the `data` of a Tailnet's Secret.
pub fn contents(data: &serde_json::Value) -> Contents {
    let text = |key| {
        let bytes = ByteString::deserialize(&data[key]).ok()?.0;
        let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim().to_owned();
        (!text.is_empty()).then_some((key, text))
    };
    KEYS.into_iter().filter_map(text).collect()
}

/// The audience, if the Secret is for a workload identity. An error completes the sentence "The Secret ...".
pub fn audience<'c>(contents: &'c Contents, login_url: &str) -> Result<Option<&'c str>, &'static str> {
    let has = |key| contents.contains_key(key);
    match contents.get("audience") {
        _ if has("api_key") && login_url.is_empty() => {
            Err("has api_key, so spec.loginUrl must name the Headscale server")
        }
        _ if has("api_key") => Ok(None),
        _ if !has("client_id") => Err("lacks client_id; add it, or api_key for Headscale"),
        None if !has("client_secret") => Err("has neither client_secret nor audience; add one"),
        audience => Ok(audience.map(String::as_str)),
    }
}

//! The effects that reach Tailscale Services. Each ends with a write to the claim that records its outcome.

use std::fmt;

use base64::prelude::*;
use serde_json::{Value, json};
use tailspan_formats::ingress::claim as key;
use tailspan_proto::{Kind, ObjectKey};
use tailspan_reconcile::{Failure, Part, Ref, Write, Writer};
use tailspan_tailnet::{ErrorKind, Service, Tailnet};

use super::owners::{Owner, Parting, REFUSED};
use crate::device::{encoded, failure};

/// Where the Tailscale operator keeps its own device.
const OPERATOR_SECRET: &str = "operator";
/// Holds the owner ID of a cluster that never ran that operator.
const OWNER_SECRET: &str = "tailspan-owner";
const COMMENT: &str = "Managed from Kubernetes by Tailspan. Edits made here may be overwritten.";

#[derive(Debug, PartialEq)]
pub struct Request {
    pub action: Action,
    pub claim: Ref,
    pub hostname: String,
    /// Its ID is empty if that has to be looked up.
    pub owner: Owner,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Learns whether registering can work, and changes nothing in the tailnet.
    Vet,
    Register {
        ports: Vec<String>,
        tags: Vec<String>,
        phase: &'static str,
    },
    /// Leaves the Service, and deletes the claim.
    Release {
        was_registered: bool,
    },
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Vet => "check a Tailscale Service",
            Self::Register { .. } => "register a Tailscale Service",
            Self::Release { .. } => "release a Tailscale Service",
        })
    }
}

impl Request {
    /// What the effect writes once the tailnet has done its part.
    pub fn outcome(&self, owner: &str, addresses: &[String]) -> Write {
        let target = self.claim.clone();
        let data = match &self.action {
            Action::Vet => json!({key::PHASE: key::VETTED}),
            Action::Register { ports, tags, phase } => json!({
                key::PHASE: phase,
                key::OWNER: owner,
                key::PORTS: ports.join(","),
                key::TAGS: tags.join(","),
                key::ADDRESSES: addresses.join(","),
            }),
            Action::Release { .. } => return Write::Delete { target, foreground: false },
        };
        Write::Patch { target, part: Part::Main, patch: json!({"data": data}) }
    }

    /// The Service as it is, and as it would be with us among its owners.
    async fn joined(&self, tailnet: &Tailnet) -> Result<(Option<Service>, Service), Failure> {
        let live = tailnet.service(&self.hostname).await.map_err(failure("read the Tailscale Service"))?;
        let joined = self.owner.join(live.as_ref()).map_err(|why| {
            let fix = "choose another hostname, or delete it in the tailnet's admin console";
            Failure::refused(
                REFUSED,
                format!("Tailscale Service svc:{} exists and {why}; {fix}", self.hostname),
            )
        })?;
        Ok((live, joined))
    }

    /// Returns the Service's addresses.
    async fn register(
        &self,
        ports: &[String],
        tags: &[String],
        tailnet: &Tailnet,
        writer: &Writer,
    ) -> Result<Vec<String>, Failure> {
        let (live, mut wanted) = self.joined(tailnet).await?;
        (wanted.name, wanted.ports, wanted.tags) =
            (format!("svc:{}", self.hostname), ports.to_vec(), tags.to_vec());
        if live.is_none() {
            COMMENT.clone_into(&mut wanted.comment);
        }
        if live.as_ref() != Some(&wanted) {
            writer.check_ownership()?;
            tailnet
                .put_service(&self.hostname, &wanted)
                .await
                .map_err(failure("write the Tailscale Service"))?;
            tracing::info!(service = wanted.name, "registered a Tailscale Service");
        }
        match self.joined(tailnet).await? {
            (Some(live), joined) if live.annotations == joined.annotations => Ok(live.addrs),
            _ => Err(Failure::passing(
                "TailnetConflict",
                "another cluster changed the Tailscale Service at the same time",
            )),
        }
    }

    async fn release(&self, tailnet: &Tailnet, writer: &Writer, was_registered: bool) -> Result<(), Failure> {
        let live = match tailnet.service(&self.hostname).await {
            // Then we cannot have made it either.
            Err(error)
                if !was_registered
                    && matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::MissingScope) =>
            {
                None
            }
            result => result.map_err(failure("read the Tailscale Service"))?,
        };
        writer.check_ownership()?;
        let result = match live.map_or(Parting::Nothing, |live| self.owner.leave(&live)) {
            Parting::Nothing => return Ok(()),
            Parting::Delete => tailnet.delete_service(&self.hostname).await,
            Parting::Update(service) => tailnet.put_service(&self.hostname, &service).await,
        };
        result.map_err(failure("release the Tailscale Service"))?;
        tracing::info!(service = format!("svc:{}", self.hostname), "released a Tailscale Service");
        Ok(())
    }
}

pub async fn perform(mut request: Request, tailnet: &Tailnet, writer: &Writer) -> Result<(), Failure> {
    if request.owner.id.is_empty() {
        request.owner.id = owner_id(&request.claim, writer).await?;
    }
    let mut addresses = Vec::new();
    match &request.action {
        Action::Vet => {
            tailnet.check_services().await.map_err(failure("use Tailscale Services"))?;
            request.joined(tailnet).await?;
        }
        Action::Register { ports, tags, .. } => {
            addresses = request.register(ports, tags, tailnet, writer).await?
        }
        Action::Release { was_registered } => request.release(tailnet, writer, *was_registered).await?,
    }
    writer.send(request.outcome(&request.owner.id, &addresses)).await.map(drop)
}

/// The ID of the Tailscale operator's device, so that its Services stay ours. Else the UID of the first claim.
async fn owner_id(claim: &Ref, writer: &Writer) -> Result<String, Failure> {
    let secret = |name| Ref::unseen(ObjectKey::new(Kind::ProxySecret, &claim.key.namespace, name));
    if let Some(id) = writer.read(&secret(OPERATOR_SECRET)).await?.and_then(|state| node_id(&state.data)) {
        return Ok(id);
    }
    if let Some(stored) = writer.read(&secret(OWNER_SECRET)).await? {
        let missing = || Failure::refused("NoOwnerID", format!("Secret {OWNER_SECRET} lacks the key id"));
        return text(&stored.data, "id").filter(|id| !id.is_empty()).ok_or_else(missing);
    }
    let id = format!("tailspan-{}", claim.uid);
    let manifest = json!({"data": {"id": encoded(&id)}});
    match writer.send(Write::Create { target: secret(OWNER_SECRET), manifest }).await {
        // Another claim came first, and the next try reads its ID.
        Err(Failure::Fault(fault)) if fault.reason == "NameTaken" => Err(Failure::Stale),
        result => result.map(|_| id),
    }
}

fn node_id(state: &Value) -> Option<String> {
    let profile: Value = serde_json::from_str(&text(state, &text(state, "_current-profile")?)?).ok()?;
    profile["Config"]["NodeID"].as_str().filter(|id| !id.is_empty()).map(str::to_owned)
}

fn text(secret: &Value, key: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim().to_owned())
}

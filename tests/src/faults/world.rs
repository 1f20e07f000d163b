//! What users have applied. The step from each world to the next is one of the main scenarios.

use anyhow::Result;
use serde_json::Value;

use super::manifests::{PEER, TEAM, USERS, backend, connector, egress, ingress};
use super::unprivileged::{self, AUTOSCALED};
use super::{further, teams, wired};
use crate::egress::{dns_config, group};
use crate::kube::tolerate;
use crate::{Json, Kube, Sandbox, eventually, gateway_api};

/// The kinds of the objects that users make, whether or not they get children.
const PARENT_KINDS: [&str; 11] = [
    "Service",
    "Ingress",
    "Connector",
    "ProxyGroup",
    "DNSConfig",
    "Tailnet",
    "Recorder",
    "PeerRelay",
    "ProxyGroupPolicy",
    "TenantPolicy",
    "ProxyClass",
];
/// The same, where the cluster has their CRDs.
const GATEWAY_KINDS: [&str; 5] = ["GatewayClass", "Gateway", "HTTPRoute", "TCPRoute", "ReferenceGrant"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum World {
    /// Everything has been deleted.
    Empty,
    /// A group with two Services, DNS, a standalone egress proxy and a Connector.
    Created,
    /// A port is added, a target changed, the group scaled up, and a second group and an Ingress made.
    Edited,
    /// Services have moved between groups, onto a group and off one, and the group is scaled down.
    Moved,
    /// An ingress group with an Ingress and a Service, a standalone Ingress, and an API server proxy.
    Served,
    /// The Ingresses have moved to a second group, one of them from its own proxy, and the Service has left.
    ServedElsewhere,
    /// One of each kind of path: egress and an Ingress on groups of two, and a Service, an Ingress with Funnel
    /// and a Connector on their own proxies.
    Mixed,
    /// A second tailnet with a Connector and an Ingress on a group. On the first, a Recorder without S3, a PeerRelay
    /// and the one-Pod API server proxy. And a ProxyGroupPolicy.
    Joined,
    /// The Ingress has moved to a group on the first tailnet, and the second has a Recorder. The Connector and the
    /// API server proxy have gone, the PeerRelay is scaled up, and the policy edited.
    Rejoined,
    /// In userspace mode, a Service with the PROXY protocol and TLS, one that keeps its device, and a Connector. In
    /// kernel mode, an ephemeral Service and an egress group. And an outbound proxy for two namespaces,
    /// which keeps its devices.
    Unprivileged,
    /// Each of those has changed its mode, but for the kept Service, which has gone, and the outbound proxy, which
    /// has lost a namespace and a replica. The Connector has gained one.
    Switched,
    /// Gateways on their own proxies and on a group, with the routes of two teams and a ReferenceGrant, and egress
    /// that is limited to namespaces. One TenantPolicy refuses most of the second team's objects, and one is a dry run.
    Shared,
    /// The second team's labels are gone, and the dry run is enforced. A Gateway has moved to the group, two
    /// listeners have changed their protocol, routes have changed or gone, and so has the grant.
    Limited,
    /// Two Ingresses and a route lead to the first of four backends. Two egress groups have members, and three egress
    /// Services have proxies of their own.
    Wired,
    /// They lead to the last backend, a member has changed its group, and the other three have joined one.
    Rewired,
}

impl World {
    pub const CYCLE: [Self; 4] = [Self::Created, Self::Edited, Self::Moved, Self::Empty];

    /// The same for what groups serve to the tailnet.
    pub const SERVED_CYCLE: [Self; 3] = [Self::Served, Self::ServedElsewhere, Self::Empty];

    /// The same for two tailnets and the remaining kinds.
    pub const TAILNETS_CYCLE: [Self; 3] = [Self::Joined, Self::Rejoined, Self::Empty];

    /// The same for userspace mode and what becomes of devices. It needs [`super::Rig::start_for`].
    pub const UNPRIVILEGED_CYCLE: [Self; 3] = [Self::Unprivileged, Self::Switched, Self::Empty];

    /// The same for Gateways, TenantPolicies and the clients of egress. It needs [`super::Rig::start_for`].
    pub const TEAMS_CYCLE: [Self; 3] = [Self::Shared, Self::Limited, Self::Empty];

    /// The same for edits that name objects which no plan has read. It needs [`super::Rig::start_for`].
    pub const WIRED_CYCLE: [Self; 3] = [Self::Wired, Self::Rewired, Self::Empty];

    pub fn objects(self, sandbox: &Sandbox) -> Result<Vec<Value>> {
        Ok(match self {
            Self::Joined => further::before(sandbox)?,
            Self::Rejoined => further::after(sandbox)?,
            Self::Unprivileged => unprivileged::before(),
            Self::Switched => unprivileged::after(),
            Self::Shared => teams::before(),
            Self::Limited => teams::after(),
            Self::Wired => wired::after_edits(0),
            Self::Rewired => wired::after_edits(wired::EDITS),
            Self::Empty => Vec::new(),
            Self::Served => super::served::before(),
            Self::ServedElsewhere => super::served::after(),
            Self::Mixed => super::served::mixed(),
            Self::Created => vec![
                group("out", 1),
                dns_config(),
                connector("10.0.0.0/24"),
                egress("db", Some("out"), PEER, &[5432]),
                egress("cache", Some("out"), "100.64.0.10", &[6379]),
                egress("solo", None, "100.64.0.11", &[80]),
            ],
            Self::Edited => vec![
                group("out", 2),
                group("spare", 1),
                dns_config(),
                connector("10.0.1.0/24"),
                egress("db", Some("out"), PEER, &[5432, 6432]),
                egress("cache", Some("out"), "100.64.0.12", &[6379]),
                egress("solo", None, "100.64.0.13", &[80]),
                backend(),
                ingress(),
            ],
            Self::Moved => vec![
                group("out", 1),
                group("spare", 1),
                dns_config(),
                egress("db", Some("spare"), PEER, &[5432]),
                egress("cache", None, "100.64.0.12", &[6379]),
                egress("solo", Some("out"), "100.64.0.13", &[80]),
            ],
        })
    }

    /// Deletes what this world lacks and applies what it has. Gives the objects that must wait because a
    /// predecessor of the same name is still being deleted.
    pub async fn begin(self, sandbox: &Sandbox) -> Result<Vec<Value>> {
        let (kube, objects) = (&sandbox.kube, self.objects(sandbox)?);
        for parent in parents(kube).await? {
            let wanted =
                objects.iter().any(|object| object["kind"] == parent["kind"] && object.id() == parent.id());
            if !wanted && !parent.is_terminating() {
                tolerate(404, kube.delete(parent.str_at("/kind"), &parent.id()).await)?;
            }
        }
        let mut waiting = Vec::new();
        for object in objects {
            if !put(kube, &object).await? {
                waiting.push(object);
            }
        }
        Ok(waiting)
    }

    pub async fn apply(self, sandbox: &Sandbox) -> Result<()> {
        let kube = &sandbox.kube;
        finish_deleting_the_tailnet(sandbox).await?;
        for object in self.begin(sandbox).await? {
            eventually(&format!("the old {} {} to go", object["kind"], object.id()), async || {
                anyhow::ensure!(put(kube, &object).await?, "it is still being deleted");
                Ok(())
            })
            .await?;
        }
        Ok(())
    }
}

/// A Tailnet that is being deleted waits for its users, so whoever wants it back has to delete them first.
async fn finish_deleting_the_tailnet(sandbox: &Sandbox) -> Result<()> {
    let kube = &sandbox.kube;
    if !kube.find("Tailnet", further::LAB).await?.is_some_and(|tailnet| tailnet.is_terminating()) {
        return Ok(());
    }
    put(kube, &further::credentials(sandbox)?).await?;
    // An Ingress keeps its Tailscale Service there even after its group has gone.
    let uses_it = |parent: &&Value| {
        parent["spec"]["tailnet"] == further::LAB
            || parent.annotation("tailscale.com/proxy-group") == further::LAB
    };
    for user in parents(kube).await?.iter().filter(uses_it) {
        tolerate(404, kube.delete(user.str_at("/kind"), &user.id()).await)?;
    }
    kube.wait_gone("Tailnet", further::LAB).await
}

/// The objects that users have made.
async fn parents(kube: &Kube) -> Result<Vec<Value>> {
    let mut parents = Vec::new();
    for kind in parent_kinds(kube).await? {
        parents.extend(kube.list(kind, "").await?);
    }
    parents.retain(is_parent);
    Ok(parents)
}

pub(super) async fn parent_kinds(kube: &Kube) -> Result<Vec<&'static str>> {
    let group = tolerate(404, kube.text(&format!("/apis/{}", gateway_api::GROUP)).await)?;
    Ok(PARENT_KINDS.into_iter().chain(GATEWAY_KINDS.into_iter().filter(|_| group.is_some())).collect())
}

pub(super) fn is_parent(object: &Value) -> bool {
    let kind = object.str_at("/kind");
    (PARENT_KINDS.contains(&kind) || GATEWAY_KINDS.contains(&kind))
        && ["", USERS, TEAM].contains(&object.str_at("/metadata/namespace"))
}

/// False if the name belongs to an object that is being deleted.
pub(super) async fn put(kube: &Kube, object: &Value) -> Result<bool> {
    let mut object = object.clone();
    if object.label(AUTOSCALED) == "true"
        && let Some(replicas) =
            object["spec"].as_object_mut().and_then(|spec| spec.remove("replicas")?.as_u64())
    {
        let is_there = Box::pin(put(kube, &object)).await?;
        if is_there {
            kube.scale(object.str_at("/kind"), &object.id(), replicas).await?;
        }
        return Ok(is_there);
    }
    match kube.find(object.str_at("/kind"), &object.id()).await? {
        Some(live) if live.is_terminating() => return Ok(false),
        // As users are told to, we leave the name that Tailspan has set.
        Some(live) if live["spec"]["type"] == "ExternalName" => {
            object["spec"]["externalName"] = live["spec"]["externalName"].clone();
            object["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        }
        _ => {}
    }
    match tolerate(409, kube.apply_json(&object).await)? {
        Some(_) => Ok(true),
        None => {
            object["metadata"].as_object_mut().map(|metadata| metadata.remove("resourceVersion"));
            Box::pin(put(kube, &object)).await
        }
    }
}

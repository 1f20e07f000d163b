//! What is taken over from the Tailscale operator's own device: its identity, and its ID among a Service's owners.

use base64::prelude::*;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;
use kube::core::DynamicObject;
use serde_json::{Value, json};
use tailspan_proto::{Kind, ObjectKey, ProxySecret};
use tailspan_reconcile::{Failure, Ref, Write, Writer};
use tailspan_resources::names;

use crate::model::{Args, Settings, bytes};

/// Holds the owner ID of a cluster that never ran that operator.
const OWNER_SECRET: &str = "tailspan-owner";

/// The operator's Secret is copied, certificate and all, and stays as it is for whoever goes back.
pub async fn inherit(mut create: Write, settings: &Settings, writer: &Writer) -> Result<(), Failure> {
    let found = read_state(settings, writer).await?;
    // A managed one is some proxy's, and two Pods would fight for its device.
    if let Some(state) = found.filter(|it| !it.labels().contains_key(names::MANAGED))
        && let (Some(id), Write::Create { manifest, .. }) = (node_id(&state.data), &mut create)
    {
        tracing::info!(
            device_id = id,
            secret = state.name_any(),
            "taking over the Tailscale operator's device"
        );
        let annotations = json!({names::INHERITED_DEVICE: id});
        json_patch::merge(
            manifest,
            &json!({"metadata": {"annotations": annotations}, "data": state.data["data"]}),
        );
    }
    writer.send(create).await.map(drop)
}

/// Up to v1.102 the Tailscale operator ignores the chart values from which the Secret's name is otherwise derived.
async fn read_state(settings: &Settings, writer: &Writer) -> Result<Option<DynamicObject>, Failure> {
    match writer.read(&secret(settings, &settings.operator_secret)).await? {
        None if settings.operator_secret != Args::OPERATOR_SECRET => {
            writer.read(&secret(settings, Args::OPERATOR_SECRET)).await
        }
        found => Ok(found),
    }
}

fn secret(settings: &Settings, name: &str) -> Ref {
    Ref::unseen(ObjectKey::new(Kind::ProxySecret, &settings.namespace, name))
}

/// The ID of the Tailscale operator's device, so that its Services stay ours. Else one made of the cluster's
/// identity, which outlasts the namespace, and kept in a Secret, which moves with the namespace.
pub async fn owner_id(
    claim: &Ref,
    cluster: &str,
    settings: &Settings,
    writer: &Writer,
) -> Result<String, Failure> {
    if let Some(id) = read_state(settings, writer).await?.and_then(|state| node_id(&state.data)) {
        return Ok(id);
    }
    if let Some(stored) = writer.read(&secret(settings, OWNER_SECRET)).await? {
        let missing = || Failure::rejected("NoOwnerID", format!("Secret {OWNER_SECRET} lacks the key id"));
        return text(&stored.data, "id").filter(|id| !id.is_empty()).ok_or_else(missing);
    }
    let id = format!("tailspan-{}", if cluster.is_empty() { &claim.uid } else { cluster });
    let metadata = ObjectMeta { name: Some(OWNER_SECRET.to_owned()), ..Default::default() };
    let manifest =
        Secret { metadata, data: Some([("id".to_owned(), bytes(&id))].into()), ..Default::default() };
    match writer.send(Write::create::<ProxySecret>(&claim.key.namespace, &manifest).untraced()).await {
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

//! The way back for PeerRelays, whose children the Tailscale operator writes by server-side apply.

use serde_json::{Value, json};

use super::procedure::{Change, Kind, Listing, Object};
use super::versions;

const MANAGER: &str = "peerrelay-reconciler";
/// From this minor version on, a relay's config names its control server.
const NAMES_THE_SERVER: u32 = 103;

/// An apply removes only what its own manager has written. What we added would stay for good, such as the volume
/// of a replica whose Secret the operator later deletes.
pub fn cede_fields(listing: &Listing) -> impl Iterator<Item = Change> {
    let fields =
        [(Kind::StatefulSet, ["f:spec", "f:template"]), (Kind::Service, ["f:metadata", "f:annotations"])];
    fields.into_iter().flat_map(move |(kind, path)| {
        listing.children(kind).filter(|it| it.is_of_a_relay()).filter_map(move |child| cede(child, path))
    })
}

fn cede(child: &Object, [outer, inner]: [&str; 2]) -> Option<Change> {
    let (mut entries, mut ceded) = (child.items("/metadata/managedFields").to_vec(), json!({}));
    for entry in entries.iter_mut().filter(|entry| Object::is_our_manager(entry)) {
        let section = entry.pointer_mut(&format!("/fieldsV1/{outer}")).and_then(Value::as_object_mut);
        if let Some(fields) = section.and_then(|section| section.remove(inner)) {
            json_patch::merge(&mut ceded, &json!({outer: {inner: fields}}));
        }
    }
    (ceded != json!({})).then_some(())?;
    match entries.iter_mut().find(|entry| entry["manager"] == MANAGER && entry["operation"] == "Apply") {
        Some(entry) => json_patch::merge(&mut entry["fieldsV1"], &ceded),
        None => entries.push(json!({
            "manager": MANAGER,
            "operation": "Apply",
            "apiVersion": child.kind.api_version,
            "fieldsType": "FieldsV1",
            "fieldsV1": ceded,
        })),
    }
    Some(Change::patch(
        child,
        "leave its fields to the operator",
        json!({"metadata": {"managedFields": entries}}),
    ))
}

pub fn notes(listing: &Listing, operator: Option<&Object>) -> impl Iterator<Item = String> {
    let operator = operator.filter(|it| versions::is_before(it.image(), NAMES_THE_SERVER));
    listing.all(Kind::PeerRelay).filter_map(move |relay| {
        let server = match listing.get(Kind::Tailnet, relay.text("/spec/tailnet")) {
            Some(tailnet) => operator.map(|_| tailnet.text("/spec/loginUrl"))?,
            None => operator?.setting("OPERATOR_LOGIN_SERVER"),
        };
        (!server.is_empty()).then(|| {
            format!("This operator gives {relay} no login server, so its Pods may leave yours at their next start.")
        })
    })
}

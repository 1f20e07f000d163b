//! What to do about an object that has the name of a child that a plan wants.

use serde_json::{Value, json};
use tailspan_proto::{Meta, Parent, ParentKind};
use tailspan_resources::{ParentLabels, names};

use super::failure::Failure;
use super::step::{Part, Ref, Write};

/// Whether `live` is another parent's child, or nobody's. `wanted` is the `metadata` of our manifest.
pub fn belongs_elsewhere(live: &Meta, wanted: &Value) -> bool {
    match &live.parent {
        Some(holder) => is_another(holder, wanted),
        None => wanted["labels"][names::MANAGED] == "true" && !live.labels.contains_key(names::MANAGED),
    }
}

fn is_another(holder: &Parent, wanted: &Value) -> bool {
    let (labels, kind) = (&wanted["labels"], ParentLabels::of(holder.kind()));
    let name = wanted["annotations"].get(names::FULL_PARENT_NAME).unwrap_or(&labels[names::PARENT_NAME]);
    let is_same =
        *name == holder.name && (!kind.has_namespace || labels[names::PARENT_NAMESPACE] == holder.namespace);
    // There is one nameserver, which passes from one DNSConfig to the next.
    let is_shared = holder.kind() == ParentKind::DnsConfig;
    labels.get(names::PARENT_TYPE).is_some_and(|wanted| wanted != kind.parent_type || !(is_same || is_shared))
}

/// The write that gives a child its labels back, or the failure that names who has its name.
///
/// `is_proven` is for a caller that knows the object to be ours by other means.
pub fn reclaim(target: &Ref, live: &Meta, wanted: &Value, is_proven: bool) -> Result<Write, Failure> {
    let taken = |why: String| Err(Failure::rejected("NameTaken", format!("{target} {why}")));
    if let Some(holder) = live.parent.as_ref().filter(|holder| is_another(holder, wanted)) {
        return taken(format!(
            "belongs to {holder}; delete one of the two, and make it again under another name"
        ));
    }
    if target.key.namespace.is_empty() {
        return taken("exists and was not made for this; delete it, or give it another name".to_owned());
    }
    if wanted["labels"][names::MANAGED] != "true" || !(is_proven || was_made_from(live, wanted)) {
        let label = names::MANAGED;
        return taken(format!(
            "exists and lacks the label {label}=true; choose another name, or delete it if unused"
        ));
    }
    let target = Ref { is_child: true, ..Ref::new(target.key.clone(), live) };
    Ok(Write::Patch { target, part: Part::Main, patch: json!({"metadata": {"labels": wanted["labels"]}}) })
}

/// Our labels aside, a child shows its parent by a recorder's labels, its owner, an annotation of ours or its name.
fn was_made_from(live: &Meta, wanted: &Value) -> bool {
    let has_owner =
        !live.owner_uid.is_empty() && wanted["ownerReferences"][0]["uid"] == live.owner_uid.as_str();
    let has_annotation = (live.annotations.iter())
        .any(|(key, value)| key.starts_with("tailspan.io/") && wanted["annotations"][key] == value.as_str());
    // Users choose the names of groups, of recorders and of claims.
    let is_chosen =
        ["proxygroup", "recorder"].iter().any(|kind| wanted["labels"][names::PARENT_TYPE] == *kind)
            || wanted["labels"]["ts_proxy_type"] == "proxygroup"
            || [names::CLAIM, names::DOMAIN].iter().any(|label| !wanted["labels"][label].is_null());
    live.parent.is_some() || has_owner || has_annotation || (live.name.starts_with("ts-") && !is_chosen)
}

#[cfg(test)]
mod tests {
    use tailspan_proto::{Kind, ObjectKey};

    use super::*;

    fn child_metadata(kind: &str, name: &str) -> Value {
        json!({"labels": {names::MANAGED: "true", names::PARENT_TYPE: kind, names::PARENT_NAME: name}})
    }

    fn judge(live: Meta, wanted: &Value) -> Result<Write, String> {
        let target = Ref::unseen(ObjectKey::new(Kind::ServiceAccount, "tailscale", &live.name));
        reclaim(&target, &live, wanted, false).map_err(|failure| failure.to_string())
    }

    #[test]
    fn only_a_child_that_is_provably_ours_gets_its_labels_back() {
        let named = |name: &str| Meta { name: name.to_owned(), ..Meta::default() };
        assert!(judge(named("ts-web-0a1b2c3d"), &child_metadata("svc", "web")).is_ok());

        let mut group = child_metadata("proxygroup", "ts-out");
        group["ownerReferences"] = json!([{"uid": "1"}]);
        assert!(judge(Meta { owner_uid: "1".into(), ..named("ts-out") }, &group).is_ok());
        assert!(judge(Meta { owner_uid: "2".into(), ..named("ts-out") }, &group).is_err());
        assert!(judge(named("ts-out"), &group).unwrap_err().contains("lacks the label"));
    }

    #[test]
    fn another_parents_child_is_named_and_never_taken() {
        let dns = |name| Parent::new(ParentKind::DnsConfig, "", name);
        let live = Meta { name: "nameserver".into(), parent: Some(dns("ts-dns")), ..Meta::default() };
        let group = child_metadata("proxygroup", "nameserver");
        assert!(belongs_elsewhere(&live, &group));
        assert!(!belongs_elsewhere(&live, &child_metadata("nameserver", "its-successor")));
        assert!(judge(live, &group).unwrap_err().contains("belongs to DnsConfig ts-dns"));
    }
}

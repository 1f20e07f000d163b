//! The rights of the account `proxies`, under which the Tailscale operator runs every standalone proxy and
//! every peer relay.
//!
//! Its Role covers every Secret in the namespace, the credential included. A proxy cannot change its account
//! without a restart, so each gets a Role for its own state first, and then the shared Role is narrowed.

use serde_json::{Value, json};
use tailspan_resources::names;

use super::handover::{Handover, disowned};
use super::procedure::{Change, Kind, Listing, Object, Plan, Query, Stage, workloads};

const ACCOUNT: &str = names::SHARED_PROXY_ACCOUNT;
/// On the narrowed Role: the rules that it had, for the way back.
const FORMER_RULES: &str = "tailspan.io/upstream-rules";
/// The binding that the chart makes for a user who asks for the wide rule.
const OPT_IN: &str = "proxies-all-secrets";
const NARROW: &str = "Narrow the Role that proxies share";
const RBAC: &str = "rbac.authorization.k8s.io";

pub fn queries() -> [Query; 2] {
    [Kind::RoleBinding, Kind::ClusterRoleBinding].map(Query::all)
}

/// Adds the stages after which no proxy can read a Secret that is not a proxy's state.
pub fn narrow(listing: &Listing, handover: &Handover, plan: &mut Plan) {
    let Some(role) = listing.get(Kind::Role, ACCOUNT) else { return };
    let rules = role.items("/rules");
    if !rules.iter().any(covers_all_secrets) {
        return plan.add(Stage::new(NARROW, give_up_rules(role)));
    }
    if handover.is_foreign(role) || !role.items("/metadata/ownerReferences").is_empty() {
        return plan.notes.push(format!(
            "{role} belongs to neither operator's release, and lets proxies read every Secret. Remove that \
             rule once Tailspan runs."
        ));
    }
    let has_opted_in = listing.get(Kind::RoleBinding, OPT_IN).is_some();
    plan.refusals.extend(other_users(listing).filter(|_| !has_opted_in).map(|user| {
        format!(
            "{user} runs under the account {ACCOUNT}, which loses its right to all Secrets. Give it an \
             account of its own, or pass --keep-proxies-role."
        )
    }));
    let adopted = listing.children(Kind::StatefulSet).filter(|set| runs_under_it(listing, set));
    let grants = adopted.flat_map(|set| [grant_state(listing, set), bind(listing, set)]).flatten();
    let title = "Give each proxy a Role for its own state";
    // Where there is a provisioner these objects are its own, and it would undo what it does not want.
    let is_installed =
        workloads::tailspan(listing).next().is_some() || !workloads::live_replicas(listing).is_empty();
    plan.add(match is_installed {
        true => Stage::new(title, None)
            .waiting(grants.map(|it| format!("tailspan-provisioner to write {}", it.object))),
        false => Stage::new(title, grants),
    });

    let kept: Vec<_> = rules.iter().filter(|rule| !covers_all_secrets(rule)).collect();
    let patch = rules_patch(json!(kept), Some(json!(rules).to_string()));
    let change = Change::patch(role, "remove the right to all Secrets", patch);
    plan.add(Stage::new(NARROW, [change]));
}

/// Undoes [`narrow`], and makes whatever is missing of the account, since the operator's proxies all need it.
pub fn restore(listing: &Listing, is_installed: bool) -> Stage {
    let metadata = json!({"namespace": listing.namespace, "name": ACCOUNT});
    let mut changes = Vec::new();
    if let Some(role) = listing.get(Kind::Role, ACCOUNT) {
        let saved: Vec<Value> = serde_json::from_str(role.annotation(FORMER_RULES)).unwrap_or_default();
        if role.items("/rules").iter().any(covers_all_secrets) {
            changes.extend(give_up_rules(role));
        } else {
            let rules = if saved.iter().any(covers_all_secrets) { json!(saved) } else { wide_rules() };
            let patch = rules_patch(rules, None);
            changes.push(Change::patch(role, "restore the right to all Secrets", patch));
        }
    }
    // An operator that is yet to be installed brings its own, and Helm would refuse ours.
    let is_needed = is_installed && listing.children(Kind::StatefulSet).any(Object::is_of_the_shared_account);
    let binding =
        json!({"metadata": metadata, "roleRef": role_ref(ACCOUNT), "subjects": [subject(listing, ACCOUNT)]});
    for (kind, json) in [
        (Kind::ServiceAccount, json!({"metadata": metadata})),
        (Kind::Role, json!({"metadata": metadata, "rules": wide_rules()})),
        (Kind::RoleBinding, binding),
    ] {
        if is_needed && listing.get(kind, ACCOUNT).is_none() {
            changes.push(Change::create(Object { kind, json }, "create"));
        }
    }
    Stage::new("Restore the Role that proxies share", changes)
}

/// What else has been granted to the account. A proxy loses it at its next rollout, with the account.
pub fn other_bindings(listing: &Listing) -> Vec<&Object> {
    let user = format!("system:serviceaccount:{}:{ACCOUNT}", listing.namespace);
    let names_it = |binding: &&Object| {
        binding.items("/subjects").iter().any(|it| match it["kind"].as_str() {
            Some("ServiceAccount") => {
                let namespace = it["namespace"].as_str().filter(|it| !it.is_empty());
                it["name"] == ACCOUNT && namespace.unwrap_or(binding.namespace()) == listing.namespace
            }
            Some("User") => it["name"] == user,
            _ => false,
        })
    };
    let is_known = |it: &&Object| {
        it.namespace() == listing.namespace && (it.is_child() || [ACCOUNT, OPT_IN].contains(&it.name()))
    };
    let all = listing.all(Kind::RoleBinding).chain(listing.all(Kind::ClusterRoleBinding));
    all.filter(names_it).filter(|binding| !is_known(binding)).collect()
}

/// The security context constraint that a binding grants, as `oc adm policy add-scc-to-user` writes it.
pub fn constraint(binding: &Object) -> Option<&str> {
    binding.text("/roleRef/name").strip_prefix("system:openshift:scc:")
}

/// The rules that someone added to the shared Role, by the resources that they name.
pub fn other_rules(listing: &Listing) -> Vec<&str> {
    let rules = listing.get(Kind::Role, ACCOUNT).map_or(&[][..], |role| role.items("/rules"));
    let resources = rules.iter().filter_map(|rule| rule["resources"].as_array()).flatten();
    resources.filter_map(Value::as_str).filter(|it| !["secrets", "events"].contains(it)).collect()
}

/// Whoever changes a field becomes its manager, and the next server-side apply of either chart would conflict
/// with that. So it takes a second patch to give the rules up.
fn give_up_rules(role: &Object) -> Option<Change> {
    let managers = role.items("/metadata/managedFields");
    let is_ours =
        managers.iter().any(|it| it["manager"] == "tailspan" && !it["fieldsV1"]["f:rules"].is_null());
    let patch = json!({"metadata": {"managedFields": disowned(role)}});
    is_ours.then(|| Change::patch(role, "leave its rules to the chart", patch))
}

fn rules_patch(rules: Value, former: Option<String>) -> Value {
    json!({"metadata": {"annotations": {FORMER_RULES: former}}, "rules": rules})
}

fn covers_all_secrets(rule: &Value) -> bool {
    let has = |field: &str, wanted: &str| {
        rule[field].as_array().is_some_and(|all| all.iter().any(|it| it == wanted || it == "*"))
    };
    has("apiGroups", "") && has("resources", "secrets") && rule["resourceNames"][0].is_null()
}

/// Workloads that people wrote themselves. Which Secrets their next Pod needs cannot be known.
fn other_users(listing: &Listing) -> impl Iterator<Item = &Object> {
    let is_in_a_workload = |pod: &Object| {
        let owners = pod.items("/metadata/ownerReferences");
        owners.iter().any(|owner| owner["kind"] == "StatefulSet" || owner["kind"] == "ReplicaSet")
    };
    let pods = workloads::live_pods(listing).filter(move |pod| !is_in_a_workload(pod));
    (listing.local(Kind::Deployment).chain(listing.local(Kind::StatefulSet)).chain(pods))
        .filter(|it| !it.is_child() && it.account() == ACCOUNT)
}

fn pods_of<'a>(listing: &'a Listing, set: &'a Object) -> impl Iterator<Item = &'a Object> {
    workloads::live_pods(listing).filter(|pod| {
        let parts = pod.name().rsplit_once('-');
        parts.is_some_and(|(stem, ordinal)| stem == set.name() && ordinal.parse::<u32>().is_ok())
    })
}

fn runs_under_it(listing: &Listing, set: &Object) -> bool {
    set.account() == ACCOUNT || pods_of(listing, set).any(|pod| pod.account() == ACCOUNT)
}

/// The Role that the provisioner would make. A proxy keeps its state in the Secret that is named like its Pod.
fn grant_state(listing: &Listing, set: &Object) -> Option<Change> {
    if listing.get(Kind::Role, set.name()).is_some() {
        return None;
    }
    // An empty list of names would mean every Secret.
    let mut secrets: Vec<_> = (0..set.replicas().max(1)).map(|it| format!("{}-{it}", set.name())).collect();
    let surplus = pods_of(listing, set).map(|pod| pod.name().to_owned()).filter(|it| !secrets.contains(it));
    secrets.extend(surplus.collect::<Vec<_>>());
    let summary = format!("create, for the Secret {}", secrets.join(" and "));
    let verbs = ["get", "patch", "update"];
    let state =
        json!({"apiGroups": [""], "resources": ["secrets"], "resourceNames": secrets, "verbs": verbs});
    let json = json!({"metadata": sibling_metadata(set), "rules": [events_rule(), state]});
    Some(Change::create(Object { kind: Kind::Role, json }, summary))
}

fn bind(listing: &Listing, set: &Object) -> Option<Change> {
    let (shared, summary) = (subject(listing, ACCOUNT), format!("bind the account {ACCOUNT}"));
    let Some(binding) = listing.get(Kind::RoleBinding, set.name()) else {
        let subjects = [subject(listing, set.name()), shared];
        let json =
            json!({"metadata": sibling_metadata(set), "roleRef": role_ref(set.name()), "subjects": subjects});
        return Some(Change::create(
            Object { kind: Kind::RoleBinding, json },
            format!("create, to {summary}"),
        ));
    };
    let subjects = binding.items("/subjects");
    let all: Vec<_> = subjects.iter().chain([&shared]).collect();
    (!subjects.contains(&shared)).then(|| Change::patch(binding, summary, json!({"subjects": all})))
}

/// For another child of the same parent, which the provisioner then looks after and removes.
fn sibling_metadata(set: &Object) -> Value {
    let keys = [names::MANAGED, names::PARENT_TYPE, names::PARENT_NAME, names::PARENT_NAMESPACE];
    let labels: Value = keys
        .into_iter()
        .filter_map(|key| Some((key, set.json["metadata"]["labels"][key].as_str()?)))
        .collect();
    let mut metadata = json!({"namespace": set.namespace(), "name": set.name(), "labels": labels});
    if !set.annotation(names::FULL_PARENT_NAME).is_empty() {
        metadata["annotations"] = json!({names::FULL_PARENT_NAME: set.annotation(names::FULL_PARENT_NAME)});
    }
    metadata
}

fn subject(listing: &Listing, account: &str) -> Value {
    json!({"kind": "ServiceAccount", "name": account, "namespace": listing.namespace})
}

fn role_ref(name: &str) -> Value {
    json!({"apiGroup": RBAC, "kind": "Role", "name": name})
}

fn events_rule() -> Value {
    json!({"apiGroups": [""], "resources": ["events"], "verbs": ["create", "patch", "get"]})
}

/// What the Tailscale operator's proxies expect.
fn wide_rules() -> Value {
    let verbs = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
    json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": verbs}, events_rule()])
}

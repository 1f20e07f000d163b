//! The rights of the account `proxies`, at every step there and back.

use super::*;

fn wide_role() -> Object {
    let secrets = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "update", "watch"]});
    let events = json!({"apiGroups": [""], "resources": ["events"], "verbs": ["create"]});
    object(Kind::Role, "ts/proxies", json!({"rules": [secrets, events]}))
}

fn binding(kind: Kind, id: &str, role: &str) -> Object {
    let subject = json!({"kind": "ServiceAccount", "name": "proxies", "namespace": "ts"});
    object(kind, id, json!({"roleRef": {"kind": "Role", "name": role}, "subjects": [subject]}))
}

fn under_proxies(replicas: u32) -> Value {
    let containers = json!([{"env": [{"name": "TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR"}]}]);
    json!({"spec": {"replicas": replicas, "template": {"spec": {"serviceAccountName": "proxies", "containers": containers}}}})
}

fn installed() -> Listing {
    listing([
        operator(&[]),
        object(Kind::ServiceAccount, "ts/proxies", json!({})),
        wide_role(),
        binding(Kind::RoleBinding, "ts/proxies", "proxies"),
        child(Kind::StatefulSet, "ts-web", "svc", under_proxies(1)),
        child(Kind::StatefulSet, "ts-router", "connector", under_proxies(2)),
        child(Kind::StatefulSet, "peerrelay-edge", "peerrelay", under_proxies(1)),
    ])
}

fn may_update(cluster: &Listing, secret: &str) -> bool {
    let bindings = cluster.local(Kind::RoleBinding);
    let its = bindings.filter(|binding| binding.items("/subjects").iter().any(|it| it["name"] == "proxies"));
    let roles = its.filter_map(|binding| cluster.get(Kind::Role, binding.text("/roleRef/name")));
    let has = |list: &Value, item: &str| list.as_array().is_some_and(|all| all.contains(&json!(item)));
    roles.flat_map(|role| role.items("/rules")).any(|rule| {
        let names = &rule["resourceNames"];
        has(&rule["resources"], "secrets")
            && has(&rule["verbs"], "update")
            && (names[0].is_null() || has(names, secret))
    })
}

fn settle_without_a_gap(cluster: &mut Listing, plan: fn(&Listing) -> Plan) {
    for _ in 0..100 {
        let next = plan(cluster);
        if !step(cluster, &next) {
            return;
        }
        for state in ["ts-web-0", "ts-router-0", "ts-router-1", "peerrelay-edge-0"] {
            assert!(may_update(cluster, state), "{state} is cut off by {}", changes(&next)[0]);
        }
    }
    unreachable!("it never ends");
}

#[test]
fn proxies_lose_the_credential_and_never_their_state() {
    let mut cluster = installed();
    settle_without_a_gap(&mut cluster, there);
    assert!(!may_update(&cluster, "operator-oauth"));
    assert!(cluster.get(Kind::Role, "ts-web").unwrap().is_standalone(), "the provisioner will not remove it");

    settle_without_a_gap(&mut cluster, and_back);
    assert_eq!(cluster.get(Kind::Role, "proxies").unwrap().json["rules"], wide_role().json["rules"]);
    assert_eq!(cluster.objects.len(), installed().objects.len());
}

#[test]
fn the_role_stays_wide_until_an_installed_provisioner_has_bound_every_proxy() {
    let mut cluster = installed();
    cluster.objects[0] = tailspan("provisioner", 1);
    let plan = there(&cluster);
    assert!(plan.stages[0].changes.is_empty() && plan.stages[0].waits_for.len() == 6);
    assert_eq!(changes(&plan), ["Role ts/proxies: remove the right to all Secrets"]);
}

#[test]
fn going_back_makes_the_account_if_it_was_removed() {
    let mut cluster = installed();
    cluster.objects.retain(|object| object.name() != "proxies");
    settle(&mut cluster, and_back);
    assert!(may_update(&cluster, "any") && cluster.get(Kind::ServiceAccount, "proxies").is_some());
}

#[test]
fn a_workload_of_the_users_own_is_never_cut_off() {
    let mut cluster = installed();
    cluster.objects.push(object(Kind::Deployment, "ts/sidecar", under_proxies(1)));
    assert!(there(&cluster).refusals[0].starts_with("Deployment ts/sidecar runs under"));

    let keeping = |cluster: &Listing| forward::plan(cluster, "tailspan", Path::new("values.yaml"), true);
    assert!(keeping(&cluster).refusals.is_empty());
    settle(&mut cluster, keeping);
    assert!(may_update(&cluster, "any"));
    assert_eq!(keeping(&cluster).values.unwrap()["proxiesAccount"]["allSecrets"], true);
}

#[test]
fn other_grants_to_the_account_are_listed() {
    let mut cluster = installed();
    let as_user = json!({"subjects": [{"kind": "User", "name": "system:serviceaccount:ts:proxies"}]});
    let namesake = json!({"subjects": [{"kind": "ServiceAccount", "name": "proxies"}]});
    cluster.objects.extend([
        binding(Kind::RoleBinding, "shop/reader", "view"),
        with(binding(Kind::ClusterRoleBinding, "policy", "system:openshift:scc:privileged"), as_user),
        with(binding(Kind::RoleBinding, "blog/other", "view"), namesake),
    ]);
    settle(&mut cluster, there);
    let notes = there(&cluster).notes;
    let named: Vec<_> = notes.iter().filter_map(|note| Some(note.split_once(" grants ")?.0)).collect();
    assert_eq!(named, ["RoleBinding shop/reader", "ClusterRoleBinding policy"]);
    assert_eq!(there(&cluster).values.unwrap()["openShift"]["proxySCC"], "privileged");
}

//! Tailnets, Recorders, PeerRelays and ProxyGroupPolicies.

use super::*;

fn tailnet(name: &str) -> Object {
    object(Kind::Tailnet, name, json!({"spec": {"credentials": {"secretName": name}}}))
}

fn at_version(version: &str) -> Object {
    let mut operator = operator(&[("OPERATOR_LOGIN_SERVER", "https://headscale.example")]);
    operator.json["spec"]["template"]["spec"]["containers"][0]["image"] = json!(format!("op:{version}"));
    with(operator, json!({"spec": {"template": {"spec": {"serviceAccountName": "edge"}}}}))
}

#[test]
fn no_kind_is_refused_and_each_tailnet_is_told_what_its_credentials_need() {
    let secret = |name: &str, key| {
        object(Kind::Secret, &format!("ts/{name}"), data(&[("client_id", "a"), (key, "b")]))
    };
    let others = [
        at_version("v1.103.0"),
        secret("fine", "client_secret"),
        secret("federated", "audience"),
        secret("headscale", "api_key"),
        object(Kind::PeerRelay, "b", json!({})),
        object(Kind::ProxyGroupPolicy, "shop/c", json!({})),
        object(Kind::Connector, "d", json!({"spec": {"exitNode": true, "tailnet": "fine"}})),
    ];
    let cluster = listing(["fine", "federated", "headscale", "lost"].map(tailnet).into_iter().chain(others));
    for (plan, expected) in [
        (
            there(&cluster),
            &[
                "federated must also trust the subject system:serviceaccount:ts:tailspan-provisioner.",
                "lost is missing",
            ][..],
        ),
        (
            and_back(&cluster),
            &[
                "federated must also trust the subject system:serviceaccount:ts:edge.",
                "headscale has no OAuth",
                "lost has no OAuth",
            ],
        ),
    ] {
        assert_eq!((plan.refusals.len(), plan.notes.len()), (0, expected.len()), "{:#?}", plan.notes);
        assert!(plan.notes.iter().zip(expected).all(|(note, part)| note.contains(part)), "{:#?}", plan.notes);
    }
}

#[test]
fn a_tailnet_and_its_secret_do_not_go_with_the_operators_release_or_application() {
    let manifest = "---\nkind: Tailnet\nmetadata: {name: lab}\n---\nkind: Secret\nmetadata: {name: lab}\n---\nkind: Secret\nmetadata: {name: other}\n";
    let secret = |name: &str| object(Kind::Secret, &format!("ts/{name}"), json!({}));
    let installed = [operator(&[]), secret("lab"), secret("other")].map(|it| in_release(it, "old"));
    let others = [
        record(&helm::pack(&json!({"manifest": manifest})).unwrap()),
        tailnet("lab"),
        tailnet("own"),
        secret("own"),
    ];
    let made = settle(&mut listing(installed.into_iter().chain(others)), there);
    assert_eq!(
        made[..2],
        ["Secret ts/record: mark 2 of its objects to be kept", "Secret ts/lab: mark it to be kept"]
    );
    assert_eq!(made.len(), 3);

    let synced = |object, application: &str| {
        with(
            object,
            json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": format!("{application}:/a:b")}}}),
        )
    };
    let secrets = [synced(secret("lab"), "operator"), synced(secret("own"), "secrets")];
    let plan = there(&listing(
        [synced(operator(&[]), "operator"), tailnet("lab"), tailnet("own")].into_iter().chain(secrets),
    ));
    assert_eq!(changes(&plan), ["Secret ts/lab: mark it to be kept", "Deployment ts/operator: scale to 0"]);
}

#[test]
fn a_kept_secret_goes_to_the_next_release_only_if_its_own_is_uninstalled() {
    let mut cluster = from_chart();
    cluster.objects.extend([tailnet("lab"), in_release(object(Kind::Secret, "ts/lab", json!({})), "old")]);
    settle(&mut cluster, there);
    for (removed, owner) in [("operator", "old"), ("record", "tailscale-operator")] {
        cluster.objects.retain(|it| it.name() != removed);
        settle(&mut cluster, and_back);
        assert_eq!(cluster.get(Kind::Secret, "lab").unwrap().annotation(helm::RELEASE_NAME), owner);
    }
}

#[test]
fn going_back_to_an_operator_that_lacks_a_kind_is_refused() {
    let refused = |version| {
        and_back(&listing([at_version(version), tailnet("lab"), object(Kind::PeerRelay, "r", json!({}))]))
            .refusals
            .len()
    };
    assert_eq!(["v1.94.0", "v1.96.5", "v1.102.3", "stable"].map(refused), [2, 1, 0, 0]);
}

#[test]
fn going_back_warns_of_a_recorders_other_image_and_a_relays_lost_server() {
    let notes = |version, spec: Value| {
        let pod = json!({"containers": [{"image": "tailscale/tsrecorder:v1.102.3"}]});
        let set = object(Kind::StatefulSet, "ts/audit", json!({"spec": {"template": {"spec": pod}}}));
        let parents =
            [object(Kind::Recorder, "audit", json!({"spec": spec})), object(Kind::PeerRelay, "r", json!({}))];
        and_back(&listing([at_version(version), set].into_iter().chain(parents))).notes.join("\n")
    };
    assert!(notes("v1.102.3", json!({})).starts_with("This operator gives PeerRelay r no login server"));
    assert!(notes("unstable-v1.103.0", json!({})).contains("audit will restart and lose its recordings"));
    assert!(notes("stable", json!({"storage": {"s3": {}}})).contains("audit may restart, as"));
    assert_eq!(notes("v1.103.0", json!({"statefulSet": {"pod": {"container": {"image": "own"}}}})), "");
}

#[test]
fn only_the_operators_admission_policies_are_mended_or_deleted() {
    let mut cluster = listing([
        operator(&[]),
        object(Kind::ProxyGroupPolicy, "shop/groups", json!({})),
        admission_policy("ts-egress-shop", names::PROXY_GROUP),
        admission_policy("ts-egress-gone", names::PROXY_GROUP),
        admission_policy("ts-egress-namesake", "true"),
    ]);
    let made = settle(&mut cluster, there);
    assert_eq!(
        made[..2],
        ["Deployment ts/operator: scale to 0", "ValidatingAdmissionPolicy ts-egress-gone: delete"]
    );
    assert!(matches!(&made[2..], [last] if last.contains("ts-egress-shop: pass objects")), "{made:?}");
}

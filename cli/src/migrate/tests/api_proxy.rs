//! The operator's own API server proxy, there and back.

use super::*;

const PROFILES: &str =
    r#"{"a1": {"Name": "renamed.tail1.ts.net", "NetworkProfile": {"MagicDNSName": "tail1.ts.net"}}}"#;
const ON: (&str, &str) = ("APISERVER_PROXY", "true");

fn state() -> Object {
    let keys =
        [("_profiles", PROFILES), ("_current-profile", "profile-a1"), ("a.crt", "old"), ("a.key", "same")];
    object(Kind::Secret, "ts/operator", data(&keys))
}

fn group(name: &str) -> Object {
    object(Kind::ProxyGroup, name, json!({"spec": {"type": "kube-apiserver"}}))
}

fn stand_in() -> Object {
    let metadata = json!({
        "labels": {"app.kubernetes.io/part-of": "tailspan"},
        "annotations": {names::OPERATOR_HOSTNAME: "tailscale-operator"},
        "finalizers": [names::FINALIZER],
    });
    with(group("api"), json!({"metadata": metadata, "status": {"url": "https://renamed.tail1.ts.net"}}))
}

/// After a migration, with the operator stopped.
fn taken_over() -> Vec<Object> {
    let part = |kind, name, json| child_of(kind, name, ("proxygroup", "api"), json);
    let copy = data(&[
        ("device_id", "1"),
        ("device_fqdn", "renamed.tail1.ts.net."),
        ("a.crt", "new"),
        ("_serve/a1", "{}"),
    ]);
    let inherited = json!({"metadata": {"annotations": {names::INHERITED_DEVICE: "1"}}});
    vec![
        with(operator(&[ON]), json!({"spec": {"replicas": 0}})),
        state(),
        stand_in(),
        tailspan("provisioner", 1),
        part(Kind::StatefulSet, "api-device", json!({})),
        part(Kind::Pod, "api-device-0", json!({})),
        with(part(Kind::Secret, "api-device-0", copy), inherited),
        part(Kind::Secret, "api-device-1", data(&[("device_fqdn", "second.tail1.ts.net.")])),
    ]
}

#[test]
fn the_group_gets_the_operators_name_tags_and_mode_and_the_gap_is_told() {
    let variables = [ON, ("OPERATOR_HOSTNAME", "prod"), ("OPERATOR_INITIAL_TAGS", "tag:a, tag:b")];
    let plan = there(&listing([operator(&variables), state()]));
    let notes = plan.notes.join("\n");
    for told in
        ["its URL, https://renamed.tail1.ts.net.", "It is down from", "kube-apiserver-device-0", "prod-proxy"]
    {
        assert!(notes.contains(told), "{notes}");
    }
    let values = plan.values.unwrap();
    assert_eq!(values["apiServerProxyConfig"], json!({"mode": "true"}));
    let expected = json!({"hostname": "prod", "defaultTags": ["tag:a", "tag:b"], "stateSecret": "operator"});
    assert_eq!(values["operatorConfig"], expected);
    assert!(there(&listing([operator(&[ON])])).notes[0].contains("holds no device"));
}

#[test]
fn a_hostname_from_a_reference_is_asked_for_and_not_guessed() {
    let mut operator = operator(&[ON, ("OPERATOR_HOSTNAME", "")]);
    operator.json["spec"]["template"]["spec"]["containers"][0]["env"][2]["valueFrom"] = json!({});
    let plan = there(&listing([operator]));
    assert!(plan.notes[0].contains("set operatorConfig.hostname"), "{:?}", plan.notes);
    assert!(plan.values.unwrap()["operatorConfig"]["hostname"].is_null());
}

#[test]
fn a_users_own_group_keeps_its_name_image_and_account_and_a_second_run_agrees() {
    let mut cluster = listing([
        operator(&[("APISERVER_PROXY", "noauth")]),
        group("kube-apiserver"),
        object(Kind::ServiceAccount, "ts/kube-apiserver-auth-proxy", json!({})),
    ]);
    let image = json!({"repository": "tailscale/k8s-proxy", "tag": "latest"});
    let expected = json!({"mode": "noauth", "groupName": "operator-api-proxy", "allowImpersonation": "true", "image": image});
    let first = there(&cluster).values.unwrap();
    assert_eq!(first["apiServerProxyConfig"], expected);
    cluster.objects.push(with(stand_in(), json!({"metadata": {"name": "operator-api-proxy"}})));
    assert_eq!(there(&cluster).values.unwrap(), first);
}

#[test]
fn a_group_of_the_chart_that_has_a_tailscale_service_keeps_it_in_both_directions() {
    let served = json!({"metadata": {"finalizers": [names::API_SERVER_FINALIZER]}, "spec": {"kubeAPIServer": {"hostname": "k8s"}}});
    let cluster = listing([operator(&[ON]), with(stand_in(), served)]);
    let expected = json!({"mode": "true", "groupName": "api", "hostname": "k8s"});
    assert_eq!(there(&cluster).values.unwrap()["apiServerProxyConfig"], expected);
    assert_eq!(changes(&and_back(&cluster)), [""; 0]);
}

#[test]
fn an_image_with_which_the_pod_could_not_serve_is_refused_while_the_operator_still_does() {
    assert!(
        refusals([operator(&[ON, ("K8S_PROXY_IMAGE", "r/k8s-proxy:v1.94.1")])]).contains("v1.96 or later")
    );
    assert_eq!(refusals([operator(&[("K8S_PROXY_IMAGE", "r/k8s-proxy:v1.94.1")])]), "");
}

#[test]
fn going_back_lets_a_running_provisioner_delete_the_second_device_first() {
    let plan = and_back(&listing(taken_over().into_iter().chain([lease("provisioner")])));
    let expected = [
        "Secret ts/operator: copy the certificate from Secret ts/api-device-0",
        "ProxyGroup api: delete",
        "Deployment ts/tailspan-provisioner: scale to 0",
        "Deployment ts/operator: scale to 1",
    ];
    assert_eq!(changes(&plan), expected);
    assert!(plan.stages[1].waits_for[0].contains("to remove ProxyGroup api"));
    assert!(matches!(&plan.notes[..], [gap] if gap.contains("is down from")), "{:?}", plan.notes);
}

#[test]
fn going_back_without_a_provisioner_ends_the_pod_itself_and_names_the_device_that_is_left() {
    let mut cluster = listing(taken_over());
    let plan = and_back(&cluster);
    let left: Vec<_> = plan.notes.iter().filter(|note| note.contains("stays")).collect();
    assert!(matches!(left[..], [note] if note.contains("second.tail1.ts.net stays")), "{left:?}");
    let waits = plan.stages.iter().position(|stage| stage.waits_for == ["Pod ts/api-device-0 to end"]);
    assert_eq!(waits, Some(plan.stages.len() - 3), "the state, the group and the operator come after");

    settle(&mut cluster, and_back);
    let original = cluster.get(Kind::Secret, "operator").unwrap();
    assert_eq!([original.data("a.crt"), original.data("_serve/a1")], [Some("new".into()), None]);
    assert_eq!(cluster.children(Kind::Secret).chain(cluster.children(Kind::StatefulSet)).count(), 0);

    cluster.objects.push(with(stand_in(), json!({"metadata": {"deletionTimestamp": "now"}})));
    assert_eq!(settle(&mut cluster, and_back), ["ProxyGroup api: remove the finalizer"]);
}

#[test]
fn going_back_through_that_pod_is_refused_and_migrating_again_is_not() {
    let cluster =
        Listing { server: http::Uri::from_static("https://renamed.tail1.ts.net"), ..listing(taken_over()) };
    assert!(and_back(&cluster).refusals[0].contains("through ProxyGroup api"));
    assert_eq!(there(&cluster).refusals, [""; 0]);
}

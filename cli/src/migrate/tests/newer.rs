//! An operator after v1.102: renamed releases, and what is new to us.

use super::*;

fn renamed(variables: &[(&str, &str)]) -> Object {
    let pod = json!({"serviceAccountName": "edge", "volumes": [{"name": "oauth", "secret": {"secretName": "edge-oauth"}}]});
    let spec = json!({"selector": {"matchLabels": {"app": "edge"}}, "template": {"spec": pod}});
    let operator = operator(&[&[("OPERATOR_SECRET", "edge")], variables].concat());
    with(operator, json!({"metadata": {"name": "edge"}, "spec": spec}))
}

#[test]
fn a_renamed_release_is_found_and_its_names_carry_over_and_back() {
    let credential =
        object(Kind::Secret, "ts/edge-oauth", data(&[("client_id", "a"), ("client_secret", "b")]));
    let subjects = json!({"subjects": [{"name": "edge", "namespace": "ts"}]});
    let pod = Object { kind: Kind::Pod, ..renamed(&[]) };
    let mut cluster =
        listing([renamed(&[]), credential, object(Kind::ClusterRoleBinding, "edge", subjects), pod]);
    let plan = there(&cluster);
    assert_eq!(
        changes(&plan),
        ["Secret ts/edge-oauth: give to the Helm release tailspan", "Deployment ts/edge: scale to 0"]
    );
    assert_eq!(plan.stages[1].waits_for, ["Pod ts/edge to end"]);
    assert!(plan.next[3..].iter().all(|line| line.ends_with("rolebinding edge")) && plan.next.len() == 5);
    let values = plan.values.unwrap();
    assert_eq!(
        [&values["oauth"]["secretName"], &values["operatorConfig"]["stateSecret"]],
        ["edge-oauth", "edge"]
    );

    settle(&mut cluster, there);
    assert_eq!(and_back(&cluster).refusals, [""; 0]);
    assert!(and_back(&listing([renamed(&[])])).refusals[0].contains("without the Secret edge-oauth"));

    // Once the operator is uninstalled, the provisioner's variable tells the names.
    cluster.objects[0] = with(renamed(&[]), tailspan("provisioner", 0).json);
    cluster.objects.push(shared()[0].clone());
    let plan = and_back(&cluster);
    assert!(
        changes(&plan).contains(&"Secret ts/edge-oauth: give to the Helm release tailscale-operator".into())
    );
    assert!(plan.next[1].contains("fullnameOverride to edge"), "{:?}", plan.next);
}

#[test]
fn the_shared_acme_account_carries_over_however_it_is_spelled() {
    let given = |value| values_of(operator(&[("OPERATOR_SHARED_ACME_ACCOUNT_KEY", value)]));
    assert_eq!(given("true")["operatorConfig"]["sharedACMEAccountKey"], true);
    assert_eq!(given("false"), values_of(operator(&[])));
    assert_eq!(given("1")["provisioner"]["extraEnv"][0]["value"], "1");
}

#[test]
fn unknown_fields_variables_and_values_are_named_and_their_contents_are_not() {
    let config = json!({"future": "hunter2", "operatorConfig": {"hostname": "a", "later": "hunter2"}, "nameOverride": "a"});
    let notes = |chart: &str| {
        let release = json!({"manifest": "", "chart": {"metadata": {"name": chart}}, "config": config});
        let spec = json!({"statefulSet": {"pod": {"newer": "hunter2"}}});
        let plan = there(&listing([
            in_release(renamed(&[("HTTPS_PROXY", "hunter2"), ("POD_NAME", "a")]), "old"),
            record(&helm::pack(&release).unwrap()),
            object(Kind::ProxyClass, "big", json!({"spec": spec})),
        ]));
        assert!(plan.refusals.is_empty() && !plan.notes.concat().contains("hunter2"));
        plan.notes
    };
    let expected = [
        "ProxyClass big sets spec.statefulSet.pod.newer,",
        "variable HTTPS_PROXY,",
        "value future,",
        "value operatorConfig.later,",
    ];
    let told = notes("tailscale-operator");
    assert!(
        told.len() == 4 && told.iter().zip(expected).all(|(note, part)| note.contains(part)),
        "{told:#?}"
    );
    assert_eq!(notes("umbrella").len(), 2);
}

#[test]
fn its_own_readiness_gate_is_no_sign_of_a_restart() {
    let restarts = |manager: &str| {
        let fields = json!([{"manager": manager, "fieldsV1": {"f:spec": {"f:template": {}}}}]);
        let pod = json!({"readinessGates": [{"conditionType": names::EGRESS_READINESS_GATE}]});
        let set = json!({"metadata": {"managedFields": fields}, "spec": {"template": {"spec": pod}}});
        and_back(&listing([operator(&[]), child(Kind::StatefulSet, "out", "proxygroup", set)])).notes.len()
    };
    assert_eq!([restarts("operator"), restarts("tailspan-provisioner")], [0, 1]);
}

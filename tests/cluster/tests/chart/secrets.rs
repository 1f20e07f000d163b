//! The names of the credential's Secret and of the one that has the Tailscale operator's device.

use anyhow::Result;
use serde_json::{Value, json};
use tailspan_sandbox::{Json, NAMESPACE};

use crate::{install, render};

/// The state Secret and the credential's, as the provisioner's Pod template names them.
fn names(pod: &Value) -> [&str; 2] {
    let named = |list, name| pod.items_at(list).iter().find(|it| it["name"] == name);
    [
        named("/spec/containers/0/env", "OPERATOR_SECRET").map_or("operator", |it| it.str_at("/value")),
        named("/spec/volumes", "credential").unwrap().str_at("/secret/secretName"),
    ]
}

#[tokio::test]
async fn the_overrides_rename_the_two_secrets_and_nothing_else() -> Result<()> {
    let plain = render("oauth: {clientId: id}").await?;
    let others = |objects: &[Value]| {
        let others = objects.iter().filter(|it| it["kind"] != "Secret");
        Vec::from_iter(others.map(|it| format!("{} {}", it["kind"], it.name())))
    };
    let long = "a".repeat(62);
    for (values, secret_name, expected) in [
        ("fullnameOverride: net\nnameOverride: other".to_owned(), "", ["net", "net-oauth"]),
        ("nameOverride: net".to_owned(), "", ["tailspan-net", "tailspan-net-oauth"]),
        ("nameOverride: span".to_owned(), "", ["tailspan", "tailspan-oauth"]),
        (format!("fullnameOverride: {long}-b"), "", [&long, &format!("{long}-oauth")]),
        (
            "fullnameOverride: net\noperatorConfig: {stateSecret: operator}".to_owned(),
            "mine",
            ["operator", "mine"],
        ),
        ("operatorConfig: {stateSecret: state}".to_owned(), "", ["state", "operator-oauth"]),
    ] {
        let chart =
            render(&format!("{values}\noauth: {{clientId: id, secretName: '{secret_name}'}}")).await?;
        assert_eq!(names(chart.pod("provisioner")), expected, "{values}");
        assert!(chart.find("Secret", expected[1]).is_some(), "{values}");
        assert_eq!(others(&chart.0), others(&plain.0));
    }
    Ok(())
}

#[tokio::test]
async fn an_override_that_the_operator_ignored_finds_the_plain_name_and_pull_secrets_stay() -> Result<()> {
    let (sandbox, helm) = install("imagePullSecrets: [{name: ours}]").await?;
    let kube = &sandbox.kube;
    for name in ["operator", "operator-oauth", "net-oauth"] {
        let metadata = json!({"name": name, "namespace": NAMESPACE});
        kube.create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})).await?;
    }
    let both = json!([{"name": "ours"}, {"name": "theirs"}]);
    kube.patch("ServiceAccount", "proxies", json!({"imagePullSecrets": both})).await?;
    helm.run("upgrade", "{fullnameOverride: net, imagePullSecrets: [{name: next}]}", &[]).await?;
    let provisioner = kube.get("Deployment", "tailspan-provisioner").await?;
    assert_eq!(names(&provisioner["spec"]["template"]), ["operator", "net-oauth"]);
    assert_eq!(kube.get("ServiceAccount", "proxies").await?["imagePullSecrets"], both);
    sandbox.finish().await
}

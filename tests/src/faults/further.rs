//! The worlds with a second tailnet, recorders, a peer relay, a policy and the one-Pod API server proxy.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::manifests::{USERS, backend, connector};
use super::served::{group_of, served};
use crate::{Sandbox, Tailnet, tailnets};

/// The name of the second tailnet, and of its ingress group.
pub(super) const LAB: &str = "lab";
pub(super) const OPERATOR_HOSTNAME: &str = "tailspan.io/operator-hostname";

/// No Tailnet leads to it until a world has one. Its device IDs are its own, so that a stray call shows.
pub(super) async fn connect_lab(sandbox: &Sandbox) -> Result<()> {
    sandbox.connect_tailnet(LAB, Tailnet::start().await?).skip_device_ids(50_000);
    sandbox.tailnet.allow_tag("tag:k8s-operator");
    Ok(())
}

pub(super) fn credentials(sandbox: &Sandbox) -> Result<Value> {
    Ok(tailnets::credentials(LAB, &lab(sandbox)?))
}

pub(super) fn before(sandbox: &Sandbox) -> Result<Vec<Value>> {
    let mut api = group_of("api", "kube-apiserver");
    api["metadata"]["annotations"] = json!({OPERATOR_HOSTNAME: "operator"});
    api["spec"]["kubeAPIServer"] = json!({"mode": "noauth"});
    let own = [
        on_lab(connector("10.0.0.0/24")),
        custom("PeerRelay", "hub", json!({"replicas": 1})),
        policy(&[]),
        api,
        served("front", LAB),
    ];
    Ok([common(sandbox)?, own.into()].concat())
}

pub(super) fn after(sandbox: &Sandbox) -> Result<Vec<Value>> {
    let storage = json!({"s3": {"endpoint": "s3.example", "bucket": "vault"}});
    let own = [
        on_lab(custom("Recorder", "vault", json!({"replicas": 1, "storage": storage}))),
        custom("PeerRelay", "hub", json!({"replicas": 2})),
        policy(&["out"]),
        group_of("blue", "ingress"),
        served("front", "blue"),
    ];
    Ok([common(sandbox)?, own.into()].concat())
}

fn common(sandbox: &Sandbox) -> Result<Vec<Value>> {
    Ok(vec![
        credentials(sandbox)?,
        tailnets::resource(LAB, &lab(sandbox)?),
        custom("Recorder", "tapes", json!({"replicas": 1, "enableUI": true})),
        on_lab(group_of(LAB, "ingress")),
        backend(),
    ])
}

pub(super) fn lab(sandbox: &Sandbox) -> Result<Tailnet> {
    sandbox.node.tailnets().into_iter().nth(1).context("this sandbox has one tailnet")
}

pub(super) fn custom(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "tailscale.com/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn on_lab(mut parent: Value) -> Value {
    parent["spec"]["tailnet"] = json!(LAB);
    parent
}

/// It allows every group that a world uses, so that a policy which lags refuses no step.
fn policy(egress: &[&str]) -> Value {
    let mut policy =
        custom("ProxyGroupPolicy", "groups", json!({"ingress": ["blue", LAB], "egress": egress}));
    policy["metadata"]["namespace"] = json!(USERS);
    policy
}

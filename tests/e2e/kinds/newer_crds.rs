//! Our CRDs, installed over those of a newer Tailscale operator.

use super::*;

/// Each kind with a spec, and the place in it of a field that only the newer CRD has.
fn cases(sandbox: &Sandbox) -> [(&'static str, &'static str, Value, &'static str); 8] {
    let tailnet = json!({"loginUrl": sandbox.tailnet.url(), "credentials": {"secretName": "absent"}});
    [
        ("Connector", "a", json!({"subnetRouter": {"advertiseRoutes": ["10.0.0.0/24"]}}), "subnetRouter"),
        ("ProxyGroup", "b", json!({"type": "egress", "replicas": 1}), ""),
        ("ProxyClass", "c", json!({"statefulSet": {"pod": {}}}), "statefulSet/pod"),
        ("DNSConfig", "d", json!({"nameserver": {}}), "nameserver"),
        ("Recorder", "e", json!({"enableUI": true}), ""),
        ("PeerRelay", "f", json!({"service": {}}), "service"),
        ("Tailnet", "g", tailnet, "credentials"),
        ("ProxyGroupPolicy", "shop/h", json!({"ingress": ["in"]}), ""),
    ]
}

fn pointer(place: &str) -> String {
    format!("/spec/{place}").trim_end_matches('/').to_owned()
}

/// Takes away what keeps unknown fields, as that operator's CRDs lack it.
fn prune(schema: &mut Value) {
    if schema.get("properties").is_some() {
        schema.as_object_mut().unwrap().remove("x-kubernetes-preserve-unknown-fields");
    }
    schema.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()).for_each(prune);
}

fn ours(kind: &str) -> Result<Value> {
    let crd = tailspan_resources::crds().into_iter().find(|crd| crd.spec.names.kind == kind);
    Ok(serde_json::to_value(crd.context("no such CRD")?)?)
}

#[tokio::test]
async fn a_field_that_only_a_newer_crd_had_is_kept_and_reported() -> Result<()> {
    let sandbox = builder().without_crds().start().await?;
    let kube = &sandbox.kube;
    for (kind, _, _, place) in cases(&sandbox) {
        let mut crd = ours(kind)?;
        let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        prune(schema);
        let parent = schema.pointer_mut(&pointer(place).replace('/', "/properties/")).context(kind)?;
        parent["properties"]["novelty"] = json!({"type": "string"});
        kube.apply_json(&crd).await?;
    }
    for (kind, id, spec, place) in cases(&sandbox) {
        let mut object = custom(kind, id, spec);
        object.pointer_mut(&pointer(place)).context(kind)?["novelty"] = json!("kept");
        // That operator has served the group, and none of the other parents yet.
        if kind == "ProxyGroup" {
            object["metadata"]["finalizers"] = json!(["tailscale.com/finalizer"]);
        }
        kube.wait_condition("crd", ours(kind)?.name(), "Established", "True").await?;
        kube.apply_json(&object).await?;
        kube.apply_json(&ours(kind)?).await?;
    }

    install(&sandbox).await?;
    add(&sandbox, Service::Dns).await?.start().await?;
    for (kind, id, _, place) in cases(&sandbox) {
        let field = format!("{}/novelty", pointer(place));
        kube.wait_event(kind, id, &field[1..].replace('/', ".")).await?;
    }
    wait_ready(&sandbox, "ProxyGroup", "b").await?;
    for (kind, id) in [("Connector", "a"), ("Recorder", "e"), ("PeerRelay", "f")] {
        wait_says(&sandbox, kind, id, "novelty").await?;
    }
    wait_devices(&sandbox.tailnet, &["b-0"]).await?;

    // A write is when the API server would drop the field for good.
    for (kind, id, _, place) in cases(&sandbox) {
        let written = kube.annotate(kind, id, "example.com/touched", Some("yes")).await?;
        assert_eq!(written.str_at(&format!("{}/novelty", pointer(place))), "kept", "{kind}");
    }
    edit(&sandbox, "Recorder", "e", json!({"novelty": null})).await?;
    wait_ready(&sandbox, "Recorder", "e").await?;
    finish(sandbox).await
}

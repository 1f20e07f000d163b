use base64::prelude::*;

use super::*;

const BOTH: [&str; 2] = ["ingress-0", "ingress-1"];

#[tokio::test]
async fn a_service_follows_its_backends_shares_its_name_and_says_what_is_wrong() -> Result<()> {
    let sandbox = start(true).await?;
    leave_the_operators_state(&sandbox, "nOperatorCNTRL").await?;
    apply_example(&sandbox, "group.yaml").await?;

    is_advertised_only_with_a_ready_backend(&sandbox).await?;
    one_name_has_one_holder(&sandbox).await?;
    other_clusters_keep_their_part(&sandbox).await?;
    what_cannot_be_served_says_why(&sandbox).await?;
    assert_at_rest(&sandbox).await?;
    sandbox.finish().await
}

async fn leave_the_operators_state(sandbox: &Sandbox, id: &str) -> Result<Value> {
    let profile = BASE64_STANDARD.encode(json!({"Config": {"NodeID": id}}).to_string());
    let data = json!({"_current-profile": BASE64_STANDARD.encode("profile-1"), "profile-1": profile});
    let metadata = json!({"name": "operator", "namespace": "tailscale"});
    sandbox
        .kube
        .apply_json(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}))
        .await
}

async fn is_advertised_only_with_a_ready_backend(sandbox: &Sandbox) -> Result<()> {
    let db = apply_example(sandbox, "service.yaml").await?.remove(0);
    let says_no_endpoint =
        |db: &Value| db.condition(CONFIGURED).str_at("/message").contains("no ready endpoint");
    sandbox.kube.wait_for("Service", "default/db", says_no_endpoint).await?;
    let service = sandbox.tailnet.service("svc:db").unwrap();
    assert_eq!(owners(&service), [json!({"operatorID": "nOperatorCNTRL"})]);
    let pair = |family: usize| json!({"TailscaleServiceIP": service["addrs"][family], "ClusterIP": db["spec"]["clusterIPs"][family]});
    let mappings = json!({"svc:db": {"IPv4Mapping": pair(0), "IPv6Mapping": pair(1)}});
    sandbox
        .kube
        .wait_for("Secret", BOTH[1], |state| state.json_data("ingress-config.json")["configs"] == mappings)
        .await?;
    assert!(sandbox.tailnet.advertisers("svc:db").is_empty());
    assert_explains(sandbox, "service/db", false, "check the Service's selector").await?;

    set_backend(sandbox, "db", true).await?;
    wait_advertisers(sandbox, "svc:db", &BOTH).await?;
    let db = sandbox.kube.wait_condition("Service", "default/db", CONFIGURED, "True").await?;
    assert_eq!(db.str_at("/status/loadBalancer/ingress/0/hostname"), "db.sandbox.ts.net");
    assert_eq!(db["status"]["loadBalancer"]["ingress"][0]["ip"], service["addrs"][0]);

    set_backend(sandbox, "db", false).await?;
    wait_advertisers(sandbox, "svc:db", &[]).await?;
    assert!(says_no_endpoint(&wait_address(sandbox, "Service", "default/db", "").await?));
    Ok(())
}

async fn one_name_has_one_holder(sandbox: &Sandbox) -> Result<()> {
    let ingress = json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": "rival", "annotations": {GROUP: "ingress"}},
        "spec": {
            "ingressClassName": "tailscale",
            "tls": [{"hosts": ["db"]}],
            "defaultBackend": {"service": {"name": "storefront", "port": {"number": 80}}},
        },
    });
    let storefront = json!({"metadata": {"name": "storefront"}, "apiVersion": "v1", "kind": "Service", "spec": {"ports": [{"port": 80}]}});
    sandbox.kube.apply_json(&storefront).await?;
    sandbox.kube.apply_json(&ingress).await?;
    sandbox
        .kube
        .wait_event("Ingress", "default/rival", "the hostname db is in use by Service default/db")
        .await?;
    assert_eq!(sandbox.tailnet.service("svc:db").unwrap()["ports"], json!(["do-not-validate"]));

    sandbox.kube.delete("Service", "default/db").await?;
    wait_address(sandbox, "Ingress", "default/rival", "db.sandbox.ts.net").await?;
    assert_eq!(sandbox.tailnet.service("svc:db").unwrap()["ports"], json!(["tcp:443"]));
    Ok(())
}

async fn other_clusters_keep_their_part(sandbox: &Sandbox) -> Result<()> {
    sandbox.tailnet.allow_tag("tag:b");
    let theirs = json!({"operatorID": "nOtherCNTRL", "note": "kept"});
    let annotations = json!({OWNERS: json!({"ownerRefs": [theirs]}).to_string(), "team": "b"});
    sandbox.tailnet.put_service(
        "svc:shared",
        json!({"annotations": annotations, "comment": "theirs", "ports": ["tcp:80"], "tags": ["tag:b"]}),
    );
    sandbox.tailnet.put_service("svc:manual", json!({"ports": ["tcp:22"]}));
    let manual = sandbox.tailnet.service("svc:manual");
    for name in ["shared", "manual"] {
        expose(sandbox, name, name, json!({})).await?;
        set_backend(sandbox, name, true).await?;
    }
    sandbox.kube.wait_condition("Service", "default/shared", CONFIGURED, "True").await?;
    let shared = sandbox.tailnet.service("svc:shared").unwrap();
    assert_eq!(owners(&shared), [theirs.clone(), json!({"operatorID": "nOperatorCNTRL"})]);
    assert_eq!((&shared["ports"], &shared["tags"]), (&json!(["tcp:80"]), &json!(["tag:b"])));
    sandbox
        .kube
        .wait_event("Service", "default/shared", "keeps the ports [tcp:80] and the tags [tag:b]")
        .await?;
    let refused = sandbox.kube.wait_condition("Service", "default/manual", VALID, "False").await?;
    assert!(refused.condition(VALID).str_at("/message").contains("svc:manual exists"), "{refused}");
    assert_explains(sandbox, "service/manual", false, "was not made by a cluster").await?;

    for id in ["default/shared", "default/manual"] {
        sandbox.kube.delete("Service", id).await?;
        sandbox.kube.wait_gone("Service", id).await?;
    }
    let shared = sandbox.tailnet.service("svc:shared").unwrap();
    assert_eq!((owners(&shared), shared.str_at("/annotations/team")), (vec![theirs], "b"));
    assert_eq!(sandbox.tailnet.service("svc:manual"), manual);
    Ok(())
}

async fn what_cannot_be_served_says_why(sandbox: &Sandbox) -> Result<()> {
    let before = sandbox.kube.get("ConfigMap", "ingress-ingress-config").await?;
    for (name, hostname, spec, cause) in [
        ("headless", "headless", json!({"clusterIP": "None"}), "spec.clusterIP"),
        ("alias", "alias", json!({"type": "ExternalName", "externalName": "example.test"}), "spec.type"),
        ("misnamed", "a_b", json!({}), "is no hostname"),
        ("second", "DB", json!({}), "in use by Ingress default/rival"),
    ] {
        expose(sandbox, name, hostname, spec).await?;
        let service =
            sandbox.kube.wait_condition("Service", &format!("default/{name}"), VALID, "False").await?;
        assert!(service.condition(VALID).str_at("/message").contains(cause), "{service}");
    }
    assert_eq!(
        sandbox.kube.get("ConfigMap", "ingress-ingress-config").await?["binaryData"],
        before["binaryData"]
    );
    Ok(())
}

//! Several tailnets from one installation.

use tailspan_sandbox::tailnet::CLIENT_ID;
use tailspan_sandbox::{Failure, tailnets};

use super::*;

const REQUESTS: &str = "tailspan_tailnet_requests_total";

/// An empty `tailnet` is the default one.
async fn exit_node(sandbox: &Sandbox, name: &str, tailnet: &str) -> Result<Value> {
    let mut spec = json!({"exitNode": true, "hostname": name});
    if !tailnet.is_empty() {
        spec["tailnet"] = json!(tailnet);
    }
    apply(sandbox, "Connector", name, spec).await
}

#[tokio::test]
async fn each_device_lives_and_ends_on_its_own_tailnet_and_a_tailnet_outlives_its_users() -> Result<()> {
    let sandbox = start(builder()).await?;
    add(&sandbox, Service::Egress).await?.start().await?;
    let home = sandbox.tailnet.clone();
    exit_node(&sandbox, "far", "lab").await?;
    wait_says(&sandbox, "Connector", "far", "spec.tailnet: Tailnet lab does not exist").await?;
    assert!(home.keys().is_empty(), "a missing Tailnet fell back to the default one");

    // The first device of each tailnet has the same ID.
    let lab = sandbox.add_tailnet("lab").await?;
    exit_node(&sandbox, "near", "").await?;
    wait_devices(&lab, &["far"]).await?;
    wait_devices(&home, &["near"]).await?;
    assert_eq!(lab.devices()[0].id, home.devices()[0].id);

    serve_on_both(&sandbox, &lab).await?;
    let provisioner = sandbox.replica(Service::Provisioner)?;
    let on_lab = provisioner.metric(REQUESTS, &[r#"tailnet="lab""#]).await?;
    assert!(on_lab > 0.0 && provisioner.metric(REQUESTS, &[]).await? > on_lab);
    assert_at_rest(&sandbox).await?;

    devices_cannot_move(&sandbox, &lab).await?;
    delete_in_the_worst_order(&sandbox, &lab).await?;
    assert!(home.device_writes().is_empty(), "{:#?}", home.device_writes());
    wait_devices(&home, &["blue-0", "near"]).await?;
    assert_eq!(home.advertisers("svc:shop"), ["blue-0"]);
    finish(sandbox).await
}

/// Egress to a peer that only the second tailnet has, and one hostname for an Ingress on each.
async fn serve_on_both(sandbox: &Sandbox, lab: &Tailnet) -> Result<()> {
    apply(sandbox, "ProxyGroup", "out", json!({"type": "egress", "replicas": 1, "tailnet": "lab"})).await?;
    apply(sandbox, "ProxyGroup", "green", json!({"type": "ingress", "replicas": 1, "tailnet": "lab"}))
        .await?;
    apply(sandbox, "ProxyGroup", "blue", json!({"type": "ingress", "replicas": 1})).await?;
    for object in [service("backend"), ingress("there", "green", "shop"), ingress("here", "blue", "shop")] {
        sandbox.kube.apply_json(&object).await?;
    }
    sandbox.egress_service("shop/db", "out", &lab.add_peer("db", &["100.64.0.9"])?, &[5432]).await?;
    wait_address(sandbox, "shop/there", "shop.lab.ts.net").await?;
    wait_address(sandbox, "shop/here", "shop.sandbox.ts.net").await?;
    wait_devices(lab, &["far", "green-0", "out-0"]).await?;
    assert_eq!(lab.advertisers("svc:shop"), ["green-0"]);
    assert_eq!((lab.keys().len(), sandbox.tailnet.keys().len()), (3, 2));
    Ok(())
}

async fn devices_cannot_move(sandbox: &Sandbox, lab: &Tailnet) -> Result<()> {
    edit(sandbox, "Connector", "far", json!({"tailnet": null})).await?;
    edit(sandbox, "Connector", "near", json!({"tailnet": "lab"})).await?;
    wait_says(sandbox, "Connector", "far", "spec.tailnet: the devices are on Tailnet lab").await?;
    wait_says(sandbox, "Connector", "near", "spec.tailnet: the devices are on the default tailnet").await?;
    edit(sandbox, "Connector", "near", json!({"tailnet": null})).await?;
    wait_ready(sandbox, "Connector", "near").await?;

    // The Tailnet now leads to the default tailnet, where the Connector's device ID is another's.
    sandbox.apply_tailnet("lab", &sandbox.tailnet).await?;
    wait_says(sandbox, "Tailnet", "lab", "TailnetChanged").await?;
    sandbox.kube.delete("Connector", "far").await?;
    sandbox.kube.wait_event("Connector", "far", "has yet to prove the same tailnet").await?;
    assert!(lab.device("far").is_some());

    sandbox.apply_tailnet("lab", lab).await?;
    sandbox.kube.wait_gone("Connector", "far").await?;
    wait_devices(lab, &["green-0", "out-0"]).await
}

/// As `kubectl delete -f` does with one file: the credentials, the Tailnet, and then its users.
async fn delete_in_the_worst_order(sandbox: &Sandbox, lab: &Tailnet) -> Result<()> {
    sandbox.kube.delete("Secret", "lab-credentials").await?;
    sandbox.kube.delete("Tailnet", "lab").await?;
    sandbox.kube.wait_event("Tailnet", "lab", "TailnetInUse").await?;
    exit_node(sandbox, "late", "lab").await?;
    wait_says(sandbox, "Connector", "late", "Tailnet lab is being deleted").await?;

    remove(sandbox, "Service", "shop/db").await?;
    remove(sandbox, "ProxyGroup", "out").await?;
    assert!(sandbox.kube.get("Tailnet", "lab").await?.is_terminating());
    sandbox.kube.delete("ProxyGroup", "green").await?;
    sandbox.kube.delete("Ingress", "shop/there").await?;
    sandbox.kube.wait_gone("Tailnet", "lab").await?;
    assert_eq!((lab.devices(), lab.services()), (Vec::new(), Vec::new()));
    sandbox.kube.wait_gone("Ingress", "shop/there").await?;
    sandbox.kube.wait_gone("ConfigMap", "tailspan-tailnet-lab").await
}

#[tokio::test]
async fn a_tailnet_in_trouble_holds_up_no_other_whatever_their_credentials() -> Result<()> {
    // Each troubled tailnet alone has as many parents as there is room for requests.
    let sandbox = start(builder().env("TAILSPAN_CONCURRENCY", 2)).await?;
    let (headscale, federated) =
        (with_an_api_key(&sandbox).await?, with_a_workload_identity(&sandbox).await?);
    let (down, limited, hung) = tokio::try_join!(
        sandbox.add_tailnet("down"),
        sandbox.add_tailnet("limited"),
        sandbox.add_tailnet("hung")
    )?;
    down.set_outage(true);
    for method in ["GET", "POST"] {
        limited.fail_calls(method, "/", Failure::RateLimited { retry_after_seconds: 2 });
    }
    hung.set_latency(Duration::from_secs(3600));
    for tailnet in ["down", "limited", "hung"] {
        for number in 0..2 {
            exit_node(&sandbox, &format!("{tailnet}-{number}"), tailnet).await?;
        }
    }
    eventually("both requests for a key to hang", async || {
        ensure!(hung.calls_begun("POST") >= hung.count_calls("POST", "") + 2, "they have not arrived");
        Ok(())
    })
    .await?;

    // A key is minted for each of the others before any request that hangs has timed out.
    let healthy = [
        ("home", "", &sandbox.tailnet),
        ("own", "headscale", &headscale),
        ("cloud", "federated", &federated),
    ];
    let mark = hung.calls_begun("POST");
    for (name, tailnet, _) in healthy {
        exit_node(&sandbox, name, tailnet).await?;
    }
    eventually("a key on each healthy tailnet", async || {
        ensure!(healthy.iter().all(|(.., tailnet)| tailnet.keys().len() == 1), "one has none");
        Ok(())
    })
    .await?;
    assert_eq!(hung.calls_begun("POST"), mark, "the others had to wait for a timeout");
    for (name, _, tailnet) in healthy {
        wait_ready(&sandbox, "Connector", name).await?;
        wait_devices(tailnet, &[name]).await?;
    }
    wait_says(&sandbox, "Tailnet", "down", "TailnetUnavailable").await?;
    let provisioner = sandbox.replica(Service::Provisioner)?;
    assert!(provisioner.is_ready().await);
    for labels in [[r#"tailnet="down""#, r#"code="503""#], [r#"tailnet="limited""#, r#"code="429""#]] {
        assert!(provisioner.metric(REQUESTS, &labels).await? > 0.0, "{labels:?}");
    }

    // Nor does the default tailnet hold up any.
    sandbox.tailnet.set_outage(true);
    down.set_outage(false);
    limited.clear_failures();
    remove(&sandbox, "Connector", "own").await?;
    wait_devices(&headscale, &[]).await?;
    wait_devices(&down, &["down-0", "down-1"]).await?;
    wait_devices(&limited, &["limited-0", "limited-1"]).await?;
    wait_ready(&sandbox, "Tailnet", "down").await?;
    finish(sandbox).await
}

/// Its Secret is at first missing, then incomplete, and then stale.
async fn with_an_api_key(sandbox: &Sandbox) -> Result<Tailnet> {
    let tailnet = sandbox.connect_tailnet("headscale", Tailnet::start_headscale().await?);
    sandbox.kube.apply_json(&tailnets::resource("headscale", &tailnet)).await?;
    wait_says(sandbox, "Tailnet", "headscale", "spec.credentials.secretName").await?;
    sandbox.kube.apply_json(&tailnets::secret("headscale-credentials", &json!({"user": "ops"}))).await?;
    wait_says(sandbox, "Tailnet", "headscale", "lacks client_id").await?;
    remove(sandbox, "Secret", "headscale-credentials").await?;

    let stale = tailnets::credentials("headscale", &tailnet);
    tailnet.rotate_client_secret();
    sandbox.kube.apply_json(&stale).await?;
    wait_says(sandbox, "Tailnet", "headscale", "InvalidOAuth").await?;
    let provisioner = sandbox.replica(Service::Provisioner)?;
    assert_eq!(
        provisioner.metric("tailspan_tailnet_bad_credential", &[r#"tailnet="headscale""#]).await?,
        1.0
    );

    sandbox.apply_tailnet("headscale", &tailnet).await?;
    wait_ready(sandbox, "Tailnet", "headscale").await?;
    assert_eq!(provisioner.metric("tailspan_tailnet_bad_credential", &[]).await?, 0.0);
    Ok(tailnet)
}

async fn with_a_workload_identity(sandbox: &Sandbox) -> Result<Tailnet> {
    let tailnet = sandbox.connect_tailnet("federated", Tailnet::start().await?);
    let data = json!({"client_id": CLIENT_ID, "audience": "tailnet.example"});
    sandbox.kube.apply_json(&tailnets::secret("federated-credentials", &data)).await?;
    sandbox.kube.apply_json(&tailnets::resource("federated", &tailnet)).await?;
    wait_ready(sandbox, "Tailnet", "federated").await?;
    let claims = tailnet.identities().pop().context("no token was exchanged")?;
    assert_eq!(claims["sub"], "system:serviceaccount:tailscale:tailspan-provisioner");
    assert_eq!(claims["aud"], json!(["tailnet.example"]));
    Ok(tailnet)
}

//! One installation serves two real control servers. Packets flow on both, and the end of one does not stop the other.
//!
//! It needs the settings of the cluster suite with a real proxy image, and those of [`Second`]. Run it with `--ignored`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::{Value, json};
use tailspan_cluster_tests::{APPS, NAMESPACE, PATIENCE, Peer, Settings, Site};
use tailspan_sandbox::{Json, eventually_within};

/// Both servers are Headscale, and number their devices from 1.
#[derive(Parser)]
struct Second {
    #[arg(long, env = "TAILSPAN_TEST_SECOND_LOGIN_SERVER")]
    server: String,
    #[arg(long, env = "TAILSPAN_TEST_SECOND_API_KEY")]
    api_key: String,
    #[arg(long, env = "TAILSPAN_TEST_SECOND_PEER_KEY")]
    peer_key: String,
    /// An API key of the first server
    #[arg(long, env = "TAILSPAN_TEST_API_KEY")]
    first_api_key: String,
    /// A shell command that makes the second server hang
    #[arg(long, env = "TAILSPAN_TEST_PAUSE_SECOND")]
    pause: String,
    #[arg(long, env = "TAILSPAN_TEST_RESUME_SECOND")]
    resume: String,
}

#[tokio::test]
#[ignore = "needs a throwaway cluster and two control servers, as docs/contributing/testing.md describes"]
async fn packets_flow_on_two_tailnets_and_each_device_ends_on_its_own() -> Result<()> {
    let second = Second::try_parse_from(["tailnets"])?;
    Site::run(Settings::with_real_programs()?, async |site| on_both(site, &second).await).await
}

async fn on_both(site: &Site<'_>, second: &Second) -> Result<()> {
    let Site { cluster, peer, app } = site;
    let other = cluster.join("other", &second.server, &second.peer_key).await?;
    cluster.install(&peer.zone, &[]).await?;
    let of_first = async || devices(&cluster.login_server(), &second.first_api_key).await;
    let of_second = async || devices(&second.server, &second.api_key).await;
    let second_before = of_second().await?;

    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "second", "namespace": NAMESPACE},
        "stringData": {"api_key": second.api_key},
    });
    cluster.kube.apply_json(&secret).await?;
    let spec = json!({"loginUrl": second.server, "credentials": {"secretName": "second"}});
    cluster.kube.apply_json(&resource("Tailnet", "second", spec)).await?;
    serve(site, "first", "", peer).await?;
    serve(site, "second", "second", &other).await?;
    let relay =
        cluster.kube.apply_json(&resource("PeerRelay", "relay", json!({"tailnet": "second"}))).await?;
    give_the_relay_an_address(site, &relay).await?;
    let packets_flow = async || {
        for (name, peer) in [("first", peer), ("second", &other)] {
            app.reaches(&format!("{name}:8080"), &peer.probe).await?;
            peer.probe.reaches(&format!("{}:8080", app.address), app).await?;
        }
        anyhow::Ok(())
    };
    packets_flow().await?;

    cluster.shell(&second.pause, &[]).await?;
    let job = json!({"exitNode": true});
    cluster
        .kube
        .apply_json(&resource("Connector", "held-up", json!({"exitNode": true, "tailnet": "second"})))
        .await?;
    cluster.kube.apply_json(&resource("Connector", "meanwhile", job)).await?;
    cluster.wait_true("Connector", "meanwhile", "ConnectorReady").await?;
    cluster
        .wait_for("Tailnet", "second", |it| it.condition("TailnetReady")["reason"] == "TailnetUnavailable")
        .await?;
    app.reaches("first:8080", &peer.probe).await?;
    cluster.shell(&second.resume, &[]).await?;
    cluster.wait_true("Connector", "held-up", "ConnectorReady").await?;
    cluster.wait_true("Tailnet", "second", "TailnetReady").await?;
    packets_flow().await?;

    // In the order of `kubectl delete -f`, which takes the credentials away first.
    let first_before = of_first().await?;
    ensure!(
        of_second().await?.len() == second_before.len() + 4,
        "the second tailnet has {:?}",
        of_second().await?
    );
    let objects = [
        ("Secret", format!("{NAMESPACE}/second")),
        ("Tailnet", "second".into()),
        ("Service", format!("{APPS}/second")),
        ("ProxyGroup", "second".into()),
        ("Connector", "second".into()),
        ("Connector", "held-up".into()),
        ("PeerRelay", "relay".into()),
    ];
    for (kind, id) in &objects {
        cluster.kube.delete(kind, id).await?;
    }
    cluster.wait_gone("Tailnet", "second").await?;
    ensure!(of_second().await? == second_before, "the second tailnet still has {:?}", of_second().await?);
    ensure!(of_first().await? == first_before, "the first tailnet lost a device: {:?}", of_first().await?);
    app.reaches("first:8080", &peer.probe).await?;
    cluster.check_services().await?;

    let remove = format!("uninstall --everything --apply --confirm {NAMESPACE}");
    tailspan_cluster_tests::output(&mut cluster.tailspan(&remove)?).await?;
    cluster.uninstall().await
}

/// A way out to `peer`, and a way in for it.
async fn serve(Site { cluster, app, .. }: &Site<'_>, name: &str, tailnet: &str, peer: &Peer) -> Result<()> {
    let routes = json!({"advertiseRoutes": [format!("{}/32", app.address)]});
    let annotations = json!({"tailscale.com/proxy-group": name, "tailscale.com/tailnet-fqdn": peer.name});
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "namespace": APPS, "annotations": annotations},
        "spec": {"type": "ExternalName", "externalName": "placeholder", "ports": [{"port": 8080}]},
    });
    let group = resource("ProxyGroup", name, json!({"type": "egress", "replicas": 1, "tailnet": tailnet}));
    for object in
        [resource("Connector", name, json!({"subnetRouter": routes, "tailnet": tailnet})), group, service]
    {
        cluster.kube.apply_json(&object).await?;
    }
    Ok(())
}

/// Does the part of a cloud's load balancer, and asks the real proxy what it made of its config.
async fn give_the_relay_an_address(Site { cluster, .. }: &Site<'_>, relay: &Value) -> Result<()> {
    let (pod, address) = (format!("peerrelay-{}-0", relay.name()), "10.244.0.1");
    let service = cluster.wait_for("Service", &format!("{NAMESPACE}/{pod}"), |_| true).await?;
    let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": address}]}}});
    cluster.wait_for("Secret", &format!("{NAMESPACE}/{pod}"), |it| it.data("device_id").is_some()).await?;
    cluster.kube.patch_status("Service", &service.id(), status).await?;
    cluster.wait_true("PeerRelay", relay.name(), "PeerRelayReady").await?;
    eventually_within(PATIENCE, "the relay to offer its address", async || {
        let mut exec = cluster.kubectl()?;
        exec.args(["-n", NAMESPACE, "exec", &pod, "--", "tailscale", "debug", "prefs"]);
        let prefs: Value = serde_json::from_str(&tailspan_cluster_tests::output(&mut exec).await?)?;
        let offers = prefs["RelayServerStaticEndpoints"] == json!([format!("{address}:41641")]);
        ensure!(offers && prefs["RelayServerPort"] == 41641, "its preferences are {prefs}");
        Ok(())
    })
    .await
}

fn resource(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "tailscale.com/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// The ID and the name of each.
async fn devices(server: &str, api_key: &str) -> Result<BTreeSet<(String, String)>> {
    let response =
        reqwest::Client::new().get(format!("{server}/api/v1/node")).bearer_auth(api_key).send().await?;
    let listed: Value = response.error_for_status()?.json().await?;
    let nodes = listed["nodes"].as_array().context("the server lists no nodes")?;
    Ok(nodes.iter().map(|it| (it.str_at("/id").to_owned(), it.str_at("/givenName").to_owned())).collect())
}

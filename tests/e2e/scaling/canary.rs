use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Replica, Sandbox, Service, egress, eventually};

use super::{expose, exposed, leases, names, wait_metric, wait_roster, worked_on};

fn canary(sandbox: &Sandbox, service: Service, percent: u8) -> Result<Replica> {
    Ok(sandbox.add(service)?.env("TAILSPAN_TRACK", "canary").env("TAILSPAN_CANARY_PERCENT", percent))
}

#[tokio::test]
async fn a_canary_takes_its_share_and_stable_takes_it_back() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher, Service::Provisioner]).start().await?;
    let stable = sandbox.replica(Service::Provisioner)?;
    let canary = canary(&sandbox, Service::Provisioner, 50)?.start().await?;
    wait_roster(&sandbox, Service::Provisioner).await?;
    expose(&sandbox, &names("half", 12)).await?;
    let (theirs, ours) = (worked_on(&stable), worked_on(&canary));
    assert!(!theirs.is_empty() && !ours.is_empty() && theirs.is_disjoint(&ours), "{theirs:?} {ours:?}");

    let labels = [r#"track="canary""#, &format!(r#"version="{}""#, env!("CARGO_PKG_VERSION"))];
    assert!(canary.metric("tailspan_writes_total", &labels).await? > 0.0);
    let is_canary = |span: &tailspan_sandbox::Span| span.resource["tailspan.track"] == "canary";
    let span =
        eventually("a span", async || sandbox.traces.spans().into_iter().find(is_canary).context("none"))
            .await?;
    assert_eq!(span.resource["service.version"], env!("CARGO_PKG_VERSION"));

    canary.env("TAILSPAN_CANARY_PERCENT", 100).restart().await?;
    wait_metric(&stable, "tailspan_keys_owned", 0).await?;
    expose(&sandbox, &names("all", 4)).await?;
    assert!(worked_on(&canary).is_superset(&names("all", 4).into_iter().collect()));

    canary.stop().await?;
    expose(&sandbox, &names("back", 4)).await?;
    assert_eq!(sandbox.tailnet.devices().len(), 20);
    sandbox.finish().await
}

#[tokio::test]
async fn a_label_pins_a_parent_or_a_whole_group_to_the_canary() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let provisioner = canary(&sandbox, Service::Provisioner, 0)?.start().await?;
    let egress = canary(&sandbox, Service::Egress, 0)?.start().await?;
    wait_roster(&sandbox, Service::Provisioner).await?;
    wait_roster(&sandbox, Service::Egress).await?;
    for mut pinned in [exposed("pinned"), egress::group("trial", 1)] {
        pinned["metadata"]["labels"] = json!({"tailspan.io/track": "canary"});
        sandbox.kube.apply_json(&pinned).await?;
    }
    sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.egress_group("out", 1).await?;
    expose(&sandbox, &names("web", 3)).await?;
    sandbox.kube.wait_condition("Service", "shop/pinned", "TailscaleProxyReady", "True").await?;
    sandbox.egress_service("shop/member", "trial", "100.64.0.9", &[80]).await?;
    sandbox.egress_service("shop/other", "out", "100.64.0.9", &[80]).await?;

    assert_eq!(worked_on(&provisioner), BTreeSet::from(["pinned".to_owned()]));
    assert_eq!(worked_on(&egress), BTreeSet::from(["member".to_owned()]));
    assert_eq!(worked_on(&sandbox.replica(Service::Egress)?), BTreeSet::from(["other".to_owned()]));
    sandbox.finish().await
}

/// Waits until the command exits with `status` and prints each of `words`.
async fn says(sandbox: &Sandbox, args: &str, status: i32, words: &[&str]) -> Result<()> {
    eventually(&format!("tailspan {args} to say {words:?}"), async || {
        let (code, text) = sandbox.tailspan(args).await?;
        ensure!(code == Some(status) && words.iter().all(|word| text.contains(word)), "{text}");
        println!("$ tailspan {args}\n{text}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_canary_that_breaks_a_service_is_bad_even_after_its_restart_and_rollback_mends_it() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    sandbox.egress_group("out", 1).await?;
    let before = sandbox.egress_service("shop/db", "out", "100.64.0.9", &[5432]).await?["spec"].clone();
    let canary = canary(&sandbox, Service::Egress, 100)?
        .env("TAILSPAN_CLUSTER_DOMAIN", "wrong.example")
        .start()
        .await?;
    let difference = "wrong.example with the canary, and ts-db-";
    says(&sandbox, "canary egress", 1, &["Service shop/db: spec.externalName is", difference, "it rewrote"])
        .await?;
    says(&sandbox, "explain service/db -n shop", 1, &["is not ready", difference]).await?;
    wait_metric(&canary, "tailspan_objects_rewritten", 2).await?;

    // A restart leaves the next process nothing to rewrite.
    canary.kill();
    canary.start().await?;
    says(
        &sandbox,
        "canary egress",
        1,
        &["1 of 1 object: Service shop/db", "it differs from stable on", difference],
    )
    .await?;
    wait_metric(&sandbox.replica(Service::Egress)?, "tailspan_objects_differing", 2).await?;
    says(&sandbox, "canary egress --expect externalName --expect healthCheck", 3, &["as expected"]).await?;

    canary.stop().await?;
    sandbox.kube.wait_for("Service", "shop/db", |service| service["spec"] == before).await?;
    sandbox.finish().await
}

#[tokio::test]
async fn a_canary_takes_no_share_until_its_credential_works() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher, Service::Provisioner]).start().await?;
    let secret = sandbox.write_file("canary_secret", "wrong")?;
    let canary =
        canary(&sandbox, Service::Provisioner, 100)?.env("CLIENT_SECRET_FILE", secret.display()).spawn()?;
    says(&sandbox, "canary provisioner", 1, &["cannot work"]).await?;
    expose(&sandbox, &names("web", 2)).await?;
    assert!(!canary.is_ready().await && worked_on(&canary).is_empty());
    assert_eq!(leases(&sandbox, Service::Provisioner).await?.len(), 1);

    sandbox.tailnet.set_scopes(&["devices:core"]);
    std::fs::write(secret, sandbox.tailnet.client_secret())?;
    says(&sandbox, "canary provisioner", 1, &["cannot work", "the scope auth_keys"]).await?;
    assert!(!canary.is_ready().await && worked_on(&canary).is_empty());

    sandbox.tailnet.set_scopes(&["auth_keys", "devices:core"]);
    wait_metric(&canary, "tailspan_objects_owned", 2).await?;
    sandbox.finish().await
}

#[tokio::test]
async fn status_counts_what_each_replica_owns_shows_shadows_and_filters() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    sandbox.tailnet.allow_tag("tag:trial");
    let idle = canary(&sandbox, Service::Egress, 50)?;
    let provisioner = canary(&sandbox, Service::Provisioner, 0)?.env("PROXY_TAGS", "tag:trial");
    let shadow = sandbox.add(Service::Dns)?.env("TAILSPAN_SHADOW", true);
    tokio::try_join!(idle.start(), provisioner.start(), shadow.start())?;
    wait_roster(&sandbox, Service::Provisioner).await?;
    let mut pinned = exposed("pinned");
    pinned["metadata"]["labels"] = json!({"tailspan.io/track": "canary"});
    sandbox.kube.apply_json(&pinned).await?;
    expose(&sandbox, &names("web", 2)).await?;
    sandbox.kube.wait_condition("Service", "shop/pinned", "TailscaleProxyReady", "True").await?;

    says(&sandbox, "status", 0, &["running, asks for 50%", "shadow", "tag:trial"]).await?;
    let (_, status) = sandbox.tailspan_json(&["status"]).await?;
    let counts = |service: usize| {
        let replicas = status["services"][service].items_at("/replicas").iter();
        BTreeSet::from_iter(replicas.map(|it| format!("{} {}", it.str_at("/track"), it["objects"])))
    };
    let expected = [["canary 0", "stable 0"], ["shadow 0", "stable 0"], ["canary 1", "stable 2"]];
    assert_eq!([1, 2, 3].map(counts), expected.map(|counts| BTreeSet::from(counts.map(str::to_owned))));

    let owner = status.str_at("/objects/0/owner");
    let filters: [(&[&str], &[&str]); 6] = [
        (&["--track", "canary"], &["pinned"]),
        (&["--tag", "k8s"], &["web-0", "web-1"]),
        (&["--tag", "tag:trial", "--kind", "svc"], &["pinned"]),
        (&["--owner", owner], &["pinned"]),
        (&["--owner", "egress"], &[]),
        (&["--kind", "ingress"], &[]),
    ];
    for (filter, names) in filters {
        let (_, found) = sandbox.tailspan_json(&[&["status"], filter].concat()).await?;
        let found = Vec::from_iter(found.items_at("/objects").iter().map(|it: &Value| it["name"].clone()));
        assert_eq!(found, names, "{filter:?}");
    }
    sandbox.kube.apply_json(&egress::service("shop/lost", "absent", "100.64.0.9", &[80])).await?;
    eventually("only the object that is not ready", async || {
        let (_, found) = sandbox.tailspan_json(&["status", "--not-ready"]).await?;
        ensure!(found.items_at("/objects").len() == 1 && found["objects"][0]["name"] == "lost", "{found:#}");
        Ok(())
    })
    .await?;
    sandbox.finish().await
}

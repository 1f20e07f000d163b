//! `tailspan trace`, which reads the services' memory.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Sandbox, Service, egress, eventually};

/// Waits until egress has finished a change whose cause contains `cause`, and gives the whole list.
async fn listed(sandbox: &Sandbox, cause: &str) -> Result<Value> {
    eventually(&format!("a change with {cause}"), async || {
        let (_, found) = sandbox.tailspan_json(&["trace", "svc/db", "-n", "shop"]).await?;
        let is_it = |it: &Value| {
            it["service"] == "tailspan-egress"
                && it["outcome"] == "ready"
                && it.str_at("/cause").contains(cause)
        };
        ensure!(found.items_at("/changes").iter().any(is_it), "{found:#}");
        Ok(found)
    })
    .await
}

#[tokio::test]
async fn an_objects_changes_are_listed_and_drawn_without_a_backend_or_a_write() -> Result<()> {
    let builder = Sandbox::builder().env("OTEL_TRACES_EXPORTER", "none");
    let sandbox = builder.env("TAILSPAN_TRACE_URL", "https://traces.example/{trace_id}").start().await?;
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.egress_group("out", 2).await?;
    sandbox.egress_service("shop/db", "out", &target, &[5432]).await?;
    let created = listed(&sandbox, "Service shop/db added").await?["changes"][0].clone();
    let id = created.str_at("/traceId");
    assert_eq!(
        (&created["track"], &created["url"]),
        (&json!("stable"), &json!(format!("https://traces.example/{id}")))
    );
    assert!(created["seconds"].as_f64() >= created["longestWait"]["seconds"].as_f64(), "{created}");

    // A proxy's restart is one more change, and replaces none.
    sandbox.kube.delete("Pod", "out-0").await?;
    let found = listed(&sandbox, "out-0").await?;
    assert_eq!(found.items_at("/changes").last(), Some(&created));
    assert_ne!(found["traceId"], id);

    let mark = sandbox.audit.settle(Duration::from_secs(1)).await?;
    let (status, text) = sandbox.tailspan(&format!("trace service/db -n shop --id {}", &id[..8])).await?;
    println!("{text}");
    let lines = [
        "LONGEST WAIT",
        created.str_at("/url"),
        "watcher      Service added",
        "egress       ├─ reconcile Service",
        "wait for ",
    ];
    assert!(status == Some(0) && lines.iter().all(|line| text.contains(line)), "{text}");
    assert!(
        sandbox
            .audit
            .requests(mark, |it| it.is_write() && it.user_agent.starts_with("tailspan/"))?
            .is_empty()
    );
    assert!(sandbox.audit.writes(mark)?.is_empty() && sandbox.traces.spans().is_empty());

    let metrics = sandbox.replica(Service::Egress)?.metrics().await?;
    let buckets =
        || metrics.lines().filter(|line| line.starts_with("tailspan_change_to_ready_seconds_bucket"));
    assert!(
        buckets().any(|line| line.contains(r#"le="5.0""#))
            && buckets().any(|line| line.contains("# {trace_id=")),
        "{metrics}"
    );

    sandbox.kube.delete("Service", "shop/db").await?;
    eventually("the deletion to be listed", async || {
        let (_, text) = sandbox.tailspan("trace service/db -n shop").await?;
        text.lines()
            .find(|line| line.contains("deleting") && line.contains("done"))
            .map(drop)
            .context(text.clone())
    })
    .await?;
    let (status, text) = sandbox.tailspan("trace service/db").await?;
    assert!(
        status == Some(0) && text.contains("No running replica remembers a change to Service default/db"),
        "{text}"
    );
    let (status, text) = sandbox.tailspan("trace service/db -n shop --id zz").await?;
    assert!(status == Some(2) && text.contains("no recent change has a trace ID"), "{text}");
    sandbox.finish().await
}

#[tokio::test]
async fn a_change_that_is_stuck_is_listed_with_what_it_waits_for() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    sandbox.egress_group("out", 1).await?;
    sandbox.node.freeze("out-0");
    sandbox.kube.apply_json(&egress::service("shop/db", "out", "100.64.0.9", &[5432])).await?;
    eventually("the wait to be named", async || {
        let (_, found) = sandbox.tailspan_json(&["trace", "svc/db", "-n", "shop"]).await?;
        let change = &found["changes"][0];
        ensure!(
            change["outcome"] == "underWay" && change["longestWait"]["what"] == "the proxies",
            "{found:#}"
        );
        ensure!(sandbox.replica(Service::Egress)?.metric("tailspan_oldest_change_seconds", &[]).await? > 0.0);
        Ok(())
    })
    .await?;
    sandbox.finish().await
}

#[tokio::test]
async fn a_report_goes_to_no_address_but_the_hosts_own() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher]).start().await?;
    let admin = sandbox.replica(Service::Watcher)?.admin_address();
    let get = async |from: [u8; 4], path: &str| {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .local_address(Some(from.into()))
            .build()?;
        anyhow::Ok(client.get(format!("http://{admin}{path}")).send().await?.status().as_u16())
    };
    assert_eq!(get([127, 0, 0, 1], "/debug/report").await?, 200);
    assert_eq!(
        (get([127, 0, 0, 6], "/debug/report").await?, get([127, 0, 0, 6], "/metrics").await?),
        (403, 200)
    );
    sandbox.finish().await
}

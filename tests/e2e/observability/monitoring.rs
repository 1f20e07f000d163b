//! The dashboard and the alert rules, against a real Prometheus that scrapes the real services.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Port, Process, Sandbox, Service, egress, eventually, program, repository};

/// Every PromQL expression in `deploy/monitoring`, with Grafana's variables filled in.
fn expressions() -> Result<Vec<String>> {
    let read = |name| std::fs::read_to_string(repository().join("deploy/monitoring").join(name));
    let dashboard: Value = serde_json::from_str(&read("dashboard.json")?)?;
    let alerts: Value = serde_saphyr::from_str(&read("alerts.yaml")?)?;
    let targets = dashboard.items_at("/panels").iter().flat_map(|panel| panel.items_at("/targets"));
    let rules = alerts.items_at("/groups").iter().flat_map(|group| group.items_at("/rules"));
    let fill =
        |query: &Value| query.str_at("/expr").replace("$component", ".+").replace("$__rate_interval", "1m");
    Ok(targets.chain(rules).map(fill).collect())
}

fn metric_names(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with("tailspan_")).collect()
}

/// A counter with labels appears only once it has counted something.
async fn make_everything_happen(sandbox: &Sandbox) -> Result<()> {
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.tailnet.set_outage(true);
    sandbox.kube.apply_json(&egress::group("out", 1)).await?;
    sandbox.replica(Service::Provisioner)?.wait_log("TailnetUnavailable").await?;
    sandbox.tailnet.set_outage(false);
    sandbox.egress_service("shop/db", "out", &target, &[5432]).await?;

    let shadow = sandbox.add(Service::Provisioner)?.env("TAILSPAN_SHADOW", true).env("PROXY_IMAGE", "other");
    shadow.start().await?.wait_log("shadow difference").await?;

    // A secure watcher that refuses a subscriber.
    let secure = sandbox.add(Service::Watcher)?.without_env("TAILSPAN_INSECURE").start().await?;
    let authorities =
        sandbox.kube.get("ConfigMap", "tailspan-ca").await?.data("ca.crt").context("no ca.crt")?;
    (sandbox.add(Service::Egress)?.without_env("TAILSPAN_INSECURE"))
        .env("TAILSPAN_WATCHER", secure.grpc_address())
        .env("TAILSPAN_WATCHER_CA_FILE", sandbox.write_file("ca.crt", authorities)?.display())
        .env("TAILSPAN_WATCHER_TOKEN_FILE", sandbox.write_file("token", "wrong")?.display())
        .spawn()?;
    // And watches that fail.
    sandbox.control_plane.restart_api_server().await
}

fn start_prometheus(sandbox: &Sandbox, port: &Port) -> Result<Process> {
    let targets: Vec<_> = sandbox.all_replicas().iter().map(|replica| replica.admin_address()).collect();
    let config = json!({
        "global": {"scrape_interval": "1s"},
        "rule_files": [repository().join("deploy/monitoring/alerts.yaml")],
        "scrape_configs": [{"job_name": "tailspan", "static_configs": [{"targets": targets}]}],
    });
    let mut command = Command::new(program("prometheus")?);
    command
        .arg(format!(
            "--config.file={}",
            sandbox.write_file("prometheus.yaml", config.to_string())?.display()
        ))
        .arg(format!("--storage.tsdb.path={}", sandbox.path("prometheus").display()))
        .arg(format!("--web.listen-address={port}"));
    Process::spawn(&mut command, &sandbox.logs().join("prometheus.log"))
}

#[tokio::test]
async fn every_query_runs_and_every_metric_that_it_or_the_manual_names_exists() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    make_everything_happen(&sandbox).await?;
    let port = Port::reserve()?;
    let _prometheus = start_prometheus(&sandbox, &port)?;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let query = async |expression: &str| {
        let request = client.get(format!("http://{port}/api/v1/query")).query(&[("query", expression)]);
        let answer: Value = request.send().await?.json().await?;
        ensure!(answer["status"] == "success", "{expression}: {answer}");
        Ok(answer.items_at("/data/result").len())
    };

    let expressions = expressions()?;
    let manual = std::fs::read_to_string(repository().join("docs/observability.md"))?;
    let everything = format!("{} {manual}", expressions.join(" "));
    let names = metric_names(&everything);
    assert!(names.len() > 20, "{names:?}");
    for name in names {
        eventually(&format!("a sample of {name}"), async || {
            ensure!(query(&format!(r#"{{__name__=~"{name}(_bucket)?"}}"#)).await? > 0, "there is none");
            Ok(())
        })
        .await?;
    }
    for expression in &expressions {
        query(expression).await?;
    }
    sandbox.finish().await
}

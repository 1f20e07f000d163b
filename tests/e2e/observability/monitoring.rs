//! The dashboard, the alert rules and the example analysis, against a real Prometheus that scrapes the real services.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::dns::Resolver;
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

async fn use_a_nameserver(sandbox: &Sandbox) -> Result<Resolver> {
    sandbox.dns_config().await?;
    let (nameserver, resolver) = sandbox.nameserver()?;
    nameserver.start().await?;
    resolver.dig("db.tail1.ts.net").await?;
    Ok(resolver)
}

/// A counter with labels appears only once it has counted something.
async fn make_everything_happen(sandbox: &Sandbox) -> Result<()> {
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.tailnet.set_outage(true);
    sandbox.kube.apply_json(&egress::group("out", 1)).await?;
    sandbox.replica(Service::Provisioner)?.wait_log("TailnetUnavailable").await?;
    sandbox.tailnet.set_outage(false);
    sandbox.egress_service("shop/db", "out", &target, &[5432]).await?;
    sandbox.kube.apply_json(&egress::service("shop/waiting", "no-such-group", &target, &[80])).await?;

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

/// A Prometheus that has the alert rules, and scrapes every replica of a sandbox.
struct Prometheus {
    port: Port,
    client: reqwest::Client,
    _process: Process,
}

impl Prometheus {
    fn start(sandbox: &Sandbox) -> Result<Self> {
        let targets: Vec<_> = sandbox.all_replicas().iter().map(|replica| replica.admin_address()).collect();
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [repository().join("deploy/monitoring/alerts.yaml")],
            "scrape_configs": [{"job_name": "tailspan", "static_configs": [{"targets": targets}]}],
        });
        let (config, port) = (sandbox.write_file("prometheus.yaml", config.to_string())?, Port::reserve()?);
        let mut command = Command::new(program("prometheus")?);
        command
            .arg(format!("--config.file={}", config.display()))
            .arg(format!("--storage.tsdb.path={}", sandbox.path("prometheus").display()))
            .arg(format!("--web.listen-address={port}"));
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Self {
            port,
            client,
            _process: Process::spawn(&mut command, &sandbox.logs().join("prometheus.log"))?,
        })
    }

    /// The value of each series of the result.
    async fn query(&self, expression: &str) -> Result<Vec<String>> {
        let request = self.client.get(format!("http://{}/api/v1/query", self.port));
        let answer: Value = request.query(&[("query", expression)]).send().await?.json().await?;
        ensure!(answer["status"] == "success", "{expression}: {answer}");
        Ok(answer
            .items_at("/data/result")
            .iter()
            .map(|series| series.str_at("/value/1").to_owned())
            .collect())
    }

    async fn wait_value(&self, expression: &str, wanted: &str) -> Result<()> {
        eventually(&format!("{expression} to be {wanted}"), async || {
            let found = self.query(expression).await?;
            ensure!(found == [wanted], "it is {found:?}");
            Ok(())
        })
        .await
    }
}

#[tokio::test]
async fn every_query_runs_and_every_metric_that_it_or_the_manual_names_exists() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let _resolver = use_a_nameserver(&sandbox).await?;
    make_everything_happen(&sandbox).await?;
    let prometheus = Prometheus::start(&sandbox)?;

    let expressions = expressions()?;
    let manual = std::fs::read_to_string(repository().join("docs/observability.md"))?;
    let everything = format!("{} {manual}", expressions.join(" "));
    let names = metric_names(&everything);
    assert!(names.len() > 20, "{names:?}");
    for name in names {
        eventually(&format!("a sample of {name}"), async || {
            let samples = prometheus.query(&format!(r#"{{__name__=~"{name}(_bucket)?"}}"#)).await?;
            ensure!(!samples.is_empty(), "there is none");
            Ok(())
        })
        .await?;
    }
    for expression in &expressions {
        prometheus.query(expression).await?;
    }
    let wanted = r#"max(tailspan_watcher_deployment_replicas{deployment="nameserver", state="wanted"})"#;
    prometheus.wait_value(wanted, "2").await?;
    prometheus
        .wait_value(r#"count(ALERTS{alertname="TailspanObjectsNotReady", namespace="shop"})"#, "1")
        .await?;
    sandbox.finish().await
}

/// The queries of the example analysis for Argo Rollouts, with its argument filled in.
fn analysis_queries(service: &str) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(repository().join("deploy/examples/rollouts/analysis.yaml"))?;
    let template: Value = serde_saphyr::from_str(&text)?;
    let fill =
        |metric: &Value| metric.str_at("/provider/prometheus/query").replace("{{args.service}}", service);
    let queries = Vec::from_iter(template.items_at("/spec/metrics").iter().map(fill));
    ensure!(!queries.is_empty(), "the analysis has no metrics");
    Ok(queries)
}

#[tokio::test]
async fn the_example_analysis_tells_a_good_canary_from_an_idle_an_absent_and_an_unfit_one() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let canary = |service| anyhow::Ok(sandbox.add(service)?.env("TAILSPAN_TRACK", "canary"));
    canary(Service::Egress)?.env("TAILSPAN_CANARY_PERCENT", 100).start().await?;
    canary(Service::Provisioner)?
        .env("CLIENT_SECRET_FILE", sandbox.write_file("wrong", "wrong")?.display())
        .spawn()?;
    let prometheus = Prometheus::start(&sandbox)?;
    let wait_verdict = async |service, wanted| {
        for query in analysis_queries(service)? {
            prometheus.wait_value(&query, wanted).await?;
        }
        anyhow::Ok(())
    };

    // Until this has been recorded, the analysis would give 3 for want of any verdict.
    prometheus.wait_value(r#"count(tailspan:canary_verdict{component="egress"})"#, "1").await?;
    wait_verdict("egress", "3").await?;
    wait_verdict("dns", "3").await?;
    wait_verdict("provisioner", "1").await?;

    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.egress_group("out", 1).await?;
    for id in ["shop/a", "shop/b", "shop/c"] {
        sandbox.egress_service(id, "out", &target, &[5432]).await?;
    }
    wait_verdict("egress", "0").await?;
    sandbox.finish().await
}

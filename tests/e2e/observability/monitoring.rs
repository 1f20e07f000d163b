//! The dashboard, the alert rules and the example analysis, against a real Prometheus that scrapes the real services.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::{
    Json, NAMESPACE, Port, Process, Replica, Sandbox, Service, egress, eventually, program, repository,
    tailnets,
};

fn read(name: &str) -> Result<String> {
    Ok(std::fs::read_to_string(repository().join("deploy/monitoring").join(name))?)
}

/// One query of a panel.
struct Target {
    /// With Grafana's variables filled in.
    expression: String,
    /// The labels that its legend shows.
    legend: Vec<String>,
}

/// The interval outlasts the test, so that no change leaves it on a slow machine.
fn filled(target: &Value, component: &str) -> String {
    target.str_at("/expr").replace("$component", component).replace("$__rate_interval", "1h")
}

fn targets(dashboard: &Value) -> Vec<Target> {
    let target = |target: &Value| {
        let labels = target.str_at("/legendFormat").split("{{").filter_map(|rest| rest.split_once("}}"));
        Target {
            expression: filled(target, ".+"),
            legend: labels.map(|(label, _)| label.to_owned()).collect(),
        }
    };
    dashboard.items_at("/panels").iter().flat_map(|panel| panel.items_at("/targets")).map(target).collect()
}

/// The series and the label of each variable that Grafana fills from Prometheus.
fn variables(dashboard: &Value) -> Result<Vec<(&str, &str)>> {
    let queried = dashboard.items_at("/templating/list").iter().filter(|it| it["type"] == "query");
    let arguments = queried.map(|variable| {
        let call = variable.str_at("/query").strip_prefix("label_values(");
        call.and_then(|call| call.strip_suffix(')')?.rsplit_once(", "))
            .with_context(|| format!("not a call of label_values: {variable}"))
    });
    arguments.collect()
}

fn rule_expressions() -> Result<Vec<String>> {
    let alerts: Value = serde_saphyr::from_str(&read("alerts.yaml")?)?;
    let rules = alerts.items_at("/groups").iter().flat_map(|group| group.items_at("/rules"));
    Ok(rules.map(|rule| rule.str_at("/expr").to_owned()).collect())
}

fn metric_names(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with("tailspan_")).collect()
}

async fn use_a_nameserver(sandbox: &Sandbox) -> Result<Replica> {
    sandbox.dns_config().await?;
    let (nameserver, resolver) = sandbox.nameserver()?;
    nameserver.start().await?;
    resolver.dig("db.tail1.ts.net").await?;
    Ok(nameserver)
}

fn add_an_unfit_canary(sandbox: &Sandbox) -> Result<Replica> {
    let canary = sandbox.add(Service::Provisioner)?.env("TAILSPAN_TRACK", "canary");
    canary.env("CLIENT_SECRET_FILE", sandbox.write_file("wrong", "wrong")?.display()).spawn()
}

/// The default tailnet's series lack the label `tailnet`, on the same page as those that have it.
async fn check_tailnet_series(prometheus: &Prometheus) -> Result<()> {
    for series in ["bad_credential", "requests_total", "request_duration_seconds_count"] {
        let tailnets = format!(r#"count(count by (tailnet) (tailspan_tailnet_{series}{{tailnet=~"|lab"}}))"#);
        prometheus.wait_value(&tailnets, "2").await?;
    }
    let alerts =
        |tailnet| format!(r#"count(ALERTS{{alertname="TailspanTailnetNotReady", tailnet=~"{tailnet}"}})"#);
    prometheus.wait_value(&alerts("broken"), "1").await?;
    prometheus.wait_value(&alerts(".*"), "1").await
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

    let lab = sandbox.add_tailnet("lab").await?;
    sandbox.kube.apply_json(&tailnets::resource("broken", &lab)).await?;

    let shadow = sandbox.add(Service::Provisioner)?.env("TAILSPAN_SHADOW", true).env("PROXY_IMAGE", "other");
    shadow.start().await?.wait_log("shadow difference").await?;

    add_an_unfit_canary(sandbox)?;

    // A secure watcher that refuses a subscriber.
    let secure = sandbox.add(Service::Watcher)?.without_env("TAILSPAN_INSECURE").start().await?;
    let authorities =
        sandbox.kube.get("ConfigMap", "tailspan-ca").await?.data("ca.crt").context("no ca.crt")?;
    (sandbox.add(Service::Egress)?.without_env("TAILSPAN_INSECURE"))
        .env("TAILSPAN_WATCHER", secure.grpc_address())
        .env("TAILSPAN_WATCHER_CA_FILE", sandbox.write_file("ca.crt", authorities)?.display())
        .env("TAILSPAN_WATCHER_TOKEN_FILE", sandbox.write_file("token", "wrong")?.display())
        .spawn()?;
    Ok(())
}

/// A replica, with the labels that the Prometheus Operator gives a target of the chart's ServiceMonitors.
fn scrape_target(replica: &Replica, is_nameserver: bool) -> Value {
    let job = if is_nameserver { "tailspan-nameserver" } else { replica.service().binary() };
    let address = replica.admin_address();
    let labels = json!({
        "job": job,
        "namespace": NAMESPACE,
        "service": format!("{job}-metrics"),
        "endpoint": "admin",
        "pod": format!("{job}-{}", address.replace(['.', ':'], "-")),
        "container": job.trim_start_matches("tailspan-"),
    });
    json!({"targets": [address], "labels": labels})
}

/// A Prometheus that has the alert rules, and scrapes every replica of a sandbox.
struct Prometheus {
    port: Port,
    client: reqwest::Client,
    _process: Process,
}

impl Prometheus {
    fn start(sandbox: &Sandbox, nameserver: Option<&Replica>) -> Result<Self> {
        let nameserver = nameserver.map(Replica::admin_address);
        let target = |replica| scrape_target(&replica, Some(Replica::admin_address(&replica)) == nameserver);
        let targets = Vec::from_iter(sandbox.all_replicas().into_iter().map(target));
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [repository().join("deploy/monitoring/alerts.yaml")],
            "scrape_configs": [{"job_name": "tailspan", "honor_labels": true, "static_configs": targets}],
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

    async fn data(&self, path: &str, parameter: (&str, &str)) -> Result<Value> {
        let request = self.client.get(format!("http://{}/api/v1/{path}", self.port));
        let mut answer: Value = request.query(&[parameter]).send().await?.json().await?;
        ensure!(answer["status"] == "success", "{}: {answer}", parameter.1);
        Ok(answer["data"].take())
    }

    /// The value of each series of the result.
    async fn query(&self, expression: &str) -> Result<Vec<String>> {
        let data = self.data("query", ("query", expression)).await?;
        Ok(data.items_at("/result").iter().map(|series| series.str_at("/value/1").to_owned()).collect())
    }

    /// Fails unless Grafana would draw a line, and could tell every line from the others by its legend.
    async fn check_drawn(&self, Target { expression, legend }: &Target) -> Result<()> {
        let data = self.data("query", ("query", expression)).await?;
        let lines = data.items_at("/result");
        let is_number = |line: &Value| line.str_at("/value/1").parse().is_ok_and(f64::is_finite);
        ensure!(lines.iter().any(is_number), "there is no number in {data}");
        for label in legend {
            ensure!(lines.iter().any(|line| line["metric"][label].is_string()), "no {label} in {data}");
        }
        let name =
            |line: &Value| Vec::from_iter(legend.iter().map(|label| line["metric"][label].to_string()));
        let names = BTreeSet::from_iter(lines.iter().map(name));
        ensure!(names.len() == lines.len(), "{legend:?} is the same for two lines of {data}");
        Ok(())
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
async fn every_dashboard_query_has_data_and_every_metric_that_is_named_exists() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let nameserver = use_a_nameserver(&sandbox).await?;
    make_everything_happen(&sandbox).await?;
    let prometheus = Prometheus::start(&sandbox, Some(&nameserver))?;

    // A quantile of rates is a number only if something was timed between two scrapes.
    prometheus.wait_value("sum(up)", &sandbox.all_replicas().len().to_string()).await?;
    sandbox.egress_group("second", 1).await?;
    sandbox.egress_service("shop/cache", "second", "100.64.0.9", &[6379]).await?;
    // Makes watches fail.
    sandbox.control_plane.restart_api_server().await?;

    let dashboard: Value = serde_json::from_str(&read("dashboard.json")?)?;
    let (targets, variables) = (targets(&dashboard), variables(&dashboard)?);
    assert!(targets.len() > 20 && !variables.is_empty());
    for target in &targets {
        eventually(&target.expression, async || prometheus.check_drawn(target).await).await?;
    }
    for (series, label) in variables {
        let values = prometheus.data(&format!("label/{label}/values"), ("match[]", series)).await?;
        assert!(!values.items_at("").is_empty(), "{series} has no {label}");
    }

    // A track that has never failed, as a shadow cannot, has no series of errors to divide.
    let is_share = |panel: &&Value| panel["title"] == "Share of reconciles that fail";
    let panel = dashboard.items_at("/panels").iter().find(is_share).context("no panel of failures")?;
    let share = filled(&panel["targets"][0], "provisioner");
    prometheus
        .wait_value(&format!(r#"({share}) and on (track) tailspan_ready{{track="shadow"}}"#), "0")
        .await?;

    let rules = rule_expressions()?;
    let manual = std::fs::read_to_string(repository().join("docs/observability.md"))?;
    let everything = format!("{dashboard} {} {manual}", rules.join(" "));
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
    for expression in &rules {
        prometheus.query(expression).await?;
    }
    check_tailnet_series(&prometheus).await?;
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
    let canary = sandbox.add(Service::Egress)?.env("TAILSPAN_TRACK", "canary");
    canary.env("TAILSPAN_CANARY_PERCENT", 100).start().await?;
    add_an_unfit_canary(&sandbox)?;
    let prometheus = Prometheus::start(&sandbox, None)?;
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
    // Three changes must suffice, unless a busy machine made them so slow that the canary is in doubt.
    let mut changes = 3;
    eventually("a good verdict", async || {
        if !prometheus.query(r#"tailspan:canary_doubt{component="egress"}"#).await?.is_empty() {
            changes += 1;
            sandbox.egress_service(&format!("shop/db-{changes}"), "out", &target, &[5432]).await?;
        }
        for query in analysis_queries("egress")? {
            let verdict = prometheus.query(&query).await?;
            ensure!(verdict == ["0"], "it is {verdict:?} after {changes} changes");
        }
        Ok(())
    })
    .await?;
    sandbox.finish().await
}

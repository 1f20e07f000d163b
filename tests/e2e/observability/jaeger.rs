//! A change's trace in a real Jaeger.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Port, Process, Sandbox, Service, eventually, program};

/// Keeps traces in memory, and listens on loopback alone.
fn config([otlp, query, grpc]: &[Port; 3]) -> Value {
    let storage = json!({"backends": {"memory": {"memory": {"max_traces": 1000}}}});
    let endpoint = |port: &Port| json!({"endpoint": port.to_string()});
    let pipeline = json!({"receivers": ["otlp"], "exporters": ["jaeger_storage_exporter"]});
    json!({
        "receivers": {"otlp": {"protocols": {"grpc": endpoint(otlp)}}},
        "exporters": {"jaeger_storage_exporter": {"trace_storage": "memory"}},
        "extensions": {
            "jaeger_storage": storage,
            "jaeger_query": {"storage": {"traces": "memory"}, "http": endpoint(query), "grpc": endpoint(grpc)},
        },
        "service": {
            "extensions": ["jaeger_storage", "jaeger_query"],
            "pipelines": {"traces": pipeline},
            "telemetry": {"metrics": {"level": "none"}},
        },
    })
}

#[tokio::test]
#[ignore = "needs Jaeger 2 on PATH"]
async fn jaeger_finds_a_change_by_its_objects_name_and_shows_the_wait_for_an_owner() -> Result<()> {
    let ports = [Port::reserve()?, Port::reserve()?, Port::reserve()?];
    let builder = Sandbox::builder().env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", ports[0]));
    let sandbox = builder.start().await?;
    let mut command = Command::new(program("jaeger")?);
    command.arg("--config").arg(sandbox.write_file("jaeger.yaml", config(&ports).to_string())?);
    command.env_clear().env("OTEL_TRACES_SAMPLER", "always_off");
    let _jaeger = Process::spawn(&mut command, &sandbox.logs().join("jaeger.log"))?;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let search = async || {
        let query = [
            ("service", "tailspan-egress"),
            ("tags", r#"{"tailspan.object.name":"db","k8s.namespace.name":"shop"}"#),
        ];
        anyhow::Ok(
            client
                .get(format!("http://{}/api/traces", ports[1]))
                .query(&query)
                .send()
                .await?
                .json::<Value>()
                .await?,
        )
    };
    eventually("Jaeger to start", search).await?;

    sandbox.egress_group("out", 1).await?;
    let egress = sandbox.replica(Service::Egress)?;
    egress.kill();
    let created = sandbox.egress_service("shop/db", "out", "100.64.0.9", &[5432]);
    tokio::try_join!(created, egress.start())?;

    println!("{}", sandbox.tailspan("trace service/db -n shop").await?.1);
    let (_, listed) = sandbox.tailspan_json(&["trace", "service/db", "-n", "shop"]).await?;
    eventually("the whole trace", async || {
        let found = search().await?;
        let [trace] = found.items_at("/data") else { anyhow::bail!("not one trace: {found}") };
        ensure!(trace["traceID"] == listed["traceId"], "{trace}");
        let spans = trace.items_at("/spans");
        for name in [
            "Service added",
            "wait for an owner",
            "PATCH /api/v1/namespaces/{namespace}/services/{name}/status",
        ] {
            ensure!(spans.iter().any(|span| span["operationName"] == name), "no {name}");
        }
        let warnings = Vec::from_iter(spans.iter().flat_map(|span| span.items_at("/warnings")));
        // Jaeger takes a span that starts after its parent has ended for a sign of skewed clocks.
        ensure!(warnings.iter().all(|it| it.str_at("").starts_with("clock skew")), "{warnings:?}");
        Ok(())
    })
    .await?;
    sandbox.finish().await
}

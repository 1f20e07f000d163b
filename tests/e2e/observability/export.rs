//! The `OTEL_*` variables, and a collector that misbehaves.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use serde_json::json;
use tailspan_sandbox::{DEADLINE, Port, Replica, Sandbox, Service, Span, eventually};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_stream::wrappers::TcpListenerStream;
use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig};
use tonic::{Request, Response, Status};

/// Makes a change for which `watcher` starts a span.
async fn make_a_change(sandbox: &Sandbox, watcher: &Replica, name: &str) -> Result<()> {
    let changes = async || watcher.metric("tailspan_watcher_changes_total", &[r#"kind="Service""#]).await;
    let before = changes().await?;
    let metadata =
        json!({"namespace": "shop", "name": name, "annotations": {"tailscale.com/expose": "true"}});
    let spec = json!({"ports": [{"port": 80}]});
    sandbox
        .kube
        .apply_json(&json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}))
        .await?;
    eventually("the watcher to see it", async || (changes().await? > before).then_some(()).context("not yet"))
        .await
}

/// The span of a change, as exported by a watcher with these variables by the time that it has stopped.
async fn exported(sandbox: &Sandbox, name: &str, variables: &[(&str, &str)]) -> Result<Option<Span>> {
    let watcher = sandbox.add(Service::Watcher)?.env("OTEL_BSP_SCHEDULE_DELAY", 600_000);
    variables.iter().for_each(|(name, value)| drop(watcher.env(name, value)));
    make_a_change(sandbox, &watcher.start().await?, name).await?;
    assert!(watcher.stop().await?.success());
    Ok(sandbox.traces.spans().into_iter().find(|span| span.mentions(name)))
}

#[tokio::test]
async fn the_standard_variables_choose_protocol_resource_and_sampling() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let span = exported(&sandbox, "by-default", &[]).await?.context("nothing over gRPC")?;
    assert_eq!(
        (span.service.as_str(), span.resource["tailspan.track"].as_str()),
        ("tailspan-watcher", "stable")
    );

    let http = [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", sandbox.traces.http_url()),
        ("OTEL_SERVICE_NAME", "renamed"),
        ("OTEL_RESOURCE_ATTRIBUTES", "k8s.cluster.name=west"),
    ];
    let span = exported(&sandbox, "over-http", &http).await?.context("nothing over HTTP")?;
    assert_eq!((span.service.as_str(), span.resource["k8s.cluster.name"].as_str()), ("renamed", "west"));

    let unknown = [("OTEL_EXPORTER_OTLP_PROTOCOL", "thrift"), ("OTEL_TRACES_EXPORTER", "jaeger")];
    exported(&sandbox, "despite-typos", &unknown).await?.context("the defaults did not apply")?;
    let log = sandbox.all_replicas().last().context("no replica")?.log();
    assert!(unknown.iter().all(|(name, _)| log.contains(&format!("in {name}; use"))), "{log}");

    let silencers = [
        ("OTEL_EXPORTER_OTLP_CERTIFICATE", "/no/such/file"),
        ("OTEL_SDK_DISABLED", "true"),
        ("OTEL_TRACES_EXPORTER", "none"),
        ("OTEL_TRACES_SAMPLER", "always_off"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", ""),
    ];
    for (number, silencer) in silencers.into_iter().enumerate() {
        assert!(
            exported(&sandbox, &format!("silenced-{number}"), &[silencer]).await?.is_none(),
            "{silencer:?}"
        );
    }
    sandbox.finish().await
}

/// Reports the `x-team` header of each export.
struct Collector(mpsc::UnboundedSender<String>);

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        let _ = self.0.send(request.metadata().get("x-team").unwrap().to_str().unwrap().to_owned());
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

#[tokio::test]
async fn export_uses_mutual_tls_and_headers_that_stay_out_of_the_log() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let [server, client] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let tls = ServerTlsConfig::new()
        .identity(Identity::from_pem(server.cert.pem(), server.signing_key.serialize_pem()))
        .client_ca_root(Certificate::from_pem(client.cert.pem()));
    let (listener, (sender, mut headers)) =
        (TcpListener::bind("127.0.0.1:0").await?, mpsc::unbounded_channel());
    let file = |name, pem: String| sandbox.write_file(name, pem).unwrap().display().to_string();
    let watcher = (sandbox.add(Service::Watcher)?.env("RUST_LOG", "debug"))
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("https://{}", listener.local_addr()?))
        .env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=hush-hush")
        .env("OTEL_EXPORTER_OTLP_CERTIFICATE", file("collector.crt", server.cert.pem()))
        .env("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", file("client.crt", client.cert.pem()))
        .env("OTEL_EXPORTER_OTLP_CLIENT_KEY", file("client.key", client.signing_key.serialize_pem()));
    let collector = TraceServiceServer::new(Collector(sender));
    tokio::spawn(
        Server::builder().tls_config(tls)?.serve_with_incoming(collector, TcpListenerStream::new(listener)),
    );

    make_a_change(&sandbox, &watcher.start().await?, "web").await?;
    assert_eq!(tokio::time::timeout(DEADLINE, headers.recv()).await?.as_deref(), Some("hush-hush"));
    assert!(!watcher.log().contains("hush-hush"));
    sandbox.finish().await
}

#[tokio::test]
async fn a_hung_collector_holds_up_no_work_and_a_dead_one_is_logged_once() -> Result<()> {
    let (hung, dead) = (TcpListener::bind("127.0.0.1:0").await?, Port::reserve()?);
    let sandbox = Sandbox::builder()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", hung.local_addr()?))
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", Duration::from_secs(3600).as_millis())
        .service_env(Service::Watcher, "OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{dead}"))
        .start()
        .await?;
    sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.egress_group("out", 1).await?;
    sandbox.egress_service("shop/db", "out", "100.64.0.9", &[5432]).await?;
    assert!(sandbox.replica(Service::Egress)?.stop().await?.success());

    let watcher = sandbox.replica(Service::Watcher)?;
    for name in ["first", "second"] {
        let lost = watcher.metric("tailspan_spans_lost_total", &[]).await?;
        make_a_change(&sandbox, &watcher, name).await?;
        eventually("another batch to fail", async || {
            ensure!(watcher.metric("tailspan_spans_lost_total", &[]).await? > lost, "not yet");
            Ok(())
        })
        .await?;
    }
    let complaints: Vec<_> =
        watcher.log_records().into_iter().filter(|line| line["level"] != "INFO").collect();
    assert_eq!(complaints.len(), 1, "{complaints:?}");
    sandbox.finish().await
}

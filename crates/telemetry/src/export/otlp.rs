//! The connection to the collector: protocol and TLS.

use std::time::Duration;

use anyhow::{Context as _, bail};
use opentelemetry_otlp::{
    OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Protocol, SpanExporter, WithExportConfig, WithHttpConfig,
    WithTonicConfig,
};
use tokio::runtime::Handle;
use tonic::transport::{Certificate, ClientTlsConfig, Identity};

use crate::environment::variable;

/// An exporter setting, from the variable for traces or else the one for all signals.
pub(super) fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

pub(super) fn exporter(runtime: &Handle) -> anyhow::Result<SpanExporter> {
    let tls = Tls::read()?;
    match setting("PROTOCOL").map(|name| name.to_ascii_lowercase()).as_deref() {
        None | Some("grpc") => over_grpc(tls, runtime),
        Some("http/protobuf") => over_http(tls),
        Some(other) => {
            tracing::warn!("ignoring {other:?} in OTEL_EXPORTER_OTLP_PROTOCOL; use grpc or http/protobuf");
            // A collector that takes JSON over HTTP takes protobuf on the same port.
            if other == "http/json" { over_http(tls) } else { over_grpc(tls, runtime) }
        }
    }
    .context("cannot set up trace export from the OTEL_EXPORTER_OTLP_* variables")
}

fn over_grpc(tls: Tls, runtime: &Handle) -> anyhow::Result<SpanExporter> {
    let _channel_needs_a_runtime = runtime.enter();
    let builder = SpanExporter::builder().with_tonic().with_protocol(Protocol::Grpc);
    if !is_encrypted() {
        return Ok(builder.build()?);
    }
    let mut config = match tls.authorities {
        Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    if let Some((certificate, key)) = tls.identity {
        config = config.identity(Identity::from_pem(certificate, key));
    }
    Ok(builder.with_tls_config(config).build()?)
}

fn over_http(tls: Tls) -> anyhow::Result<SpanExporter> {
    let timeout = setting("TIMEOUT").and_then(|millis| millis.parse().ok()).map(Duration::from_millis);
    let mut client =
        reqwest::blocking::Client::builder().timeout(timeout.unwrap_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT));
    if let Some(pem) = tls.authorities {
        client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(&pem)?);
    }
    if let Some((certificate, key)) = tls.identity {
        client = client.identity(reqwest::Identity::from_pem(&[certificate, key].join(&b'\n'))?);
    }
    let builder = SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary);
    Ok(builder.with_http_client(client.build()?).build()?)
}

/// A gRPC endpoint may come without a scheme, and then means TLS unless it is declared insecure.
fn is_encrypted() -> bool {
    setting("ENDPOINT").is_some_and(|endpoint| match endpoint.split_once("://") {
        Some((scheme, _)) => scheme.eq_ignore_ascii_case("https"),
        None => !setting("INSECURE").is_some_and(|value| value.eq_ignore_ascii_case("true")),
    })
}

/// The PEM files that the certificate variables name.
struct Tls {
    authorities: Option<Vec<u8>>,
    identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Tls {
    fn read() -> anyhow::Result<Self> {
        let identity = match (read_file("CLIENT_CERTIFICATE")?, read_file("CLIENT_KEY")?) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => bail!("set both OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY"),
        };
        Ok(Self { authorities: read_file("CERTIFICATE")?, identity })
    }
}

fn read_file(name: &str) -> anyhow::Result<Option<Vec<u8>>> {
    let read = |path: String| {
        std::fs::read(&path).with_context(|| format!("cannot read {path} (OTEL_EXPORTER_OTLP_{name})"))
    };
    setting(name).map(read).transpose()
}

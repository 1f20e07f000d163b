//! TLS for the stream, with a certificate that can change while we serve.
//!
//! The certificate comes either from files that someone else renews, or from an authority that the watchers
//! share through a Secret. Open connections are not affected by a change.

mod authority;
mod issued;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use futures::{Stream, StreamExt};
use prometheus_client::metrics::gauge::Gauge;
use tailspan_telemetry::connections::{Connection, MOST_IDLE};
use tailspan_telemetry::{Gate, Process, one_line};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::server::TlsStream;

use self::authority::Identity;
use self::issued::Issued;

/// More than the listener lets be idle, so that it is the listener which decides who goes, and none waits.
const CONCURRENT_HANDSHAKES: usize = 2 * MOST_IDLE;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);
const FILE_POLL: Duration = Duration::from_secs(1);
const DEFAULT_LIFETIME: &str = "365d";

/// An empty value counts as unset.
#[derive(Debug, clap::Args)]
#[group(id = "tls")]
pub struct Args {
    /// A certificate chain to serve, in place of one that the watcher issues itself
    #[arg(long, env = "TAILSPAN_TLS_CERT_FILE", value_name = "FILE")]
    tls_cert_file: Option<String>,

    /// The key of that certificate
    #[arg(long, env = "TAILSPAN_TLS_KEY_FILE", value_name = "FILE")]
    tls_key_file: Option<String>,

    /// Names and addresses for a self-issued certificate, besides loopback and the Service tailspan-watcher
    #[arg(long, env = "TAILSPAN_TLS_NAMES", value_name = "NAME", value_delimiter = ',')]
    tls_names: Vec<String>,

    /// How long a self-issued authority lasts
    #[arg(long, env = "TAILSPAN_TLS_LIFETIME", value_name = "DURATION", default_value = DEFAULT_LIFETIME)]
    #[arg(value_parser = parse_lifetime)]
    tls_lifetime: Duration,
}

fn parse_lifetime(text: &str) -> Result<Duration, &'static str> {
    let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or(DEFAULT_LIFETIME);
    (humantime::parse_duration(text).ok())
        .filter(|lifetime| (10..=3650 * 86_400).contains(&lifetime.as_secs()))
        .ok_or("use a duration from 10s to 3650d, with its unit")
}

enum Origin {
    /// Files, such as a mounted Secret that cert-manager renews.
    Supplied {
        chain: String,
        key: String,
    },
    Issued(Box<Issued>),
}

impl Origin {
    fn new(args: Args, client: kube::Client, namespace: &str) -> anyhow::Result<Self> {
        let given = |path: Option<String>| path.filter(|path| !path.is_empty());
        match (given(args.tls_cert_file), given(args.tls_key_file)) {
            (Some(chain), Some(key)) => Ok(Self::Supplied { chain, key }),
            (None, None) => {
                Ok(Self::Issued(Issued::new(client, namespace, &args.tls_names, args.tls_lifetime)?.into()))
            }
            _ => bail!("set both TAILSPAN_TLS_CERT_FILE and TAILSPAN_TLS_KEY_FILE, or neither"),
        }
    }

    /// What to serve now, and when to ask again.
    async fn identity(&mut self) -> anyhow::Result<(Identity, Duration)> {
        match self {
            Self::Supplied { chain, key } => {
                let chain = read(chain, "TAILSPAN_TLS_CERT_FILE").await?;
                Ok((Identity { chain, key: read(key, "TAILSPAN_TLS_KEY_FILE").await? }, FILE_POLL))
            }
            Self::Issued(issued) => issued.refresh().await,
        }
    }
}

async fn read(path: &str, setting: &str) -> anyhow::Result<String> {
    let text =
        tokio::fs::read_to_string(path).await.with_context(|| format!("cannot read {path} ({setting})"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub struct Tls {
    config: watch::Receiver<Option<Arc<ServerConfig>>>,
}

impl Tls {
    /// Keeps a certificate current in the background. The process is unready until there is one.
    pub fn start(
        args: Args,
        client: kube::Client,
        namespace: &str,
        process: &Process,
    ) -> anyhow::Result<Self> {
        let (configs, config) = watch::channel(None);
        let renewer = Renewer {
            origin: Origin::new(args, client, namespace)?,
            served: None,
            configs,
            gate: process.readiness.gate("certificate"),
            expiry: process.metrics.register(
                "watcher_certificate_expiry_timestamp_seconds",
                "When the certificate that is being served expires",
                Gauge::default(),
            ),
        };
        tokio::spawn(renewer.run());
        Ok(Self { config })
    }

    /// The connections whose handshake succeeds.
    pub fn accept(
        self,
        connections: impl Stream<Item = Connection>,
    ) -> impl Stream<Item = TlsStream<Connection>> {
        let handshake = move |connection| {
            let acceptor = self.config.borrow().clone().map(TlsAcceptor::from);
            async move {
                let outcome =
                    tokio::time::timeout(HANDSHAKE_TIMEOUT, acceptor?.accept(connection)).await.ok()?;
                outcome.inspect_err(|error| tracing::debug!(%error, "a TLS handshake failed")).ok()
            }
        };
        connections.map(handshake).buffer_unordered(CONCURRENT_HANDSHAKES).filter_map(std::future::ready)
    }
}

struct Renewer {
    origin: Origin,
    served: Option<Identity>,
    configs: watch::Sender<Option<Arc<ServerConfig>>>,
    gate: Gate,
    expiry: Gauge,
}

impl Renewer {
    /// After a failure, the last good certificate stays in use.
    async fn run(mut self) {
        let mut last_cause = None;
        loop {
            let outcome = self.refresh().await.map_err(|error| one_line(&error));
            if let Err(cause) = &outcome {
                if self.served.is_none() {
                    self.gate.close(cause);
                }
                if last_cause.as_ref() != Some(cause) {
                    tracing::warn!(cause, "cannot load a certificate");
                }
            }
            tokio::time::sleep(*outcome.as_ref().unwrap_or(&RETRY)).await;
            last_cause = outcome.err();
        }
    }

    async fn refresh(&mut self) -> anyhow::Result<Duration> {
        let (identity, pause) = self.origin.identity().await?;
        if self.served.as_ref() != Some(&identity) {
            let (config, expires) = server_config(&identity)?;
            self.configs.send_replace(Some(Arc::new(config)));
            self.served = Some(identity);
            self.expiry.set(expires);
            self.gate.open();
            tracing::info!(expires = %jiff::Timestamp::from_second(expires)?, "serving a new certificate");
        }
        Ok(pause)
    }
}

/// The config, and when its certificate expires. PEM errors are dropped, as they quote their input.
fn server_config(identity: &Identity) -> anyhow::Result<(ServerConfig, i64)> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(identity.chain.as_bytes()).collect();
    let chain = chain.unwrap_or_default();
    let leaf = chain.first().and_then(|leaf| x509_parser::parse_x509_certificate(leaf).ok());
    let expires =
        leaf.context("the certificate file holds no PEM certificate")?.1.validity().not_after.timestamp();
    let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes())
        .ok()
        .context("the key file holds no PEM key")?;
    let mut config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .context("the key does not suit the certificate")?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok((config, expires))
}

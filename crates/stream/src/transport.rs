//! How a consumer reaches a watcher: over TLS with a ServiceAccount token, or in the clear on loopback.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;

use anyhow::{Context, ensure};
use tonic::metadata::{AsciiMetadataValue, MetadataMap};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Uri};

const DEFAULT_WATCHER: &str = "127.0.0.1:7443";
const DEFAULT_CA_FILE: &str = "/var/run/secrets/tailspan/ca.crt";
const DEFAULT_TOKEN_FILE: &str = "/var/run/secrets/tailspan/token";
/// What the watcher may send ahead of our reading. Beyond it, changes wait there, where the latest replaces them.
const WINDOW_BYTES: u32 = 256 * 1024;

/// An empty value counts as unset.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "stream")]
pub struct Args {
    /// Watcher URLs, comma-separated [default: 127.0.0.1:7443]
    #[arg(long, env = "TAILSPAN_WATCHER", value_name = "URL", value_delimiter = ',')]
    pub watcher: Vec<String>,

    /// The authorities that may have signed the watcher's certificate [default: /var/run/secrets/tailspan/ca.crt]
    #[arg(long, env = "TAILSPAN_WATCHER_CA_FILE", value_name = "FILE")]
    pub watcher_ca_file: Option<String>,

    /// A ServiceAccount token for the audience tailspan-watcher [default: /var/run/secrets/tailspan/token]
    #[arg(long, env = "TAILSPAN_WATCHER_TOKEN_FILE", value_name = "FILE")]
    pub watcher_token_file: Option<String>,

    #[command(flatten)]
    pub security: Security,

    /// For a Pod whose own resolver does not know the cluster's names.
    #[arg(skip)]
    pub resolver: Option<Arc<dyn Resolve>>,
}

/// Finds a watcher's address, for each connection, in place of the system's resolver.
pub trait Resolve: std::fmt::Debug + Send + Sync {
    fn resolve<'a>(&'a self, host: &'a str) -> Resolving<'a>;
}

pub type Resolving<'a> = Pin<Box<dyn Future<Output = anyhow::Result<IpAddr>> + Send + 'a>>;

/// The setting that both ends of the stream share.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
#[group(id = "security")]
pub struct Security {
    /// Use plain gRPC without tokens. Allowed on loopback only
    #[arg(long, env = "TAILSPAN_INSECURE", value_name = "BOOL", value_parser = parse_switch)]
    #[arg(action = clap::ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "false", default_missing_value = "true")]
    pub insecure: bool,
}

fn parse_switch(text: &str) -> Result<bool, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" | "" => Ok(false),
        _ => Err("use true or false"),
    }
}

/// One watcher, or one Service in front of several.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    endpoint: Endpoint,
    credentials: Option<Credentials>,
    resolver: Option<Arc<dyn Resolve>>,
}

/// Both are read for each connection, as the kubelet replaces them while we run.
#[derive(Clone, Debug)]
struct Credentials {
    ca_file: PathBuf,
    token_file: PathBuf,
}

impl Args {
    /// Never empty: without a setting there is the default watcher.
    pub(crate) fn routes(&self) -> anyhow::Result<Vec<Route>> {
        let file = |setting: &Option<String>, default| {
            PathBuf::from(setting.as_deref().filter(|path| !path.is_empty()).unwrap_or(default))
        };
        let credentials = (!self.security.insecure).then(|| Credentials {
            ca_file: file(&self.watcher_ca_file, DEFAULT_CA_FILE),
            token_file: file(&self.watcher_token_file, DEFAULT_TOKEN_FILE),
        });
        let mut urls: Vec<_> =
            self.watcher.iter().map(|url| url.trim()).filter(|url| !url.is_empty()).collect();
        if urls.is_empty() {
            urls.push(DEFAULT_WATCHER);
        }
        let route = |url| {
            let uri = parse_url(url, self.security)
                .with_context(|| format!("cannot use {url:?} (TAILSPAN_WATCHER)"))?;
            let endpoint = Endpoint::from(uri).initial_stream_window_size(WINDOW_BYTES);
            Ok(Route { endpoint, credentials: credentials.clone(), resolver: self.resolver.clone() })
        };
        urls.into_iter().map(route).collect()
    }
}

fn parse_url(url: &str, security: Security) -> anyhow::Result<Uri> {
    let scheme = if security.insecure { "http" } else { "https" };
    let uri: Uri = if url.contains("://") { url.parse() } else { format!("{scheme}://{url}").parse() }?;
    if security.insecure {
        ensure!(uri.scheme_str() == Some(scheme), "with TAILSPAN_INSECURE=true it must start with http://");
        ensure!(is_loopback(host(&uri)), "TAILSPAN_INSECURE=true is allowed on loopback only");
    } else {
        ensure!(
            uri.scheme_str() == Some(scheme),
            "it must start with https://, unless TAILSPAN_INSECURE=true"
        );
    }
    Ok(uri)
}

fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl Route {
    pub(crate) fn uri(&self) -> &Uri {
        self.endpoint.uri()
    }

    /// The endpoint to dial. The certificate is checked against the URL's host either way.
    async fn resolved(&self) -> anyhow::Result<Endpoint> {
        let (uri, host) = (self.uri(), host(self.uri()));
        let needs_it = self.credentials.is_some() && host.parse::<IpAddr>().is_err();
        let Some(resolver) = self.resolver.as_ref().filter(|_| needs_it) else {
            return Ok(self.endpoint.clone());
        };
        let address = SocketAddr::new(resolver.resolve(host).await?, uri.port_u16().unwrap_or(443));
        let endpoint = Endpoint::from_shared(format!("https://{address}"))?;
        Ok(endpoint.origin(uri.clone()).initial_stream_window_size(WINDOW_BYTES))
    }

    /// A connection, and the metadata that calls on it must carry.
    pub(crate) async fn connect(&self) -> anyhow::Result<(Channel, MetadataMap)> {
        let (mut endpoint, mut metadata) = (self.resolved().await?, MetadataMap::new());
        if let Some(Credentials { ca_file, token_file }) = &self.credentials {
            let authorities = Certificate::from_pem(read(ca_file, "TAILSPAN_WATCHER_CA_FILE").await?);
            let tls = ClientTlsConfig::new().ca_certificate(authorities).domain_name(host(self.uri()));
            endpoint = endpoint.tls_config(tls).context("cannot use TAILSPAN_WATCHER_CA_FILE")?;

            let token = read(token_file, "TAILSPAN_WATCHER_TOKEN_FILE").await?;
            let mut bearer = AsciiMetadataValue::try_from(format!("Bearer {token}"))
                .context("TAILSPAN_WATCHER_TOKEN_FILE holds more than a token")?;
            bearer.set_sensitive(true);
            metadata.insert("authorization", bearer);
        }
        Ok((endpoint.connect().await?, metadata))
    }
}

async fn read(path: &Path, setting: &str) -> anyhow::Result<String> {
    let text = tokio::fs::read_to_string(path).await;
    let text = text.with_context(|| format!("cannot read {} ({setting})", path.display()))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    ensure!(!text.is_empty(), "{} is empty ({setting})", path.display());
    Ok(text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urls(watchers: &str, insecure: bool) -> Result<Vec<String>, String> {
        let watcher = watchers.split(',').map(str::to_owned).collect();
        let routes = Args { watcher, security: Security { insecure }, ..Args::default() }.routes();
        Ok(routes
            .map_err(|error| format!("{error:#}"))?
            .iter()
            .map(|route| route.uri().to_string())
            .collect())
    }

    #[test]
    fn a_list_may_have_spaces_gaps_and_no_schemes() {
        assert_eq!(urls(" a:1, https://b:2/,", false).unwrap(), ["https://a:1/", "https://b:2/"]);
        assert_eq!(urls("localhost:1,[::1]:2", true).unwrap(), ["http://localhost:1/", "http://[::1]:2/"]);
        assert_eq!(urls("", false).unwrap(), ["https://127.0.0.1:7443/"]);
    }

    #[test]
    fn plain_grpc_needs_both_the_switch_and_loopback() {
        assert!(urls("http://127.0.0.1:1", false).unwrap_err().contains("unless TAILSPAN_INSECURE=true"));
        assert!(urls("http://watcher.invalid:1", true).unwrap_err().contains("loopback only"));
        assert!(urls("https://127.0.0.1:1", true).unwrap_err().contains("must start with http://"));
    }

    #[test]
    fn a_mistyped_switch_is_refused() {
        assert!(parse_switch("flase").is_err());
    }
}

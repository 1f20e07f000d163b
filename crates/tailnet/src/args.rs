//! Where the tailnet's API is, and which credentials open it.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use reqwest::Url;

use crate::ExposeSecret;
use crate::credentials::{CredentialFile, Source, Supplied};

const TAILSCALE: &str = "https://controlplane.tailscale.com";
const IDENTITY_TOKEN_FILE: &str = "/var/run/secrets/tailscale/serviceaccount/token";
const DEFAULT_RATE: &str = "50";

/// An empty value counts as unset.
#[derive(clap::Args, Clone, Debug, Default)]
#[group(id = "tailnet")]
pub struct Args {
    /// The control server and its API [default: Tailscale's]
    #[arg(long, env = "OPERATOR_LOGIN_SERVER", value_name = "URL")]
    pub login_server: Option<String>,

    /// The file with the OAuth client's ID [default: /oauth/client_id]
    #[arg(long, env = "CLIENT_ID_FILE", value_name = "FILE")]
    pub client_id_file: Option<String>,

    /// The file with the OAuth client's secret [default: /oauth/client_secret]
    #[arg(long, env = "CLIENT_SECRET_FILE", value_name = "FILE")]
    pub client_secret_file: Option<String>,

    /// The ID of a federated identity, to use workload identity in place of an OAuth secret
    #[arg(long, env = "CLIENT_ID", value_name = "ID")]
    pub client_id: Option<String>,

    /// The token for workload identity [default: /var/run/secrets/tailscale/serviceaccount/token]
    #[arg(long, env = "TAILSPAN_IDENTITY_TOKEN_FILE", value_name = "FILE")]
    pub identity_token_file: Option<String>,

    /// The file with a Headscale API key, to use Headscale's /api/v1 in place of OAuth
    #[arg(long, env = "TAILSPAN_HEADSCALE_API_KEY_FILE", value_name = "FILE")]
    pub headscale_api_key_file: Option<String>,

    /// Who owns new keys: a name on Headscale 0.25, a numeric ID on 0.26 and 0.27, not needed later
    #[arg(long, env = "TAILSPAN_HEADSCALE_USER", value_name = "USER")]
    pub headscale_user: Option<String>,

    /// The most requests a second that this replica sends to the tailnet's API [default: 50]
    #[arg(long, env = "TAILSPAN_TAILNET_RATE", value_name = "N")]
    pub tailnet_rate: Option<String>,

    /// Read in place of the files
    #[arg(skip)]
    pub supplied: Option<Supplied>,
}

impl Args {
    /// The name under which [`Self::for_secret`] looks for the token of a workload identity.
    pub const IDENTITY_TOKEN: &str = "token";

    /// For a Tailnet resource, whose Secret has `api_key`, or `client_id` with `audience` or `client_secret`.
    pub fn for_secret(login_url: &str, secret: Supplied, rate: Option<String>) -> Self {
        let text = |key| secret.get(key).map(|value| value.expose_secret().to_owned());
        Self {
            login_server: Some(login_url.to_owned()),
            client_id: text("client_id").filter(|_| secret.get(Self::IDENTITY_TOKEN).is_some()),
            headscale_api_key_file: secret.get("api_key").map(|_| "api_key".to_owned()),
            headscale_user: text("user"),
            tailnet_rate: rate,
            supplied: Some(secret),
            ..Self::default()
        }
    }

    /// The control server that proxies must be pointed at, unless it is Tailscale's own.
    pub fn login_server(&self) -> Option<String> {
        given(&self.login_server).map(|url| url.trim_end_matches('/').to_owned())
    }

    pub fn is_headscale(&self) -> bool {
        given(&self.headscale_api_key_file).is_some()
    }

    pub(crate) fn headscale_user(&self) -> Option<String> {
        given(&self.headscale_user).map(str::to_owned)
    }

    pub(crate) fn base_url(&self) -> anyhow::Result<Url> {
        let server = self.login_server();
        ensure!(
            server.is_some() || !self.is_headscale(),
            "TAILSPAN_HEADSCALE_API_KEY_FILE is set, so OPERATOR_LOGIN_SERVER must name the Headscale server"
        );
        let url = (Url::parse(server.as_deref().unwrap_or(TAILSCALE)).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .context("OPERATOR_LOGIN_SERVER must be a URL that starts with https:// or http://")?;
        ensure!(
            url.username().is_empty() && url.password().is_none() && url.query().is_none(),
            "OPERATOR_LOGIN_SERVER must have no user, password or query"
        );
        Ok(url)
    }

    pub(crate) fn rate(&self) -> anyhow::Result<NonZeroU32> {
        let rate = given(&self.tailnet_rate).unwrap_or(DEFAULT_RATE);
        rate.parse()
            .ok()
            .with_context(|| format!("TAILSPAN_TAILNET_RATE is {rate:?}; use a whole number above 0"))
    }

    pub(crate) fn source(&self) -> Source {
        let file = |setting, path: &Option<String>, default| CredentialFile {
            setting,
            path: PathBuf::from(given(path).unwrap_or(default)),
            supplied: self.supplied.clone(),
        };
        if self.is_headscale() {
            return Source::ApiKey(file("TAILSPAN_HEADSCALE_API_KEY_FILE", &self.headscale_api_key_file, ""));
        }
        match given(&self.client_id) {
            Some(id) => Source::WorkloadIdentity {
                id: id.to_owned(),
                token: file("TAILSPAN_IDENTITY_TOKEN_FILE", &self.identity_token_file, IDENTITY_TOKEN_FILE),
            },
            None => Source::OAuth {
                id: file("CLIENT_ID_FILE", &self.client_id_file, "/oauth/client_id"),
                secret: file("CLIENT_SECRET_FILE", &self.client_secret_file, "/oauth/client_secret"),
            },
        }
    }
}

fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

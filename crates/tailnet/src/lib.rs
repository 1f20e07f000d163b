//! A client for the few calls that Tailspan makes to Tailscale's or Headscale's API.
//!
//! Calls share one token, one rate limit and any pause that the server asks for. Each retries briefly and
//! then fails, so that an outage holds up no worker for long. Its span is a child of the current one.

mod args;
mod call;
mod credentials;
mod error;
mod headscale;
mod http;
mod model;
mod observe;
mod scope;
mod services;
mod session;
#[cfg(feature = "simulation")]
mod simulation;
mod tailscale;
mod token;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
pub use secrecy::{ExposeSecret, SecretString as Secret};
use tailspan_telemetry::Metrics;

pub use crate::args::Args;
pub use crate::call::is_valid_id;
pub use crate::credentials::{Supplied, read_credential_file};
pub use crate::error::{Error, ErrorKind};
use crate::http::Http;
pub use crate::model::{AuthKey, Device, KeyRequest};
use crate::observe::Observer;
pub use crate::scope::Scope;
pub use crate::services::Service;
use crate::session::{Remote, Session};
use crate::token::Tokens;

const CREDENTIAL_POLL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Tailnet {
    session: Arc<Session>,
    api: Api,
}

#[derive(Clone)]
enum Api {
    Tailscale,
    Headscale { user: Option<String> },
}

impl Tailnet {
    /// Checks the settings. Credentials are not read before the first call.
    pub fn new(args: &Args, metrics: &Metrics) -> anyhow::Result<Self> {
        Self::observed(args, Observer::new(metrics))
    }

    /// A client of the Tailnet resource `name`. It shares this one's metrics, and none of its limits.
    pub fn further(&self, name: &str, args: &Args) -> anyhow::Result<Self> {
        match &*self.session {
            Session::Remote(remote) => Self::observed(args, remote.http.observer.named(name)),
            #[cfg(feature = "simulation")]
            Session::InMemory(server) => Ok(Self::in_memory(simulation::at(server, args))),
        }
    }

    fn observed(args: &Args, observer: Observer) -> anyhow::Result<Self> {
        let http = Http::new(args.base_url()?, args.rate()?, observer)
            .context("cannot set up the client for the tailnet's API")?;
        let api =
            if args.is_headscale() { Api::Headscale { user: args.headscale_user() } } else { Api::Tailscale };
        let remote = Box::new(Remote { http, tokens: Tokens::new(args.source()) });
        Ok(Self { session: Arc::new(Session::Remote(remote)), api })
    }

    /// A client of `/api/v2` whose requests go to `server`, for tests.
    #[cfg(feature = "simulation")]
    pub fn in_memory(server: simulation::Server) -> Self {
        Self { session: Arc::new(Session::InMemory(server)), api: Api::Tailscale }
    }

    /// Tries the credentials, and changes nothing. Like any call, it logs a bad credential once.
    pub async fn check(&self) -> Result<(), Error> {
        let Some(remote) = self.session.remote() else { return Ok(()) };
        match self.api {
            Api::Tailscale => remote.log_in().await,
            Api::Headscale { .. } => headscale::check(&self.session).await,
        }
    }

    /// As [`Self::check`], and also fails if the credentials prove to lack one of `scopes`. It changes nothing.
    pub async fn check_scopes(&self, scopes: &[Scope]) -> Result<(), Error> {
        self.check().await?;
        // Headscale's API keys have no scopes.
        let (Some(remote), Api::Tailscale) = (self.session.remote(), &self.api) else { return Ok(()) };
        let granted = remote.tokens.scopes().await;
        for scope in scopes {
            tailscale::check_scope(&self.session, *scope, &granted).await?;
        }
        Ok(())
    }

    /// Makes the next call present the credentials again.
    pub async fn forget_token(&self) {
        if let Some(remote) = self.session.remote() {
            remote.tokens.forget().await;
        }
    }

    /// Mints a single-use key. It is not retried if it may have taken effect, as that would mint another.
    pub async fn create_key(&self, request: KeyRequest<'_>) -> Result<AuthKey, Error> {
        match &self.api {
            Api::Tailscale => tailscale::create_key(&self.session, request).await,
            Api::Headscale { user } => headscale::create_key(&self.session, user.as_deref(), request).await,
        }
    }

    /// A key that is already gone counts as revoked.
    pub async fn revoke_key(&self, key: &AuthKey) -> Result<(), Error> {
        match &self.api {
            Api::Tailscale => tailscale::revoke_key(&self.session, key).await,
            Api::Headscale { user } => headscale::revoke_key(&self.session, user.as_deref(), key).await,
        }
    }

    pub async fn device(&self, id: &str) -> Result<Option<Device>, Error> {
        match self.api {
            Api::Tailscale => tailscale::device(&self.session, id).await,
            Api::Headscale { .. } => headscale::device(&self.session, id).await,
        }
    }

    /// Every device of the tailnet.
    pub async fn devices(&self) -> Result<Vec<Device>, Error> {
        match self.api {
            Api::Tailscale => tailscale::devices(&self.session).await,
            Api::Headscale { .. } => headscale::devices(&self.session).await,
        }
    }

    /// Sets a device's MagicDNS name. On Tailscale an empty one makes it follow the hostname again.
    pub async fn rename_device(&self, id: &str, name: &str) -> Result<(), Error> {
        match self.api {
            Api::Tailscale => tailscale::rename_device(&self.session, id, name).await,
            Api::Headscale { .. } => {
                Err(Error::new(ErrorKind::Unsupported, "Tailspan does not rename devices on Headscale"))
            }
        }
    }

    /// Names a device after its `hostname`, which it goes on following. While another has that name, the call is
    /// refused or changes nothing.
    pub async fn name_after_hostname(&self, id: &str, hostname: &str) -> Result<(), Error> {
        match self.api {
            // Tailscale would pin a name that is spelled out. Headscale refuses an empty one, and pins none like this.
            Api::Tailscale => match tailscale::rename_device(&self.session, id, "").await {
                Err(error) if error.kind() == ErrorKind::Refused => {
                    tailscale::rename_device(&self.session, id, hostname).await
                }
                outcome => outcome,
            },
            Api::Headscale { .. } => headscale::rename_device(&self.session, id, hostname).await,
        }
    }

    /// Ends when the credential files hold something else than when it was called.
    pub async fn credentials_changed(&self) {
        let Some(remote) = self.session.remote() else { return std::future::pending().await };
        let source = &remote.tokens.source;
        let before = source.read().await;
        while source.read().await == before {
            tokio::time::sleep(CREDENTIAL_POLL).await;
        }
    }

    /// A device that is already gone counts as deleted.
    pub async fn delete_device(&self, id: &str) -> Result<(), Error> {
        match self.api {
            Api::Tailscale => tailscale::delete_device(&self.session, id).await,
            Api::Headscale { .. } => headscale::delete_device(&self.session, id).await,
        }
    }

    /// Replaces a device's tags. A device that is gone needs none.
    pub async fn set_tags(&self, id: &str, tags: &[String]) -> Result<(), Error> {
        match self.api {
            Api::Tailscale => tailscale::set_tags(&self.session, id, tags).await,
            Api::Headscale { .. } => headscale::set_tags(&self.session, id, tags).await,
        }
    }
}

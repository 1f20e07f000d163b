//! What the claims are made of: a control server, real or not, and a cluster for its proxies' state.

use anyhow::{Result, ensure};
use tailspan_sandbox::tailnet::CLIENT_ID;
use tailspan_sandbox::{DEADLINE, Json, Sandbox, Tailnet, eventually_within};
use tokio::sync::Mutex;

use crate::api::{Api, Dialect, token};
use crate::headscale::Headscale;

/// The proxies share it, as under Tailscale's operator.
const ACCOUNT: &str = "
apiVersion: v1
kind: ServiceAccount
metadata: {name: proxies, namespace: tailscale}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: proxies, namespace: tailscale}
rules: [{apiGroups: [''], resources: [secrets], verbs: [get, update, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: proxies, namespace: tailscale}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: proxies}
subjects: [{kind: ServiceAccount, name: proxies, namespace: tailscale}]
";

enum Server {
    StandIn(Tailnet),
    Real(Mutex<Headscale>),
}

pub struct Control {
    server: Server,
    pub dialect: Dialect,
    pub url: String,
}

impl Control {
    pub async fn stand_in(dialect: Dialect) -> Result<Self> {
        let tailnet = match dialect {
            Dialect::V1 => Tailnet::start_headscale().await?,
            Dialect::V2 => Tailnet::start().await?,
        };
        tailnet.allow_tag("tag:web");
        Ok(Self { url: tailnet.url().to_owned(), server: Server::StandIn(tailnet), dialect })
    }

    pub async fn real(dialect: Dialect) -> Result<Self> {
        let headscale = Headscale::new().await?;
        Ok(Self { url: headscale.url(), server: Server::Real(Mutex::new(headscale)), dialect })
    }

    pub fn is_real(&self) -> bool {
        matches!(self.server, Server::Real(_))
    }

    /// A client with fresh credentials.
    pub async fn api(&self) -> Result<Api> {
        let mut bearer = self.new_secret(&["auth_keys", "devices:core"]).await?;
        if self.dialect == Dialect::V2 {
            bearer = token(&self.url, CLIENT_ID, &bearer).await?.ok()?.str_at("/access_token").to_owned();
        }
        Ok(Api { dialect: self.dialect, url: self.url.clone(), bearer })
    }

    /// An API key, or the secret of an OAuth client that has these scopes.
    pub async fn new_secret(&self, scopes: &[&str]) -> Result<String> {
        match (&self.server, self.dialect) {
            (Server::StandIn(tailnet), _) => {
                tailnet.set_scopes(scopes);
                Ok(tailnet.client_secret())
            }
            (Server::Real(headscale), Dialect::V1) => headscale.lock().await.new_api_key(),
            (Server::Real(headscale), Dialect::V2) => headscale.lock().await.new_client_secret(scopes),
        }
    }

    pub async fn set_down(&self, down: bool) -> Result<()> {
        match &self.server {
            Server::StandIn(tailnet) => tailnet.set_control_down(down),
            Server::Real(headscale) if down => headscale.lock().await.stop(),
            Server::Real(headscale) => headscale.lock().await.start().await?,
        }
        Ok(())
    }

    /// Lets the time pass after which an ephemeral device that is offline is removed.
    pub async fn wait_reaped(&self, api: &Api, id: &str) -> Result<()> {
        eventually_within(2 * DEADLINE, "the device to be removed", async || {
            if let Server::StandIn(tailnet) = &self.server {
                tailnet.reap_ephemeral_devices();
            }
            ensure!(api.get(id).await?.is_refusal(404), "it is there");
            Ok(())
        })
        .await
    }

    pub async fn rebuild(&self) -> Result<()> {
        match &self.server {
            Server::StandIn(tailnet) => tailnet.rebuild(),
            Server::Real(headscale) => headscale.lock().await.forget_everything()?,
        }
        self.set_down(false).await
    }
}

pub struct Subject {
    pub control: Control,
    /// No service of Tailspan runs in it.
    pub sandbox: Sandbox,
}

impl Subject {
    pub async fn start(control: Control) -> Result<Self> {
        let mut builder =
            Sandbox::builder().services(&[]).without_crds().refresh(tailspan_sandbox::Refresh::AtOnce);
        if let Server::StandIn(tailnet) = &control.server {
            builder = builder.tailnet(tailnet.clone());
        }
        let sandbox = builder.start().await?;
        sandbox.kube.apply(ACCOUNT).await?;
        Ok(Self { control, sandbox })
    }

    pub async fn finish(self) -> Result<()> {
        self.sandbox.finish().await
    }
}

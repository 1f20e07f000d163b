//! One replica of a rig.

use anyhow::Result;

use super::{Interceptor, Relay};
use crate::shared::{Task, random_hex};
use crate::{Replica, Sandbox, Service};

/// A replica, and the proxies around it.
pub struct Member {
    pub replica: Replica,
    pub api: Interceptor,
    /// `None` for a watcher.
    pub stream: Option<Relay>,
    _server: Task,
}

impl Member {
    pub(super) async fn start(sandbox: &Sandbox, service: Service) -> Result<Self> {
        let member = Self::add(sandbox, service).await?;
        member.replica.spawn()?;
        Ok(member)
    }

    /// One whose replica has not started yet.
    pub async fn add(sandbox: &Sandbox, service: Service) -> Result<Self> {
        let (api, connection, server) = Interceptor::start(sandbox.control_plane.admin()).await?;
        let kubeconfig =
            sandbox.write_file(&format!("{}.kubeconfig", random_hex()), connection.kubeconfig())?;
        let replica = sandbox.add(service)?.env("KUBECONFIG", kubeconfig.display());
        let mut stream = None;
        if service != Service::Watcher {
            let relay = stream.insert(Relay::start(&sandbox.replica(Service::Watcher)?).await?);
            replica.env("TAILSPAN_WATCHER", relay.url());
        }
        Ok(Self { replica, api, stream, _server: server })
    }

    /// Stops the replica cleanly. [`super::Rig::revive`] starts it again.
    pub(super) async fn leave(&self) -> Result<()> {
        // A crash that is still due would leave no exit to wait for.
        self.api.heal();
        if self.replica.pid().is_some() {
            self.replica.stop().await?;
        }
        self.replica.kill();
        Ok(())
    }
}

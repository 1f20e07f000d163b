//! Plays several scenarios in one sandbox, since starting a control plane costs more than most of them.

use std::ops::Deref;

use reqwest::Method;
use tailspan_sandbox::{Service::Provisioner, kube::tolerate, tailnet::Key};

use super::*;

/// Runs each scenario on a cleared stage. Settings, peers and allowed tags stay, so one that changes them goes last.
macro_rules! play {
    ($($scenario:ident),* $(,)?) => {{
        let mut stage = Stage::start().await?;
        $(
            println!(stringify!($scenario));
            Box::pin($scenario(&stage)).await.context(stringify!($scenario))?;
            stage.clear().await.context(concat!("after ", stringify!($scenario)))?;
        )*
        stage.finish().await
    }};
}
pub(super) use play;

pub struct Stage {
    sandbox: Sandbox,
    earlier_keys: usize,
    earlier_crashes: usize,
}

impl Deref for Stage {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Stage {
    pub async fn start() -> Result<Self> {
        let sandbox = Sandbox::builder().env("TAILSPAN_TAILNET_CHECK_INTERVAL", "1s").start().await?;
        Ok(Self { sandbox, earlier_keys: 0, earlier_crashes: 0 })
    }

    /// Those minted in this scenario.
    pub fn keys(&self) -> Vec<Key> {
        self.tailnet.keys().split_off(self.earlier_keys)
    }

    /// Waits for the writes to end, and checks that a restart brings no more and that no proxy has crashed.
    pub async fn comes_to_rest(&self) -> Result<()> {
        // A Pod that starts late would give the provisioner a good reason to write.
        eventually("the StatefulSet controller to catch up", async || {
            for set in self.kube.list("StatefulSet", "").await? {
                ensure!(set["status"]["observedGeneration"] == set["metadata"]["generation"], "{}", set.id());
            }
            Ok(())
        })
        .await?;
        let mark = self.audit.settle_with_node(Duration::from_secs(3)).await?;
        self.replica(Provisioner)?.restart().await?;
        consistently(Duration::from_secs(2), "no write after a restart", async || {
            let writes = self.audit.writes(mark)?;
            ensure!(writes.is_empty(), "{writes:#?}");
            Ok(())
        })
        .await?;
        let crashes = self.node.crashes().split_off(self.earlier_crashes);
        ensure!(crashes.is_empty(), "{crashes:?}");
        Ok(())
    }

    /// Deletes every parent, which must leave no device and no child.
    pub async fn clear(&mut self) -> Result<()> {
        self.node.block_logins(false);
        self.tailnet.set_scopes(&["auth_keys", "devices:core", "services"]);
        self.tailnet.revoke_tokens();
        for kinds in [["Ingress", "Service", "Connector"].as_slice(), &["ProxyGroup", "ProxyClass"]] {
            let mut parents = Vec::new();
            for kind in kinds {
                parents.extend(self.kube.list(kind, "!tailscale.com/managed,component!=apiserver").await?);
            }
            for parent in &parents {
                tolerate(404, self.kube.delete(parent.str_at("/kind"), &parent.id()).await)?;
            }
            for parent in &parents {
                self.kube.wait_gone(parent.str_at("/kind"), &parent.id()).await?;
            }
        }
        ensure!(self.tailnet.devices().is_empty(), "{:?} is left", self.tailnet.devices());
        eventually("every child to go", async || {
            for kind in CHILD_KINDS {
                ensure!(self.kube.list(kind, "tailscale.com/managed").await?.is_empty(), "a {kind} is left");
            }
            let records = self.kube.list("ConfigMap", "tailscale.com/parent-resource").await?;
            ensure!(records.is_empty(), "{records:?} is left");
            Ok(())
        })
        .await?;
        self.check_outputs().await?;
        for namespace in ["default", "shop", "tailscale"] {
            let events = format!("/api/v1/namespaces/{namespace}/events");
            self.kube.send(Method::DELETE, &events, "application/json", &json!({})).await?;
        }
        (self.earlier_keys, self.earlier_crashes) = (self.tailnet.keys().len(), self.node.crashes().len());
        Ok(())
    }

    pub async fn finish(self) -> Result<()> {
        self.sandbox.finish().await
    }
}

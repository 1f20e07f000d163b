//! The requests that ownership makes.

use std::time::Duration;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::runtime::watcher;
use kube::{Api, ResourceExt};

use crate::replica::SERVICE_LABEL;

const WATCH_RETRY: Duration = Duration::from_millis(500);

pub(crate) type Events = BoxStream<'static, watcher::Result<watcher::Event<Lease>>>;

#[derive(Clone)]
pub(crate) struct Leases {
    pub(crate) api: Api<Lease>,
    /// The deadline of each request.
    pub(crate) timeout: Duration,
}

impl Leases {
    /// Retries at a steady pace: a back-off would outlast the Lease.
    pub(crate) fn watch(&self, service: &str) -> Events {
        let config = watcher::Config::default().labels(&format!("{SERVICE_LABEL}={service}"));
        let pause = |error| async {
            tokio::time::sleep(WATCH_RETRY).await;
            Err(error)
        };
        watcher(self.api.clone(), config).or_else(pause).boxed()
    }

    /// No one else writes our Lease, so this needs no version check, and a lost reply costs nothing.
    pub(crate) async fn renew(self, lease: Lease) -> anyhow::Result<()> {
        self.within_timeout(async {
            match self.api.patch(&lease.name_any(), &PatchParams::default(), &Patch::Merge(&lease)).await {
                Err(kube::Error::Api(status)) if status.code == 404 => {
                    self.api.create(&PostParams::default(), &lease).await
                }
                outcome => outcome,
            }
        })
        .await
    }

    /// Deletes a peer's Lease unless it has been renewed since we saw it.
    pub(crate) async fn evict(self, lease: Lease) -> anyhow::Result<()> {
        let unchanged = Preconditions { uid: lease.uid(), resource_version: lease.resource_version() };
        self.delete(&lease.name_any(), DeleteParams::default().preconditions(unchanged)).await
    }

    pub(crate) async fn release(self, name: String) -> anyhow::Result<()> {
        self.delete(&name, DeleteParams::default()).await
    }

    async fn delete(&self, name: &str, params: DeleteParams) -> anyhow::Result<()> {
        self.within_timeout(async {
            match self.api.delete(name, &params).await {
                Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
                outcome => outcome.map(drop),
            }
        })
        .await
    }

    async fn within_timeout<T>(&self, request: impl Future<Output = kube::Result<T>>) -> anyhow::Result<()> {
        match tokio::time::timeout(self.timeout, request).await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(kube::Error::Api(status))) => Err(anyhow::anyhow!(status.message)),
            Ok(Err(error)) => Err(error.into()),
            Err(_) => Err(anyhow::anyhow!("the API server did not answer within {:?}", self.timeout)),
        }
    }
}

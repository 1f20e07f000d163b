//! The store on a port, with simulated proxies, and the real services on it.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::StreamExt;
use serde_json::{Value, json};
use tailspan_sandbox::usage::{cpu_seconds, of_all};
use tailspan_sandbox::{DEADLINE, Json, NAMESPACE, Replica, Service, link_binaries};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::objects;
use super::store::Store;

const QUIET: Duration = Duration::from_millis(500);

pub struct Cluster {
    /// The watcher is the first.
    pub replicas: Vec<Replica>,
    pub store: Store,
    url: String,
    folder: TempDir,
    _server: AbortOnDropHandle<std::io::Result<()>>,
    _proxies: AbortOnDropHandle<()>,
}

impl Cluster {
    /// No service runs yet.
    pub async fn new() -> Result<Self> {
        let (store, folder) = (Store::default(), tempfile::tempdir()?);
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        link_binaries(folder.path())?;
        let kubeconfig = json!({
            "clusters": [{"name": "generated", "cluster": {"server": url}}],
            "contexts": [{"name": "generated", "context": {"cluster": "generated"}}],
            "current-context": "generated",
        });
        std::fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string())?;
        // The provisioner tells clusters apart by this namespace, and does not start without it.
        store.put("namespaces", json!({"metadata": {"name": "kube-system"}}));
        Ok(Self {
            _server: AbortOnDropHandle::new(tokio::spawn(
                axum::serve(listener, store.router()).into_future(),
            )),
            _proxies: AbortOnDropHandle::new(tokio::spawn(objects::run_proxies(store.clone()))),
            replicas: Vec::new(),
            store,
            url,
            folder,
        })
    }

    /// Starts one more replica. The provisioner has no tailnet, and so runs as a shadow.
    pub async fn start(&mut self, service: Service) -> Result<Replica> {
        let folder = self.folder.path();
        let log = folder.join(format!("{}.log", self.replicas.len()));
        let replica = Replica::new(service, folder.join(service.binary()), log)?;
        self.replicas.push(replica.clone());
        if service == Service::Provisioner {
            replica.env("TAILSPAN_SHADOW", true);
        }
        replica
            .env("KUBECONFIG", folder.join("kubeconfig").display())
            .env("OPERATOR_NAMESPACE", NAMESPACE)
            .env("OPERATOR_LOGIN_SERVER", &self.url)
            .env("TAILSPAN_INSECURE", true)
            .env("TAILSPAN_WATCHER", self.replicas[0].grpc_url())
            .start()
            .await
    }

    /// Creates egress Services, each on the group that `group_of` gives for its number. Gives the seconds until all
    /// are Ready.
    pub async fn add_services(&self, count: u32, group_of: impl Fn(u32) -> u32) -> Result<f64> {
        let (mut changes, mut ready, started) =
            (self.store.watch("services"), HashSet::new(), Instant::now());
        (0..count).for_each(|number| objects::add_egress_service(&self.store, number, group_of(number)));
        while ready.len() < count as usize {
            let change = timeout(DEADLINE, changes.next()).await.ok().flatten();
            let text = change.with_context(|| format!("stalled at {} of {count}", ready.len()))?.text;
            if text.contains("ReadyToRouteTraffic") {
                ready.insert(serde_json::from_str::<Value>(&text)?.id());
            }
        }
        Ok(started.elapsed().as_secs_f64())
    }

    /// Waits until the services are idle, and gives the CPU seconds that they have used.
    pub async fn settle(&self) -> Result<f64> {
        let used = || of_all(&self.replicas, cpu_seconds);
        loop {
            let before = used()?;
            sleep(QUIET).await;
            if used()? - before < QUIET.as_secs_f64() / 20.0 {
                return used();
            }
        }
    }
}

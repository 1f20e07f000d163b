//! Following every change of a kind, across restarts of the API server.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Json, Kube, Resource, execute};
use crate::shared::Task;

#[derive(Clone, Debug)]
pub struct Change {
    pub object: Value,
    pub deleted: bool,
}

/// The objects that existed when the watch began, then each change to them.
pub struct Watch {
    changes: UnboundedReceiver<Change>,
    _task: Task,
}

impl Watch {
    pub async fn next(&mut self) -> Option<Change> {
        self.changes.recv().await
    }

    /// The changes that have arrived and not yet been taken.
    pub fn drain(&mut self) -> Vec<Change> {
        std::iter::from_fn(|| self.changes.try_recv().ok()).collect()
    }
}

impl Kube {
    /// Watches a kind in one namespace, or in all. No change after this returns is missed, unless the API
    /// server restarts.
    pub async fn watch(&self, kind: &str, namespace: Option<&str>) -> Result<Watch> {
        self.watch_labelled(kind, namespace, "").await
    }

    /// The same, for the objects that match a label selector.
    pub async fn watch_labelled(&self, kind: &str, namespace: Option<&str>, selector: &str) -> Result<Watch> {
        let (sender, changes) = unbounded_channel();
        let mut follower = Follower {
            kube: self.clone(),
            resource: self.resource(kind).await?,
            namespace: namespace.map(str::to_owned),
            selector: selector.to_owned(),
            known: HashMap::new(),
            latest: 0,
            sender,
        };
        let version = follower.list().await?;
        Ok(Watch { changes, _task: Task::spawn(follower.run(version)) })
    }
}

struct Follower {
    kube: Kube,
    resource: Resource,
    namespace: Option<String>,
    selector: String,
    /// By UID, to tell what went while we were not connected.
    known: HashMap<String, Value>,
    latest: u64,
    sender: UnboundedSender<Change>,
}

impl Follower {
    async fn run(mut self, mut version: String) {
        loop {
            // The API server ends every watch within an hour. A new list would miss the changes in between.
            while self.follow(&version).await.is_ok() {
                version = self.latest.max(version.parse().unwrap_or_default()).to_string();
            }
            version = loop {
                tokio::time::sleep(Duration::from_millis(200)).await;
                if let Ok(version) = self.list().await {
                    break version;
                }
            };
        }
    }

    async fn list(&mut self) -> Result<String> {
        let (objects, version) =
            self.kube.list_in(&self.resource, self.namespace.as_deref(), &self.selector).await?;
        let gone =
            self.known.values().filter(|known| objects.iter().all(|object| object.uid() != known.uid()));
        for mut object in gone.cloned().collect::<Vec<_>>() {
            // When it went is unknown. This is the earliest that it can have been.
            object["metadata"]["resourceVersion"] = self.latest.to_string().into();
            self.publish(object, true);
        }
        for object in objects {
            if self.known.get(object.uid()) != Some(&object) {
                self.publish(object, false);
            }
        }
        Ok(version)
    }

    async fn follow(&mut self, version: &str) -> Result<()> {
        let request = self.kube.request(Method::GET, &self.resource.collection(self.namespace.as_deref()));
        let request = request.query(&[
            ("watch", "true"),
            ("resourceVersion", version),
            ("labelSelector", &self.selector),
        ]);
        let mut response = execute(request.timeout(Duration::from_secs(3600))).await?;
        let mut buffer = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                buffer.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    let mut event: Value = serde_json::from_slice(&std::mem::take(&mut buffer))?;
                    anyhow::ensure!(event["type"] != "ERROR", "{event}");
                    self.publish(event["object"].take(), event["type"] == "DELETED");
                }
            }
        }
        Ok(())
    }

    fn publish(&mut self, object: Value, deleted: bool) {
        self.latest = self.latest.max(object.version());
        if deleted {
            self.known.remove(object.uid());
        } else {
            self.known.insert(object.uid().to_owned(), object.clone());
        }
        let _ = self.sender.send(Change { object, deleted });
    }
}

//! A record of every change in the cluster, and of any secret in a watcher's stream.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::world::parent_kinds;
use crate::kube::{Change, Watch};
use crate::shared::{Shared, Task};
use crate::{Json, Replica, Sandbox, Subscriber};

/// Besides those of parents.
const KINDS: [&str; 14] = [
    "Event",
    "Namespace",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "StatefulSet",
    "Deployment",
    "Pod",
    "Secret",
    "ConfigMap",
    "EndpointSlice",
    "ServiceAccount",
    "NetworkPolicy",
    "Role",
    "RoleBinding",
];

/// How the stand-in's keys begin, as they are and in base64.
const SECRET_SIGNS: [&str; 4] = ["tskey-", "privkey:", "dHNrZXkt", "cHJpdmtleT"];

#[derive(Default)]
struct Record {
    watches: Vec<Watch>,
    changes: Vec<Change>,
    /// By UID.
    objects: BTreeMap<String, Value>,
}

impl Record {
    fn catch_up(&mut self) {
        for change in self.watches.iter_mut().flat_map(Watch::drain) {
            if change.deleted {
                let uid = change.object.uid();
                // Its Events stay in the cluster for an hour, and would slow every look at the objects.
                self.objects.retain(|own, object| own != uid && object["involvedObject"]["uid"] != uid);
            } else {
                self.objects.insert(change.object.uid().to_owned(), change.object.clone());
            }
            self.changes.push(change);
        }
    }
}

pub(super) struct History {
    record: Shared<Record>,
    leaks: Shared<Vec<String>>,
    _listener: Task,
}

impl History {
    pub(super) async fn start(sandbox: &Sandbox, watcher: &Replica) -> Result<Self> {
        let kinds = parent_kinds(&sandbox.kube).await?.into_iter().chain(KINDS);
        let watches = futures::future::try_join_all(kinds.map(|kind| sandbox.kube.watch(kind, None))).await?;
        let leaks = Shared::default();
        let record = Shared::<Record>::default();
        record.lock().watches = watches;
        Ok(Self { record, _listener: Task::spawn(listen(watcher.clone(), leaks.clone())), leaks })
    }

    /// Calls `look` with the objects as they are now.
    pub(super) fn with_objects<T>(&self, look: impl FnOnce(&[&Value]) -> T) -> T {
        let mut record = self.record.lock();
        record.catch_up();
        look(&Vec::from_iter(record.objects.values()))
    }

    /// The changes since the last call and up to a version, in the order in which etcd stored them. The cluster
    /// must be quiet or that version old, so that no kind is behind another.
    pub(super) fn take_changes(&self, up_to: u64) -> Vec<Change> {
        let mut record = self.record.lock();
        record.catch_up();
        let mut changes = Vec::from_iter(record.changes.extract_if(.., |it| it.object.version() <= up_to));
        changes.sort_by_key(|change| change.object.version());
        changes
    }

    pub(super) fn take_leaks(&self) -> Vec<String> {
        std::mem::take(&mut self.leaks.lock())
    }
}

pub(super) fn has_secret(text: &str) -> bool {
    SECRET_SIGNS.iter().any(|sign| text.contains(sign))
}

async fn listen(watcher: Replica, leaks: Shared<Vec<String>>) {
    loop {
        if let Ok(mut subscriber) = Subscriber::connect(&watcher, &Subscriber::every_kind()).await {
            while let Ok(message) = subscriber.next().await {
                let text = format!("{message:?}");
                if has_secret(&text) {
                    leaks.lock().push(format!("a secret is in the stream: {text}"));
                }
            }
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

//! What the provisioner's last check of the tailnet found. The command itself has no credential.

use std::collections::BTreeMap;

use anstyle::Style;
use serde::Serialize;
use tailspan_formats::tailnet_status::{ACCEPTED, Loss, MESSAGE, REASON, lost_devices};
use tailspan_proto::ConfigMap;
use tailspan_resources::{OwningController, names};

use crate::cluster::Cluster;
use crate::output::{BAD, CAUTION, bounded, listed, paint};

const PROVISIONER: &str = OwningController::Provisioner.name();
const UNKNOWN: &str = "Unknown";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tailnet {
    /// `Accepted`, `Unknown`, or why the tailnet could not be read, such as `BadCredential`.
    reason: String,
    message: String,
    /// By the name of the proxy's Pod.
    lost_devices: BTreeMap<String, Loss>,
}

impl Tailnet {
    pub fn of(cluster: &Cluster) -> Self {
        let unknown =
            |message: String| Self { reason: UNKNOWN.to_owned(), message, lost_devices: BTreeMap::new() };
        let is_checked = !cluster.may_list("leases")
            || cluster.replicas.iter().any(|replica| replica.service == PROVISIONER && replica.alive);
        match cluster.view.get::<ConfigMap>(&cluster.namespace, names::TAILNET_STATUS) {
            None if !cluster.may_list("configmaps") => unknown("you may not list configmaps".to_owned()),
            // The findings of a provisioner that has stopped may be of any age.
            _ if !is_checked => unknown(format!("{PROVISIONER} is down, so nothing checks it")),
            None => unknown(format!("{PROVISIONER} has not checked it yet")),
            Some(ConfigMap { data, .. }) => Self {
                reason: bounded(data.get(REASON).map_or(UNKNOWN, String::as_str)),
                message: bounded(data.get(MESSAGE).map_or("", String::as_str)),
                lost_devices: lost_devices(data).into_iter().map(|(pod, lost)| (pod, lost.state)).collect(),
            },
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![match self.reason.as_str() {
            ACCEPTED => paint(Style::new(), "Tailnet: the credential is accepted"),
            UNKNOWN => paint(CAUTION, &format!("Tailnet: unknown, as {}", self.message)),
            reason => paint(BAD, &format!("Tailnet: {reason}: {}", self.message)),
        }];
        for (loss, heading) in [
            (Loss::Deleted, "Pods whose device was deleted"),
            (Loss::Expired, "Pods whose device has expired"),
            (
                Loss::Missing,
                "Most devices are missing, so check that the credential is for the right tailnet. Pods",
            ),
        ] {
            let pods = self.lost_devices.iter().filter(|(_, state)| **state == loss);
            let pods: Vec<_> = pods.map(|(pod, _)| pod.clone()).collect();
            lines.extend((!pods.is_empty()).then(|| paint(BAD, &format!("{heading}: {}", listed(&pods)))));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tailspan_formats::tailnet_status::LOST_DEVICES;
    use tailspan_proto::{Meta, Object};

    use super::*;

    #[test]
    fn lost_devices_are_named_only_while_a_provisioner_may_be_checking() {
        let lost = json!({"out-1": {"id": "n1", "machineKey": "mkey:00", "podUid": "u", "state": "expired"}});
        let data = [(REASON.into(), ACCEPTED.into()), (LOST_DEVICES.into(), lost.to_string())].into();
        let meta = Some(Meta { name: names::TAILNET_STATUS.into(), ..Meta::default() });
        let view = [Object::from(ConfigMap { meta, data, ..ConfigMap::default() })].into_iter().collect();
        let mut cluster = Cluster { view, unreadable: vec!["leases"], ..Cluster::default() };
        let text = Tailnet::of(&cluster).lines().join("\n");
        assert!(text.contains("is accepted") && text.contains("has expired: out-1"), "{text}");

        cluster.unreadable.clear();
        let text = Tailnet::of(&cluster).lines().join("\n");
        assert!(text.contains("is down") && !text.contains("out-1"), "{text}");
    }
}

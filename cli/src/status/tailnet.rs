//! What the provisioner's last check of a tailnet found. The command itself has no credential.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::Style;
use serde::Serialize;
use tailspan_formats::tailnet_status::{ACCEPTED, Loss, MESSAGE, REASON, lost_devices};
use tailspan_proto::{self as proto, ConfigMap, Kinded, Problem};
use tailspan_resources::{OwningController, names};

use crate::cluster::Cluster;
use crate::output::{BAD, CAUTION, bounded, listed, paint};

const PROVISIONER: &str = OwningController::Provisioner.name();
const UNKNOWN: &str = "Unknown";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tailnet {
    /// Empty for the default one.
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    /// `Accepted`, `Unknown`, or why the tailnet could not be read, such as `BadCredential`.
    reason: String,
    message: String,
    /// By the name of the proxy's Pod.
    lost_devices: BTreeMap<String, Loss>,
}

impl Tailnet {
    pub fn named(cluster: &Cluster) -> Vec<Self> {
        let names = BTreeSet::from_iter(cluster.view.all::<proto::Tailnet>().map(|it| &it.meta().name));
        names.into_iter().map(|name| Self::of(cluster, name)).collect()
    }

    /// `name` is empty for the default one.
    pub fn of(cluster: &Cluster, name: &str) -> Self {
        let finding = |reason: &str, message: &str| Self {
            name: name.to_owned(),
            reason: bounded(reason),
            message: bounded(message),
            lost_devices: BTreeMap::new(),
        };
        let is_checked = !cluster.may_list("leases")
            || cluster.replicas.iter().any(|replica| replica.service == PROVISIONER && replica.alive);
        let errors = cluster.view.get::<proto::Tailnet>("", name).map_or(&[][..], |it| &it.errors);
        match cluster.view.get::<ConfigMap>(&cluster.namespace, &names::tailnet_status_name(name)) {
            // It is not checked, so any findings are about an earlier spec.
            _ if !errors.is_empty() => finding("TailnetInvalid", &Problem::join(errors)),
            None if !cluster.may_list("configmaps") => finding(UNKNOWN, "you may not list configmaps"),
            // The findings of a provisioner that has stopped may be of any age.
            _ if !is_checked => finding(UNKNOWN, &format!("{PROVISIONER} is down, so nothing checks it")),
            None => finding(UNKNOWN, &format!("{PROVISIONER} has not checked it yet")),
            Some(ConfigMap { data, .. }) => Self {
                lost_devices: lost_devices(data).into_iter().map(|(pod, lost)| (pod, lost.state)).collect(),
                ..finding(
                    data.get(REASON).map_or(UNKNOWN, String::as_str),
                    data.get(MESSAGE).map_or("", String::as_str),
                )
            },
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let title = format!("Tailnet {}", self.name);
        let title = title.trim_end();
        let mut lines = vec![match self.reason.as_str() {
            ACCEPTED => paint(Style::new(), &format!("{title}: the credential is accepted")),
            UNKNOWN => paint(CAUTION, &format!("{title}: unknown, as {}", self.message)),
            reason => paint(BAD, &format!("{title}: {reason}: {}", self.message)),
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
        let text = Tailnet::of(&cluster, "").lines().join("\n");
        assert!(text.contains("is accepted") && text.contains("has expired: out-1"), "{text}");

        cluster.unreadable.clear();
        let text = Tailnet::of(&cluster, "").lines().join("\n");
        assert!(text.contains("is down") && !text.contains("out-1"), "{text}");
    }
}

//! What an egress proxy forwards to, and when it looks a target's name up again.

use anyhow::Result;

use super::{Files, Proxy, below, crash};
use crate::node::Report;
use crate::node::egress::Rules;
use crate::tailnet::Device;

impl Proxy {
    /// For a standalone proxy.
    pub(super) fn follow_target(&mut self) {
        let addresses = match (self.env.get("TS_TAILNET_TARGET_IP"), self.env.get("TS_TAILNET_TARGET_FQDN")) {
            (Some(ip), _) => Some(Vec::from_iter(ip.parse().ok())),
            (None, Some(name)) => self.host.tailnet.resolve(name),
            (None, None) => return,
        };
        match addresses {
            Some(addresses) => drop(self.host.state.lock().targets.insert(self.pod.clone(), addresses)),
            None => self.targets.stopped_following = true,
        }
    }

    /// For a group's proxy. It syncs when a file changes, or when a device has a name that resolved before to
    /// other addresses. A name that vanishes, first appears or passes to a Service causes no sync.
    pub(super) fn sync_egress(&mut self, device: &Device, files: &Files, is_connected: bool) -> Result<()> {
        let Some(folder) = self.env.get("TS_EGRESS_PROXIES_CONFIG_PATH") else { return Ok(()) };
        let (folder, tailnet, known) = (below(files, folder), &self.host.tailnet, &self.targets.resolved);
        let has_moved =
            |(name, old): (&String, _)| tailnet.resolve_device(name).is_some_and(|new| &new != old);
        if self.targets.synced.as_ref() == Some(&folder) && !(is_connected && known.iter().any(has_moved)) {
            return Ok(());
        }
        let file = folder.get("egress-services").map_or("", String::as_str);
        let resolve =
            |name: &str| if is_connected { tailnet.resolve(name) } else { known.get(name).cloned() };
        let rules = Rules::build(file, &device.addresses, self.uses_iptables(), resolve)
            .map_err(|error| crash(format!("egress-services: {error}")))?;
        let status = rules.status(self.env.get("POD_IPS").or(self.env.get("POD_IP")).unwrap_or_default());
        let previous = self.stored.get("egress-services").cloned().flatten();
        let text = status.to_string();
        if previous.map_or(!rules.is_empty(), |previous| previous != text) {
            self.store("egress-services", Some(text));
            let report = Report { pod: self.pod.clone(), pod_uid: self.pod_uid.clone(), status };
            self.host.state.lock().reports.push(report);
        }
        self.targets.resolved.extend(rules.resolved);
        self.targets.synced = Some(folder);
        Ok(())
    }

    fn uses_iptables(&self) -> bool {
        match self.env.get("TS_DEBUG_FIREWALL_MODE") {
            Some("nftables") => false,
            Some("auto") => self.host.state.lock().lacks_nftables,
            _ => true,
        }
    }
}

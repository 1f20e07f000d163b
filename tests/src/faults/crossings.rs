//! What must hold between tailnets.

use std::collections::BTreeSet;

use crate::Tailnet;
use crate::tailnet::Device;

/// Every device that a tailnet has or had.
pub(super) fn devices_ever(tailnet: &Tailnet) -> Vec<Device> {
    [tailnet.devices(), tailnet.deleted_devices()].concat()
}

/// Finds calls about a device that went to a tailnet which never had it.
#[derive(Default)]
pub(super) struct Crossings {
    /// By tailnet.
    calls_checked: Vec<usize>,
}

impl Crossings {
    /// Judges the calls that are new since the last time.
    pub(super) fn check(&mut self, tailnets: &[Tailnet]) -> Vec<String> {
        self.calls_checked.resize(tailnets.len(), 0);
        let devices = Vec::from_iter(tailnets.iter().map(devices_ever));
        let mut violations = BTreeSet::new();
        for ((tailnet, own), checked) in tailnets.iter().zip(&devices).zip(&mut self.calls_checked) {
            let calls = tailnet.calls_after(*checked);
            *checked += calls.len();
            for call in calls {
                let is_named = |device: &&Device| call.path.split('/').any(|part| part == device.id);
                let stray =
                    devices.iter().flatten().find(is_named).filter(|_| !own.iter().any(|it| is_named(&it)));
                violations.extend(stray.map(|device| {
                    format!("a {} for {} went to the tailnet {}", call.method, device.name, tailnet.domain())
                }));
            }
        }
        Vec::from_iter(violations)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_call_for_another_tailnets_device_is_a_violation_even_if_it_fails() -> anyhow::Result<()> {
        let tailnets = [Tailnet::start().await?, Tailnet::start().await?];
        let device = tailnets[1].register("far", &tailnets[1].issue_private_key(), "tag:k8s", "far-0")?;
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        let mut crossings = Crossings::default();
        for (tailnet, violations) in [(&tailnets[1], 0), (&tailnets[0], 1)] {
            http.delete(format!("{}/api/v2/device/{}", tailnet.url(), device.id)).send().await?;
            assert_eq!(crossings.check(&tailnets).len(), violations);
        }
        Ok(())
    }
}

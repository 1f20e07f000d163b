//! Where a Recorder, a PeerRelay or an API server proxy is reached.

use serde::de::DeserializeOwned;
use tailspan_proto::{Kind, Kinded, ManagedService, ObjectKey, PeerRelay, ProxyGroup, ProxySecret, Recorder};
use tailspan_resources::{PeerRelayStatus, ProxyGroupStatus, RecorderSpec, RecorderStatus, names};

use super::Explainer;
use super::step::{State, Step};
use crate::output::listed;

/// A PeerRelay with more is invalid, and may ask for billions.
const MOST_REPLICAS: u32 = 256;

impl Explainer<'_> {
    pub(super) fn endpoint_steps(&self, key: &ObjectKey) -> Vec<Step> {
        let relay = self.get(key).map(|relay| self.load_balancers(key, relay));
        let url = self.get::<ProxyGroup>(key).and_then(|it| parsed::<ProxyGroupStatus>(&it.status_json).url);
        let recorder = self.get(key).map(recorder_steps).unwrap_or_default();
        relay.into_iter().chain(url.map(|url| Step::done("URL", url))).chain(recorder).collect()
    }

    /// Whether it is a group whose one Pod has the name of the Tailscale operator's device. One that has served
    /// under a Tailscale Service stays there.
    pub fn stands_in_for_the_operator(&self, key: &ObjectKey) -> bool {
        self.get::<ProxyGroup>(key).is_some_and(|group| {
            let (namespace, name) = (&self.cluster.namespace, &key.name);
            let is_first = |it: &ProxySecret| it.meta().name == format!("{name}-0");
            !group.operator_hostname.is_empty()
                && !group.meta().has_finalizer(names::API_SERVER_FINALIZER)
                && !self.view.contains(&ObjectKey::new(Kind::StatefulSet, namespace, name))
                && !self.children(key).any(is_first)
        })
    }

    fn load_balancers(&self, key: &ObjectKey, relay: &PeerRelay) -> Step {
        let endpoints = parsed::<PeerRelayStatus>(&relay.status_json).endpoints;
        let namespace = &self.cluster.namespace;
        let step = |ordinal: u32| {
            let name = format!("{}-{ordinal}", names::relay_name(&key.name));
            let (step, service) =
                (format!("Service {name}"), self.view.get::<ManagedService>(namespace, &name));
            let own = endpoints.iter().filter(|it| it.replica == ordinal.cast_signed());
            let own = Vec::from_iter(own.map(|it| format!("{} (UDP {})", it.address, it.port)));
            let (why, fix) = match service.map(|it| it.addresses.first()) {
                None => return self.waiting(&step, &format!("{step} has not been created yet"), key),
                Some(_) if !own.is_empty() => return Step::done(step, own.join(", ")),
                Some(None) => (
                    format!("{step} has no public address yet"),
                    format!(
                        "if it lasts, see what its load balancer does: kubectl -n {namespace} describe service {name}"
                    ),
                ),
                Some(Some(address)) if address.ip.is_empty() => (
                    format!("the name {} of {step} has not been resolved yet", address.hostname),
                    "if it lasts, check that the provisioner runs, and that its Pod can resolve that name"
                        .to_owned(),
                ),
                Some(Some(_)) => {
                    return self.waiting(
                        &step,
                        &format!("the relay has yet to get the address of {step}"),
                        key,
                    );
                }
            };
            Step::new(step, State::Waiting, why, fix)
        };
        Step::chain("load balancers", (0..relay.replicas.min(MOST_REPLICAS)).map(step).collect())
    }
}

fn recorder_steps(recorder: &Recorder) -> Vec<Step> {
    let spec: RecorderSpec = parsed(&recorder.spec_json);
    let storage = match spec.s3() {
        Some(s3) => {
            let [bucket, endpoint] = [&s3.bucket, &s3.endpoint].map(|it| it.as_deref().unwrap_or_default());
            format!("bucket {bucket} at {endpoint}")
        }
        None => "in the Pod, so the recordings end with it".to_owned(),
    };
    let devices = parsed::<RecorderStatus>(&recorder.status_json).devices;
    let urls = Vec::from_iter(devices.into_iter().filter_map(|it| it.url));
    let page = (spec.enable_ui == Some(true) && !urls.is_empty()).then(|| Step::done("URL", listed(&urls)));
    [Step::done("storage", storage)].into_iter().chain(page).collect()
}

fn parsed<T: DeserializeOwned + Default>(json: &str) -> T {
    serde_json::from_str(json).unwrap_or_default()
}

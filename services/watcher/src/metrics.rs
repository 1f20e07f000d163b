//! What the watcher counts.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use tailspan_proto::{Change, Kinded, Tailnet, is_true};
use tailspan_resources::names;
use tailspan_telemetry::Metrics;

type By<M> = Family<[(&'static str, &'static str); 1], M>;

#[derive(Clone, Default)]
pub struct WatcherMetrics {
    pub objects: By<Gauge>,
    pub changes: By<Counter>,
    pub undecodable: By<Counter>,
    pub watch_errors: By<Counter>,
    pub unreadable_namespaces: By<Gauge>,
    tailnet_ready: Family<[(&'static str, String); 1], Gauge>,
    pub subscribers: Gauge,
    pub refusals: By<Counter>,
}

impl WatcherMetrics {
    pub fn register(metrics: &Metrics) -> Self {
        let counter = |name, help| metrics.register(name, help, By::<Counter>::default());
        let gauge = |name, help| metrics.register(name, help, By::<Gauge>::default());
        let unreadable = "Watched namespaces that the watcher may not read, by resource";
        Self {
            objects: gauge("watcher_objects", "Objects held, by kind"),
            changes: counter("watcher_changes", "Changes published, by kind"),
            undecodable: counter(
                "watcher_undecodable",
                "Objects skipped because they did not decode, by resource",
            ),
            watch_errors: counter("watcher_watch_errors", "Failed lists and watches, by resource"),
            unreadable_namespaces: gauge("watcher_unreadable_namespaces", unreadable),
            refusals: counter("watcher_refusals", "Subscriptions refused, by reason"),
            subscribers: metrics.register("watcher_subscribers", "Open subscriptions", Gauge::default()),
            tailnet_ready: metrics.register(
                "watcher_tailnet_ready",
                "1 if a Tailnet is Ready",
                Family::default(),
            ),
        }
    }

    /// Only the watcher sees every Tailnet, whichever replica of the provisioner checks it.
    pub fn follow_tailnet(&self, change: &Change) {
        let Some(tailnet) = change.object.as_ref().and_then(Tailnet::from_object) else { return };
        let label = [("tailnet", tailnet.meta().name.clone())];
        if change.removed {
            self.tailnet_ready.remove(&label);
        } else {
            self.tailnet_ready
                .get_or_create(&label)
                .set(is_true(&tailnet.conditions, names::TAILNET_READY).into());
        }
    }
}

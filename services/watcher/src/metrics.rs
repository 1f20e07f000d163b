//! What the watcher counts.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use tailspan_telemetry::Metrics;

type By<M> = Family<[(&'static str, &'static str); 1], M>;

#[derive(Clone, Default)]
pub struct WatcherMetrics {
    pub objects: By<Gauge>,
    pub changes: By<Counter>,
    pub undecodable: By<Counter>,
    pub watch_errors: By<Counter>,
    pub unreadable_namespaces: By<Gauge>,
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
        }
    }
}

//! What the watcher counts.

use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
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
        Self {
            objects: metrics.register("watcher_objects", "Objects held, by kind", By::default()),
            changes: metrics.register("watcher_changes", "Changes published, by kind", By::default()),
            undecodable: metrics.register(
                "watcher_undecodable",
                "Objects skipped because they did not decode, by resource",
                By::default(),
            ),
            watch_errors: metrics.register(
                "watcher_watch_errors",
                "Failed lists and watches, by resource",
                By::default(),
            ),
            unreadable_namespaces: metrics.register(
                "watcher_unreadable_namespaces",
                "Watched namespaces that the watcher may not read, by resource",
                By::default(),
            ),
            refusals: metrics.register("watcher_refusals", "Subscriptions refused, by reason", By::default()),
            subscribers: metrics.register("watcher_subscribers", "Open subscriptions", Gauge::default()),
        }
    }
}

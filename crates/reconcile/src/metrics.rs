//! What the loop and the writer count. No label holds an object's name.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Metric;
use tailspan_normalize::Resource;
use tailspan_proto::Kind;
use tailspan_telemetry::Metrics;

use crate::plan::failure::Failure;

type By<const N: usize, M> = Family<[(&'static str, &'static str); N], M>;
type ByText<M> = Family<[(&'static str, String); 3], M>;
type HistogramByKind = Family<[(&'static str, &'static str); 1], Histogram, fn() -> Histogram>;

pub struct LoopMetrics {
    reconciles: By<2, Counter>,
    errors: By<2, Counter>,
    writes: By<3, Counter>,
    reads: By<2, Counter>,
    objects: ByText<Gauge>,
    differences: ByText<Counter>,
    reconcile_seconds: HistogramByKind,
    change_to_ready_seconds: HistogramByKind,
    pub stream_lag_seconds: Histogram,
    pub stream_synced: Gauge,
    pub queue_depth: Gauge,
    pub queue_age_seconds: Gauge<f64, AtomicU64>,
    pub keys_owned: Gauge,
    pub keys_differing: Gauge,
}

/// From 1 ms to 9 minutes.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 3.0, 13))
}

fn add<M: Metric + Clone + Default>(metrics: &Metrics, name: &str, help: &str) -> M {
    metrics.register(name, help, M::default())
}

impl LoopMetrics {
    pub fn register(m: &Metrics) -> Self {
        let by_kind = |name, help| m.register(name, help, HistogramByKind::new_with_constructor(seconds));
        Self {
            reconciles: add(m, "reconciles", "Plans run, by kind and result"),
            errors: add(m, "reconcile_errors", "Plans that failed, by kind and reason"),
            writes: add(m, "writes", "Writes to Kubernetes, by verb, resource and result"),
            reads: add(m, "direct_reads", "Reads past the stream, by resource and result"),
            objects: add(m, "objects", "Owned objects, by kind, condition and status"),
            differences: add(
                m,
                "shadow_differences",
                "Fields that a shadow replica would change, by verb, resource and field",
            ),
            reconcile_seconds: by_kind("reconcile_seconds", "Time to carry out a plan"),
            change_to_ready_seconds: by_kind(
                "change_to_ready_seconds",
                "Time from a change that needed work until its object was ready",
            ),
            stream_lag_seconds: m.register(
                "stream_lag_seconds",
                "Time from the watcher to this view",
                seconds(),
            ),
            stream_synced: add(m, "stream_synced", "1 while the view follows a watcher"),
            queue_depth: add(m, "queue_depth", "Keys that are due and not started"),
            queue_age_seconds: add(m, "queue_age_seconds", "Wait of the oldest due key"),
            keys_owned: add(m, "keys_owned", "Keys that this replica is in charge of"),
            keys_differing: add(
                m,
                "shadow_keys_differing",
                "Keys for which a shadow replica would write now",
            ),
        }
    }

    pub fn count_ready(&self, kind: Kind, since_change: Duration) {
        self.change_to_ready_seconds
            .get_or_create(&[("kind", kind.name())])
            .observe(since_change.as_secs_f64());
    }

    pub fn count_quiet_reconcile(&self, kind: Kind) {
        self.reconciles.get_or_create(&[("kind", kind.name()), ("result", "quiet")]).inc();
    }

    pub fn count_reconcile(&self, kind: Kind, result: &Result<(), Failure>, took: Duration) {
        self.reconcile_seconds.get_or_create(&[("kind", kind.name())]).observe(took.as_secs_f64());
        let result = match result {
            Ok(()) => "done",
            Err(Failure::Stale) => "stale",
            Err(Failure::Disowned) => "disowned",
            Err(Failure::Fault(fault)) => {
                self.errors.get_or_create(&[("kind", kind.name()), ("reason", fault.reason)]).inc();
                "error"
            }
        };
        self.reconciles.get_or_create(&[("kind", kind.name()), ("result", result)]).inc();
    }

    pub fn count_request(&self, verb: &'static str, resource: Resource, result: &'static str) {
        let [resource, result] = [("resource", resource.plural()), ("result", result)];
        if verb == "get" {
            self.reads.get_or_create(&[resource, result]).inc();
        } else {
            self.writes.get_or_create(&[("verb", verb), resource, result]).inc();
        }
    }

    pub fn count_difference(&self, verb: &str, resource: &str, field: &str) {
        let labels = [("verb", verb), ("resource", resource), ("field", field)];
        self.differences.get_or_create(&labels.map(|(name, value)| (name, value.to_owned()))).inc();
    }

    pub fn count_objects(&self, kind: Kind, readiness: &[(String, String)], change: i64) {
        for (condition, status) in readiness {
            let labels = [
                ("kind", kind.name().to_owned()),
                ("condition", condition.clone()),
                ("status", status.clone()),
            ];
            self.objects.get_or_create(&labels).inc_by(change);
        }
    }
}

//! What the loop and the writer count. No label holds an object's name.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::{
    counter::Counter,
    family::Family,
    gauge::Gauge,
    histogram::{Histogram, exponential_buckets},
};
use tailspan_normalize::Resource;
use tailspan_proto::Kind;
use tailspan_telemetry::Metrics;

use crate::{Failure, writer::request::Reply};

type By<const N: usize, M> = Family<[(&'static str, &'static str); N], M>;
type ByText<M> = Family<[(&'static str, String); 3], M>;
type HistogramByKind = Family<[(&'static str, &'static str); 1], Histogram, fn() -> Histogram>;

#[derive(Clone)]
pub struct LoopMetrics {
    reconciles: By<2, Counter>,
    errors: By<2, Counter>,
    writes: By<3, Counter>,
    reads: By<2, Counter>,
    objects: ByText<Gauge>,
    differences: ByText<Counter>,
    pub reconcile_seconds: HistogramByKind,
    pub change_to_ready_seconds: HistogramByKind,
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

impl LoopMetrics {
    pub fn register(metrics: &Metrics) -> Self {
        let by_kind = || HistogramByKind::new_with_constructor(seconds);
        Self {
            reconciles: metrics.register("reconciles", "Plans run, by kind and result", Family::default()),
            errors: metrics.register(
                "reconcile_errors",
                "Plans that failed, by kind and reason",
                Family::default(),
            ),
            writes: metrics.register(
                "writes",
                "Writes to Kubernetes, by verb, resource and result",
                Family::default(),
            ),
            reads: metrics.register(
                "direct_reads",
                "Reads past the stream, by resource and result",
                Family::default(),
            ),
            objects: metrics.register(
                "objects",
                "Owned objects, by kind, condition and status",
                Family::default(),
            ),
            differences: metrics.register(
                "shadow_differences",
                "Fields that a shadow replica would change, by verb, resource and field",
                Family::default(),
            ),
            reconcile_seconds: metrics.register("reconcile_seconds", "Time to carry out a plan", by_kind()),
            change_to_ready_seconds: metrics.register(
                "change_to_ready_seconds",
                "Time from a change that needed work until its object was ready",
                by_kind(),
            ),
            stream_lag_seconds: metrics.register(
                "stream_lag_seconds",
                "Time from the watcher to this view",
                seconds(),
            ),
            stream_synced: metrics.register(
                "stream_synced",
                "1 while the view follows a watcher",
                Gauge::default(),
            ),
            queue_depth: metrics.register(
                "queue_depth",
                "Keys that are due and not started",
                Gauge::default(),
            ),
            queue_age_seconds: metrics.register(
                "queue_age_seconds",
                "Wait of the oldest due key",
                Gauge::default(),
            ),
            keys_owned: metrics.register(
                "keys_owned",
                "Keys that this replica is in charge of",
                Gauge::default(),
            ),
            keys_differing: metrics.register(
                "shadow_keys_differing",
                "Keys for which a shadow replica would write now",
                Gauge::default(),
            ),
        }
    }

    pub fn count_quiet_reconcile(&self, kind: Kind) {
        self.reconciles.get_or_create(&[("kind", kind.name()), ("result", "quiet")]).inc();
    }

    pub fn count_reconcile(&self, kind: Kind, result: &Result<(), Failure>) {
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

    pub fn count_request(&self, verb: &'static str, resource: Resource, result: &Result<Reply, Failure>) {
        let result = match result {
            Ok(Reply::Object(_)) => "ok",
            Ok(Reply::Missing) => "missing",
            Ok(Reply::Conflict) => "conflict",
            Err(_) => "error",
        };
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

    pub fn count_objects(&self, kind: Kind, standing: &[(String, String)], change: i64) {
        for (condition, status) in standing {
            let labels = [
                ("kind", kind.name().to_owned()),
                ("condition", condition.clone()),
                ("status", status.clone()),
            ];
            self.objects.get_or_create(&labels).inc_by(change);
        }
    }
}

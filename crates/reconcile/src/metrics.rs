//! What the loop and the writer count. No label holds an object's name.

use std::sync::atomic::AtomicU64;
use std::time::{Duration, SystemTime};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::exemplar::HistogramWithExemplars;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Metric;
use tailspan_normalize::Resource;
use tailspan_proto::{Kind, ObjectKey};
use tailspan_telemetry::Metrics;

use crate::plan::failure::Failure;
use crate::work::{ChangeRecord, Outcome};

type By<const N: usize, M> = Family<[(&'static str, &'static str); N], M>;
type ByText<M> = Family<[(&'static str, String); 3], M>;
type HistogramByKind = Family<[(&'static str, &'static str); 1], Histogram, fn() -> Histogram>;
type Traced = HistogramWithExemplars<[(&'static str, String); 1]>;
type TracedByKind = Family<[(&'static str, &'static str); 1], Traced, fn() -> Traced>;

/// Finest around the objective of 5 s.
const CHANGE_BUCKETS: [f64; 17] =
    [0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 7.5, 10.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0];

pub struct LoopMetrics {
    reconciles: By<2, Counter>,
    errors: By<2, Counter>,
    writes: By<3, Counter>,
    reads: By<2, Counter>,
    objects: ByText<Gauge>,
    differences: ByText<Counter>,
    reconcile_seconds: HistogramByKind,
    change_to_ready_seconds: TracedByKind,
    change_work_seconds: TracedByKind,
    changes: By<2, Counter>,
    not_ready: Family<[(&'static str, String); 2], Gauge>,
    pub oldest_change_seconds: Gauge<f64, AtomicU64>,
    pub stream_lag_seconds: Histogram,
    pub stream_synced: Gauge,
    pub stream_objects: Gauge,
    pub stream_selectors: Gauge,
    pub queue_depth: Gauge,
    pub queue_age_seconds: Gauge<f64, AtomicU64>,
    pub keys_owned: Gauge,
    pub keys_differing: Gauge,
    pub objects_owned: Gauge,
    pub objects_compared: Gauge,
    pub objects_differing: Gauge,
    pub objects_rewritten: Gauge,
    pub objects_failing: Gauge,
    pub objects_looping: Gauge,
    pub compared_changes: Counter,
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
        let buckets: fn() -> Traced = || Traced::new(CHANGE_BUCKETS.into_iter());
        let traced = |name, help| m.register(name, help, TracedByKind::new_with_constructor(buckets));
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
            change_to_ready_seconds: traced(
                "change_to_ready_seconds",
                "Time from a change that needed work until its object was ready",
            ),
            change_work_seconds: traced(
                "change_work_seconds",
                "The part of a change's time that was this replica's own, without waits for proxies or an owner",
            ),
            changes: add(m, "changes", "Changes that needed work, by kind and result"),
            not_ready: add(m, "objects_not_ready", "Owned objects that are not ready, by kind and namespace"),
            oldest_change_seconds: add(m, "oldest_change_seconds", "Age of the oldest unfinished change"),
            objects_owned: add(m, "objects_owned", "Users' objects that this replica is in charge of"),
            objects_compared: add(
                m,
                "objects_compared",
                "Users' objects that this replica plans beside their owner",
            ),
            objects_differing: add(
                m,
                "objects_differing",
                "Keys that their owner has left otherwise than this replica would",
            ),
            objects_rewritten: add(
                m,
                "objects_rewritten",
                "Settled keys that this canary wrote to on taking them over",
            ),
            objects_failing: add(m, "objects_failing", "Keys whose plans keep failing"),
            objects_looping: add(
                m,
                "objects_looping",
                "Keys that are written to over and over without a cause",
            ),
            compared_changes: add(
                m,
                "compared_changes",
                "Changes that this replica has followed beside their owner",
            ),
            stream_lag_seconds: m.register(
                "stream_lag_seconds",
                "Time from the watcher to this view",
                seconds(),
            ),
            stream_synced: add(m, "stream_synced", "1 while the view follows a watcher"),
            stream_objects: add(m, "stream_objects", "Objects in the replica's view"),
            stream_selectors: add(m, "stream_selectors", "Selectors that the replica has given the watcher"),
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

    /// A trace that was not sampled is in no backend, so it makes no exemplar.
    pub fn count_change(&self, kind: Kind, change: &ChangeRecord, is_sampled: bool) {
        let kind = ("kind", kind.name());
        self.changes.get_or_create(&[kind, ("result", change.outcome.name())]).inc();
        let observe = |histogram: &TracedByKind, seconds| {
            let exemplar = change.trace_id.clone().filter(|_| is_sampled).map(|id| [("trace_id", id)]);
            histogram.get_or_create(&[kind]).observe(seconds, exemplar, Some(SystemTime::now()));
        };
        observe(&self.change_work_seconds, change.work_seconds);
        if change.outcome == Outcome::Ready {
            observe(&self.change_to_ready_seconds, change.seconds);
        }
    }

    pub fn count_not_ready(&self, key: &ObjectKey, change: i64) {
        if change == 0 {
            return;
        }
        let labels = [("kind", key.kind.name().to_owned()), ("object_namespace", key.namespace.clone())];
        let count = self.not_ready.get_or_create(&labels).inc_by(change) + change;
        // Namespaces come and go.
        if count == 0 {
            self.not_ready.remove(&labels);
        }
    }

    pub fn count_quiet_reconcile(&self, kind: Kind) {
        self.reconciles.get_or_create(&[("kind", kind.name()), ("result", "quiet")]).inc();
    }

    pub fn count_reconcile(
        &self,
        kind: Kind,
        result: &Result<(), Failure>,
        is_blameless: bool,
        took: Duration,
    ) {
        self.reconcile_seconds.get_or_create(&[("kind", kind.name())]).observe(took.as_secs_f64());
        let result = match result {
            Ok(()) => "done",
            Err(Failure::Stale) => "stale",
            Err(Failure::Disowned) => "disowned",
            Err(Failure::Fault(fault)) => {
                self.errors.get_or_create(&[("kind", kind.name()), ("reason", fault.reason)]).inc();
                if is_blameless { "blocked" } else { "error" }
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

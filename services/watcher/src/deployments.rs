//! Exports the replica counts of Tailspan's own Deployments and the nameserver's, as a Pod that never starts
//! exports nothing itself. The chart's Deployments are no part of the stream, so this has a watch of its own.

use std::collections::BTreeMap;

use futures::StreamExt;
use kube::core::DynamicObject;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Client, ResourceExt};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use tailspan_normalize::WithoutManagedFields;
use tailspan_resources::{Resource, Selection, names};
use tailspan_telemetry::Metrics;

type Gauges = Family<[(&'static str, String); 2], Gauge>;

/// The values of the label `state`. An outdated Pod is from an earlier template: while it runs, a Deployment
/// whose new Pod cannot start has as many ready replicas as it wants.
const STATES: [&str; 3] = ["wanted", "ready", "outdated"];

/// How many replicas are in each of [`STATES`].
type Replicas = [i64; 3];

pub fn export(client: Client, namespace: &str, metrics: &Metrics) {
    let help = "Replicas of Tailspan's and the nameserver's Deployments, by state";
    let gauges = metrics.register("watcher_deployment_replicas", help, Gauges::default());
    let mut counts = Counts { gauges, shown: BTreeMap::new(), listed: BTreeMap::new() };
    let selection =
        Selection { resource: Resource::Deployment, namespace: Some(namespace.to_owned()), name: None };
    let mut events =
        watcher::watcher(selection.api(client), watcher::Config::default()).default_backoff().boxed();
    tokio::spawn(async move {
        // The stream's watch of Deployments fails for the same causes, and reports them.
        while let Some(event) = events.next().await {
            event.into_iter().for_each(|event| counts.handle(event));
        }
    });
}

struct Counts {
    gauges: Gauges,
    shown: BTreeMap<String, Replicas>,
    /// Seen in the list that is under way.
    listed: BTreeMap<String, Replicas>,
}

impl Counts {
    fn handle(&mut self, event: Event<WithoutManagedFields>) {
        match event {
            Event::Init => self.listed.clear(),
            Event::InitApply(WithoutManagedFields(object)) => {
                self.listed.extend(replicas(&object).map(|replicas| (object.name_any(), replicas)));
            }
            Event::InitDone => {
                for name in Vec::from_iter(self.shown.keys().chain(self.listed.keys()).cloned()) {
                    self.show(&name, self.listed.get(&name).copied());
                }
            }
            Event::Apply(WithoutManagedFields(object)) => self.show(&object.name_any(), replicas(&object)),
            Event::Delete(WithoutManagedFields(object)) => self.show(&object.name_any(), None),
        }
    }

    fn show(&mut self, name: &str, replicas: Option<Replicas>) {
        let series = STATES.map(|state| [("deployment", name.to_owned()), ("state", state.to_owned())]);
        if let Some(replicas) = replicas {
            self.shown.insert(name.to_owned(), replicas);
            for (labels, count) in series.iter().zip(replicas) {
                self.gauges.get_or_create(labels).set(count);
            }
        } else if self.shown.remove(name).is_some() {
            for labels in &series {
                self.gauges.remove(labels);
            }
        }
    }
}

/// `None` for a Deployment that is not ours, or is being deleted.
fn replicas(object: &DynamicObject) -> Option<Replicas> {
    let is_of_the_chart = object.labels().get("app.kubernetes.io/part-of").is_some_and(|it| it == "tailspan");
    let is_nameserver = matches!(object.name_any().strip_prefix(names::NAMESERVER), Some("" | "-canary"));
    let count = |part: &str, field: &str| object.data[part][field].as_i64().unwrap_or(0);
    ((is_of_the_chart || is_nameserver) && object.metadata.deletion_timestamp.is_none()).then(|| {
        let outdated = count("status", "replicas").saturating_sub(count("status", "updatedReplicas"));
        [count("spec", "replicas"), count("status", "readyReplicas"), outdated]
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn deployment(name: &str, part_of: &str, status: &Value) -> WithoutManagedFields {
        let metadata = json!({"name": name, "labels": {"app.kubernetes.io/part-of": part_of}});
        let object = json!({"metadata": metadata, "spec": {"replicas": 1}, "status": status});
        WithoutManagedFields(serde_json::from_value(object).unwrap())
    }

    #[test]
    fn a_new_version_that_cannot_start_shows_beside_the_ready_pod_that_it_should_replace() {
        let stuck = json!({"replicas": 2, "updatedReplicas": 1, "readyReplicas": 1});
        assert_eq!(replicas(&deployment("tailspan-dns-canary", "tailspan", &stuck).0), Some([1, 1, 1]));
        assert_eq!(replicas(&deployment("nameserver-canary", "", &json!({})).0), Some([1, 0, 0]));
        assert_eq!(replicas(&deployment("nameserver-of-mine", "shop", &stuck).0), None);
    }

    #[test]
    fn a_deployment_that_was_deleted_or_is_missing_from_a_new_list_loses_its_series() {
        let metrics = Metrics::default();
        let gauges = metrics.register("replicas", "", Gauges::default());
        let mut counts = Counts { gauges, shown: BTreeMap::new(), listed: BTreeMap::new() };
        let ours = |name| deployment(name, "tailspan", &json!({}));
        let mut after = |events: Vec<_>| {
            events.into_iter().for_each(|event| counts.handle(event));
            ["a", "b", "c"].map(|name| metrics.encode().unwrap().contains(&format!("deployment=\"{name}\"")))
        };
        assert_eq!(after(vec![Event::Apply(ours("a")), Event::Apply(ours("b"))]), [true, true, false]);
        assert_eq!(after(vec![Event::Delete(ours("a"))]), [false, true, false]);
        assert_eq!(
            after(vec![Event::Init, Event::InitApply(ours("c")), Event::InitDone]),
            [false, false, true]
        );
    }
}

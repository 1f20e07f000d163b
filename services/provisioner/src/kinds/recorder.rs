//! Recorders.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use serde_json::json;
use tailspan_children::naming::child_metadata;
use tailspan_formats::recorder::Description;
use tailspan_proto::{Kinded, Problem, ProxySecret, Recorder};
use tailspan_reconcile::{Event, Fault, NotReady, Ref};
use tailspan_resources::{RecorderDevice, RecorderSpec, RecorderStatus, names};

use crate::lifecycle::{self, ParentController};
use crate::model::{Args, Change, Class, Plan, class};
use crate::programs;
use crate::status::{self, Readiness, Reasons};
use crate::workload::{Context, Hostname, Layout, Workload, devices, remove_all, replicas_wanted, secrets};

const READY: Reasons = Reasons {
    ready: "RecorderCreated",
    pending: "RecorderCreating",
    invalid: "RecorderInvalid",
    no_tailnet: Some("RecorderTailnetUnavailable"),
};
const ACCOUNT: &str = "spec.statefulSet.pod.serviceAccount";
/// A device can be renamed on the tailnet, and a recorder would not say so.
const DESCRIBE_INTERVAL: Duration = Duration::from_secs(300);
const RENAME_INTERVAL: Duration = Duration::from_secs(20);

impl ParentController for Recorder {
    const LAYOUT: Layout = Layout::Recorder;

    fn plan(&self, cx: &Context, plan: &mut Plan) {
        label_secrets(cx, self, plan);
        if !self.meta().deleting {
            lifecycle::serve(cx, self, plan);
        } else if remove_all(cx, plan) {
            status::drop_finalizer(cx, self, plan);
        }
    }

    fn admit<'w>(&'w self, cx: &'w Context, plan: &mut Plan) -> Result<Workload<'w>, NotReady> {
        // PROXY_TAGS is for proxies. The tailnet's policy names recorders by their tags.
        static DEFAULT_TAGS: LazyLock<[String; 1]> = LazyLock::new(|| [Args::DEFAULT_TAGS.to_owned()]);
        // The watcher passes on only specs that decode.
        let spec: RecorderSpec = serde_json::from_str(&self.spec_json).unwrap_or_default();
        let (class, account) = (Class::of_recorder(&spec), spec.pod().service_account.unwrap_or_default());
        let renamed =
            |it: Problem| Problem::new(it.field.replace("tailscaleContainer", "container"), it.message);
        let mut problems = self.errors.clone();
        problems.extend(class.problems().into_iter().map(renamed));
        problems.extend(class::annotation_problems(&format!("{ACCOUNT}.annotations"), &account.annotations));
        if !problems.is_empty() {
            return Err(NotReady::invalid(READY.invalid, Problem::join(&problems)));
        }
        let (hostname, program) =
            (Hostname::Prefix(self.meta().name.clone()), Box::new(programs::Recorder(spec)));
        let mut workload = Workload::new(cx, self, class, hostname, program);
        (workload.replicas, workload.account_annotations) = (self.replicas, account.annotations);
        workload.own_account = account.name.filter(|name| !name.is_empty()).unwrap_or(workload.own_account);
        if workload.own_tags.is_empty() {
            workload.own_tags = &*DEFAULT_TAGS;
        }
        plan.ensured_events.extend(fixed_labels(self, &workload));
        Ok(workload)
    }

    /// A recorder offers nothing that an edit could take away.
    fn narrow(&self, _: &Context, _: &mut Plan) {}

    fn publish(&self, cx: &Context, workload: &Workload, plan: &mut Plan) -> Readiness {
        // What the Tailscale operator published stays until every device has been read.
        let described: Option<Vec<_>> =
            workload.replicas().filter_map(|it| it.logged_in()).map(device).collect();
        if described.is_none() {
            plan.wait_for("the device's name and addresses");
        }
        if let Some(described) = described.filter(|_| !cx.children.has_unlabelled_set()) {
            let listed = described.into_iter().filter(|it| !it.hostname.is_empty());
            let by_hostname: BTreeMap<_, _> = listed.map(|it| (it.hostname.clone(), it)).collect();
            let fields =
                RecorderStatus { conditions: Vec::new(), devices: by_hostname.into_values().collect() };
            status::set_fields(self, &self.status_json, &json!(fields), plan);
        }
        Ok(format!("the recorder is StatefulSet {}/{}", cx.scope.namespace(), workload.name))
    }

    fn set_ready(&self, cx: &Context, readiness: Readiness, plan: &mut Plan) {
        plan.set_conditions(cx.scope, self, &[], vec![READY.condition::<Self>(readiness)]);
    }

    fn upkeep(cx: &Context, plan: &mut Plan) {
        for replica in cx.children.replicas.values().copied().filter(|_| cx.has_a_tailnet()) {
            let Some(state) = replica.logged_in() else { continue };
            let awaits_a_name = replica.annotation(names::AWAITS_NAME).is_some();
            let interval = if awaits_a_name { RENAME_INTERVAL } else { DESCRIBE_INTERVAL };
            let (is_due, held) = (cx.scope.every(&state.meta().name, interval), description(state));
            if is_due || held.is_none() {
                plan.effect(devices::change(cx, replica, Change::Describe { state: Ref::to(state), held }));
            }
        }
    }

    fn report(&self, cx: &Context, fault: &Fault, plan: &mut Plan) {
        let spec: RecorderSpec = serde_json::from_str(&self.spec_json).unwrap_or_default();
        let is_named = spec.pod().service_account.is_some_and(|account| account.name.is_some());
        let cause =
            match fault.reason == "NameTaken" && is_named && fault.message.starts_with("ServiceAccount ") {
                true => NotReady::invalid(READY.invalid, format!("{ACCOUNT}.name: {}", fault.message)),
                false => status::cause_of::<Self>(fault),
            };
        plan.report_not_ready(self, &cause);
        if status::should_clear_ready(self, fault) {
            self.set_ready(cx, Err(cause), plan);
        }
    }
}

/// The watcher sees only Secrets with our labels, and the Tailscale operator gives a recorder's none. Unseen, their
/// devices would look lost, or be left behind. Each that is found ends the plan, and the StatefulSet gets its
/// labels after the last.
fn label_secrets(cx: &Context, recorder: &Recorder, plan: &mut Plan) {
    let name = &recorder.meta().name;
    let Some(set) = cx.children.set(name).filter(|_| cx.children.has_unlabelled_set()) else { return };
    for ordinal in 0..replicas_wanted(set).max(set.replicas).max(1) {
        let replica = cx.children.replica(name, ordinal);
        let both = [
            (replica.state, format!("{name}-{ordinal}")),
            (replica.config, names::recorder_key_name(name, ordinal)),
        ];
        for (_, secret) in both.into_iter().filter(|(seen, _)| seen.is_none()) {
            plan.effect(secrets::relabel(cx.scope, &child_metadata(&secret, cx.parent)));
        }
    }
}

fn description(state: &ProxySecret) -> Option<Description> {
    let noted: Description =
        serde_json::from_str(state.meta().annotations.get(names::DEVICE_DESCRIPTION)?).ok()?;
    (noted.id == state.device_id).then_some(noted)
}

fn device(state: &ProxySecret) -> Option<RecorderDevice> {
    let (hostname, url) = (description(state)?.hostname, Some(format!("https://{}", state.device_fqdn)));
    Some(RecorderDevice { hostname, tailnet_ips: state.device_ips.clone(), url })
}

/// A Warning for Pod labels that were edited or removed, and that the StatefulSet's selector still needs.
fn fixed_labels(recorder: &Recorder, workload: &Workload) -> Option<Event> {
    let (asked, ours) = (&workload.class.pod().labels, workload.pod_labels());
    let selector = workload.selector();
    let (key, value) =
        selector.iter().find(|(key, value)| !ours.contains_key(*key) && asked.get(*key) != Some(value))?;
    let message = format!(
        "spec.statefulSet.pod.labels: the Pods keep {key}={value}, as their StatefulSet selects them by it; to change \
         it, create the Recorder again"
    );
    Some(Event::warning(recorder, "LabelUnchanged", message))
}

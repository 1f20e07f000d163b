//! `tailspan status`: who runs, and how everything that they manage is doing.

use anstyle::Style;
use kube::ResourceExt;
use serde::Serialize;
use tailspan_ownership::Track;
use tailspan_proto::Kind;

use crate::cluster::{self, Cluster, WATCHER, WORKERS};
use crate::explain::{Explainer, Explanation};
use crate::output::{BAD, CAUTION, Report, paint, table};

const KINDS: [Kind; 6] =
    [Kind::ProxyGroup, Kind::ProxyClass, Kind::DnsConfig, Kind::Connector, Kind::Ingress, Kind::Service];

#[derive(Serialize)]
pub struct Status {
    /// Tailspan's own.
    namespace: String,
    services: Vec<Service>,
    objects: Vec<Object>,
    unreadable: Vec<&'static str>,
}

#[derive(Serialize)]
struct Service {
    name: &'static str,
    replicas: Vec<Replica>,
}

#[derive(Serialize)]
struct Replica {
    name: String,
    track: &'static str,
    /// The percentage of the work that it can expect. A watcher has none: each does all of it.
    share: Option<u32>,
    version: String,
    alive: bool,
    state: String,
}

#[derive(Serialize)]
struct Object {
    kind: &'static str,
    namespace: String,
    name: String,
    ready: bool,
    /// Why it is not ready, or else its last step.
    detail: String,
}

pub async fn run(args: &cluster::Args) -> anyhow::Result<Status> {
    let only = args.namespace.as_deref();
    let cluster = args.read(&args.connect().await?, only).await?;
    let explainer = Explainer::new(&cluster)?;
    let keys = || cluster.view.keys();
    let keys = KINDS.into_iter().flat_map(|kind| keys().filter(move |key| key.kind == kind));
    let keys = keys.filter(|key| key.namespace.is_empty() || only.is_none_or(|only| only == key.namespace));
    let workers = WORKERS.map(|name| Service { name, replicas: replicas(&cluster, name) });
    Ok(Status {
        services: [Service { name: WATCHER, replicas: watchers(&cluster) }]
            .into_iter()
            .chain(workers)
            .collect(),
        objects: keys.filter(|key| explainer.manages(key)).map(|key| explainer.explain(key).into()).collect(),
        namespace: cluster.namespace.clone(),
        unreadable: cluster.unreadable.clone(),
    })
}

fn replicas(cluster: &Cluster, service: &str) -> Vec<Replica> {
    let all = || cluster.replicas.iter().filter(|replica| replica.service == service);
    let living = |track| all().filter(move |replica| replica.alive && replica.track == track);
    let canary_share = living(Track::Canary).map(|canary| u32::from(canary.share)).max().unwrap_or(0);
    let describe = |replica: &tailspan_ownership::Replica| {
        let of_track = if replica.track == Track::Canary {
            replica.share.into()
        } else {
            100u32.saturating_sub(canary_share)
        };
        Replica {
            name: replica.identity.clone(),
            track: replica.track.as_str(),
            share: Some(if replica.alive { of_track / living(replica.track).count() as u32 } else { 0 }),
            version: replica.version.clone(),
            alive: replica.alive,
            state: if replica.alive { "running" } else { "Lease expired" }.to_owned(),
        }
    };
    all().map(describe).collect()
}

/// Watchers hold no Lease, so their Deployments speak for them.
fn watchers(cluster: &Cluster) -> Vec<Replica> {
    let deployments =
        cluster.deployments.iter().filter(|deployment| deployment.name_any().starts_with(WATCHER));
    let describe = |deployment: &kube::api::DynamicObject| {
        let ready = deployment.data["status"]["readyReplicas"].as_u64().unwrap_or(0);
        Replica {
            name: format!("deployment/{}", deployment.name_any()),
            track: if deployment.name_any().ends_with("-canary") { Track::Canary } else { Track::Stable }
                .as_str(),
            share: None,
            version: deployment.labels().get("app.kubernetes.io/version").cloned().unwrap_or_default(),
            alive: ready > 0,
            state: format!("{ready} of {} ready", deployment.data["spec"]["replicas"]),
        }
    };
    deployments.map(describe).collect()
}

impl From<Explanation> for Object {
    fn from(explanation: Explanation) -> Self {
        let last_step = explanation.steps.last().map(|step| step.detail.clone());
        let detail = explanation.cause.map(|cause| cause.why).or(last_step).unwrap_or_default();
        let Explanation { kind, namespace, name, ready, .. } = explanation;
        Self { kind, namespace, name, ready, detail }
    }
}

impl Service {
    fn rows(&self) -> Vec<(Style, [String; 6])> {
        let row = |replica: &Replica| {
            let share = replica.share.map_or_else(String::new, |share| format!("{share}%"));
            let cells = [self.name, &replica.name, replica.track, &share, &replica.version, &replica.state];
            (style(replica.alive), cells.map(or_dash))
        };
        let (style, state) = if self.name == WATCHER { (CAUTION, "no Deployment") } else { (BAD, "down") };
        let absent =
            self.replicas.is_empty().then(|| (style, [self.name, "", "", "", "", state].map(or_dash)));
        self.replicas.iter().map(row).chain(absent).collect()
    }
}

fn style(is_well: bool) -> Style {
    if is_well { Style::new() } else { BAD }
}

fn or_dash(cell: &str) -> String {
    if cell.is_empty() { "-" } else { cell }.to_owned()
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let header = ["SERVICE", "REPLICA", "TRACK", "SHARE", "VERSION", "STATE"];
        let mut lines = table(header, self.services.iter().flat_map(Service::rows));
        let rows = self.objects.iter().map(|object| {
            let ready = if object.ready { "yes" } else { "no" };
            (
                style(object.ready),
                [object.kind, &object.namespace, &object.name, ready, &object.detail].map(or_dash),
            )
        });
        lines.push(String::new());
        lines.extend(table(["KIND", "NAMESPACE", "NAME", "READY", "DETAIL"], rows));
        if !self.unreadable.is_empty() {
            lines.push(paint(
                CAUTION,
                &format!("This is incomplete: you may not list {}", self.unreadable.join(", ")),
            ));
        }
        lines
    }

    fn is_success(&self) -> bool {
        true
    }
}

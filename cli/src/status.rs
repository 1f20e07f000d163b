//! `tailspan status`: who runs, and how everything that they manage is doing.

mod tailnet;

use anstyle::Style;
use kube::ResourceExt;
use serde::Serialize;
use tailspan_ownership::Track;
use tailspan_proto::Kind;
use tailspan_resources::names::WATCHER;
use tailspan_resources::{Managed, OwningController};

use self::tailnet::Tailnet;
use crate::cluster::{self, Cluster};
use crate::explain::{Explainer, Explanation};
use crate::output::{BAD, CAUTION, Report, paint, table};

/// Other objects depend on these, so they are listed first.
const SHARED: [Kind; 3] = [Kind::ProxyGroup, Kind::ProxyClass, Kind::DnsConfig];

#[derive(Serialize)]
pub struct Status {
    /// Where Tailspan is installed.
    namespace: String,
    services: Vec<Service>,
    tailnet: Tailnet,
    objects: Vec<Object>,
    /// The one namespace whose objects are listed, unless it is all of them.
    #[serde(rename = "objectsIn")]
    objects_in: Option<String>,
    #[serde(skip)]
    was_narrowed: bool,
    unreadable: Vec<&'static str>,
}

#[derive(Serialize)]
struct Service {
    name: &'static str,
    replicas: Vec<Replica>,
    /// False for a user who may not list what shows the replicas.
    known: bool,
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
    /// What is wrong without stopping traffic.
    warnings: Vec<String>,
}

pub async fn run(args: &cluster::Args) -> anyhow::Result<Status> {
    let client = args.connect().await?;
    let cluster = match args.namespace.as_deref() {
        None => args.read_widely(&client).await?,
        only => args.read(&client, only).await?,
    };
    let only = cluster.only.as_deref();
    let explainer = Explainer::new(&cluster)?;
    let others =
        Kind::ALL.iter().rev().filter(|kind| Managed::of(**kind).is_some() && !SHARED.contains(kind));
    let keys =
        SHARED.iter().chain(others).flat_map(|kind| cluster.view.keys().filter(|key| key.kind == *kind));
    let keys = keys.filter(|key| key.namespace.is_empty() || only.is_none_or(|only| only == key.namespace));
    let watcher =
        Service { name: WATCHER, replicas: watchers(&cluster), known: cluster.may_list("deployments") };
    let controllers = OwningController::ALL.map(OwningController::name).map(|name| Service {
        name,
        replicas: replicas(&cluster, name),
        known: cluster.may_list("leases"),
    });
    Ok(Status {
        services: [watcher].into_iter().chain(controllers).collect(),
        objects: keys.filter(|key| explainer.manages(key)).map(|key| explainer.explain(key).into()).collect(),
        tailnet: Tailnet::of(&cluster),
        objects_in: cluster.only.clone(),
        was_narrowed: cluster.only != args.namespace,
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
        let Explanation { kind, namespace, name, ready, warnings, .. } = explanation;
        Self { kind, namespace, name, ready, detail, warnings }
    }
}

impl Service {
    fn rows(&self) -> Vec<(Style, [String; 6])> {
        let row = |replica: &Replica| {
            let share = replica.share.map_or_else(String::new, |share| format!("{share}%"));
            let cells = [self.name, &replica.name, replica.track, &share, &replica.version, &replica.state];
            (style(replica.alive), cells.map(or_dash))
        };
        let (style, state) = match self.name {
            _ if !self.known => (CAUTION, "unknown"),
            WATCHER => (CAUTION, "no Deployment"),
            _ => (BAD, "down"),
        };
        let absent =
            self.replicas.is_empty().then(|| (style, [self.name, "", "", "", "", state].map(or_dash)));
        self.replicas.iter().map(row).chain(absent).collect()
    }
}

impl Object {
    fn row(&self) -> (Style, [String; 5]) {
        let (style, ready, detail) = match &self.warnings[..] {
            _ if !self.ready => (BAD, "no", self.detail.clone()),
            [] => (Style::new(), "yes", self.detail.clone()),
            [only] => (CAUTION, "yes", format!("warning: {only}")),
            all @ [first, ..] => (CAUTION, "yes", format!("{} warnings, the first: {first}", all.len())),
        };
        (style, [self.kind, &self.namespace, &self.name, ready, &detail].map(or_dash))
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
        lines.push(String::new());
        lines.extend(self.tailnet.lines());
        lines.push(String::new());
        lines.extend(table(
            ["KIND", "NAMESPACE", "NAME", "READY", "DETAIL"],
            self.objects.iter().map(Object::row),
        ));
        if let Some(namespace) = self.objects_in.as_ref().filter(|_| self.was_narrowed) {
            let text =
                format!("You may not list all namespaces, so this is {namespace}; choose another with -n");
            lines.push(paint(CAUTION, &text));
        }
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

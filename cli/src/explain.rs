//! `tailspan explain`: the chain from one object to working traffic.

mod dns;
mod egress;
mod explainer;
mod findings;
mod group;
mod limited;
mod proxy;
mod served;
mod step;

use anyhow::{bail, ensure};
use serde::Serialize;
use tailspan_proto::{Kind, ObjectKey};

pub use self::explainer::Explainer;
use self::step::{Step, tree};
use crate::cluster;
use crate::output::{BAD, GOOD, Report, STRONG, count, listed, paint, printable};

/// Each kind, with the names that kubectl knows it by.
const KINDS: [(Kind, &[&str]); 6] = [
    (Kind::Service, &["service", "services", "svc"]),
    (Kind::Ingress, &["ingress", "ingresses", "ing"]),
    (Kind::Connector, &["connector", "connectors", "cn"]),
    (Kind::ProxyGroup, &["proxygroup", "proxygroups", "pg"]),
    (Kind::ProxyClass, &["proxyclass", "proxyclasses"]),
    (Kind::DnsConfig, &["dnsconfig", "dnsconfigs", "dc"]),
];

#[derive(clap::Args)]
#[group(id = "explain")]
pub struct Args {
    /// A service, ingress, connector, proxygroup, proxyclass or dnsconfig, such as service/db
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    object: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub ready: bool,
    pub steps: Vec<Step>,
    /// The first step that is not done.
    pub cause: Option<Cause>,
    /// What is amiss without stopping traffic.
    pub warnings: Vec<String>,
    /// Of a ProxyGroup: the Services and Ingresses that ask for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<String>>,
    pub owner: Owner,
    pub trace_id: Option<String>,
}

#[derive(Serialize)]
pub struct Cause {
    pub step: String,
    pub why: String,
    pub fix: String,
}

#[derive(Serialize)]
pub struct Owner {
    pub service: &'static str,
    pub shard: String,
    /// `None` while no running replica has the shard.
    pub replica: Option<String>,
    pub track: Option<&'static str>,
    /// False for a user who may not list Leases.
    pub known: bool,
}

pub async fn run(args: &Args, cluster_args: &cluster::Args) -> anyhow::Result<Explanation> {
    let (kind, name) = parse(&args.object.join("/"))?;
    let client = cluster_args.connect().await?;
    let has_namespace = matches!(kind, Kind::Service | Kind::Ingress);
    let namespace = cluster_args.namespace.as_deref().unwrap_or(client.default_namespace());
    // A group's members, for one, may be anywhere.
    let cluster = match has_namespace {
        true => cluster_args.read(&client, Some(namespace)).await?,
        false => cluster_args.read_widely(&client).await?,
    };
    let explainer = Explainer::new(&cluster)?;

    let key = ObjectKey::new(kind, if has_namespace { namespace } else { "" }, &name);
    let is_plain_service = || {
        kind == Kind::Service
            && cluster.view.object(&ObjectKey { kind: Kind::Backend, ..key.clone() }).is_some()
    };
    if cluster.view.object(&key).is_none() && !is_plain_service() {
        let resource = explainer::resource(&key);
        ensure!(!cluster.hidden.contains(&resource), "you may not list {}", resource.plural());
        let place = match explainer.members(&key).unwrap_or_default() {
            _ if has_namespace => format!(" in namespace {namespace}; choose another with -n"),
            members if members.is_empty() => String::new(),
            members => format!(", so no traffic flows for {}", listed(&members)),
        };
        bail!("{} {name} does not exist{place}", resource.kind());
    }
    Ok(explainer.explain(&key))
}

/// Also takes what `kubectl get -o name` prints, such as `ingress.networking.k8s.io/shop`.
fn parse(object: &str) -> anyhow::Result<(Kind, String)> {
    let Some((kind, name)) =
        object.split_once('/').filter(|(_, name)| !name.is_empty() && !name.contains('/'))
    else {
        bail!("{object:?} is not KIND/NAME, such as service/db; a namespace goes in -n");
    };
    let word = kind.split('.').next().unwrap_or_default().to_ascii_lowercase();
    match KINDS.iter().find(|(_, names)| names.contains(&word.as_str())) {
        Some((kind, _)) => Ok((*kind, name.to_owned())),
        None => bail!("cannot explain a {kind}; use one of {}", KINDS.map(|(_, names)| names[0]).join(", ")),
    }
}

impl Report for Explanation {
    fn lines(&self) -> Vec<String> {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        let title = paint(STRONG, &format!("{} {}{separator}{}", self.kind, self.namespace, self.name));
        let verdict = if self.ready { paint(GOOD, "ready") } else { paint(BAD, "not ready") };
        let Owner { service, shard, replica, track, known } = &self.owner;
        let owner = match replica.as_ref().zip(*track) {
            Some((replica, track)) => format!("{service}, replica {replica} ({track}), shard {shard}"),
            None if *known => format!("{service}, which is down: changes are not applied"),
            None => (*service).to_owned(),
        };
        let cause = self.cause.iter().flat_map(|cause| [("Why", cause.why.as_str()), ("Fix", &cause.fix)]);
        let facts =
            cause.chain([("Owner", owner.as_str()), ("Trace", self.trace_id.as_deref().unwrap_or("none"))]);

        let caution = match self.warnings.len() {
            number if number > 0 && self.ready => format!(", with {}", count(number, "warning")),
            _ => String::new(),
        };
        let mut lines = vec![format!("{title} is {verdict}{caution}")];
        lines.extend(tree(&self.steps, ""));
        lines.push(String::new());
        lines.extend(
            facts.map(|(label, text)| {
                format!("{} {}", paint(STRONG, &format!("{label:<6}")), printable(text))
            }),
        );
        lines
    }

    fn is_success(&self) -> bool {
        self.ready
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_are_named_as_for_kubectl() {
        assert_eq!(parse("svc/db").unwrap(), (Kind::Service, "db".to_owned()));
        assert_eq!(parse("Ingress.networking.k8s.io/a.b").unwrap(), (Kind::Ingress, "a.b".to_owned()));
        assert!(["db", "pod/db", "service/", "service/shop/db"].iter().all(|object| parse(object).is_err()));
    }
}

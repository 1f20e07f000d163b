//! `tailspan explain`: the chain from one object to working traffic.

mod chain;
mod dns;
mod egress;
mod explainer;
mod explanation;
mod findings;
mod group;
mod limited;
mod proxy;
mod served;
mod step;

use anyhow::{bail, ensure};
use tailspan_proto::{Kind, ObjectKey};
use tailspan_resources::{Reach, Resource};

pub use self::explainer::Explainer;
pub use self::explanation::Explanation;
use crate::cluster;
use crate::output::listed;

#[derive(clap::Args)]
#[group(id = "explain")]
pub struct Args {
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2, help = help())]
    object: Vec<String>,
}

pub async fn run(args: &Args, cluster_args: &cluster::Args) -> anyhow::Result<Explanation> {
    let (kind, name) = parse(&args.object.join("/"))?;
    let client = cluster_args.connect().await?;
    let resource = explainer::resource(kind);
    let has_namespace = resource.reach() != Reach::Cluster;
    let namespace = cluster_args.namespace.as_deref().unwrap_or(client.default_namespace());
    // A group's members, for one, may be anywhere.
    let cluster = match has_namespace {
        true => cluster_args.read(&client, Some(namespace)).await?,
        false => cluster_args.read_widely(&client).await?,
    };
    let explainer = Explainer::new(&cluster)?;

    let key = ObjectKey::new(kind, if has_namespace { namespace } else { "" }, &name);
    let is_plain_service =
        kind == Kind::Service && cluster.view.contains(&ObjectKey::new(Kind::Backend, namespace, &name));
    if !cluster.view.contains(&key) && !is_plain_service {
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
    let found = Resource::managed_ones().find(|(it, managed)| {
        it.kind().eq_ignore_ascii_case(&word) || it.plural() == word || managed.short_names.contains(&&*word)
    });
    match found {
        Some((resource, _)) => Ok((resource.kinds()[0], name.to_owned())),
        None => bail!("cannot explain a {kind}; use one of {}", kinds().join(", ")),
    }
}

fn kinds() -> Vec<String> {
    Resource::managed_ones().map(|(resource, _)| resource.kind().to_ascii_lowercase()).collect()
}

fn help() -> String {
    let mut kinds = kinds();
    let last = kinds.pop().unwrap_or_default();
    format!("A {} or {last}, such as service/db", kinds.join(", "))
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

    #[test]
    fn every_kind_with_a_ready_condition_streams_its_conditions() {
        let fields = |kind| tailspan_stream::fields(&[kind]);
        for (resource, _) in Resource::managed_ones().filter(|(_, managed)| managed.ready.is_some()) {
            let kind = resource.kinds()[0];
            let field = format!("{}.conditions", kind.name());
            assert!(fields(kind).contains(&field), "{field} is missing, so it would never be shown as ready");
        }
    }
}

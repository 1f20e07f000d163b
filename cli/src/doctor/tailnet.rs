//! Asks the default tailnet whether it takes the credential, its scopes and the proxies' tags.

use std::collections::BTreeMap;
use std::time::Duration;

use kube::Client;
use tailspan_formats::tailnet_status::{ACCEPTED, MESSAGE, REASON};
use tailspan_proto::{ConfigMap, GroupType, ObjectKey, ProxyGroup};
use tailspan_resources::{OwningController, names};
use tailspan_tailnet::{Error, ErrorKind, KeyRequest, Scope, Tailnet};
use tailspan_telemetry::{Metrics, one_line};

use super::check::Check;
use super::credential;
use super::setup::Setup;
use crate::cluster::Cluster;
use crate::explain::Explainer;
use crate::output::listed;
use crate::plans::Plans;
use crate::tailnets;

const SCOPES: &str = "Scopes";
const TAGS: &str = "Tags";
/// Each costs an auth key.
const MOST_TAG_SETS: usize = 25;
const KEY_LIFE: Duration = Duration::from_secs(60);

pub async fn check(client: &Client, cluster: &Cluster, setup: &Setup) -> Vec<Check> {
    let mut checks = match log_in(client, &cluster.namespace, setup).await {
        Ok((tailnet, server)) => vec![
            Check::ok(credential::NAME, format!("{server} accepts it")),
            scopes(&tailnet, setup.serves_api_as_a_service || uses_services(cluster)).await,
        ]
        .into_iter()
        .chain(tags(&tailnet, cluster, setup).await)
        .collect(),
        Err(finding) => {
            let [scopes, tags] =
                [SCOPES, TAGS].map(|it| Check::skipped(it, "this needs a credential that works from here"));
            vec![finding, scopes, tags]
        }
    };
    checks.extend(provisioners_view(cluster));
    checks
}

/// A client of the default tailnet, and what its server is called.
pub async fn log_in(client: &Client, namespace: &str, setup: &Setup) -> Result<(Tailnet, String), Check> {
    let args = credential::read(client, namespace, setup).await?;
    let tailnet = Tailnet::new(&args, &Metrics::default()).map_err(|error| {
        Check::failed(credential::NAME, one_line(&error), "correct the value loginServer")
    })?;
    let server = args.login_server().unwrap_or_else(|| "Tailscale".into());
    match tailnet.check().await {
        Ok(()) => Ok((tailnet, server)),
        Err(error) if error.kind() == ErrorKind::BadCredential => {
            let fix = "store a current credential, which the provisioner takes up without a restart";
            Err(Check::failed(credential::NAME, error.to_string(), fix))
        }
        Err(error) if error.kind() == ErrorKind::Outage => {
            let fix =
                "check loginServer. If only the cluster reaches it, forward a port and pass --login-server";
            Err(Check::warning(credential::NAME, format!("this machine gets no answer from {server}"), fix))
        }
        Err(error) => Err(unanswered(credential::NAME, &error)),
    }
}

fn unanswered(name: &'static str, error: &Error) -> Check {
    match error.kind() {
        ErrorKind::Outage | ErrorKind::RateLimited => {
            Check::skipped(name, "the tailnet's API gives no answer now")
        }
        _ => Check::failed(name, error.to_string(), "check loginServer, and the credential's scopes"),
    }
}

fn uses_services(cluster: &Cluster) -> bool {
    let explainer = Explainer::new(cluster);
    cluster.view.all::<ProxyGroup>().filter(|group| group.tailnet.is_empty()).any(|group| {
        matches!(group.r#type(), GroupType::Ingress | GroupType::KubeApiserver)
            && !explainer.as_ref().is_ok_and(|it| it.stands_in_for_the_operator(&ObjectKey::of(group)))
    })
}

async fn scopes(tailnet: &Tailnet, needs_services: bool) -> Check {
    let needed =
        [Scope::AuthKeys, Scope::Devices].into_iter().chain(needs_services.then_some(Scope::Services));
    let (mut held, mut missing) = (Vec::new(), Vec::new());
    for scope in needed {
        match tailnet.check_scopes(&[scope]).await {
            Ok(()) => held.push(scope.name()),
            Err(error) if error.kind() == ErrorKind::MissingScope => missing.push(scope.name()),
            Err(error) => return unanswered(SCOPES, &error),
        }
    }
    // A server without Tailscale Services has no scope to refuse.
    if needs_services && tailnet.services().await.is_err_and(|error| error.kind() == ErrorKind::Unsupported) {
        let detail = "the control server has no Tailscale Services, which ingress groups and an API server proxy with replicas need";
        return Check::failed(
            SCOPES,
            detail,
            "use standalone proxies, and leave apiServerProxyConfig.hostname empty",
        );
    }
    if missing.is_empty() {
        return Check::ok(SCOPES, held.join(", "));
    }
    let missing = missing.join(" and ");
    Check::failed(
        SCOPES,
        format!("the credential lacks {missing}"),
        format!("use one with write access to {missing}"),
    )
}

/// Each set of tags that is asked for on the default tailnet, with one who asks.
fn tag_sets(cluster: &Cluster, setup: &Setup) -> Result<BTreeMap<Vec<String>, String>, String> {
    let default = if setup.tags.is_empty() { tailspan_provisioner::Args::DEFAULT_TAGS } else { &setup.tags };
    let mut sets = BTreeMap::from([(tailspan_normalize::parse_tags(default)?, "the default".to_owned())]);
    if let Some(tags) = &setup.api_device_tags {
        let tags = tailspan_normalize::parse_tags(tags)
            .map_err(|why| format!("operatorConfig.defaultTags: {why}"))?;
        sets.entry(tags).or_insert_with(|| "the API server proxy".to_owned());
    }
    let explainer = Explainer::new(cluster).map_err(|error| one_line(&error))?;
    // A Service on an egress group has no device of its own.
    let has_tags = |key: &_| {
        explainer.manages(key)
            && Plans::controller(key, &cluster.view) != OwningController::Egress
            && tailnets::of(&cluster.view, key).is_empty()
    };
    for key in cluster.view.keys().filter(|key| tailspan_resources::Managed::of(key.kind).is_some()) {
        if let Some(tags) = explainer.own_tags(key).filter(|tags| !tags.is_empty() && has_tags(key)) {
            sets.entry(tags).or_insert_with(|| key.to_string());
        }
    }
    Ok(sets)
}

/// The policy is not the credential's to read, so the only test is to ask for a key.
async fn tags(tailnet: &Tailnet, cluster: &Cluster, setup: &Setup) -> Vec<Check> {
    let (sets, own) = match tag_sets(cluster, setup).and_then(|sets| Ok((sets, installation_tag(setup)?))) {
        Ok(found) => found,
        Err(problem) => return vec![Check::failed(TAGS, problem, "correct the tags in the chart's values")],
    };
    let mut sets = Vec::from_iter(sets);
    sets.sort_by_key(|(_, asker)| asker != "the default");
    let (mut allowed, mut checks, mut own) = (Vec::new(), Vec::new(), own);
    for (asked, asker) in sets.iter().take(MOST_TAG_SETS) {
        // The provisioner asks for both in one key.
        let mut tags =
            Vec::from_iter(asked.iter().chain(own.iter().filter(|it| !asked.contains(it))).cloned());
        let mut outcome = try_key(tailnet, &tags).await;
        if tags != *asked && outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::RefusedTag) {
            (outcome, tags) = (try_key(tailnet, asked).await, asked.clone());
            checks
                .extend(own.take_if(|_| outcome.is_ok()).map(|tag| refused(&tag, "devices.installationTag")));
        }
        let named = tags.join(",");
        match outcome {
            Ok(remark) => {
                checks.extend(remark);
                allowed.push(named);
            }
            Err(error) if error.kind() == ErrorKind::RefusedTag => checks.push(refused(&named, asker)),
            Err(error) if error.kind() == ErrorKind::MissingScope => {
                checks.push(Check::failed(
                    TAGS,
                    error.to_string(),
                    "use a credential with write access to auth_keys",
                ));
                return checks;
            }
            Err(error) => return checks.into_iter().chain([unanswered(TAGS, &error)]).collect(),
        }
    }
    let owned = (!allowed.is_empty())
        .then(|| Check::ok(TAGS, format!("the credential may use {}", listed(&allowed))));
    let rest = sets.len().checked_sub(MOST_TAG_SETS).filter(|rest| *rest > 0);
    let rest = rest.map(|rest| Check::skipped(TAGS, format!("{rest} more sets of tags were not tried")));
    owned.into_iter().chain(checks).chain(rest).collect()
}

fn installation_tag(setup: &Setup) -> Result<Option<String>, String> {
    let tags =
        (!setup.installation_tag.is_empty()).then(|| tailspan_normalize::parse_tags(&setup.installation_tag));
    match tags.transpose().map_err(|why| format!("devices.installationTag: {why}"))?.unwrap_or_default() {
        several if several.len() > 1 => Err("devices.installationTag names several tags".to_owned()),
        mut tags => Ok(tags.pop()),
    }
}

/// Mints a key and revokes it. Gives a warning if only the first works.
async fn try_key(tailnet: &Tailnet, tags: &[String]) -> Result<Option<Check>, Error> {
    let request = KeyRequest { tags, description: "tailspan doctor", expiry: KEY_LIFE, is_ephemeral: false };
    let key = tailnet.create_key(request).await?;
    Ok(tailnet.revoke_key(&key).await.err().map(|error| {
        let detail = format!("a test key for {} could not be revoked: {error}", tags.join(","));
        Check::warning(TAGS, detail, "wait: nobody has it, and it expires in a minute")
    }))
}

fn refused(tags: &str, asker: &str) -> Check {
    let fix = format!("in the tailnet's policy, list {tags} under tagOwners, owned by the credential's tag");
    Check::failed(TAGS, format!("the credential may not use {tags} ({asker})"), fix)
}

/// The cluster's way to the tailnet is not this machine's. `None` while no provisioner runs.
fn provisioners_view(cluster: &Cluster) -> Option<Check> {
    const NAME: &str = "Provisioner";
    cluster.replicas.iter().find(|it| it.alive && it.service == OwningController::Provisioner.name())?;
    let data = cluster.view.get::<ConfigMap>(&cluster.namespace, names::TAILNET_STATUS).map(|it| &it.data);
    Some(match data.and_then(|data| Some((data.get(REASON)?, data.get(MESSAGE)))) {
        None => Check::skipped(NAME, "it has not called the tailnet yet"),
        Some((reason, _)) if reason == ACCEPTED => Check::ok(NAME, "it reaches the tailnet, and is accepted"),
        Some((reason, message)) => {
            let fix = match reason == ErrorKind::Outage.reason() {
                true => "let its Pod reach the control server, through any NetworkPolicy or firewall",
                false => "correct the credential. A changed Secret takes up to two minutes to reach the Pod",
            };
            Check::failed(
                NAME,
                format!("its last call to the tailnet failed: {}", message.unwrap_or(reason)),
                fix,
            )
        }
    })
}

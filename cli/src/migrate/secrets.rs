//! The Secrets that both operators need. A renamed release has other names for them.

use std::collections::BTreeSet;

use serde_json::Value;
use tailspan_resources::names;

use super::procedure::{Kind, Listing, Object, Query, workloads};

/// The default credential.
pub const CREDENTIAL: &str = "operator-oauth";
/// The default for the state of the operator's own device.
pub const STATE: &str = "operator";
pub const STATE_VARIABLE: &str = "OPERATOR_SECRET";
const TAILNET_SECRET: &str = "/spec/credentials/secretName";

/// Once the operator is uninstalled, only our provisioner has the name.
pub fn state_name(listing: &Listing) -> &str {
    let deployments = workloads::upstream(listing).into_iter().chain(workloads::tailspan(listing));
    deployments.map(|it| it.setting(STATE_VARIABLE)).find(|name| !name.is_empty()).unwrap_or(STATE)
}

/// A managed Secret of that name is some proxy's.
pub fn state(listing: &Listing) -> Option<&Object> {
    listing.get(Kind::Secret, state_name(listing)).filter(|secret| !secret.is_child())
}

/// The credential that the operator mounts, if it has a name that its chart would give it.
pub fn credential_name(operator: &Object) -> Option<&str> {
    mounted(operator).find(|name| *name == CREDENTIAL || name.strip_suffix("-oauth") == Some(operator.name()))
}

/// The name under which both charts define the credential.
pub fn shared_credential(listing: &Listing) -> String {
    match workloads::upstream(listing) {
        Some(operator) => credential_name(operator).unwrap_or(CREDENTIAL).to_owned(),
        None => format!("{}-oauth", state_name(listing)),
    }
}

pub fn of_tailnet<'a>(listing: &'a Listing, tailnet: &Object) -> Option<&'a Object> {
    listing.get(Kind::Secret, tailnet.text(TAILNET_SECRET))
}

/// The pull Secrets of the account that proxies share.
pub fn for_pulls(listing: &Listing) -> impl Iterator<Item = &str> {
    let account = listing.get(Kind::ServiceAccount, names::SHARED_PROXY_ACCOUNT);
    account.into_iter().flat_map(|account| names_in(account.items("/imagePullSecrets")))
}

/// All that Tailspan or a proxy will read, whoever made it.
pub fn in_use(listing: &Listing) -> impl Iterator<Item = &Object> {
    names_in_use(listing).into_iter().filter_map(|name| listing.get(Kind::Secret, name))
}

/// The names come from the rest of the listing.
pub fn queries(listing: &Listing) -> Vec<Query> {
    let credential = shared_credential(listing);
    let mut names = names_in_use(listing);
    names.insert(&credential);
    // The API server refuses a selector that has anything else.
    let valid = names.into_iter().filter(|name| name.split('.').all(is_name_part));
    valid.map(|name| Query::all(Kind::Secret).within(&listing.namespace).named(name)).collect()
}

fn is_name_part(part: &str) -> bool {
    !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

fn names_in_use(listing: &Listing) -> BTreeSet<&str> {
    let of_tailnets = listing.all(Kind::Tailnet).map(|it| it.text(TAILNET_SECRET));
    let of_buckets =
        listing.all(Kind::Recorder).map(|it| it.text("/spec/storage/s3/credentials/secret/name"));
    let of_operator = workloads::upstream(listing).into_iter().flat_map(|operator| {
        mounted(operator).chain(names_in(operator.items("/spec/template/spec/imagePullSecrets")))
    });
    of_tailnets
        .chain(of_buckets)
        .chain(of_operator)
        .chain(for_pulls(listing))
        .chain([state_name(listing)])
        .collect()
}

fn mounted(operator: &Object) -> impl Iterator<Item = &str> {
    operator.items("/spec/template/spec/volumes").iter().filter_map(|it| it["secret"]["secretName"].as_str())
}

fn names_in(references: &[Value]) -> impl Iterator<Item = &str> {
    references.iter().filter_map(|it| it["name"].as_str())
}

//! The names of Ingresses on ProxyGroups.
//!
//! A group's Pods serve such a name only at the addresses of its Tailscale Service, so those are its record. It
//! has no proxy Service to note the name on. An annotation of `dnsrecords` lists the names instead, and changes
//! in the same write as the records.

use std::collections::BTreeMap;

use tailspan_proto::{Claim, ClaimPhase, DnsRecords, Kind, Kinded, ObjectKey, Parent, ParentKind};
use tailspan_reconcile::Scope;

use crate::zones::canonical;

pub const ANNOTATION: &str = "tailspan.io/group-names";
/// An object's annotations may take 256 KiB together.
const MAX_BYTES: usize = 200_000;

/// The Ingress that each name is for.
pub type Owners = BTreeMap<String, ObjectKey>;

#[derive(PartialEq)]
pub struct GroupName<'a> {
    domain: &'a str,
    pub ingress: &'a Parent,
    pub addresses: &'a [String],
}

fn group_name(claim: &Claim) -> Option<GroupName<'_>> {
    let ingress = claim.meta().parent.as_ref().filter(|parent| parent.kind() == ParentKind::Ingress)?;
    let is_served = !claim.domain.is_empty() && claim.phase() != ClaimPhase::Leaving;
    is_served.then_some(GroupName { domain: &claim.domain, ingress, addresses: &claim.addresses })
}

/// As many as the annotation has room for.
pub fn wanted<'a>(scope: &Scope<'a>) -> BTreeMap<String, GroupName<'a>> {
    let mut bytes = 0;
    let all = scope.select(group_name).all().into_iter().flatten().map(|it| (canonical(it.domain), it));
    let fitting = all.take_while(|(name, group_name)| {
        bytes += item(name, &group_name.ingress.key()).len() + 1;
        bytes <= MAX_BYTES
    });
    fitting.collect()
}

pub fn noted(records: &DnsRecords) -> Owners {
    let items = records.meta().annotations.get(ANNOTATION).into_iter().flat_map(|list| list.split(','));
    let owner = |item: &str| {
        let (name, ingress) = item.split_once('=')?;
        let (namespace, ingress) = ingress.split_once('/')?;
        Some((name.to_owned(), ObjectKey::new(Kind::Ingress, namespace, ingress)))
    };
    items.filter_map(owner).collect()
}

/// `None` for no name.
pub fn annotation(owners: &Owners) -> Option<String> {
    let items: Vec<_> = owners.iter().map(|(name, ingress)| item(name, ingress)).collect();
    (!items.is_empty()).then(|| items.join(","))
}

fn item(name: &str, ingress: &ObjectKey) -> String {
    format!("{name}={}/{}", ingress.namespace, ingress.name)
}

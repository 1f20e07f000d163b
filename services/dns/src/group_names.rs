//! The names of Ingresses on ProxyGroups.
//!
//! A group's Pods serve such a name only at the addresses of its Tailscale Service, so those are its record. It
//! has no proxy Service to note the name on. An annotation of `dnsrecords` lists the names instead, and changes
//! in the same write as the records.

use std::collections::BTreeMap;

use tailspan_proto::{Claim, ClaimPhase, DnsRecords, Kind, Kinded, ObjectKey, ParentKind};
use tailspan_reconcile::View;

use crate::zones::canonical;

pub const ANNOTATION: &str = "tailspan.io/group-names";
/// An object's annotations may take 256 KiB together.
const MAX_BYTES: usize = 200_000;

/// The Ingress that each name is for.
pub type Owners = BTreeMap<String, ObjectKey>;

pub struct GroupName<'a> {
    pub ingress: ObjectKey,
    pub addresses: &'a [String],
}

pub fn wanted(view: &View) -> BTreeMap<String, GroupName<'_>> {
    let mut names = BTreeMap::new();
    let mut bytes = 0;
    for claim in view.all::<Claim>().filter(|claim| !claim.domain.is_empty() && !is_leaving(claim)) {
        let Some(parent) = claim.meta().parent.as_ref().filter(|p| p.kind() == ParentKind::Ingress) else {
            continue;
        };
        let (name, ingress) = (canonical(&claim.domain), parent.key());
        bytes += item(&name, &ingress).len() + 1;
        if bytes <= MAX_BYTES {
            names.insert(name, GroupName { ingress, addresses: &claim.addresses });
        }
    }
    names
}

pub fn differs(old: &Claim, new: &Claim) -> bool {
    (&old.domain, &old.addresses, is_leaving(old)) != (&new.domain, &new.addresses, is_leaving(new))
}

fn is_leaving(claim: &Claim) -> bool {
    claim.phase() == ClaimPhase::Leaving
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

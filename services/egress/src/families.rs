//! Gives a ClusterIP Service an address only in the IP families that can carry its traffic.
//!
//! A client would hang on any other. The address in `dnsrecords` follows the Service's.

use k8s_openapi::api::core::v1 as core;
use serde_json::Value;
use tailspan_children::naming::insert;
use tailspan_proto::{Family, Kinded, ManagedService, Target};

use crate::children::family_name;
use crate::endpoints::Proxy;

/// On a Service that we limited to one family, and so may give the other again.
const SINGLE_STACK: &str = "tailspan.io/single-stack";

pub struct Families {
    /// The families that can carry the traffic. Empty while they are unknown.
    carrying: Vec<Family>,
    is_dual_stack: bool,
}

impl Families {
    pub fn of(target: Option<&Target>, proxies: &[Proxy]) -> Self {
        let of_target = target.map_or(Family::Unspecified, |target| Family::of(&target.ip));
        let carries = |family: Family, proxy: &Proxy| match of_target {
            Family::Unspecified => proxy.reported_address(family).is_some(),
            _ => family == of_target && family.pick(proxy.pod.ips).is_some(),
        };
        let mut carrying = vec![Family::Ipv4, Family::Ipv6];
        carrying.retain(|family| proxies.iter().any(|proxy| carries(*family, proxy)));
        Self { carrying, is_dual_stack: proxies.iter().any(|proxy| proxy.pod.ips.len() > 1) }
    }

    /// The family for a Service that must take the place of `child`, whose first family cannot change.
    pub fn replacement(&self, child: &ManagedService) -> Option<Family> {
        let [only] = self.carrying[..] else { return None };
        let is_on_offer = only.pick(&child.cluster_ips).is_some() || is_limited(child);
        (is_on_offer && Family::of(child.cluster_ips.first()?) != only).then_some(only)
    }

    /// Adds to the manifest of a Service that is `live` or new, and that may replace another.
    pub fn apply(
        &self,
        manifest: &mut core::Service,
        removals: &mut Value,
        live: Option<&ManagedService>,
        replaces: bool,
    ) {
        let spec = manifest.spec.get_or_insert_default();
        let limit = match (&self.carrying[..], live.map(|live| &live.cluster_ips[..])) {
            ([only], None) if self.is_dual_stack || replaces => Some(*only),
            ([only], Some([first, _])) if Family::of(first) == *only => {
                spec.cluster_ips = Some(vec![first.clone()]);
                Some(*only)
            }
            (_, None) => None,
            ([_, _], _) if live.is_some_and(is_limited) => None,
            _ => return,
        };
        spec.ip_family_policy =
            Some(if limit.is_some() { "SingleStack" } else { "PreferDualStack" }.to_owned());
        spec.ip_families = limit.map(|only| vec![family_name(only).to_owned()]);
        if limit.is_some() {
            insert(&mut manifest.metadata.annotations, [(SINGLE_STACK, "true")]);
        } else if live.is_some() {
            removals["metadata"]["annotations"][SINGLE_STACK] = Value::Null;
        }
    }
}

fn is_limited(child: &ManagedService) -> bool {
    child.meta().annotations.contains_key(SINGLE_STACK)
}

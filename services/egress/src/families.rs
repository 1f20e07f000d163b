//! Gives a ClusterIP Service an address only in the IP families that can carry its traffic.
//!
//! A client would hang on any other. The address in `dnsrecords` follows the Service's.

use serde_json::{Value, json};
use tailspan_proto::{Family, Kinded, ManagedService, Target};

use crate::{children::family_name, endpoints::Proxy};

/// On a Service that we limited to one family, and so may give the other again.
const SINGLE_STACK: &str = "tailspan.io/single-stack";

pub struct Families {
    /// Empty while that is unknown, or if none can.
    carrying: Vec<Family>,
    is_dual_stack: bool,
}

impl Families {
    pub fn of(target: Option<&Target>, proxies: &[Proxy]) -> Self {
        let of_target = target.map_or(Family::Unspecified, |target| Family::of(&target.ip));
        let carries = |family: Family, proxy: &Proxy| match of_target {
            Family::Unspecified => proxy.reported_address(family).is_some(),
            _ => family == of_target && family.pick(&proxy.pod.ips).is_some(),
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
    pub fn apply(&self, manifest: &mut Value, live: Option<&ManagedService>, replaces: bool) {
        let addresses = live.map(|live| &live.cluster_ips[..]);
        let limit = match (&self.carrying[..], addresses) {
            ([only], None) if self.is_dual_stack || replaces => Some(*only),
            ([only], Some([first, _])) if Family::of(first) == *only => {
                manifest["spec"]["clusterIPs"] = json!([first]);
                Some(*only)
            }
            (_, None) => None,
            ([_, _], _) if live.is_some_and(is_limited) => None,
            _ => return,
        };
        manifest["spec"]["ipFamilyPolicy"] =
            json!(if limit.is_some() { "SingleStack" } else { "PreferDualStack" });
        if let Some(only) = limit {
            manifest["spec"]["ipFamilies"] = json!([family_name(only)]);
        }
        if limit.is_some() || live.is_some() {
            manifest["metadata"]["annotations"][SINGLE_STACK] = json!(limit.map(|_| "true"));
        }
    }
}

fn is_limited(child: &ManagedService) -> bool {
    child.meta().annotations.contains_key(SINGLE_STACK)
}

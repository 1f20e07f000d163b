//! What an entry may say, given the firewall mode of the group's proxies.
//!
//! Under iptables a proxy writes an IPv6 destination without brackets, so that the port reads as one more group
//! of the address. Where that is no address, the proxy exits, and with it all Services of the group. Any name may
//! have such an address. So unless the mode is known to be nftables, only IPv4 addresses get ports. The proxies
//! resolve a name through a look-up: an entry without ports, for which they report addresses and add no rule.

use tailspan_proto::{EgressEntry, Family, ForwardedEntry, PortMapping, Target};
use tailspan_reconcile::NotReady;
use tailspan_resources::policy::target_name;

use crate::entry::{Request, same_target};
use crate::group::{PodState, Proxies};

const FIX: &str = "set TS_DEBUG_FIREWALL_MODE to nftables in the group's ProxyClass";
/// With five digits a port cannot pass for a group of an IPv6 address.
const HIGHEST_HARMLESS_PORT: u32 = 9999;

pub enum Forwarding {
    /// The entry has the Service's own target.
    AsAsked,
    /// The entry has this address, which the proxies gave for the Service's name.
    ByAddress(Option<Target>),
    /// The entry stays as it is, for good or until the proxies have said more.
    Unchanged(NotReady),
    /// The entry goes, as it leads where the name does not.
    Unreachable(NotReady),
}

impl Forwarding {
    pub fn lookup(&self, request: &Request) -> Option<EgressEntry> {
        (target_name(request.target).is_some() && !matches!(self, Self::AsAsked))
            .then(|| EgressEntry { target: request.target.clone(), ..EgressEntry::default() })
    }
}

/// `old` is the entry that the Service has now.
pub fn decide(proxies: &Proxies, request: &Request, old: Option<&EgressEntry>) -> Forwarding {
    let is_ipv4 = request.target.as_ref().is_none_or(|target| Family::of(&target.ip) == Family::Ipv4);
    if is_ipv4 || !may_use_iptables(&proxies.pods) {
        return Forwarding::AsAsked;
    }
    let (group, name) = (request.group, target_name(request.target));
    let may_cause_the_crash = name.is_some()
        && request.ports.iter().any(|port| port.port > HIGHEST_HARMLESS_PORT)
        && proxies.pods.iter().any(|pod| !pod.uses_nftables && pod.is_crashing);
    if !may_cause_the_crash && is_forwarded_already(proxies, request, old) {
        return Forwarding::AsAsked;
    }
    let refusal = |what: &str, or: &str| {
        let message =
            format!("ProxyGroup {group} may use iptables, where {what} would end its proxies; {or}{FIX}");
        NotReady::failed("UnsafeWithIptables", message)
    };
    let Some(name) = name else {
        return Forwarding::Unchanged(match proxies.pods.is_empty() {
            true => {
                NotReady::waiting(format!("ProxyGroup {group} has no Pod yet to tell its firewall mode by"))
            }
            false => refusal("an IPv6 target", "use its IPv4 address, or "),
        });
    };

    let answers = answers(proxies, request.target);
    let addresses = || answers.iter().filter_map(|answer| Family::Ipv4.pick(&answer.target_ips));
    let held = old.and_then(|old| old.target.as_ref()).map(|target| target.ip.as_str());
    let address = addresses().find(|address| Some(*address) == held).or_else(|| addresses().next());
    match address.filter(|_| !proxies.lack(Family::Ipv4)) {
        Some(ip) => Forwarding::ByAddress(Some(Target { ip: ip.to_owned(), ..Target::default() })),
        None if answers.iter().any(|answer| !answer.target_ips.is_empty()) => {
            Forwarding::Unreachable(refusal(&format!("{name}, which they reach only over IPv6,"), ""))
        }
        None if !answers.is_empty() => Forwarding::Unreachable(unresolved(name)),
        // No proxy lives to answer the look-up while that entry is there.
        None if may_cause_the_crash && old.is_some_and(|old| same_target(&old.target, request.target)) => {
            Forwarding::Unreachable(refusal("a name with a port above 9999", ""))
        }
        None => Forwarding::Unchanged(NotReady::waiting(format!(
            "no proxy of ProxyGroup {group} has looked up {name} yet"
        ))),
    }
}

/// A group that works without IPv4 evidently has nftables, unless it says otherwise.
fn may_use_iptables(pods: &[PodState]) -> bool {
    let has = |family: Family| pods.iter().any(|pod| family.pick(pod.ips).is_some());
    let lacks_ipv4 = has(Family::Ipv6) && !has(Family::Ipv4);
    pods.is_empty() || pods.iter().any(|pod| pod.uses_iptables || !(pod.uses_nftables || lacks_ipv4))
}

/// An entry that the proxies run with already is harmless on their nodes. The reports stand in for a lost
/// ConfigMap.
fn is_forwarded_already(proxies: &Proxies, request: &Request, old: Option<&EgressEntry>) -> bool {
    let covers = |target: &Option<Target>, held: &[PortMapping]| {
        same_target(target, request.target)
            && request.ports.iter().all(|port| {
                (target_name(target).is_some() && port.port <= HIGHEST_HARMLESS_PORT)
                    || held.iter().any(|held| held.target_port == port.port)
            })
    };
    let mut reported = proxies.reports.iter().flat_map(|report| report.entries.matching(None));
    match old {
        Some(old) => covers(&old.target, &old.ports),
        None => reported.any(|entry| covers(&entry.target, &entry.ports)),
    }
}

/// What the proxies resolved `target` to. A Pod that cannot serve may be out of date, so it counts last.
fn answers<'a>(proxies: &Proxies<'a>, target: &Option<Target>) -> Vec<&'a ForwardedEntry> {
    let answer = |pod: &PodState| -> Option<&'a ForwardedEntry> {
        let report = proxies.report_of(pod)?;
        report.pod_ips.iter().find(|address| pod.ips.contains(address))?;
        let lookup = report.entries.lookup().map(|(_, entry)| entry);
        lookup
            .into_iter()
            .chain(report.entries.matching(None))
            .find(|entry| same_target(&entry.target, target))
    };
    let fresh: Vec<_> = proxies.pods.iter().filter(|pod| pod.can_serve).filter_map(&answer).collect();
    if fresh.is_empty() { proxies.pods.iter().filter_map(&answer).collect() } else { fresh }
}

/// Whether `address` is what the proxies resolved `name` to. `None` if none of them has said.
pub fn resolves_to(proxies: &Proxies, name: &Option<Target>, address: &Option<Target>) -> Option<bool> {
    let has_it = |answer: &ForwardedEntry| address.iter().any(|it| answer.target_ips.contains(&it.ip));
    answers(proxies, name).into_iter().map(has_it).max()
}

pub fn unresolved(name: &str) -> NotReady {
    let fix = "check the name, and that the tailnet policy lets the group's tags reach it";
    NotReady::failed("TargetUnresolved", format!("{name} does not resolve in the tailnet; {fix}"))
}

//! What an entry may say, given the firewall mode of the group's proxies.
//!
//! Under iptables a proxy writes an IPv6 destination without brackets, so that the port reads as one more group
//! of the address. Where that is no address, the proxy exits, and with it all Services of the group. Any name may
//! have such an address. So unless the mode is known to be nftables, only IPv4 addresses get ports. The proxies
//! resolve a name through a look-up: an entry without ports, for which they report addresses and add no rule.

use tailspan_proto::{
    EgressEntry, EgressReport, Family, ForwardedEntry, Kinded, Parent, Pod, PortMapping, Service, Target,
};
use tailspan_reconcile::{IndexKey, Reader, Scope};

use crate::entry::{Keys, lacks_family, same_target};

const UNSAFE: &str = "UnsafeWithIptables";
const FIX: &str = "set TS_DEBUG_FIREWALL_MODE to nftables in the group's ProxyClass";
/// With five digits a port cannot pass for a group of an IPv6 address.
const HIGHEST_HARMLESS_PORT: u32 = 9999;

pub enum Forwarding {
    /// The entry has the Service's own target.
    AsAsked,
    /// The entry has this address, which the proxies gave for the Service's name.
    ByAddress(Option<Target>),
    /// The entry stays as it is until the proxies have said more.
    Waiting(String),
    /// The entry stays as it is. Holds the reason for an Event, and the message.
    Refused(&'static str, String),
    /// The entry goes, as it leads where the name does not. Holds the same.
    Unreachable(&'static str, String),
}

impl Forwarding {
    pub fn lookup(&self, service: &Service) -> Option<EgressEntry> {
        let has_a_name = service.target.as_ref().is_some_and(|target| !target.fqdn.is_empty());
        (has_a_name && !matches!(self, Self::AsAsked))
            .then(|| EgressEntry { target: service.target.clone(), ..EgressEntry::default() })
    }
}

/// A group's Pods, and what they report.
pub struct Firewalls<'a> {
    pods: Vec<&'a Pod>,
    reports: Vec<&'a EgressReport>,
}

impl<'a> Firewalls<'a> {
    pub fn of(scope: &Scope<'a>, group: &str, reports: &Reader<'_, 'a, EgressReport>) -> Self {
        let group = IndexKey::Parent(Parent::group(group));
        let state = |pod: &Pod| (pod.can_serve(), is_crashing(pod), pod.uses_iptables, pod.uses_nftables);
        let pods = scope.watching::<Pod>(move |a, b| a.ips != b.ips || state(a) != state(b));
        Self { pods: pods.by(group.clone()), reports: reports.by(group) }
    }

    pub fn decide(&self, service: &Service, keys: &Keys, old: Option<&EgressEntry>) -> Forwarding {
        let target = service.target.as_ref().filter(|target| Family::of(&target.ip) != Family::Ipv4);
        let Some(target) = target.filter(|_| self.may_use_iptables()) else { return Forwarding::AsAsked };
        let (group, name) = (&service.proxy_group, &target.fqdn);
        let is_suspect = !name.is_empty()
            && service.ports.iter().any(|port| port.port > HIGHEST_HARMLESS_PORT)
            && self.pods.iter().any(|pod| !pod.uses_nftables && is_crashing(pod));
        if !is_suspect && self.is_forwarded_already(service, keys, old) {
            return Forwarding::AsAsked;
        }
        if name.is_empty() && self.pods.is_empty() {
            return Forwarding::Waiting(format!(
                "ProxyGroup {group} has no Pod yet to tell its firewall mode by"
            ));
        }
        let refusal = |what: &str, or: &str| {
            format!("ProxyGroup {group} may use iptables, where {what} would end its proxies; {or}{FIX}")
        };
        if name.is_empty() {
            return Forwarding::Refused(UNSAFE, refusal("an IPv6 target", "use its IPv4 address, or "));
        }

        let answers = self.answers(service, keys);
        let addresses = || answers.iter().filter_map(|answer| Family::Ipv4.pick(&answer.target_ips));
        let held = old.and_then(|old| old.target.as_ref()).map(|target| target.ip.as_str());
        let address = addresses().find(|address| Some(*address) == held).or_else(|| addresses().next());
        match address.filter(|_| !lacks_family(Family::Ipv4, &self.reports)) {
            Some(ip) => Forwarding::ByAddress(Some(Target { ip: ip.to_owned(), ..Target::default() })),
            None if answers.iter().any(|answer| !answer.target_ips.is_empty()) => Forwarding::Unreachable(
                UNSAFE,
                refusal(&format!("{name}, which they reach only over IPv6,"), ""),
            ),
            None if !answers.is_empty() => Forwarding::Unreachable("TargetUnresolved", unresolved(name)),
            // No proxy lives to answer the look-up while that entry is there.
            None if is_suspect && old.is_some_and(|old| same_target(&old.target, &service.target)) => {
                Forwarding::Unreachable(UNSAFE, refusal("a name with a port above 9999", ""))
            }
            None => Forwarding::Waiting(format!("no proxy of ProxyGroup {group} has looked up {name} yet")),
        }
    }

    /// A group that works without IPv4 evidently has nftables, unless it says otherwise.
    fn may_use_iptables(&self) -> bool {
        let has = |family: Family| self.pods.iter().any(|pod| family.pick(&pod.ips).is_some());
        let lacks_ipv4 = has(Family::Ipv6) && !has(Family::Ipv4);
        self.pods.is_empty()
            || self.pods.iter().any(|pod| pod.uses_iptables || !(pod.uses_nftables || lacks_ipv4))
    }

    /// What the proxies have lived with is harmless on their nodes. The reports tell if the ConfigMap is lost.
    fn is_forwarded_already(&self, service: &Service, keys: &Keys, old: Option<&EgressEntry>) -> bool {
        let covers = |target: &Option<Target>, held: &[PortMapping]| {
            let is_name = target.as_ref().is_some_and(|target| !target.fqdn.is_empty());
            same_target(target, &service.target)
                && service.ports.iter().all(|port| {
                    (is_name && port.port <= HIGHEST_HARMLESS_PORT)
                        || held.iter().any(|held| held.target_port == port.port)
                })
        };
        let mut reported = self
            .reports
            .iter()
            .flat_map(|report| [&keys.spare, &keys.usual].map(|key| report.entries.get(key)));
        match old {
            Some(old) => covers(&old.target, &old.ports),
            None => reported.any(|entry| entry.is_some_and(|entry| covers(&entry.target, &entry.ports))),
        }
    }

    /// What the proxies say of the Service's name. One that cannot serve may be out of date, so it counts last.
    fn answers(&self, service: &Service, keys: &Keys) -> Vec<&'a ForwardedEntry> {
        let answer = |pod: &&Pod| -> Option<&'a ForwardedEntry> {
            let report = *self.reports.iter().find(|report| report.meta().name == pod.meta().name)?;
            report.pod_ips.iter().find(|address| pod.ips.contains(address))?;
            let mut entries = keys.all().into_iter().filter_map(|key| report.entries.get(key));
            entries.find(|entry| same_target(&entry.target, &service.target))
        };
        let fresh: Vec<_> = self.pods.iter().filter(|pod| pod.can_serve()).filter_map(&answer).collect();
        if fresh.is_empty() { self.pods.iter().filter_map(&answer).collect() } else { fresh }
    }
}

fn is_crashing(pod: &Pod) -> bool {
    pod.trouble.starts_with("CrashLoopBackOff")
}

pub fn unresolved(name: &str) -> String {
    format!(
        "{name} does not resolve in the tailnet; check the name, and that the tailnet policy lets the group's tags reach it"
    )
}

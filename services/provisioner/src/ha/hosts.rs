//! The proxies of a group that are running, and what each one serves.

use tailspan_proto::{GroupType, IngressReport, Kinded, Parent, Pod, ProxyGroup};
use tailspan_reconcile::{IndexKey, Scope};

/// A Pod that is up, as far as Kubernetes last heard, with a report of its own.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub pod: &'a Pod,
    pub report: &'a IngressReport,
    serves_api: bool,
}

impl<'a> Host<'a> {
    /// What it advertises is stored, and so counts only beside something that this start has written.
    pub fn serves(&self, service: &str) -> bool {
        let has_started = self.serves_api || !self.report.https_endpoint.is_empty();
        advertises(self.report, service) && (has_started || self.mapping(service).is_some())
    }

    /// The mapping that this Pod has applied.
    pub fn mapping(&self, service: &str) -> Option<&'a String> {
        self.report
            .mappings
            .get(service)
            .filter(|_| self.report.pod_ips.iter().all(|ip| self.pod.ips.contains(ip)))
    }
}

#[derive(Default)]
pub struct Hosts<'a>(Vec<Host<'a>>);

impl<'a> Hosts<'a> {
    /// With `about`, news of other Services does not wake the key.
    pub fn of(scope: &Scope<'a>, group: &str, about: Option<&str>) -> Self {
        let same_type = scope.watching::<ProxyGroup>(|old, new| old.r#type != new.r#type).get("", group);
        let serves_api = same_type.is_some_and(|group| group.r#type() == GroupType::KubeApiserver);
        let pods = scope.watching::<Pod>(|old, new| {
            (is_up(old), old.can_serve(), &old.ips) != (is_up(new), new.can_serve(), &new.ips)
        });
        let about = about.map(str::to_owned);
        let reports = scope.watching::<IngressReport>(move |old, new| {
            about.as_deref().is_none_or(|service| gist(old, service) != gist(new, service))
        });
        let host = |report: &'a IngressReport| {
            let pod = pods.child(&report.meta().name)?;
            let runs = is_up(pod) && pod.meta().uid == report.pod_uid && !report.tailnet_domain.is_empty();
            runs.then_some(Host { pod, report, serves_api })
        };
        Self(reports.by(IndexKey::Parent(Parent::group(group))).into_iter().filter_map(host).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = Host<'a>> {
        self.0.iter().copied()
    }

    pub fn named(&self, pod: &str) -> Option<Host<'a>> {
        self.iter().find(|host| host.pod.meta().name == pod)
    }

    /// Whether a Pod that can take traffic advertises it. The report of a Pod whose node has died stays as it was.
    pub fn serve(&self, service: &str) -> bool {
        self.iter().any(|host| host.pod.can_serve() && host.serves(service))
    }

    /// Also counts Pods that are not Ready. Only their kubelet may be out of touch, so nothing that they could
    /// still be serving is taken away on that account.
    pub fn may_serve(&self, service: &str) -> bool {
        self.iter().any(|host| host.serves(service))
    }

    /// The MagicDNS name that a Service of this tailnet has. `None` while no proxy runs.
    pub fn domain_of(&self, hostname: &str) -> Option<String> {
        let host = self.iter().find(|host| host.pod.can_serve()).or(self.iter().next());
        host.map(|host| format!("{}.{}", hostname.to_ascii_lowercase(), host.report.tailnet_domain))
    }
}

fn is_up(pod: &Pod) -> bool {
    !pod.meta().deleting && pod.trouble.is_empty()
}

fn advertises(report: &IngressReport, service: &str) -> bool {
    report.advertised.binary_search_by(|listed| listed.as_str().cmp(service)).is_ok()
}

fn gist<'r>(report: &'r IngressReport, service: &str) -> ([&'r String; 3], &'r [String], bool, bool) {
    let IngressReport { pod_uid, tailnet_domain, https_endpoint, pod_ips, mappings, .. } = report;
    (
        [pod_uid, tailnet_domain, https_endpoint],
        pod_ips,
        advertises(report, service),
        mappings.contains_key(service),
    )
}

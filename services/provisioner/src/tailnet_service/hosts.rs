//! The proxies of a group that are running, and what each one serves.

use std::collections::BTreeMap;

use tailspan_proto::{GroupType, IngressReport, Kinded, Parent, Pod, ProxyGroup};
use tailspan_reconcile::{IndexKey, Scope};
use tailspan_resources::policy::can_serve;

/// A Pod that is up, as far as Kubernetes last heard, with a report of its own.
pub struct Host {
    pub can_serve: bool,
    pub ips: Vec<String>,
    pub report: Report,
    serves_api: bool,
}

/// What a proxy's state Secret says. The fields are those of [`IngressReport`].
#[derive(PartialEq)]
pub struct Report {
    pub pod: String,
    pod_uid: String,
    pod_ips: Vec<String>,
    tailnet_domain: String,
    pub https_endpoint: String,
    pub advertised: Vec<String>,
    mappings: BTreeMap<String, String>,
}

impl Report {
    fn of(report: &IngressReport, about: Option<&str>) -> Self {
        let (advertised, mappings) = match about {
            None => (report.advertised.clone(), report.mappings.clone()),
            Some(service) => (
                Vec::from_iter(is_listed(&report.advertised, service).then(|| service.to_owned())),
                BTreeMap::from_iter(report.mappings.get(service).map(|it| (service.to_owned(), it.clone()))),
            ),
        };
        Self {
            pod: report.meta().name.clone(),
            pod_uid: report.pod_uid.clone(),
            pod_ips: report.pod_ips.clone(),
            tailnet_domain: report.tailnet_domain.clone(),
            https_endpoint: report.https_endpoint.clone(),
            advertised,
            mappings,
        }
    }
}

impl Host {
    /// What a proxy advertises is stored, and so counts only beside something that this start has written.
    pub fn serves(&self, service: &str) -> bool {
        let has_started = self.serves_api || !self.report.https_endpoint.is_empty();
        is_listed(&self.report.advertised, service) && (has_started || self.mapping(service).is_some())
    }

    /// The mapping that this Pod has applied.
    pub fn mapping(&self, service: &str) -> Option<&String> {
        self.report
            .mappings
            .get(service)
            .filter(|_| self.report.pod_ips.iter().all(|ip| self.ips.contains(ip)))
    }
}

#[derive(Default)]
pub struct Hosts(Vec<Host>);

impl Hosts {
    /// With `about`, the hosts tell of that Tailscale Service alone, and news of others does not wake the key.
    pub fn of(scope: &Scope, group: &str, about: Option<&str>) -> Self {
        let serves_api = scope.select(ProxyGroup::r#type).get("", group) == Some(GroupType::KubeApiserver);
        let pods = scope.select(|pod: &Pod| {
            let is_up = !pod.meta().deleting && pod.trouble.is_empty();
            is_up.then(|| (pod.meta().uid.clone(), can_serve(pod), pod.ips.clone()))
        });
        let about = about.map(str::to_owned);
        let reports = scope.select(move |report: &IngressReport| Report::of(report, about.as_deref()));
        let host = |report: Report| {
            let (uid, can_serve, ips) = pods.child(&report.pod)??;
            (uid == report.pod_uid && !report.tailnet_domain.is_empty()).then_some(Host {
                can_serve,
                ips,
                report,
                serves_api,
            })
        };
        Self(reports.by(IndexKey::Parent(Parent::group(group))).into_iter().filter_map(host).collect())
    }

    /// Whether some Pod of `group` may still be serving `service`.
    pub fn any_may_serve(scope: &Scope, group: &str, service: &str) -> bool {
        Self::of(scope, group, Some(service)).may_serve(service)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Host> {
        self.0.iter()
    }

    /// Whether a Pod that can take traffic advertises it. The report of a Pod whose node has died stays as it was.
    pub fn serve(&self, service: &str) -> bool {
        self.iter().any(|host| host.can_serve && host.serves(service))
    }

    /// Also counts Pods that are not Ready. Only their kubelet may be out of touch, so nothing that they could
    /// still be serving is taken away on that account.
    pub fn may_serve(&self, service: &str) -> bool {
        self.iter().any(|host| host.serves(service))
    }

    /// The MagicDNS name that a Service of this tailnet has. `None` while no proxy runs.
    pub fn domain_of(&self, hostname: &str) -> Option<String> {
        let host = self.iter().find(|host| host.can_serve).or(self.iter().next());
        host.map(|host| format!("{}.{}", hostname.to_ascii_lowercase(), host.report.tailnet_domain))
    }
}

fn is_listed(sorted: &[String], service: &str) -> bool {
    sorted.binary_search_by(|listed| listed.as_str().cmp(service)).is_ok()
}

//! The chains of a DNSConfig and of a tailnet name.

use tailspan_dns::RECORDS_PUBLISHED;
use tailspan_dns::proxy::Proxy;
use tailspan_proto::{
    Deployment, DnsConfig, DnsRecords, Family, Ingress, Kinded, ManagedService, ObjectKey, Pod, Service,
    find_condition,
};
use tailspan_reconcile::manifest::Manifest;
use tailspan_resources::{names, policy};

use super::Explainer;
use super::step::{State, Step, settle};

impl Explainer<'_> {
    pub(super) fn config_steps(&self, key: &ObjectKey) -> Vec<Step> {
        let mut steps = self.nameserver_steps(key);
        steps.extend(self.records_full("records"));
        steps
    }

    fn nameserver_steps(&self, key: &ObjectKey) -> Vec<Step> {
        let all: Vec<_> = self.view.all::<DnsConfig>().map(|config| config.meta().name.as_str()).collect();
        let sole = match all[..] {
            [_] => Step::done("manifest", "the only DNSConfig"),
            _ => {
                let why = format!("the cluster has several DNSConfigs: {}", all.join(", "));
                Step::new("manifest", State::Failed, why, "delete all but one")
            }
        };
        let address = self.get::<DnsConfig>(key).map_or("", |config| &config.nameserver_ip);
        let status = match (self.failure(key), self.status(key)) {
            (Some(message), _) => Step::new("status", State::Failed, message, "correct spec.nameserver"),
            (_, step) if step.blocks() => step,
            _ => Step::done("status", format!("the nameserver's address is {address}")),
        };
        vec![sole, self.nameserver_pods(key), status]
    }

    fn nameserver_pods(&self, key: &ObjectKey) -> Step {
        const NAME: &str = "nameserver Pods";
        let namespace = &self.cluster.namespace;
        let Some(deployment) = self.view.get::<Deployment>(namespace, names::NAMESERVER) else {
            return match self.ready_condition(key).filter(|ready| ready.status == "False") {
                Some(_) => Step::new(NAME, State::Blocked, "", ""),
                None => self.waiting(NAME, "their Deployment does not exist", key),
            };
        };
        let mut pods = self.view.all::<Pod>().filter(|pod| {
            pod.meta().labels.get("app").is_some_and(|app| app == names::NAMESERVER) && !pod.meta().canary
        });
        let fix = format!("see: kubectl -n {namespace} describe pod -l app={}", names::NAMESERVER);
        match (deployment.ready_replicas, pods.find(|pod| !pod.trouble.is_empty())) {
            (1.., _) => Step::done(NAME, format!("{} ready", deployment.ready_replicas)),
            (0, Some(pod)) => Step::new(
                NAME,
                State::Failed,
                format!("Pod {} does not run: {}", pod.meta().name, pod.trouble),
                fix,
            ),
            _ if deployment.body()["spec"]["replicas"] == 0 => {
                Step::failed(NAME, "the nameserver has 0 replicas", "raise spec.nameserver.replicas")
            }
            _ => Step::new(NAME, State::Warning, "none is ready yet", fix),
        }
    }

    fn records_full(&self, name: &str) -> Option<Step> {
        let full = self
            .view
            .all::<DnsConfig>()
            .find_map(|config| find_condition(&config.conditions, RECORDS_PUBLISHED))?;
        Some(Step::failed(name, &full.message, ""))
    }

    /// `None` for an object that asks for no tailnet name inside the cluster.
    pub(super) fn dns_step(&self, key: &ObjectKey) -> Option<Step> {
        let name = match self.get::<Service>(key) {
            Some(service) => &service.target.as_ref().filter(|_| !policy::is_exposed(service))?.fqdn,
            None => {
                &self.get::<Ingress>(key).filter(|it| it.forward_cluster_traffic)?.addresses.first()?.hostname
            }
        };
        if name.is_empty() {
            return None;
        }
        let Some(config) = self.view.all::<DnsConfig>().next().map(ObjectKey::of) else {
            let why = format!(
                "there is no DNSConfig, so Pods cannot resolve {name}; only the Service's own name works"
            );
            let fix = "apply a DNSConfig with spec.nameserver: {}, and forward the zone to its address";
            return Some(Step::new("DNS", State::Warning, why, fix));
        };
        let nameserver =
            Step::chain(format!("DNSConfig {}", config.name), settle(self.nameserver_steps(&config)));
        Some(Step {
            detail: name.clone(),
            ..Step::chain("DNS", settle(vec![nameserver, self.record(key, name, &config)]))
        })
    }

    fn record(&self, key: &ObjectKey, name: &str, config: &ObjectKey) -> Step {
        const NAME: &str = "record";
        for proxy in self.children::<ManagedService>(key).filter_map(Proxy::of) {
            if let Some(message) = self.verdict(&ObjectKey::of(proxy.service)).message(&["NameOutsideZones"])
            {
                return Step::failed(NAME, message, "");
            }
        }
        let records = self.view.get::<DnsRecords>(&self.cluster.namespace, names::DNS_RECORDS);
        let lists =
            records.into_iter().flat_map(|records| [records.ip4.get(name), records.ip6.get(name)]).flatten();
        let addresses: Vec<_> = lists.flat_map(|list| list.addresses.clone()).collect();
        let leads_to = |proxy: Proxy| {
            let slices = Vec::from_iter(proxy.slices().into_iter().flat_map(|index| self.view.by(index)));
            [Family::Ipv4, Family::Ipv6].map(|f| proxy.addresses(&slices, f)).concat() == addresses
        };
        let mut others =
            self.view.all().filter_map(Proxy::of).filter(|proxy| proxy.held_name().as_deref() == Some(name));
        if addresses.is_empty() {
            self.records_full(NAME)
                .unwrap_or_else(|| self.waiting(NAME, &format!("{name} has no record yet"), config))
        } else if self.children::<ManagedService>(key).filter_map(Proxy::of).any(leads_to) {
            Step::done(NAME, addresses.join(", "))
        } else if let Some(holder) = others.find(|proxy| leads_to(*proxy)) {
            Step::new(NAME, State::Warning, format!("{name} leads to the proxy of {}", holder.parent), "")
        } else {
            self.waiting(NAME, &format!("the record of {name} is out of date"), config)
        }
    }
}

//! A proxy's Kubernetes objects, its Secrets' contents aside.

use serde_json::{Value, json};
use tailspan_children::naming::{child_metadata_json, label_value, owned_by_json};
use tailspan_formats::egress::HEALTH_PORT;
use tailspan_proto::{Family, Kinded};
use tailspan_reconcile::manifest::Manifest;
use tailspan_resources::names;

use super::{Labels, Proxy, Purpose, StaticEndpoint, adoption::ADOPTED, template::add_missing};

/// A proxy mounts Secrets that it writes, so a tool that restarts it on each change would do so for ever.
const RELOADER: &str = "reloader.stakater.com/auto";

impl Proxy<'_> {
    /// An object with only the metadata that all children of this proxy share.
    pub fn child(&self, name: &str) -> Value {
        let mut metadata = child_metadata_json(name, &self.parent);
        if self.is_group() {
            metadata["ownerReferences"] = owned_by_json("ProxyGroup", self.meta);
        }
        json!({"metadata": metadata})
    }

    pub fn stateful_set(&self, replicas: u32, live_template: &Value) -> Value {
        let mut set = self.child(&self.name);
        let class = self.class.stateful_set();
        add_missing(&mut set["metadata"]["labels"], &class.labels);
        add_missing(&mut set["metadata"]["annotations"], &class.annotations);
        add_missing(&mut set["metadata"]["annotations"], &[(RELOADER.to_owned(), "false".to_owned())].into());
        set["metadata"]["annotations"][ADOPTED] = self.adoption_note(replicas);
        set["spec"] = json!({
            "replicas": replicas,
            "selector": {"matchLabels": self.selector()},
            "template": self.template(replicas, live_template),
        });
        if !self.is_group() {
            set["spec"]["serviceName"] = json!(self.name);
        }
        set
    }

    pub fn headless_service(&self) -> Value {
        let mut service = self.child(&self.name);
        service["spec"] =
            json!({"clusterIP": "None", "ipFamilyPolicy": "PreferDualStack", "selector": self.selector()});
        if let Some(family) = self.only_family() {
            service["spec"]["ipFamilyPolicy"] = json!("SingleStack");
            service["spec"]["ipFamilies"] = json!([family]);
        }
        service
    }

    /// A proxy forwards to an address only from that address's family, so clients must learn no other. The live
    /// Service shows whether the cluster has that family.
    fn only_family(&self) -> Option<&'static str> {
        let Purpose::ReachAddress(address) = &self.purpose else { return None };
        let family = if Family::of(address) == Family::Ipv6 { "IPv6" } else { "IPv4" };
        let live = self.children.services.iter().find(|service| service.meta().name == self.name)?.body();
        let families = live["spec"]["ipFamilies"].as_array()?;
        let can_narrow = families.len() > 1 || live["spec"]["ipFamilyPolicy"] == "SingleStack";
        (can_narrow && families.contains(&json!(family))).then_some(family)
    }

    pub fn node_port_name(&self, ordinal: u32) -> String {
        format!("{}-nodeport", self.pod_name(ordinal))
    }

    pub fn node_port_services(&self) -> Vec<Value> {
        let Some(fixed) = &self.static_endpoints else { return Vec::new() };
        let service = |(ordinal, endpoint): (u32, &StaticEndpoint)| {
            let mut service = self.child(&self.node_port_name(ordinal));
            service["spec"] = json!({
                "type": "NodePort",
                "selector": {"statefulset.kubernetes.io/pod-name": self.pod_name(ordinal)},
                "ports": [{
                    "name": "static-endpoint-port",
                    "protocol": "UDP",
                    "port": fixed.listen_port,
                    "targetPort": fixed.listen_port,
                    "nodePort": endpoint.node_port,
                }],
            });
            service
        };
        (0..).zip(&fixed.replicas).map(service).collect()
    }

    /// `None` for a single proxy, which must never hold up a drain.
    pub fn disruption_budget(&self) -> Option<Value> {
        (self.replicas > 1 && self.settings.disruption_budgets).then(|| {
            let mut budget = self.child(&format!("{}-proxies", self.name));
            budget["spec"] = json!({
                "maxUnavailable": 1,
                "unhealthyPodEvictionPolicy": "AlwaysAllow",
                "selector": {"matchLabels": self.selector()},
            });
            budget
        })
    }

    pub fn serves_metrics(&self) -> bool {
        self.class.metrics() && !self.purpose.forwards_its_pod_address()
    }

    pub fn metrics_name(&self) -> String {
        format!("{}-metrics", self.name)
    }

    pub fn metrics_service(&self) -> Option<Value> {
        self.serves_metrics().then(|| {
            let mut service = self.metrics_child();
            service["spec"] = json!({
                "selector": self.child(&self.name)["metadata"]["labels"],
                "ports": [{"name": "metrics", "protocol": "TCP", "port": HEALTH_PORT, "targetPort": HEALTH_PORT}],
            });
            service
        })
    }

    pub fn service_monitor(&self, service_uid: &str) -> Option<Value> {
        let extra_labels = self.class.monitor_labels().filter(|_| self.serves_metrics())?;
        let mut monitor = self.metrics_child();
        add_missing(&mut monitor["metadata"]["labels"], extra_labels);
        monitor["metadata"]["ownerReferences"] = json!([{"apiVersion": "v1", "kind": "Service", "name": self.metrics_name(), "uid": service_uid, "controller": true}]);
        monitor["spec"] = json!({
            "selector": {"matchLabels": self.metrics_labels()},
            "namespaceSelector": {"matchNames": [self.settings.namespace]},
            "endpoints": [{"port": "metrics"}],
            "jobLabel": "ts_prom_job",
            "targetLabels": ["ts_proxy_parent_name", "ts_proxy_parent_namespace", "ts_proxy_type"],
        });
        Some(monitor)
    }

    fn metrics_child(&self) -> Value {
        let mut child = self.child(&self.metrics_name());
        // The parent labels stay off: the Tailscale operator would take a second Service with them for a second proxy.
        child["metadata"]["labels"] = json!(self.metrics_labels());
        child
    }

    fn metrics_labels(&self) -> Labels {
        let proxy_type = tailspan_resources::ParentLabels::of(self.parent.kind()).proxy_type;
        let job = ["ts", proxy_type, &self.parent.namespace, &self.parent.name];
        let job = job.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_");
        let labels = [
            (names::MANAGED, "true"),
            (names::METRICS_TARGET, &self.name),
            ("ts_proxy_type", proxy_type),
            ("ts_proxy_parent_name", &self.parent.name),
            ("ts_proxy_parent_namespace", &self.parent.namespace),
            ("ts_prom_job", &job),
        ];
        labels
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (key.into(), label_value(value)))
            .collect()
    }
}

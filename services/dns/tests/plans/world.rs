//! A simulated cluster, and short ways to put things in it.

use serde_json::{Value, json};
use tailspan_dns::{Dns, Settings};
use tailspan_formats::ingress::claim;
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::{NAMESPACE, Simulation};
use tailspan_resources::names;

pub const DB: &str = "db.tail1.ts.net";

pub struct World(pub Simulation<Dns>);

pub fn controller() -> Dns {
    let settings = Settings {
        image: "ours:1".into(),
        watchers: vec!["https://w".into()],
        pull_secrets: vec!["registry".into()],
        ..Settings::default()
    };
    Dns { namespace: NAMESPACE.into(), settings, ..Dns::default() }
}

impl World {
    pub fn empty() -> Self {
        let mut simulation = Simulation::new(controller());
        simulation.dual_stack = true;
        Self(simulation)
    }

    /// With a ready DNSConfig named `main`.
    pub fn new() -> Self {
        let mut world = Self::empty();
        world.config("main", json!({})).settle().deployment_status(json!({"readyReplicas": 2}));
        world
    }

    pub fn deployment_status(&mut self, status: Value) -> &mut Self {
        self.apply(Resource::Deployment, NAMESPACE, "nameserver", json!({"status": status})).settle()
    }

    /// The provisioner's hold on the Tailscale Service of the Ingress `shop`.
    pub fn claim(&mut self, name: &str, addresses: &str) -> &mut Self {
        let mut labels = child_of("ingress", "shop");
        labels[names::CLAIM] = json!("true");
        let data = json!({claim::DOMAIN: name, claim::ADDRESSES: addresses});
        self.apply(
            Resource::ConfigMap,
            NAMESPACE,
            "ts-service-shop",
            json!({"metadata": {"labels": labels}, "data": data}),
        )
    }

    /// With the Service `db`, whose standalone proxy `ts-db` is ready at 10.0.0.1 and fd00::1.
    pub fn with_db() -> Self {
        let mut world = Self::new();
        world
            .egress("db", DB)
            .proxy("ts-db", "svc", "db")
            .ready("ts-db", "10.0.0.1")
            .ready("ts-db", "fd00::1");
        world.settle();
        world
    }

    pub fn settle(&mut self) -> &mut Self {
        self.0.settle().unwrap();
        self
    }

    pub fn restart(&mut self) -> &mut Self {
        self.0.restart(controller()).unwrap();
        self
    }

    pub fn apply(&mut self, resource: Resource, namespace: &str, name: &str, mut patch: Value) -> &mut Self {
        (patch["metadata"]["namespace"], patch["metadata"]["name"]) = (json!(namespace), json!(name));
        self.0.apply(resource, patch).unwrap();
        self
    }

    pub fn delete(&mut self, resource: Resource, namespace: &str, name: &str) -> &mut Self {
        self.0.delete(resource, namespace, name).unwrap();
        self
    }

    pub fn config(&mut self, name: &str, nameserver: Value) -> &mut Self {
        self.apply(Resource::DnsConfig, "", name, json!({"spec": {"nameserver": nameserver}}))
    }

    pub fn egress(&mut self, name: &str, fqdn: &str) -> &mut Self {
        let metadata = json!({"annotations": {names::TAILNET_FQDN: fqdn}});
        self.apply(
            Resource::Service,
            "app",
            name,
            json!({"metadata": metadata, "spec": {"type": "ExternalName"}}),
        )
    }

    pub fn point(&mut self, name: &str, proxy: &str) -> &mut Self {
        let spec = json!({"externalName": format!("{proxy}.{NAMESPACE}.svc.cluster.local")});
        self.apply(Resource::Service, "app", name, json!({"spec": spec}))
    }

    pub fn proxy(&mut self, name: &str, kind: &str, parent: &str) -> &mut Self {
        let service = json!({"metadata": {"labels": child_of(kind, parent)}, "spec": {"clusterIP": "None"}});
        self.apply(Resource::Service, NAMESPACE, name, service)
    }

    pub fn group_proxy(&mut self, name: &str, parent: &str, ips: &[&str]) -> &mut Self {
        let mut labels = child_of("svc", parent);
        (labels[names::SERVICE_TYPE], labels[names::PROXY_GROUP]) = (json!("egress"), json!("out"));
        let spec = json!({"clusterIP": ips[0], "clusterIPs": ips});
        self.apply(Resource::Service, NAMESPACE, name, json!({"metadata": {"labels": labels}, "spec": spec}))
    }

    pub fn slice(&mut self, name: &str, proxy: &str, family: &str, endpoints: Value) -> &mut Self {
        let metadata = json!({"labels": {names::SLICE_SERVICE: proxy}});
        let slice = json!({"metadata": metadata, "addressType": family, "endpoints": endpoints});
        self.apply(Resource::EndpointSlice, NAMESPACE, name, slice)
    }

    /// Makes `address` the proxy's only one of its family.
    pub fn ready(&mut self, proxy: &str, address: &str) -> &mut Self {
        let family = if address.contains(':') { "IPv6" } else { "IPv4" };
        self.slice(&format!("{proxy}-{family}"), proxy, family, json!([{"addresses": [address]}]))
    }

    pub fn set_file(&mut self, text: impl ToString) -> &mut Self {
        self.apply(
            Resource::ConfigMap,
            NAMESPACE,
            "dnsrecords",
            json!({"data": {"records.json": text.to_string()}}),
        )
    }

    /// Null if it does not exist.
    pub fn child(&self, resource: Resource, name: &str) -> Value {
        self.0.get(resource, NAMESPACE, name).cloned().unwrap_or_default()
    }

    pub fn records(&self) -> Value {
        let config_map = self.child(Resource::ConfigMap, "dnsrecords");
        serde_json::from_str(config_map["data"]["records.json"].as_str().unwrap_or_default())
            .unwrap_or_default()
    }

    /// Both families' addresses.
    pub fn lookup(&self, name: &str) -> Vec<String> {
        let records = self.records();
        let lists =
            ["ip4", "ip6"].map(|family| serde_json::from_value::<Vec<String>>(records[family][name].clone()));
        lists.into_iter().flatten().flatten().collect()
    }

    pub fn status(&self, config: &str) -> Value {
        self.0.get(Resource::DnsConfig, "", config).unwrap()["status"].clone()
    }

    pub fn reasons(&self, config: &str) -> Vec<Value> {
        self.status(config)["conditions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|held| held["reason"].clone())
            .collect()
    }
}

fn child_of(kind: &str, parent: &str) -> Value {
    json!({names::MANAGED: "true", names::PARENT_TYPE: kind, names::PARENT_NAME: parent, names::PARENT_NAMESPACE: "app"})
}

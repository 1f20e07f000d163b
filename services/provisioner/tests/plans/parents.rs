//! Makes and reads the custom resources that have a Ready condition.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_reconcile::{Resource, Write};

use crate::tailnet::{Shared, login_url};
use crate::world::{World, custom, name, provisioner};

/// Everything that a parent can leave behind.
const CHILDREN: [Resource; 10] = [
    Resource::ConfigMap,
    Resource::DisruptionBudget,
    Resource::NetworkPolicy,
    Resource::Pod,
    Resource::Role,
    Resource::RoleBinding,
    Resource::Secret,
    Resource::Service,
    Resource::ServiceAccount,
    Resource::StatefulSet,
];

/// The metadata of an object in Tailspan's namespace.
pub fn own(name: &str) -> Value {
    json!({"namespace": NAMESPACE, "name": name})
}

/// The Secret of a Tailnet. Its prefix keeps it out of [`World::children`].
pub fn credentials(tailnet: &str) -> String {
    format!("tailspan-{tailnet}-oauth")
}

pub fn merged(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

impl World {
    /// A control server, a Secret and a Tailnet, which the provisioner has yet to see.
    pub fn add_tailnet(&mut self, name: &str) -> Shared {
        let tailnet = self.tailnet.add_further(name);
        self.declare_tailnet(name);
        tailnet
    }

    pub fn declare_tailnet(&mut self, name: &str) {
        self.write_state(&credentials(name), json!({"client_id": "id", "client_secret": "secret"}));
        let spec = json!({"loginUrl": login_url(name), "credentials": {"secretName": credentials(name)}});
        self.cluster.apply(Resource::Tailnet, custom(name, spec)).unwrap();
    }

    pub fn restart(&mut self, args: &Args) {
        self.cluster.restart(provisioner(args)).unwrap();
        self.settle();
    }

    /// Deletes an object that has no namespace, and lets everything settle.
    pub fn remove(&mut self, resource: Resource, name: &str) {
        self.cluster.delete(resource, "", name).unwrap();
        self.settle();
    }

    pub fn remove_child(&mut self, resource: Resource, name: &str) {
        self.cluster.delete(resource, NAMESPACE, name).unwrap();
        self.settle();
    }

    /// An object that has no namespace, or null.
    pub fn global(&self, resource: Resource, name: &str) -> Value {
        self.cluster.get(resource, "", name).cloned().unwrap_or_default()
    }

    fn ready_condition(&self, resource: Resource, name: &str) -> Value {
        let (object, ready) = (self.global(resource, name), resource.managed().unwrap().ready.unwrap());
        let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
        conditions.find(|it| it["type"] == ready).cloned().unwrap_or_default()
    }

    pub fn is_ready(&self, resource: Resource, name: &str) -> bool {
        self.ready_condition(resource, name)["status"] == "True"
    }

    #[track_caller]
    pub fn expect_ready(&self, resource: Resource, name: &str) {
        assert!(self.is_ready(resource, name), "{name}: {}", self.ready_condition(resource, name));
    }

    /// The Ready condition is false for `reason`, and its message has `words`.
    #[track_caller]
    pub fn expect_unready(&self, resource: Resource, name: &str, reason: &str, words: &str) {
        let ready = self.ready_condition(resource, name);
        let says_it = ready["message"].as_str().is_some_and(|message| message.contains(words));
        assert!(ready["status"] == "False" && ready["reason"] == reason && says_it, "{name}: {ready}");
    }

    /// Every false condition that the provisioner has written since `writes` was last cleared.
    pub fn false_conditions(&self) -> Vec<String> {
        let mut found = Vec::new();
        for write in &self.cluster.writes {
            let Write::Patch { target, patch, .. } = write else { continue };
            let conditions = patch["status"]["conditions"].as_array().into_iter().flatten();
            found.extend(conditions.filter(|it| it["status"] == "False").map(|it| format!("{target}: {it}")));
        }
        found
    }

    /// The names and UIDs of the Pods, which change with any restart.
    pub fn pods(&self) -> Vec<String> {
        let pods = self.children(Resource::Pod);
        pods.iter().map(|pod| format!("{} {}", name(pod), pod["metadata"]["uid"])).collect()
    }

    pub fn template(&self, set: &str) -> Value {
        self.child(Resource::StatefulSet, set)["spec"]["template"].take()
    }

    pub fn names(&self, resource: Resource) -> Vec<String> {
        self.children(resource).iter().map(|child| name(child).to_owned()).collect()
    }

    pub fn leftovers(&self) -> Vec<String> {
        let of = |kind: Resource| self.names(kind).into_iter().map(move |it| format!("{} {it}", kind.kind()));
        CHILDREN.into_iter().flat_map(of).collect()
    }

    /// As a cloud does for a Service of type LoadBalancer.
    pub fn give_addresses(&mut self, service: &str, addresses: Value) {
        let status = json!({"loadBalancer": {"ingress": addresses}});
        self.apply(Resource::Service, json!({"metadata": own(service), "status": status}));
    }
}

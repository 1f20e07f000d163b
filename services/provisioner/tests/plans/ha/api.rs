//! The Tailscale Services of the simulated tailnet's API.

use serde_json::{Value, json};
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::ApiServer;

use super::UNAPPROVED;
use crate::tailnet::{Answer, Tailnet, found};
use crate::world::{data, name};

impl Tailnet {
    pub fn answer_for_services(
        &mut self,
        cluster: &ApiServer,
        method: &str,
        path: &[&str],
        body: &Value,
    ) -> Answer {
        let hostname = path.get(1).map_or("", |name| name.trim_start_matches("svc:"));
        let exists = self.services.contains_key(hostname);
        found(match (method, path) {
            ("GET", ["vip-services"]) => Some(
                json!({"vipServices": Vec::from_iter(self.services.keys().map(|it| &self.definitions[it]))}),
            ),
            ("GET" | "PUT", ["vip-services", _])
                if !exists && has_device_named(cluster, &self.fqdn(hostname)) =>
            {
                return (400, json!({"message": "name exists but is not a service"}));
            }
            ("GET", ["vip-services", _]) => exists.then(|| self.definitions[hostname].clone()),
            ("PUT", ["vip-services", _]) => {
                let mut service = body.clone();
                service["addrs"] = json!(["100.100.0.1", "fd7a:115c:a1e0::1"]);
                self.services
                    .insert(hostname.to_owned(), serde_json::from_value(body["ports"].clone()).unwrap());
                self.definitions.insert(hostname.to_owned(), service);
                Some(json!({}))
            }
            ("DELETE", ["vip-services", service]) => {
                let claims = cluster.list(Resource::ConfigMap);
                let claim = claims.iter().find(|claim| {
                    claim["data"]["service"] == *service && self.is_named(&claim["data"]["tailnet"])
                });
                assert!(
                    claim.is_some_and(|claim| claim["data"]["phase"] == "leaving"),
                    "{service} is in use"
                );
                self.services.remove(hostname).map(|_| json!({}))
            }
            ("GET", ["services", service, "devices"]) => {
                exists.then(|| json!({"hosts": self.hosts(cluster, service)}))
            }
            _ => panic!("the simulated tailnet has no {method} {path:?}"),
        })
    }

    /// The devices whose proxies say that they advertise `service`.
    fn hosts(&self, cluster: &ApiServer, service: &str) -> Vec<Value> {
        let host = |state: &Value| {
            let profile: Value = serde_json::from_str(&data(state, "profile")?).unwrap();
            let is_refused = name(state).starts_with(UNAPPROVED) || service == format!("svc:{UNAPPROVED}");
            let level = if is_refused { "not-approved" } else { "approved:auto" };
            let advertises = profile["AdvertiseServices"].as_array()?.iter().any(|it| it == service);
            advertises.then_some(json!({"nodeId": data(state, "device_id")?, "approvalLevel": level}))
        };
        let is_here = |state: &Value| self.is_named(&state["metadata"]["annotations"]["tailspan.io/tailnet"]);
        cluster
            .list(Resource::Secret)
            .iter()
            .filter(|state| is_here(state))
            .filter_map(|state| host(state))
            .collect()
    }
}

fn has_device_named(cluster: &ApiServer, fqdn: &str) -> bool {
    cluster.list(Resource::Secret).iter().any(|state| {
        data(state, "device_fqdn").as_deref() == Some(fqdn)
            && state["metadata"]["annotations"]["tailspan.io/renamed"] != "done"
    })
}

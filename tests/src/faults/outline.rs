//! The state of the cluster and the tailnet as lines of text, without what differs from run to run: UIDs,
//! hashed names, addresses and the choice of match ports. References are followed, so a dangling one shows.
//!
//! A refused parent has a device only if it was once allowed. So what it holds is left out, but for Pods.

use serde_json::{Value, json};

use super::names::{hostname, service_name};
use super::objects::{Objects, namespace_of};
use super::tenancy::is_refused;
use super::wishes::{device_id, is_admission_object};
use super::world::is_parent;
use super::{egress_clients, routes};
use crate::tailnet::Device;
use crate::{Json, NAMESPACE, Sandbox};

#[derive(Clone, PartialEq)]
pub(super) struct Outline(Vec<String>);

impl Outline {
    pub(super) fn of(sandbox: &Sandbox, objects: &[&Value]) -> Self {
        let (parents, mut children): (Vec<&Value>, Vec<&Value>) =
            objects.iter().copied().partition(|object| is_parent(object));
        let (refused, parents): (Vec<&Value>, Vec<&Value>) =
            parents.into_iter().partition(|parent| is_refused(Objects(objects), parent));
        let is_kept =
            |child: &&Value| child["kind"] != "Pod" && refused.iter().any(|it| is_child_of(child, it));
        children.retain(|object| is_child(object));
        let (kept, children): (Vec<&Value>, Vec<&Value>) = children.into_iter().partition(is_kept);
        let cluster = Cluster { sandbox, children };
        let mut lines: Vec<_> = parents.iter().map(|parent| cluster.parent(parent)).collect();
        lines.extend(refused.iter().copied().map(refusal));
        lines
            .extend(cluster.children.iter().map(|child| format!("{} {}", role(child), cluster.child(child))));
        for object in objects.iter().filter(|object| is_admission_object(object)) {
            let rules =
                Vec::from_iter(object.items_at("/spec/validations").iter().map(|it| it.str_at("/message")));
            lines.push(format!("{} {} {rules:?}", object.str_at("/kind"), object.name()));
        }
        for tailnet in sandbox.node.tailnets() {
            let domain = tailnet.domain();
            for device in
                tailnet.devices().into_iter().filter(|it| !kept.iter().any(|state| state.name() == it.secret))
            {
                let held = cluster.find("Secret", |secret| device_id(secret).as_ref() == Some(&device.id));
                let Device { hostname, tags, routes, ephemeral, shields_up, .. } = &device;
                let marks = json!({"ephemeral": ephemeral, "shields up": shields_up});
                lines.push(format!("device {hostname} of {domain} {tags:?} {routes:?} {marks} in {held}"));
            }
            for service in tailnet.services() {
                let pods = tailnet.advertisers(service.str_at("/name"));
                if pods.is_empty() && refused.iter().any(|parent| service["name"] == service_name(parent)) {
                    continue;
                }
                let hosts = if pods.is_empty() { "nothing".to_owned() } else { pods.join(",") };
                lines.push(format!(
                    "Tailscale Service {} of {domain} {} on {hosts}",
                    service["name"], service["ports"]
                ));
            }
        }
        lines.sort();
        Self(lines)
    }

    /// The lines that `self` lacks (`-`) and has in excess (`+`).
    pub(super) fn difference(&self, expected: &Self) -> String {
        let mut excess = self.0.clone();
        let mut lines = Vec::new();
        for line in &expected.0 {
            match excess.iter().position(|found| found == line) {
                Some(index) => drop(excess.remove(index)),
                None => lines.push(format!("- {line}")),
            }
        }
        lines.extend(excess.iter().map(|line| format!("+ {line}")));
        lines.join("\n")
    }

    /// The lines that show something unready, half deleted, half moved or dangling.
    pub(super) fn unfinished(&self) -> Vec<&String> {
        let signs = ["terminating", "nothing", "=False", "=Unknown", "Partially", "unready"];
        let service =
            |line: &String| Some(line.strip_prefix("Tailscale Service ")?.split_once(' ')?.0.to_owned());
        let on_two_tailnets = self
            .0
            .windows(2)
            .filter(|pair| service(&pair[0]).is_some() && service(&pair[0]) == service(&pair[1]));
        let marked = self.0.iter().filter(|line| signs.iter().any(|sign| line.contains(sign)));
        marked.chain(on_two_tailnets.flatten()).collect()
    }
}

/// Kubernetes copies a Service's labels to the slices that it makes itself.
fn is_child(object: &Value) -> bool {
    object.label("tailscale.com/managed") == "true"
        && ["", "tailscale.com"].contains(&object.label("endpointslice.kubernetes.io/managed-by"))
}

/// The Role for a certificate has only the name of that to tell by.
fn is_child_of(child: &Value, parent: &Value) -> bool {
    child.name().starts_with(&format!("{}.", hostname(parent)))
        || child.label("tailscale.com/parent-resource") == parent.name()
            && child.label("tailscale.com/parent-resource-ns") == namespace_of(parent)
}

fn refusal(parent: &Value) -> String {
    let names_a_policy =
        |it: &Value| it["status"] == "False" && it.str_at("/message").contains("TenantPolicy");
    let state =
        if parent.items_at("/status/conditions").iter().any(names_a_policy) { "refused" } else { "unready" };
    format!("{} {} {state}", parent.str_at("/kind"), parent.id())
}

/// The entries of a route's or a Gateway's status. A route may be at rest with a condition that is False.
fn entries(parent: &Value) -> Vec<String> {
    let entry = |entry: &Value| {
        let reason = |it: &Value| {
            let is_current = it["observedGeneration"] == parent["metadata"]["generation"];
            if is_current && it["reason"] != "Pending" { it.str_at("/reason") } else { "unready" }.to_owned()
        };
        let name = entry["parentRef"]["name"].as_str().unwrap_or(entry.str_at("/name"));
        format!(
            "{name} {} {:?}",
            entry["attachedRoutes"],
            sorted(entry.items_at("/conditions").iter().map(reason))
        )
    };
    let lists = ["/status/parents", "/status/listeners", "/status/refused"];
    sorted(lists.into_iter().flat_map(|list| parent.items_at(list)).map(entry))
}

/// What a child is for, which unlike its name is the same in every run.
fn role(child: &Value) -> String {
    let labels = ["parent-resource-type", "parent-resource", "proxy-group", "secret-type"];
    let labels = labels.map(|key| child.label(&format!("tailscale.com/{key}")));
    let terminating = if child.is_terminating() { " terminating" } else { "" };
    format!("{} of {}{terminating}", child.str_at("/kind"), labels.join("/").trim_end_matches('/'))
}

struct Cluster<'a> {
    sandbox: &'a Sandbox,
    children: Vec<&'a Value>,
}

impl Cluster<'_> {
    fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.children.iter().copied().filter(move |child| child["kind"] == kind)
    }

    fn find(&self, kind: &str, accept: impl Fn(&Value) -> bool) -> String {
        self.all(kind).find(|child| accept(child)).map_or_else(|| "nothing".into(), role)
    }

    fn service_at(&self, host: &str) -> String {
        self.find("Service", |service| host.contains(&format!("{}.{NAMESPACE}.svc.", service.name())))
    }

    fn tailscale_service_at(&self, address: &Value) -> Option<String> {
        let mut services = self.sandbox.node.tailnets().into_iter().flat_map(|tailnet| tailnet.services());
        services.find(|it| it.items_at("/addrs").contains(address)).map(|it| it.str_at("/name").to_owned())
    }

    fn parent(&self, parent: &Value) -> String {
        let condition = |c: &Value| {
            let reason = c.str_at("/reason").split(":Config:").next().unwrap_or_default();
            let outdated = c["observedGeneration"]
                .as_i64()
                .is_some_and(|seen| parent["metadata"]["generation"].as_i64() > Some(seen));
            format!(
                "{}={} {reason}{}",
                c.str_at("/type"),
                c.str_at("/status"),
                if outdated { " unready" } else { "" }
            )
        };
        let mut conditions: Vec<_> = parent.items_at("/status/conditions").iter().map(condition).collect();
        conditions.sort();
        let details = json!({
            "finalizers": parent["metadata"]["finalizers"],
            "conditions": conditions,
            "leads to": parent["spec"]["externalName"].as_str().map(|host| self.service_at(host)),
            "devices": parent.items_at("/status/devices").len(),
            "endpoints": parent.items_at("/status/endpoints").len(),
            "addresses": parent.items_at("/status/loadBalancer/ingress").len() + parent.items_at("/status/addresses").len(),
            "entries": entries(parent),
        });
        let terminating = if parent.is_terminating() { " terminating" } else { "" };
        format!("{} {}{terminating} {details}", parent.str_at("/kind"), parent.id())
    }

    fn child(&self, child: &Value) -> Value {
        match child.str_at("/kind") {
            "Service" => json!({
                "ports": sorted(child.items_at("/spec/ports").iter().map(|p| format!("{} {}", p["name"], p["port"]))),
                "finalizers": child["metadata"]["finalizers"],
            }),
            "EndpointSlice" => self.slice(child),
            "StatefulSet" | "Deployment" => {
                let (wanted, status) = (&child["spec"]["replicas"], &child["status"]);
                let rolled = status["readyReplicas"] == *wanted && status["updatedReplicas"] == *wanted;
                let target = child.items_at("/spec/template/spec/containers/0/env").iter();
                let target: Vec<_> =
                    target.filter(|entry| entry.str_at("/name").contains("TARGET")).collect();
                json!({"replicas": wanted, "state": if rolled { "ready" } else { "unready" }, "target": target})
            }
            "Pod" => json!({
                "state": format!("Ready={}", child.condition("Ready").str_at("/status")),
                "egress for": egress_clients::open(Objects(&self.children), child),
            }),
            // It names match ports. Each Pod's line has what comes of it.
            "NetworkPolicy" if child.name().ends_with("-egress-clients") => Value::Null,
            "NetworkPolicy" => child["spec"]["ingress"].clone(),
            "Secret" => self.secret(child),
            "ConfigMap" => self.config_map(child),
            _ => Value::Null,
        }
    }

    fn slice(&self, slice: &Value) -> Value {
        let service =
            self.all("Service").find(|service| service.name() == slice.label("kubernetes.io/service-name"));
        let port = |port: &Value| {
            let mut wanted = service.into_iter().flat_map(|service| service.items_at("/spec/ports"));
            let known = wanted.any(|p| p["name"] == port["name"] && p["targetPort"] == port["port"]);
            format!("{}{}", port["name"], if known { "" } else { " for nothing" })
        };
        let pod =
            |endpoint: &Value| self.find("Pod", |pod| pod["status"]["podIP"] == endpoint["addresses"][0]);
        json!({
            "ports": sorted(slice.items_at("/ports").iter().map(port)),
            "endpoints": sorted(slice.items_at("/endpoints").iter().map(pod)),
        })
    }

    fn secret(&self, secret: &Value) -> Value {
        let configs =
            secret["data"].as_object().into_iter().flatten().filter(|(key, _)| key.starts_with("cap-"));
        let has_key = configs.clone().any(|(key, _)| !secret.json_data(key)["AuthKey"].is_null());
        let device =
            device_id(secret).map(|id| self.sandbox.node.tailnets().iter().find_map(|it| it.device(&id)));
        let served = secret.json_data("egress-services");
        let public = |address: &Value| {
            let has_it = |it: &Value| {
                address.str_at("") == format!("{}:41641", it.str_at("/status/loadBalancer/ingress/0/ip"))
            };
            self.find("Service", has_it)
        };
        let told = configs.clone().map(|(key, _)| secret.json_data(key)["RelayServerStaticEndpoints"].take());
        json!({
            "relays at": Vec::from_iter(told.flat_map(|all| sorted(all.items_at("").iter().map(public)))),
            "configs": configs.count(),
            "routes": stored_routes(secret),
            "auth key": has_key.then_some("unready"),
            "device": device.map(|device| device.map_or_else(|| "nothing".into(), |device| device.hostname)),
            "serves": sorted(served["services"].as_object().into_iter().flatten().map(|(key, _)| key.clone())),
        })
    }

    fn config_map(&self, map: &Value) -> Value {
        let entry = |(key, entry): (&String, &Value)| {
            let port = |port: &Value| {
                let leads_here = |service: &Value| {
                    let same =
                        |p: &Value| p["targetPort"] == port["matchPort"] && p["port"] == port["targetPort"];
                    service.label("tailscale.com/proxy-group") == map.label("tailscale.com/parent-resource")
                        && service.items_at("/spec/ports").iter().any(same)
                };
                format!("{} from {}", port["targetPort"], self.find("Service", leads_here))
            };
            let health = self.service_at(entry.str_at("/healthCheckEndpoint"));
            let ports = sorted(entry.items_at("/ports").iter().map(port));
            json!({"key": key, "target": entry["tailnetTarget"], "ports": ports, "health": health})
        };
        let record = |(name, addresses): (&String, &Value)| {
            let leads_to = |ip: &Value| {
                let holds =
                    |child: &&Value| child["spec"]["clusterIP"] == *ip || child["status"]["podIP"] == *ip;
                let child = self.children.iter().copied().find(holds).map(role);
                child.or_else(|| self.tailscale_service_at(ip)).unwrap_or_else(|| "nothing".into())
            };
            json!({name: sorted(addresses.items_at("").iter().map(leads_to))})
        };
        let served =
            [map.json_data("serve-config.json")["Services"].take(), map.json_data("ingress-config.json")];
        let (entries, records) = (map.json_data("egress-services"), map.json_data("records.json"));
        json!({
            "entries": Vec::from_iter(entries.as_object().into_iter().flatten().map(entry)),
            "records": Vec::from_iter(records["ip4"].as_object().into_iter().flatten().map(record)),
            "pings": map.data("hep-pings"),
            "routes": stored_routes(map),
            "served": sorted(served.iter().filter_map(Value::as_object).flat_map(|file| file.keys().cloned())),
        })
    }
}

fn stored_routes(child: &Value) -> Vec<String> {
    sorted(routes::stored(child).iter().map(|(place, way)| format!("{place} {way}")))
}

fn sorted(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items
}

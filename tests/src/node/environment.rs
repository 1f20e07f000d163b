//! A proxy container's variables, and the combinations that the image refuses.

use std::collections::BTreeMap;

use serde_json::Value;

use super::volumes;
use crate::Json;

const NOT_WITH_CONFIG_FILES: &[&str] = &[
    "TS_HOSTNAME",
    "TS_EXTRA_ARGS",
    "TS_AUTHKEY",
    "TS_ROUTES",
    "TS_ACCEPT_DNS",
    "TS_CLIENT_ID",
    "TS_CLIENT_SECRET",
    "TS_ID_TOKEN",
    "TS_AUDIENCE",
];
const DESTINATIONS: [&str; 2] = ["TS_DEST_IP", "TS_EXPERIMENTAL_DEST_DNS_NAME"];
const TARGETS: [&str; 2] = ["TS_TAILNET_TARGET_IP", "TS_TAILNET_TARGET_FQDN"];
const FORWARDING: &str = "EXPERIMENTAL_ALLOW_PROXYING_CLUSTER_TRAFFIC_VIA_INGRESS";
const OFFLOADS: &str = "TS_EXPERIMENTAL_ENABLE_FORWARDING_OPTIMIZATIONS";
/// In userspace mode these pass the image's validation, and fail later for want of a firewall.
const NETFILTER_FILES: [&str; 2] = ["TS_EGRESS_PROXIES_CONFIG_PATH", "TS_INGRESS_PROXIES_CONFIG_PATH"];

pub(super) struct Environment(BTreeMap<String, String>);

impl Environment {
    /// As the kubelet builds it: later entries win, and `$(NAME)` refers to earlier ones.
    pub(super) fn of(pod: &Value, container: &Value, addresses: &[String]) -> Self {
        let mut variables = BTreeMap::<String, String>::new();
        for entry in container.items_at("/env") {
            let value = match entry.str_at("/valueFrom/fieldRef/fieldPath") {
                "" => variables.iter().fold(entry.str_at("/value").to_owned(), |text, (name, value)| {
                    text.replace(&format!("$({name})"), value)
                }),
                "status.podIP" => addresses.first().cloned().unwrap_or_default(),
                "status.podIPs" => addresses.join(","),
                field => pod.str_at(&format!("/{}", field.replace('.', "/"))).to_owned(),
            };
            variables.insert(entry.str_at("/name").to_owned(), value);
        }
        Self(variables)
    }

    pub(super) fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.to_owned(), value.to_owned());
    }

    /// An empty variable counts as unset.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// As Go reads a boolean. `None` if it is unset or malformed.
    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        match self.get(name)? {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
            _ => None,
        }
    }

    pub(super) fn is_userspace(&self) -> bool {
        self.flag("TS_USERSPACE") != Some(false)
    }

    pub(super) fn check(&self, pod: &Value, container: &Value) -> Result<(), String> {
        let set = |name: &&&str| self.get(name).is_some();
        if let Some(name) = NOT_WITH_CONFIG_FILES.iter().find(set) {
            return Err(format!("{name} is set beside a config folder"));
        }
        for pair in [DESTINATIONS, TARGETS] {
            if pair.iter().all(|name| set(&name)) {
                return Err(format!("{pair:?} are both set"));
            }
        }
        if self.is_userspace() {
            let switches = [FORWARDING, OFFLOADS].into_iter().filter(|name| self.flag(name) == Some(true));
            let addresses = DESTINATIONS.iter().chain(&TARGETS).chain(&NETFILTER_FILES).filter(set).copied();
            if let Some(name) = addresses.chain(switches).next() {
                return Err(format!("{name} is set in userspace mode"));
            }
        } else if !may_configure_network(container) {
            return Err("kernel mode needs a privileged container or NET_ADMIN".into());
        }
        if self.get(FORWARDING).is_some() && self.get("TS_SERVE_CONFIG").and(self.get("POD_IP")).is_none() {
            return Err(format!("{FORWARDING} needs TS_SERVE_CONFIG and POD_IP"));
        }
        if self
            .get("TS_DEBUG_FIREWALL_MODE")
            .is_some_and(|mode| !["auto", "iptables", "nftables"].contains(&mode))
        {
            return Err("TS_DEBUG_FIREWALL_MODE is unknown".into());
        }
        // The socket and the state folder of tailscaled.
        if self.get("TS_K8S_PROXY_CONFIG").is_none() && !volumes::is_writable(pod, container, "/tmp") {
            return Err("/tmp is read-only".into());
        }
        Ok(())
    }
}

pub(super) fn addresses_of(pod: &Value) -> Vec<String> {
    pod.items_at("/status/podIPs").iter().map(|entry| entry.str_at("/ip").to_owned()).collect()
}

fn may_configure_network(container: &Value) -> bool {
    container["securityContext"]["privileged"] == true
        || container.items_at("/securityContext/capabilities/add").iter().any(|added| added == "NET_ADMIN")
}

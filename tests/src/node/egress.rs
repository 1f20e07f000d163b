//! From a group's `egress-services` file to the status that a proxy reports.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    tailnet_target: Target,
    ports: Vec<PortMap>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Target {
    ip: String,
    fqdn: String,
}

#[derive(Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "camelCase")]
struct PortMap {
    protocol: String,
    match_port: u16,
    target_port: u16,
}

/// The outcome of one sync.
#[derive(Default)]
pub(super) struct Rules {
    services: BTreeMap<String, Value>,
    /// The names that resolved.
    pub(super) resolved: BTreeMap<String, Vec<IpAddr>>,
}

impl Rules {
    /// An error ends the container.
    pub(super) fn build(
        file: &str,
        own_addresses: &[IpAddr],
        uses_iptables: bool,
        resolve: impl Fn(&str) -> Option<Vec<IpAddr>>,
    ) -> Result<Self, String> {
        let mut rules = Self::default();
        if file.is_empty() {
            return Ok(rules);
        }
        let entries: Option<BTreeMap<String, Entry>> =
            serde_json::from_str(file).map_err(|e| e.to_string())?;
        for (key, Entry { tailnet_target: target, mut ports }) in entries.unwrap_or_default() {
            let addresses = match (target.ip.as_str(), target.fqdn.as_str()) {
                ("", "") => return Err(format!("{key} has no target")),
                ("", name) => {
                    resolve(name).inspect(|found| drop(rules.resolved.insert(name.into(), found.clone())))
                }
                (ip, _) => Some(vec![ip.parse().map_err(|_| format!("{key} has the bad address {ip:?}"))?]),
            };
            let reachable = |to: &&IpAddr| own_addresses.iter().any(|own| own.is_ipv4() == to.is_ipv4());
            if let Some(address) = addresses.iter().flatten().find(|to| !reachable(to)) {
                return Err(format!("{key}: no tailnet address of the family of {address}"));
            }
            if let Some(port) =
                ports.iter().find(|p| !["tcp", "udp"].contains(&p.protocol.to_lowercase().as_str()))
            {
                return Err(format!("{key} has the protocol {:?}", port.protocol));
            }
            // The image writes `<address>:<port>` without brackets, and ip6tables takes the whole for an address.
            for (to, port) in
                addresses.iter().flatten().flat_map(|to| ports.iter().map(move |port| (to, port)))
            {
                let destination = format!("{to}:{}", port.target_port);
                if uses_iptables && to.is_ipv6() && destination.parse::<IpAddr>().is_err() {
                    return Err(format!("{key}: ip6tables refuses the destination {destination}"));
                }
            }
            // The real proxy keeps a set, so its order says nothing.
            ports.sort_by(|a, b| b.cmp(a));
            ports.dedup();
            rules
                .services
                .insert(key, json!({"ports": ports, "tailnetTargetIPs": addresses, "tailnetTarget": target}));
        }
        Ok(rules)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.services.is_empty()
    }

    pub(super) fn status(&self, pod_ips: &str) -> Value {
        let address = |ipv6| pod_ips.split(',').find(|ip| ip.contains(':') == ipv6);
        let services = (!self.is_empty()).then_some(&self.services);
        let mut status = json!({"podIPv4": address(false).unwrap_or_default(), "services": services});
        if let Some(ip) = address(true) {
            status["podIPv6"] = json!(ip);
        }
        status
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(target: Value, protocol: &str) -> Result<Rules, String> {
        let ports = json!([{"protocol": protocol, "matchPort": 10000, "targetPort": 80}]);
        let file = json!({"a": {"tailnetTarget": target, "ports": ports}}).to_string();
        Rules::build(&file, &["100.80.0.1".parse().unwrap()], false, |_| None)
    }

    #[test]
    fn an_unresolved_name_is_listed_without_addresses() {
        let status = build(json!({"fqdn": "x.y.ts.net"}), "TCP").unwrap().status("10.244.0.2");
        assert_eq!(status["services"]["a"]["tailnetTarget"], json!({"ip": "", "fqdn": "x.y.ts.net"}));
        assert_eq!(status["services"]["a"].get("tailnetTargetIPs"), Some(&Value::Null));
    }

    #[test]
    fn an_ipv6_destination_with_a_long_port_is_fatal_under_iptables() {
        let address = || vec!["fd7a:115c:a1e0::9".parse().unwrap()];
        let builds = |port: u16, uses_iptables| {
            let ports = json!([{"protocol": "TCP", "matchPort": 10000, "targetPort": port}]);
            let file = json!({"a": {"tailnetTarget": {"fqdn": "db"}, "ports": ports}}).to_string();
            Rules::build(&file, &address(), uses_iptables, |_| Some(address())).is_ok()
        };
        assert_eq!([builds(5432, true), builds(27017, true), builds(27017, false)], [true, false, true]);
    }

    #[test]
    fn one_bad_entry_is_fatal() {
        assert!(build(json!({"ip": "100.64.0.1"}), "UDP").is_ok());
        assert!(build(json!({"ip": "100.64.0.1"}), "SCTP").is_err());
        assert!(build(json!({"ip": "100.64.0.1/32"}), "TCP").is_err());
        assert!(build(json!({"ip": "fd7a:115c:a1e0::1"}), "TCP").is_err());
        assert!(build(json!({}), "TCP").is_err());
    }
}

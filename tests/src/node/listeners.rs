//! The sockets that a proxy's variables make it open, and the probes that they answer.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use serde_json::Value;

use super::environment::{Environment, addresses_of};
use crate::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Health,
    Metrics,
    Debug,
    Socks,
    HttpProxy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listener {
    pub purpose: Purpose,
    pub address: SocketAddr,
}

impl Listener {
    /// Whether whoever reaches it can dial the tailnet as the proxy.
    pub fn is_outbound(&self) -> bool {
        matches!(self.purpose, Purpose::Socks | Purpose::HttpProxy)
    }

    /// A proxy in userspace mode passes peers' connections to such a one.
    pub fn is_on_loopback(&self) -> bool {
        self.address.ip().is_loopback() || self.address.ip().is_unspecified()
    }
}

/// What the proxy in this Pod listens on while it runs. Empty for a Pod that has no address or cannot start.
pub fn listeners(pod: &Value) -> Vec<Listener> {
    let addresses = addresses_of(pod);
    let containers = pod.items_at("/spec/containers").iter().filter(|_| !addresses.is_empty());
    containers.flat_map(|spec| of(&Environment::of(pod, spec, &addresses)).unwrap_or_default()).collect()
}

/// Fails for an address that the image cannot listen on.
pub(super) fn of(env: &Environment) -> Result<Vec<Listener>, String> {
    let mut local = env.get("TS_LOCAL_ADDR_PORT").unwrap_or("[::]:9002").to_owned();
    // The image brackets the Pod's IPv6 address in this variable, and in no other.
    let ipv6 = env.get("POD_IPS").and_then(|ips| ips.split(',').find(|ip| ip.contains(':')));
    if let Some(ip) = ipv6.filter(|_| !local.contains('[')) {
        local = local.replacen(ip, &format!("[{ip}]"), 1);
    }
    let local_if = |name| (env.flag(name) == Some(true)).then_some(local.as_str());
    let wanted = [
        (Purpose::Health, local_if("TS_ENABLE_HEALTH_CHECK")),
        (Purpose::Metrics, local_if("TS_ENABLE_METRICS")),
        (Purpose::Debug, env.get("TS_DEBUG_ADDR_PORT")),
        (Purpose::Socks, env.get("TS_SOCKS5_SERVER")),
        (Purpose::HttpProxy, env.get("TS_OUTBOUND_HTTP_PROXY_LISTEN")),
    ];
    let listener = |(purpose, text): (Purpose, Option<&str>)| {
        let text = text?;
        let address = match purpose {
            Purpose::Socks | Purpose::HttpProxy => parse_loosely(text),
            Purpose::Health | Purpose::Metrics | Purpose::Debug => text.parse().ok(),
        };
        let address = address.ok_or_else(|| format!("{text} is not an address and a port"));
        Some(address.map(|address| Listener { purpose, address }))
    };
    wanted.into_iter().filter_map(listener).collect()
}

/// As Go's `net.Listen`, which takes no host, `localhost`, and brackets around either family.
fn parse_loosely(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.rsplit_once(':')?;
    let ip: IpAddr = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(bracketed) => bracketed.parse().ok()?,
        None if host.is_empty() => Ipv6Addr::UNSPECIFIED.into(),
        None if host == "localhost" => [127, 0, 0, 1].into(),
        None => IpAddr::V4(host.parse().ok()?),
    };
    Some(SocketAddr::new(ip, port.parse().ok()?))
}

/// Whether the container's readiness probe passes. A kubelet dials the Pod's address, never its loopback.
pub(super) fn pass_probe(listeners: &[Listener], container: &Value, has_joined: bool) -> bool {
    let (http, tcp) = (&container["readinessProbe"]["httpGet"], &container["readinessProbe"]["tcpSocket"]);
    let port = if http.is_object() { &http["port"] } else { &tcp["port"] };
    let named = container.items_at("/ports").iter().find(|it| it["name"] == *port);
    let port = named.map_or(port, |it| &it["containerPort"]);
    let mut reached =
        listeners.iter().filter(|it| *port == it.address.port() && !it.address.ip().is_loopback());
    if http.is_object() {
        has_joined && http["path"] == "/healthz" && reached.any(|it| it.purpose == Purpose::Health)
    } else {
        tcp.is_null() || reached.next().is_some()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn open(ip: &str, variables: &[(&str, &str)]) -> Result<Vec<Listener>, String> {
        let mut env = Environment::of(&Value::Null, &Value::Null, &[]);
        variables.iter().chain(&[("POD_IPS", ip)]).for_each(|(name, value)| env.set(name, value));
        of(&env)
    }

    #[test]
    fn only_the_local_address_gets_its_brackets_from_the_image() {
        let health = [("TS_ENABLE_HEALTH_CHECK", "true"), ("TS_LOCAL_ADDR_PORT", "fd00::1:9002")];
        assert!(open("fd00::1", &health).is_ok());
        assert!(open("fd00::1", &[("TS_SOCKS5_SERVER", "fd00::1:1080")]).is_err());
        assert!(open("10.0.0.1", &[("TS_SOCKS5_SERVER", "[10.0.0.1]:1080")]).is_ok());
        assert!(open("10.0.0.1", &[("TS_DEBUG_ADDR_PORT", "[10.0.0.1]:9001")]).is_err());
    }

    #[test]
    fn a_health_probe_needs_a_login_and_a_listener_beyond_loopback() -> Result<(), String> {
        let container = json!({"readinessProbe": {"httpGet": {"path": "/healthz", "port": 9002}}});
        let at = |address| {
            open("10.0.0.1", &[("TS_ENABLE_HEALTH_CHECK", "true"), ("TS_LOCAL_ADDR_PORT", address)])
        };
        assert!(pass_probe(&at("10.0.0.1:9002")?, &container, true));
        assert!(!pass_probe(&at("10.0.0.1:9002")?, &container, false));
        assert!(!pass_probe(&at("127.0.0.1:9002")?, &container, true));
        assert!(!pass_probe(&open("10.0.0.1", &[])?, &container, true));
        Ok(())
    }
}

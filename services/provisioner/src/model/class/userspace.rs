//! The variables of a class that do not go with userspace mode.

use tailspan_resources::ClassEnv;

use super::spec::Class;

/// Each names an address to listen on.
const LISTENERS: [&str; 5] = [
    "TS_DEBUG_ADDR_PORT",
    "TS_HEALTHCHECK_ADDR_PORT",
    "TS_LOCAL_ADDR_PORT",
    "TS_OUTBOUND_HTTP_PROXY_LISTEN",
    "TS_SOCKS5_SERVER",
];
const LISTENING_FLAGS: [&str; 3] = ["debug", "outbound-http-proxy-listen", "socks5-server"];

impl Class {
    /// Why a proxy of this class cannot run in userspace mode.
    pub fn userspace_obstacle(&self) -> Option<String> {
        self.container().env.iter().find_map(|ClassEnv { name, value }| {
            let value = value.as_deref().unwrap_or_default();
            let why = match name.as_str() {
                "TS_USERSPACE" if value != "true" => "turns it off again; remove the variable",
                "TS_EXPERIMENTAL_ENABLE_FORWARDING_OPTIMIZATIONS" if value != "false" => {
                    "only works in kernel mode; remove the variable"
                }
                // The proxy passes every port that it does not serve to 127.0.0.1.
                name if addresses(name, value).iter().any(|it| !is_the_pods_own(it)) => {
                    "would let tailnet peers reach a port on the Pod's loopback; listen on $(POD_IP):<port>, in brackets on IPv6"
                }
                _ => return None,
            };
            Some(format!("the ProxyClass sets {name}, which {why}"))
        })
    }
}

fn addresses<'a>(variable: &str, value: &'a str) -> Vec<&'a str> {
    if variable != "TS_TAILSCALED_EXTRA_ARGS" {
        return Vec::from_iter(LISTENERS.contains(&variable).then_some(value));
    }
    let words =
        Vec::from_iter(value.split(|c: char| c == '=' || c.is_whitespace()).filter(|it| !it.is_empty()));
    let listens = |pair: &&[&str]| LISTENING_FLAGS.contains(&pair[0].trim_start_matches('-'));
    words.windows(2).filter(listens).map(|pair| pair[1]).collect()
}

fn is_the_pods_own(address: &str) -> bool {
    ["$(POD_IP):", "[$(POD_IP)]:", "$(TS_DEBUG_ADDR_PORT)"].iter().any(|start| address.starts_with(start))
}

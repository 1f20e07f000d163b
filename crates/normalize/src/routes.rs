//! The routes that a Connector advertises.

use std::net::{Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use tailspan_proto::{Connector, Problem};

const EXIT_NODE: [IpNet; 2] = [
    IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::UNSPECIFIED, 0)),
    IpNet::V6(Ipv6Net::new_assert(Ipv6Addr::UNSPECIFIED, 0)),
];
/// A 4via6 route is this prefix, 32 bits of site ID, and an IPv4 route.
const VIA: Ipv6Net = Ipv6Net::new_assert(Ipv6Addr::new(0xfd7a, 0x115c, 0xa1e0, 0xb1a, 0, 0, 0, 0), 64);

/// A Connector may have thousands of routes, and a condition's message has room for few.
const MAX_PROBLEMS: usize = 5;
/// No route is longer.
const QUOTED_CHARS: usize = 49;

/// The routes without repeats, widest first. A route that would end the proxy is a problem.
pub fn advertised(connector: &Connector) -> Result<Vec<String>, Vec<Problem>> {
    let (field, written) = if connector.app_connector {
        ("spec.appConnector.routes", &connector.app_routes)
    } else {
        ("spec.subnetRouter.advertiseRoutes", &connector.subnet_routes)
    };
    let mut routes = if connector.exit_node { EXIT_NODE.to_vec() } else { Vec::new() };
    let mut problems = Vec::new();
    for text in written {
        match parse(text) {
            Ok(route) => routes.push(route),
            Err(message) => problems.push(Problem::new(field, message)),
        }
    }
    if problems.len() > MAX_PROBLEMS {
        let more = problems.split_off(MAX_PROBLEMS - 1).len();
        problems.push(Problem::new(field, format!("{more} more routes are invalid; correct them too")));
    }
    routes.sort_by_key(|route| (route.prefix_len(), route.addr()));
    routes.dedup();
    if routes.iter().filter(|route| route.prefix_len() == 0).count() == 1 {
        problems.push(Problem::new(field, "list both 0.0.0.0/0 and ::/0, or set spec.exitNode instead"));
    }
    if problems.is_empty() { Ok(routes.iter().map(IpNet::to_string).collect()) } else { Err(problems) }
}

fn parse(text: &str) -> Result<IpNet, String> {
    let route: IpNet = text.parse().map_err(|_| {
        let shown: String = text.chars().take(QUOTED_CHARS).collect();
        format!("{shown:?} is not a route such as 10.40.0.0/16")
    })?;
    match route {
        _ if route != route.trunc() => Err(format!("{route} has host bits set; write {}", route.trunc())),
        IpNet::V6(via)
            if VIA.contains(&via.addr()) && (via.prefix_len() < 96 || via.addr().segments()[4] != 0) =>
        {
            Err(format!("the 4via6 route {route} must be /96 or longer, with a site ID of at most 65535"))
        }
        _ => Ok(route),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn routes(written: &[&str], exit_node: bool) -> Result<Vec<String>, String> {
        let subnet_routes = written.iter().map(ToString::to_string).collect();
        advertised(&Connector { subnet_routes, exit_node, ..Default::default() })
            .map_err(|all| Problem::join(&all))
    }

    #[test]
    fn routes_are_sorted_and_listed_once() {
        let all = routes(&["10.2.0.0/16", "FD00::/8", "10.0.0.0/8", "10.2.0.0/16"], true).unwrap();
        assert_eq!(all, ["0.0.0.0/0", "::/0", "10.0.0.0/8", "fd00::/8", "10.2.0.0/16"]);
    }

    #[test]
    fn host_bits_are_refused_with_the_masked_route() {
        assert!(routes(&["10.40.0.7/16"], false).unwrap_err().contains("write 10.40.0.0/16"));
    }

    #[test]
    fn thousands_of_bad_routes_make_a_short_message() {
        let long = "x".repeat(1000);
        let message = routes(&vec![long.as_str(); 5000], false).unwrap_err();
        assert!(message.len() < 1000 && message.contains("4996 more"), "{message}");
    }

    #[test]
    fn half_an_exit_node_is_refused() {
        assert!(routes(&["0.0.0.0/0"], false).unwrap_err().contains("::/0"));
        assert!(routes(&["0.0.0.0/0", "::/0"], false).is_ok());
    }

    #[test]
    fn a_4via6_route_needs_a_whole_and_small_site_id() {
        assert!(routes(&["fd7a:115c:a1e0:b1a:0:7:a01:100/120"], false).is_ok());
        assert!(routes(&["fd7a:115c:a1e0:b1a::/80"], false).is_err());
        assert!(routes(&["fd7a:115c:a1e0:b1a:1:7:a01:100/120"], false).is_err());
    }
}

//! The parts of a Pod and of a config that all proxies share.

use k8s_openapi::api::core::v1::*;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use tailspan_children::parts::{container_port, variable};
use tailspan_formats::tailscaled::Config;

use crate::workload::{Replica, Workload, keeping, metrics, rollback};

/// The proxy's own listener, which also serves its metrics.
pub const LOCAL_PORT: IntOrString = IntOrString::Int(metrics::PORT);
/// What Pod Security asks of a program that has no privileges anyway.
pub const NEEDS_A_SECURITY_CONTEXT: &str =
    "it meets the profile baseline, so give it a securityContext that meets restricted";
const DEBUG_PORT: i32 = 9001;
const ACME_STAGING: &str = "https://acme-staging-v02.api.letsencrypt.org/directory";

pub fn field_variable(name: &str, path: &str) -> EnvVar {
    let field_ref = Some(ObjectFieldSelector { api_version: None, field_path: path.to_owned() });
    let value_from = Some(EnvVarSource { field_ref, ..Default::default() });
    EnvVar { name: name.to_owned(), value: None, value_from }
}

/// `None` unless the workload has static endpoints.
pub fn listen_port(workload: &Workload) -> Option<EnvVar> {
    workload.listen_port.map(|port| variable("PORT", &port.to_string()))
}

pub fn set_readiness_gate(pod: &mut PodSpec, condition_type: &str) {
    pod.readiness_gates = Some(vec![PodReadinessGate { condition_type: condition_type.to_owned() }]);
}

/// For a listener that is not to be on the loopback.
pub fn pod_address(workload: &Workload, port: i32) -> String {
    let host = if workload.cx.settings.ipv6_pods { "[$(POD_IP)]" } else { "$(POD_IP)" };
    format!("{host}:{port}")
}

/// Opens the debug and metrics ports, if the class asks for them.
pub fn open_ports(workload: &Workload, container: &mut Container) {
    let mut open = |variables: [EnvVar; 2], name, port| {
        container.env.get_or_insert_default().extend(variables);
        container.ports.get_or_insert_default().push(container_port(name, None, port));
    };
    if workload.class.debug() {
        let address = variable("TS_DEBUG_ADDR_PORT", &pod_address(workload, DEBUG_PORT));
        open(
            [address, variable("TS_TAILSCALED_EXTRA_ARGS", "--debug=$(TS_DEBUG_ADDR_PORT)")],
            "debug",
            DEBUG_PORT,
        );
    }
    if workload.class.metrics() {
        // Given POD_IPS, the proxy brackets this address by itself.
        let address = variable("TS_LOCAL_ADDR_PORT", &format!("$(POD_IP):{}", metrics::PORT));
        open([address, variable("TS_ENABLE_METRICS", "true")], "metrics", metrics::PORT);
    }
}

/// For a proxy that gets certificates.
pub fn choose_acme_server(workload: &Workload, container: &mut Container) {
    if workload.class.uses_staging_certificates() {
        container.env.get_or_insert_default().push(variable("TS_DEBUG_ACME_DIRECTORY_URL", ACME_STAGING));
    }
}

/// How a replica joins the tailnet.
pub fn device_config(workload: &Workload, replica: Replica) -> Config {
    let live = replica.live_config();
    let endpoint = workload.static_endpoints.get(replica.ordinal as usize);
    Config {
        server_url: rollback::login_server(workload, replica),
        hostname: workload.hostname.of(replica.ordinal),
        accept_routes: workload.class.accepts_routes(),
        // Only an empty list takes back the routes that the device once had.
        advertise_routes: live.advertise_routes.map(|_| Vec::new()),
        // The device remembers this too. A kept one may have had it from a config that is gone.
        shields_up: (live.shields_up.is_some() || (replica.config.is_none() && keeping::is_marked(replica)))
            .then_some(false),
        advertise_services: workload.program.advertised(replica.ordinal),
        static_endpoints: endpoint.map(|endpoint| endpoint.addresses.clone()).unwrap_or_default(),
        ..Config::default()
    }
}

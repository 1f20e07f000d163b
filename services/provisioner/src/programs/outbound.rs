//! The proxies of a group that offers SOCKS5 and HTTP CONNECT to the cluster, and nothing to the tailnet.

use k8s_openapi::api::core::v1::*;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use tailspan_children::naming::map;
use tailspan_children::parts::{container_port, http_probe, service, service_port, variable};
use tailspan_formats::tailscaled::{self as formats, GROUP_VERSION};
use tailspan_resources::names::{self, OUTBOUND_PROXY};

use super::container::{LOCAL_PORT, device_config, open_ports, pod_address};
use super::groups::gets_nftables;
use super::tailscaled::{self, Options};
use crate::workload::static_endpoints::LISTEN_PORT;
use crate::workload::{Config, Program, Replica, Workload};

/// The NetworkPolicy admits this port by name, so that peers can find a direct path.
pub const WIREGUARD_PORT_NAME: &str = "wireguard";
const PORT: i32 = names::OUTBOUND_PROXY_PORT as i32;
/// For kube-proxy to stop routing to a Pod that terminates.
const DRAIN_SECONDS: i64 = 5;

pub struct OutboundProxy;

impl Program for OutboundProxy {
    fn pod(&self, workload: &Workload, image: &str, replicas: u32) -> PodTemplateSpec {
        let address = pod_address(workload, PORT);
        let hook =
            LifecycleHandler { sleep: Some(SleepAction { seconds: DRAIN_SECONDS }), ..Default::default() };
        let options = Options {
            app: "k8s-operator-proxygroup-egress",
            is_userspace: true,
            // For the day that it forwards Services again.
            firewall_mode: gets_nftables(workload).then_some("nftables"),
            env: vec![
                variable("TS_SOCKS5_SERVER", &address),
                variable("TS_OUTBOUND_HTTP_PROXY_LISTEN", &address),
                variable("TS_ENABLE_HEALTH_CHECK", "true"),
            ],
            lifecycle: Some(Lifecycle { pre_stop: Some(hook), ..Default::default() }),
            ..Options::default()
        };
        let mut pod = tailscaled::pod(workload, image, replicas, options);
        let wireguard = workload.listen_port.unwrap_or(LISTEN_PORT);
        if let Some(container) = pod.containers.first_mut() {
            // It listens before it has logged in, and would dial tailnet addresses on the Pod's network meanwhile.
            container.readiness_probe = http_probe("/healthz", LOCAL_PORT, 2);
            let fixed_port = workload.listen_port.is_none().then(|| variable("PORT", &wireguard.to_string()));
            container.env.get_or_insert_default().extend(fixed_port);
            container.ports = Some(vec![
                container_port("proxy", None, PORT),
                container_port(WIREGUARD_PORT_NAME, Some("UDP"), wireguard.into()),
            ]);
        }
        let metadata = ObjectMeta { labels: Some(map([(OUTBOUND_PROXY, "true")])), ..Default::default() };
        PodTemplateSpec { metadata: Some(metadata), spec: Some(pod) }
    }

    fn apply_class(&self, workload: &Workload, container: &mut Container) {
        open_ports(workload, container);
    }

    fn config(&self, workload: &Workload, replica: Replica) -> Config {
        let device = formats::Config { shields_up: Some(true), ..device_config(workload, replica) };
        tailscaled::config(&device, &[GROUP_VERSION], replica)
    }

    fn keeps_its_firewall_mode(&self) -> bool {
        true
    }

    fn services(&self, workload: &Workload) -> Vec<Service> {
        let mut selector = workload.selector();
        selector.extend(map([(OUTBOUND_PROXY, "true")]));
        let ports = Some(vec![service_port("proxy", "TCP", PORT, PORT)]);
        let spec = ServiceSpec { selector: Some(selector), ports, ..Default::default() };
        vec![service(workload.metadata(&names::outbound_proxy_name(&workload.name)), spec)]
    }
}

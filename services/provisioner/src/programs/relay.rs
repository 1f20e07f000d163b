//! A peer relay: tailscaled without privileges, and a public UDP load balancer for each replica.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use k8s_openapi::api::core::v1::*;
use tailspan_children::naming::{insert, map};
use tailspan_children::parts::{container_port, mount, service, service_port, variable};
use tailspan_formats::tailscaled::{self as formats, RELAY_VERSION};
use tailspan_proto::{ElasticIp, Kinded};
use tailspan_resources::names;

use super::container::{NEEDS_A_SECURITY_CONTEXT, device_config, field_variable};
use super::tailscaled::{self, config_volume};
use crate::workload::{CONFIG_VOLUME, Config, Program, Replica, Workload, meaning, metrics};

pub const RELAY_PORT: u16 = 41641;
const HEALTH: &str = "TS_ENABLE_HEALTH_CHECK";
const AWS: &str = "service.beta.kubernetes.io/aws-load-balancer-";

pub struct Relay {
    pub annotations: BTreeMap<String, String>,
    /// By ordinal, like `addresses`.
    pub elastic_ips: Vec<ElasticIp>,
    /// Those of each replica's load balancer.
    pub addresses: Vec<Vec<IpAddr>>,
}

impl Program for Relay {
    fn pod(&self, workload: &Workload, image: &str, replicas: u32) -> PodTemplateSpec {
        let configs =
            (0..replicas).map(|it| config_volume(workload, it, CONFIG_VOLUME, "/etc/tsconfig", None));
        let (mounts, volumes) =
            configs.map(|(volume, path)| (mount(&volume.name, &path, Some(true)), volume)).unzip();
        let container = Container {
            name: "tailscaled".to_owned(),
            image: Some(image.to_owned()),
            env: Some(vec![
                field_variable("POD_NAME", "metadata.name"),
                variable("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR", "/etc/tsconfig/$(POD_NAME)"),
                variable("TS_KUBE_SECRET", "$(POD_NAME)"),
                variable(HEALTH, "true"),
            ]),
            ports: Some(vec![container_port("healthz", Some("TCP"), metrics::PORT)]),
            volume_mounts: Some(mounts),
            ..Default::default()
        };
        let spec = PodSpec {
            service_account_name: Some(names::SHARED_PROXY_ACCOUNT.to_owned()),
            containers: vec![container],
            volumes: Some(volumes),
            ..Default::default()
        };
        PodTemplateSpec { metadata: None, spec: Some(spec) }
    }

    fn apply_class(&self, _: &Workload, _: &mut Container) {}

    fn config(&self, workload: &Workload, replica: Replica) -> Config {
        let addresses = self.addresses.get(replica.ordinal as usize).into_iter().flatten();
        let device = formats::Config {
            accept_routes: false,
            relay_server_port: Some(RELAY_PORT),
            relay_server_static_endpoints: addresses
                .map(|ip| SocketAddr::new(*ip, RELAY_PORT).to_string())
                .collect(),
            ..device_config(workload, replica)
        };
        let versions: &[u32] = if replica.newest_file().is_some() { &[] } else { &[RELAY_VERSION] };
        tailscaled::config(&device, versions, replica)
    }

    fn services(&self, workload: &Workload) -> Vec<Service> {
        (0..workload.replicas).map(|ordinal| self.load_balancer(workload, ordinal)).collect()
    }

    fn without_privileges(&self) -> Option<String> {
        Some(NEEDS_A_SECURITY_CONTEXT.to_owned())
    }

    fn can_serve_metrics(&self) -> bool {
        false
    }
}

impl Relay {
    fn load_balancer(&self, workload: &Workload, ordinal: u32) -> Service {
        let name = workload.pod_name(ordinal);
        let mut metadata = workload.metadata(&name);
        insert(&mut metadata.labels, [(names::RELAY_REPLICA, &ordinal.to_string())]);
        metadata.annotations = Some(self.annotations(workload, ordinal));
        // The cloud's load balancer sends to the node port, so that stays.
        let live = workload.cx.children.services.iter().find(|it| it.meta().name == name);
        let node_port =
            live.and_then(|it| it.ports.first()?.node_port.try_into().ok()).filter(|port| *port != 0);
        let port = service_port("peerrelay", "UDP", RELAY_PORT.into(), RELAY_PORT.into());
        let spec = ServiceSpec {
            type_: Some("LoadBalancer".to_owned()),
            selector: Some(map([("statefulset.kubernetes.io/pod-name", &name)])),
            ports: Some(vec![ServicePort { node_port, ..port }]),
            ..Default::default()
        };
        service(metadata, spec)
    }

    /// Those that make a load balancer public on AWS and Azure win over the user's. Other clouds need none.
    fn annotations(&self, workload: &Workload, ordinal: u32) -> BTreeMap<String, String> {
        let aws = |(key, value): (&str, &str)| (format!("{AWS}{key}"), value.to_owned());
        let health_port = metrics::PORT.to_string();
        let public = [
            ("type", "external"),
            ("nlb-target-type", "ip"),
            ("scheme", "internet-facing"),
            ("ip-address-type", "ipv4"),
        ];
        // AWS cannot check a UDP port. A Pod from before v1.102.3 has no other, and would fail this check.
        let has_listener =
            workload.live.is_null() || meaning::variable(&workload.live["template"], HEALTH).is_some();
        let health = [
            ("healthcheck-protocol", "http"),
            ("healthcheck-port", &health_port),
            ("healthcheck-path", "/healthz"),
        ];
        let health = health.into_iter().filter(|_| has_listener);
        let pinned = self.elastic_ips.get(ordinal as usize).into_iter();
        let pinned =
            pinned.flat_map(|ip| [("eip-allocations", &*ip.allocation_id), ("subnets", &ip.subnet_id)]);

        let mut all = BTreeMap::from([aws(("attributes", "load_balancing.cross_zone.enabled=true"))]);
        all.extend(self.annotations.clone());
        all.extend(public.into_iter().chain(health).chain(pinned).map(aws));
        all.extend(map([("service.beta.kubernetes.io/azure-load-balancer-internal", "false")]));
        all
    }
}

//! The k8s-proxy image, which serves the Kubernetes API behind a Tailscale Service.

use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec};
use tailspan_children::parts::{container_port, http_probe, variable};
use tailspan_formats::api_server;
use tailspan_resources::names;

use super::container::*;
use crate::model::{Image, Settings};
use crate::workload::{Config, Program, Replica, Workload};

pub struct K8sProxy {
    pub impersonates: bool,
    /// The Tailscale Service behind which it listens.
    pub service: Option<String>,
    pub is_advertised: bool,
}

impl Program for K8sProxy {
    fn pod(&self, workload: &Workload, image: &str, _replicas: u32) -> PodTemplateSpec {
        let container = container(workload, image, "$(POD_NAME)-config");
        let service_account_name = Some(workload.account_name().to_owned());
        let spec = PodSpec { service_account_name, containers: vec![container], ..Default::default() };
        PodTemplateSpec { metadata: None, spec: Some(spec) }
    }

    fn apply_class(&self, workload: &Workload, container: &mut Container) {
        open_ports(workload, container);
        choose_acme_server(workload, container);
    }

    fn extend_pod(&self, _: &Workload, _: u32, pod: &mut PodSpec) {
        set_readiness_gate(pod, names::SERVICES_READINESS_GATE);
        // This proxy's state can say that it advertises before it has logged in, so the gate is not enough.
        for container in &mut pod.containers {
            container.readiness_probe = http_probe("/healthz", LOCAL_PORT, 3);
        }
    }

    fn config(&self, workload: &Workload, replica: Replica) -> Config {
        let config = api_server::Config {
            device: device_config(workload, replica),
            state_secret: &workload.pod_name(replica.ordinal),
            impersonates: self.impersonates,
            service: self.service.as_deref(),
            issues_certificates: replica.ordinal == 0,
            metrics: workload.class.metrics(),
        };
        Config { files: [(api_server::FILE.to_owned(), config.to_json())].into(), serve: None }
    }

    fn image<'s>(&self, settings: &'s Settings) -> &'s Image {
        &settings.api_server_image
    }

    fn account(&self) -> Option<&'static str> {
        self.impersonates.then_some(names::AUTH_PROXY_ACCOUNT)
    }

    fn without_privileges(&self) -> Option<String> {
        Some(NEEDS_A_SECURITY_CONTEXT.to_owned())
    }

    fn uses_the_api(&self) -> bool {
        true
    }

    fn advertised(&self, _ordinal: u32) -> Vec<String> {
        Vec::from_iter(self.service.clone().filter(|_| self.is_advertised))
    }
}

/// `config` is the name of its config Secret.
pub fn container(workload: &Workload, image: &str, config: &str) -> Container {
    let config = format!("kube:{}/{config}", workload.cx.settings.namespace);
    let mut env = vec![
        field_variable("POD_NAME", "metadata.name"),
        field_variable("POD_UID", "metadata.uid"),
        field_variable("POD_IP", "status.podIP"),
        field_variable("POD_IPS", "status.podIPs"),
        variable("TS_K8S_PROXY_CONFIG", &config),
        variable("TS_DEBUG_ACME_FORCE_RENEWAL", "true"),
    ];
    env.extend(listen_port(workload));
    Container {
        name: "tailscale".to_owned(),
        image: Some(image.to_owned()),
        env: Some(env),
        ports: Some(vec![container_port("k8s-proxy", None, 443)]),
        ..Default::default()
    }
}

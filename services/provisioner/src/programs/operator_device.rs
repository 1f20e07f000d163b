//! The Pod that serves the Kubernetes API under the name of the Tailscale operator's own device.
//!
//! The k8s-proxy image cannot listen on its own device's address, so there are two devices in one Pod:
//!
//! ```text
//! peer ──TLS──▶ tailscaled (replica 0) ──▶ forwarder ──▶ k8s-proxy (replica 1) ──▶ API server
//! ```
//!
//! k8s-proxy believes a PROXY header and, failing that, `X-Forwarded-For`, so no peer may get to set either.
//! tailscaled overwrites the latter with the peer's address, and the forwarder sends a header that names nobody.
//! tailscaled also passes any other port to 127.0.0.1, so both listen on another loopback address.

use k8s_openapi::api::core::v1::*;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use tailspan_children::naming::map;
use tailspan_children::parts::{http_probe, mount, requests, variable};
use tailspan_formats::api_server::{FORWARDER_PORT, PRIVATE_LOOPBACK};
use tailspan_formats::serve::{self, Handler, Listener, Site};
use tailspan_formats::tailscaled::GROUP_VERSION;

use super::container::{LOCAL_PORT, choose_acme_server, device_config, open_ports};
use super::k8s_proxy::{self, K8sProxy};
use super::tailscaled::{self, Options};
use crate::model::{Image, Settings};
use crate::workload::{Config, Program, Replica, Workload, meaning};

/// On the Pod: the file /etc/hosts of k8s-proxy, which listens on `localhost`.
const HOSTS: &str = "tailspan.io/hosts";
const FORWARDER: &str = "forwarder";

pub struct OperatorDevice {
    /// It serves no Tailscale Service.
    pub proxy: K8sProxy,
    /// In place of the configured one.
    pub tailscaled_image: Option<String>,
}

impl Program for OperatorDevice {
    /// k8s-proxy comes first, as the class of an API server proxy is about that container.
    fn pod(&self, workload: &Workload, image: &str, _replicas: u32) -> PodTemplateSpec {
        let options = Options {
            app: "k8s-operator-proxy",
            is_userspace: true,
            env: vec![variable("TS_SERVE_CONFIG", &format!("/etc/tsconfig/$(POD_NAME)/{}", serve::FILE))],
            ..Options::default()
        };
        let tailscaled_image = self.tailscaled_image.as_ref().unwrap_or(&workload.cx.settings.image.name);
        let mut pod = tailscaled::pod(workload, tailscaled_image, 1, options);
        pod.containers.iter_mut().for_each(|container| shape_tailscaled(workload, container));

        let hosts =
            VolumeMount { sub_path: Some("hosts".into()), ..mount("hosts", "/etc/hosts", Some(true)) };
        let proxy = Container {
            volume_mounts: Some(vec![hosts]),
            readiness_probe: http_probe("/healthz", LOCAL_PORT, 3),
            ports: None,
            ..k8s_proxy::container(workload, image, &workload.config_secret_name(1))
        };
        pod.containers.insert(0, proxy);
        pod.containers.push(forwarder(forwarder_image(workload, image, tailscaled_image)));
        pod.volumes.get_or_insert_default().push(hosts_volume());
        let annotations = Some(map([(HOSTS, &format!("{PRIVATE_LOOPBACK} localhost\n"))]));
        PodTemplateSpec { metadata: Some(ObjectMeta { annotations, ..Default::default() }), spec: Some(pod) }
    }

    fn apply_class(&self, workload: &Workload, container: &mut Container) {
        open_ports(workload, container);
    }

    /// A Pod with pull Secrets of its own gets none from its account, and the forwarder's image may need ours.
    fn extend_pod(&self, workload: &Workload, _: u32, pod: &mut PodSpec) {
        let Some(secrets) = &mut pod.image_pull_secrets else { return };
        let ours =
            workload.cx.settings.pull_secrets.iter().cloned().map(|name| LocalObjectReference { name });
        secrets.extend(Vec::from_iter(ours.filter(|secret| !secrets.contains(secret))));
    }

    fn config(&self, workload: &Workload, replica: Replica) -> Config {
        if replica.ordinal > 0 {
            return self.proxy.config(workload, replica);
        }
        let backend = Handler::Proxy(format!("http://{PRIVATE_LOOPBACK}:{FORWARDER_PORT}/"));
        let mut serve = serve::Config::default();
        serve.listen(
            443,
            Listener::Https(true),
            Site { handlers: [("/".to_owned(), backend)].into() },
            false,
        );
        Config {
            serve: Some(serve),
            ..tailscaled::config(&device_config(workload, replica), &[GROUP_VERSION], replica)
        }
    }

    fn image<'s>(&self, settings: &'s Settings) -> &'s Image {
        self.proxy.image(settings)
    }

    fn account(&self) -> Option<&'static str> {
        self.proxy.account()
    }

    fn uses_the_api(&self) -> bool {
        true
    }

    fn mounts_its_config(&self, ordinal: u32) -> bool {
        ordinal == 0
    }

    fn inherits_a_device(&self, ordinal: u32) -> bool {
        ordinal == 0
    }
}

/// It gets those of the class's settings that both devices need, such as a proxy for HTTP.
fn shape_tailscaled(workload: &Workload, container: &mut Container) {
    let class = workload.class.container();
    container.name = "tailscaled".to_owned();
    container.resources = requests("20m", "64Mi");
    container.image_pull_policy = class.image_pull_policy.clone();
    container.security_context = class.security_context.clone();
    choose_acme_server(workload, container);
    let variables = class.env.iter().map(|it| variable(&it.name, it.value.as_deref().unwrap_or_default()));
    container.env.get_or_insert_default().extend(variables);
}

fn forwarder(image: &str) -> Container {
    let security = SecurityContext {
        allow_privilege_escalation: Some(false),
        capabilities: Some(Capabilities { drop: Some(vec!["ALL".into()]), add: None }),
        read_only_root_filesystem: Some(true),
        ..Default::default()
    };
    Container {
        name: FORWARDER.to_owned(),
        image: Some(image.to_owned()),
        command: Some(vec!["/usr/local/bin/tailspan".to_owned(), "forward-api".to_owned()]),
        resources: requests("5m", "16Mi"),
        security_context: Some(security),
        ..Default::default()
    }
}

/// An upgrade of Tailspan restarts no proxy. So the image stays until another changes, or it cannot be pulled.
fn forwarder_image<'w>(workload: &'w Workload, proxy_image: &str, tailscaled_image: &str) -> &'w str {
    let (template, settings) = (&workload.live["template"], workload.cx.settings);
    let live = |index: usize| template["spec"]["containers"][index]["image"].as_str();
    let proxy_image = workload.class.container().image.as_deref().unwrap_or(proxy_image);
    let pod = workload.replicas().find_map(|replica| replica.pod);
    let stays = meaning::image(template) == proxy_image
        && live(1) == Some(tailscaled_image)
        && !pod.is_some_and(|pod| pod.trouble.contains("Image"));
    live(2).filter(|_| stays).unwrap_or(&settings.forwarder_image)
}

fn hosts_volume() -> Volume {
    let field =
        ObjectFieldSelector { api_version: None, field_path: format!("metadata.annotations['{HOSTS}']") };
    let file = DownwardAPIVolumeFile { path: "hosts".into(), field_ref: Some(field), ..Default::default() };
    let source = DownwardAPIVolumeSource { items: Some(vec![file]), default_mode: None };
    Volume { name: "hosts".into(), downward_api: Some(source), ..Default::default() }
}

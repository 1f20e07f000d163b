//! The Pod and the config files of the tailscale image, whatever it is used for.

use k8s_openapi::api::core::v1::*;
use serde_json::json;
use tailspan_children::parts::{mount, requests, variable};
use tailspan_formats::tailscaled::{self, file_name, file_version};

use super::container::{field_variable, listen_port};
use crate::workload::rollback::FIREWALL_MODE;
use crate::workload::{CONFIG_VOLUME, Config, Replica, Workload};

const FORCE_RENEWAL: &str = "TS_DEBUG_ACME_FORCE_RENEWAL";
const TURN_ON_FORWARDING: &str = "sysctl -w net.ipv4.ip_forward=1 && \
    if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi";

/// What one use of the image sets in its Pod.
#[derive(Default)]
pub struct Options<'a> {
    /// How the proxy describes itself to the control server.
    pub app: &'a str,
    /// It needs no privileges then, and cannot forward packets.
    pub is_userspace: bool,
    /// Only the account that got a certificate can renew it in the ordinary way. Any other has to force that.
    pub keeps_its_acme_account: bool,
    /// In place of the configured one.
    pub firewall_mode: Option<&'a str>,
    pub env: Vec<EnvVar>,
    /// Each with the path at which it is mounted.
    pub volumes: Vec<(Volume, String)>,
    pub lifecycle: Option<Lifecycle>,
}

pub fn pod(workload: &Workload, image: &str, replicas: u32, options: Options) -> PodSpec {
    let mut env = vec![
        variable("TS_USERSPACE", &options.is_userspace.to_string()),
        field_variable("POD_IP", "status.podIP"),
        field_variable("POD_NAME", "metadata.name"),
        field_variable("POD_UID", "metadata.uid"),
        field_variable("POD_IPS", "status.podIPs"),
        variable("TS_KUBE_SECRET", "$(POD_NAME)"),
        variable("TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT", "false"),
        variable("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR", "/etc/tsconfig/$(POD_NAME)"),
        variable(FORCE_RENEWAL, "true"),
        variable(FIREWALL_MODE, options.firewall_mode.unwrap_or(&workload.cx.settings.firewall_mode)),
        variable("TS_INTERNAL_APP", options.app),
    ];
    env.retain(|variable| variable.name != FORCE_RENEWAL || !options.keeps_its_acme_account);
    env.extend(listen_port(workload).into_iter().chain(options.env));

    // A template cannot name a Secret by ordinal, so each Pod mounts every replica's and reads its own.
    let configs =
        (0..replicas).map(|ordinal| config_volume(workload, ordinal, CONFIG_VOLUME, "/etc/tsconfig", None));
    let mount = |(volume, path): (Volume, String)| (mount(&volume.name, &path, Some(true)), volume);
    let (mounts, volumes) = configs.chain(options.volumes).map(mount).unzip();

    let container = |name: &str| Container {
        name: name.to_owned(),
        image: Some(image.to_owned()),
        security_context: (!options.is_userspace)
            .then(|| SecurityContext { privileged: Some(true), ..Default::default() }),
        ..Default::default()
    };
    let sysctler = Container {
        command: Some(vec!["/bin/sh".to_owned(), "-c".to_owned()]),
        args: Some(vec![TURN_ON_FORWARDING.to_owned()]),
        ..container("sysctler")
    };
    let tailscale = Container {
        image_pull_policy: Some("Always".to_owned()),
        resources: requests("1m", "1Mi"),
        env: Some(env),
        volume_mounts: Some(mounts),
        lifecycle: options.lifecycle,
        ..container("tailscale")
    };
    PodSpec {
        service_account_name: Some(workload.account_name().to_owned()),
        init_containers: (!options.is_userspace).then(|| vec![sysctler]),
        containers: vec![tailscale],
        volumes: Some(volumes),
        ..Default::default()
    }
}

/// A replica's config Secret, or the `items` of it, in a folder that is named after its Pod.
pub fn config_volume(
    workload: &Workload,
    ordinal: u32,
    name: &str,
    folder: &str,
    items: Option<Vec<KeyToPath>>,
) -> (Volume, String) {
    let secret_name = Some(workload.config_secret_name(ordinal));
    let secret = Some(SecretVolumeSource { secret_name, items, ..Default::default() });
    let volume = Volume { name: format!("{name}-{ordinal}"), secret, ..Default::default() };
    (volume, format!("{folder}/{}", workload.pod_name(ordinal)))
}

/// A running proxy may have chosen any file that is there, so those of other versions are kept in step.
pub fn config(device: &tailscaled::Config, versions: &[u32], replica: Replica) -> Config {
    let present = replica.config.iter().flat_map(|secret| secret.config_files.keys());
    let versions = versions.iter().copied().chain(present.filter_map(|name| file_version(name)));
    let files = versions.map(|version| (file_name(version), json!(device.for_version(version)))).collect();
    Config { files, serve: None }
}

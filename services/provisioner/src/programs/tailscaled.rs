//! The Pod and the config files of the tailscale image, whatever it is used for.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Container, EnvVar, Lifecycle, PodSpec, SecretVolumeSource, SecurityContext, Volume, VolumeMount,
};
use serde_json::{Value, json};
use tailspan_formats::tailscaled::{Config, file_name, file_version};

use super::container::{field_variable, listen_port, variable};
use crate::workload::{Replica, Workload, requests};

const TURN_ON_FORWARDING: &str = "sysctl -w net.ipv4.ip_forward=1 && \
    if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi";
pub const FIREWALL_MODE: &str = "TS_DEBUG_FIREWALL_MODE";

/// What one use of the image sets in its Pod.
#[derive(Default)]
pub struct Options<'a> {
    /// How the proxy describes itself to the control server.
    pub app: &'a str,
    /// It needs no privileges then, and cannot forward packets.
    pub is_userspace: bool,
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
        variable("TS_DEBUG_ACME_FORCE_RENEWAL", "true"),
        variable(FIREWALL_MODE, options.firewall_mode.unwrap_or(&workload.cx.settings.firewall_mode)),
        variable("TS_INTERNAL_APP", options.app),
    ];
    env.extend(listen_port(workload).into_iter().chain(options.env));

    // A template cannot name a Secret by ordinal, so each Pod mounts every replica's and reads its own.
    let configs = (0..replicas).map(|ordinal| {
        let secret = SecretVolumeSource {
            secret_name: Some(workload.config_secret_name(ordinal)),
            ..Default::default()
        };
        let volume = Volume {
            name: format!("tailscaledconfig-{ordinal}"),
            secret: Some(secret),
            ..Default::default()
        };
        (volume, format!("/etc/tsconfig/{}", workload.pod_name(ordinal)))
    });
    let mount = |(volume, mount_path): (Volume, String)| {
        (
            VolumeMount {
                name: volume.name.clone(),
                mount_path,
                read_only: Some(true),
                ..Default::default()
            },
            volume,
        )
    };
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
        resources: Some(requests("1m", "1Mi")),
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

/// A running proxy may have chosen any file that is there, so those of other versions are kept in step.
pub fn files(config: &Config, versions: &[u32], replica: Replica) -> BTreeMap<String, Value> {
    let present = replica.config.iter().flat_map(|secret| secret.config_files.keys());
    let versions = versions.iter().copied().chain(present.filter_map(|name| file_version(name)));
    versions.map(|version| (file_name(version), json!(config.for_version(version)))).collect()
}

//! A proxy's Pod template, before its class and Tailspan's own additions.

use serde_json::{Value, json};
use tailspan_children::naming::{child_metadata_json, label_value};
use tailspan_formats::{egress::HEALTH_PORT, ingress, serve};
use tailspan_resources::names;

use super::{Proxy, Purpose, template::add_missing};

const TURN_ON_FORWARDING: &str = "sysctl -w net.ipv4.ip_forward=1 && \
    if sysctl net.ipv6.conf.all.forwarding; then sysctl -w net.ipv6.conf.all.forwarding=1; fi";
const FIREWALL_MODE: &str = "TS_DEBUG_FIREWALL_MODE";
const GROUP_FILES: &str = "/etc/proxies";

pub fn variable(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value})
}

pub fn field_variable(name: &str, path: &str) -> Value {
    json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}})
}

/// A volume and where it is mounted.
struct Mount {
    name: String,
    path: String,
    kind: &'static str,
    source: Value,
}

fn group_files(config_map: &str) -> Mount {
    Mount {
        name: label_value(config_map),
        path: GROUP_FILES.to_owned(),
        kind: "configMap",
        source: json!({"name": config_map}),
    }
}

impl Proxy<'_> {
    pub(super) fn plain_template(&self, replicas: u32) -> Value {
        let mounts = self.mounts(replicas);
        let mut spec = json!({
            "serviceAccountName": if self.is_group() { self.account_name() } else { names::SHARED_PROXY_ACCOUNT },
            "containers": [self.container(&mounts)],
            "volumes": mounts.iter().map(|mount| json!({"name": mount.name, mount.kind: mount.source})).collect::<Value>(),
        });
        if self.purpose.needs_kernel() {
            spec["initContainers"] = json!([{
                "name": "sysctler",
                "image": self.image(),
                "command": ["/bin/sh", "-c"],
                "args": [TURN_ON_FORWARDING],
                "securityContext": {"privileged": true},
            }]);
        }
        if !self.is_group() && !self.settings.priority_class.is_empty() {
            spec["priorityClassName"] = json!(self.settings.priority_class);
        }
        let shared = child_metadata_json(&self.name, &self.parent);
        let mut metadata = json!({"labels": shared["labels"]});
        add_missing(&mut metadata["labels"], &self.selector());
        if let Some(annotations) = shared.get("annotations") {
            metadata["annotations"] = annotations.clone();
        }
        if let Some(target) = self.purpose.target() {
            metadata["annotations"][target.annotation] = json!(target.value);
        }
        json!({"metadata": metadata, "spec": spec})
    }

    fn container(&self, mounts: &[Mount]) -> Value {
        if self.serves_api() {
            return self.api_server_container();
        }
        let mounts =
            mounts.iter().map(|mount| json!({"name": mount.name, "mountPath": mount.path, "readOnly": true}));
        let mut container = json!({
            "name": "tailscale",
            "image": self.image(),
            "imagePullPolicy": "Always",
            "resources": {"requests": {"cpu": "1m", "memory": "1Mi"}},
            "env": self.environment(),
            "volumeMounts": mounts.collect::<Value>(),
        });
        if self.purpose.needs_kernel() {
            container["securityContext"] = json!({"privileged": true});
        }
        if self.drains_before_stopping() {
            let hook = json!({"path": "/internal-egress-services-preshutdown", "port": HEALTH_PORT});
            container["lifecycle"] = json!({"preStop": {"httpGet": hook}});
        }
        container
    }

    /// The pre-stop hook has a fixed port, so it cannot work once a class has moved the listener.
    pub(super) fn drains_before_stopping(&self) -> bool {
        matches!(self.purpose, Purpose::EgressGroup) && !self.class.sets_variable("TS_LOCAL_ADDR_PORT")
    }

    /// With iptables, which `auto` may choose, one entry can crash all of an egress group's proxies. So a new
    /// group gets nftables, and one that runs stays as it is.
    fn firewall_mode(&self) -> &str {
        let env = self.live["template"]["spec"]["containers"][0]["env"].as_array();
        let has_nftables = match env {
            // The first is ours, and a later one its class's.
            Some(env) => {
                env.iter().find(|it| it["name"] == FIREWALL_MODE).is_some_and(|it| it["value"] == "nftables")
            }
            None => self.replicas().filter_map(|replica| replica.pod).all(|pod| pod.uses_nftables),
        };
        match self.settings.firewall_mode.as_str() {
            "auto" if self.purpose == Purpose::EgressGroup && has_nftables => "nftables",
            mode => mode,
        }
    }

    fn environment(&self) -> Vec<Value> {
        let mut env = vec![
            variable("TS_USERSPACE", if self.purpose.needs_kernel() { "false" } else { "true" }),
            field_variable("POD_IP", "status.podIP"),
            field_variable("POD_NAME", "metadata.name"),
            field_variable("POD_UID", "metadata.uid"),
            field_variable("POD_IPS", "status.podIPs"),
            variable("TS_KUBE_SECRET", "$(POD_NAME)"),
            variable("TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT", "false"),
            variable("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR", "/etc/tsconfig/$(POD_NAME)"),
            variable("TS_DEBUG_ACME_FORCE_RENEWAL", "true"),
            variable(FIREWALL_MODE, self.firewall_mode()),
            variable("TS_INTERNAL_APP", self.purpose.app_name()),
        ];
        env.extend(
            self.static_endpoints.as_ref().map(|fixed| variable("PORT", &fixed.listen_port.to_string())),
        );
        env.extend(self.purpose.target().map(|target| variable(target.variable, &target.value)));
        match self.purpose {
            Purpose::Serve { cluster_traffic, .. } => {
                env.push(variable(
                    "TS_SERVE_CONFIG",
                    &format!("/etc/tailscaled/$(POD_NAME)/{}", serve::FILE),
                ));
                if cluster_traffic {
                    env.push(variable("EXPERIMENTAL_ALLOW_PROXYING_CLUSTER_TRAFFIC_VIA_INGRESS", "true"));
                }
            }
            Purpose::EgressGroup => env.extend([
                variable("TS_EGRESS_PROXIES_CONFIG_PATH", GROUP_FILES),
                variable("TS_ENABLE_HEALTH_CHECK", "true"),
            ]),
            Purpose::IngressGroup { .. } => env.extend([
                variable(
                    "TS_INGRESS_PROXIES_CONFIG_PATH",
                    &format!("{GROUP_FILES}/{}", ingress::MAPPINGS_FILE),
                ),
                variable("TS_SERVE_CONFIG", &format!("{GROUP_FILES}/{}", ingress::SERVE_FILE)),
                variable("TS_EXPERIMENTAL_CERT_SHARE", "true"),
            ]),
            _ => {}
        }
        env
    }

    /// A template cannot name a Secret by ordinal, so each Pod mounts every replica's and reads its own.
    fn mounts(&self, replicas: u32) -> Vec<Mount> {
        let configs = (0..replicas).map(|ordinal| Mount {
            name: format!("tailscaledconfig-{ordinal}"),
            path: format!("/etc/tsconfig/{}", self.pod_name(ordinal)),
            kind: "secret",
            source: json!({"secretName": self.config_secret_name(ordinal)}),
        });
        let mut mounts: Vec<_> = configs.collect();
        match self.purpose {
            Purpose::Serve { .. } => mounts.extend((0..replicas).map(|ordinal| Mount {
                name: format!("serve-config-{ordinal}"),
                path: format!("/etc/tailscaled/{}", self.pod_name(ordinal)),
                kind: "secret",
                source: json!({
                    "secretName": self.config_secret_name(ordinal),
                    "items": [{"key": serve::FILE, "path": serve::FILE}],
                }),
            })),
            Purpose::EgressGroup => mounts.push(group_files(&names::egress_config_name(&self.name))),
            Purpose::IngressGroup { .. } => mounts.push(group_files(&names::ingress_config_name(&self.name))),
            Purpose::ApiServer { .. } => mounts.clear(),
            _ => {}
        }
        mounts
    }
}

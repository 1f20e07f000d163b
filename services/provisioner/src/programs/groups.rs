//! The proxies of an egress or an ingress ProxyGroup. They read what to forward from the group's ConfigMap.

use k8s_openapi::api::core::v1::{
    self as core, Container, Lifecycle, LifecycleHandler, PodSpec, PodTemplateSpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::json;
use tailspan_children::naming::{label_value, map};
use tailspan_children::parts::{config_map_volume, http_get, variable};
use tailspan_formats::egress::HEALTH_PINGS_FILE;
use tailspan_formats::ingress::{MAPPINGS_FILE, SERVE_FILE};
use tailspan_formats::tailscaled::GROUP_VERSION;
use tailspan_proto::{ConfigMap, ProxySecret};
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use super::container::{LOCAL_PORT, choose_acme_server, device_config, open_ports, set_readiness_gate};
use super::tailscaled::{self, Options};
use crate::model::{Plan, bytes};
use crate::workload::{Config, Program, Replica, Workload, meaning, rollback, secrets};

const GROUP_FILES: &str = "/etc/proxies";
const ACME_SECRET: &str = "TS_ACME_ACCOUNT_SECRET_NAME";
/// For kube-proxy to stop routing to the Pod, the hook's own 10 s, and tailscaled's 25 s to stop.
const DRAIN_SECONDS: i64 = 90;
/// Health checks, for each replica, that must all miss a terminating Pod before it stops.
const PINGS_PER_REPLICA: u32 = 3;

pub struct EgressGroup;

impl Program for EgressGroup {
    fn pod(&self, workload: &Workload, image: &str, replicas: u32) -> PodTemplateSpec {
        let http_get = http_get("/internal-egress-services-preshutdown", LOCAL_PORT);
        let hook = LifecycleHandler { http_get, ..Default::default() };
        let options = Options {
            app: "k8s-operator-proxygroup-egress",
            is_userspace: false,
            keeps_its_acme_account: false,
            firewall_mode: gets_nftables(workload).then_some("nftables"),
            env: vec![
                variable("TS_EGRESS_PROXIES_CONFIG_PATH", GROUP_FILES),
                variable("TS_ENABLE_HEALTH_CHECK", "true"),
            ],
            volumes: vec![group_files(&names::egress_config_name(&workload.name))],
            lifecycle: drains(workload).then(|| Lifecycle { pre_stop: Some(hook), ..Default::default() }),
        };
        PodTemplateSpec { metadata: None, spec: Some(tailscaled::pod(workload, image, replicas, options)) }
    }

    fn apply_class(&self, workload: &Workload, container: &mut Container) {
        open_ports(workload, container);
    }

    fn extend_pod(&self, workload: &Workload, replicas: u32, pod: &mut PodSpec) {
        // A lone Pod has no sibling to drain to, so its hook never ends and a longer wait is a longer outage.
        if replicas > 1 && drains(workload) {
            pod.termination_grace_period_seconds = Some(DRAIN_SECONDS);
        }
        // While egress is down the gate pauses a rollout, rightly: nobody would route to the new Pod.
        set_readiness_gate(pod, names::EGRESS_READINESS_GATE);
    }

    fn config(&self, workload: &Workload, replica: Replica) -> Config {
        tailscaled::config(&device_config(workload, replica), &[GROUP_VERSION], replica)
    }

    fn without_privileges(&self) -> Option<String> {
        Some(format!("give clients a group with {} in place of this one", names::OUTBOUND_PROXY))
    }

    fn keeps_its_firewall_mode(&self) -> bool {
        true
    }

    /// The entries in the group's ConfigMap are egress's to write.
    fn ensure_children(&self, workload: &Workload, scope: &Scope, plan: &mut Plan) {
        let name = names::egress_config_name(&workload.name);
        let pings = workload.replicas.saturating_mul(PINGS_PER_REPLICA).to_string();
        let (metadata, binary_data) =
            (workload.metadata(&name), Some([(HEALTH_PINGS_FILE.to_owned(), bytes(&pings))].into()));
        let Some(live) = scope.child::<ConfigMap>(&name) else {
            let manifest = core::ConfigMap { metadata, binary_data, ..Default::default() };
            return plan.create::<ConfigMap>(scope, manifest);
        };
        plan.ensure_metadata(live, &metadata);
        if live.health_pings != pings {
            plan.patch(live, json!({"binaryData": binary_data}));
        }
    }
}

/// The pre-stop hook has a fixed port, so it cannot work once a class has moved the listener.
fn drains(workload: &Workload) -> bool {
    !workload.class.sets_variable("TS_LOCAL_ADDR_PORT")
}

/// With iptables, which `auto` may choose, one entry can crash all of an egress group's proxies. So a new group
/// gets nftables, and one that runs stays as it is.
pub fn gets_nftables(workload: &Workload) -> bool {
    rollback::firewall_mode(workload) == "nftables" && workload.cx.settings.firewall_mode == "auto"
}

/// Hosts the Tailscale Services of Ingresses and Services.
pub struct IngressGroup {
    /// By ordinal.
    pub advertised: Vec<Vec<String>>,
    /// When the group's ConfigMap last changed.
    pub files_changed: Option<String>,
    /// Its certificates come from the account that all groups of its tailnet share, and that outlives them.
    pub shares_acme_account: bool,
}

impl Program for IngressGroup {
    fn pod(&self, workload: &Workload, image: &str, replicas: u32) -> PodTemplateSpec {
        let mut options = Options {
            app: "k8s-operator-proxygroup-ingress",
            keeps_its_acme_account: self.shares_acme_account,
            env: vec![
                variable("TS_INGRESS_PROXIES_CONFIG_PATH", &format!("{GROUP_FILES}/{MAPPINGS_FILE}")),
                variable("TS_SERVE_CONFIG", &format!("{GROUP_FILES}/{SERVE_FILE}")),
                variable("TS_EXPERIMENTAL_CERT_SHARE", "true"),
            ],
            volumes: vec![group_files(&names::ingress_config_name(&workload.name))],
            ..Options::default()
        };
        if self.shares_acme_account {
            let tailnet =
                Some(workload.cx.tailnet.name()).filter(|name| !name.is_empty()).unwrap_or("_default");
            let field = variable("TS_ACME_ACCOUNT_FIELD", &format!("{tailnet}.acme-account.key.pem"));
            options.env.extend([variable(ACME_SECRET, names::ACME_ACCOUNTS), field]);
        }
        PodTemplateSpec { metadata: None, spec: Some(tailscaled::pod(workload, image, replicas, options)) }
    }

    fn apply_class(&self, workload: &Workload, container: &mut Container) {
        open_ports(workload, container);
        choose_acme_server(workload, container);
    }

    fn extend_pod(&self, _: &Workload, _: u32, pod: &mut PodSpec) {
        set_readiness_gate(pod, names::SERVICES_READINESS_GATE);
    }

    fn config(&self, workload: &Workload, replica: Replica) -> Config {
        tailscaled::config(&device_config(workload, replica), &[GROUP_VERSION], replica)
    }

    /// The proxies fill the Secret. It has no owner, as its accounts are to outlive every group.
    fn ensure_children(&self, _: &Workload, scope: &Scope, plan: &mut Plan) {
        if self.shares_acme_account
            && scope.select(|_: &ProxySecret| ()).child(names::ACME_ACCOUNTS).is_none()
        {
            let (name, labels) =
                (Some(names::ACME_ACCOUNTS.to_owned()), Some(map([(names::MANAGED, "true")])));
            let metadata = ObjectMeta { name, labels, ..Default::default() };
            // A user may have restored it, with the accounts of another cluster.
            plan.effect(secrets::relabel(scope, &metadata));
            plan.create::<ProxySecret>(scope, core::Secret { metadata, ..Default::default() });
        }
    }

    /// A template that was taken over may use the Secret though no setting says so.
    fn shared_secrets(&self, workload: &Workload) -> Vec<String> {
        let live = meaning::variable(&workload.live["template"], ACME_SECRET);
        let is_used = self.shares_acme_account || live.is_some_and(|name| name == names::ACME_ACCOUNTS);
        Vec::from_iter(is_used.then(|| names::ACME_ACCOUNTS.to_owned()))
    }

    fn advertised(&self, ordinal: u32) -> Vec<String> {
        self.advertised.get(ordinal as usize).cloned().unwrap_or_default()
    }

    fn shared_files_changed(&self) -> Option<&str> {
        self.files_changed.as_deref()
    }
}

fn group_files(name: &str) -> (core::Volume, String) {
    (config_map_volume(&label_value(name), name), GROUP_FILES.to_owned())
}

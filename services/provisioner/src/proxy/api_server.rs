//! Where an API server proxy differs from the rest: it is another program, and reads its config through the API.

use serde_json::{Value, json};
use tailspan_formats::{api_server::Config, tailscaled};
use tailspan_proto::Kinded;
use tailspan_reconcile::manifest::Manifest;
use tailspan_resources::names;

use super::{
    Proxy, Purpose,
    pod::{field_variable, variable},
    provision::REVISION,
};

impl Proxy<'_> {
    pub(super) fn serves_api(&self) -> bool {
        matches!(self.purpose, Purpose::ApiServer { .. })
    }

    pub(super) fn account_name(&self) -> &str {
        match self.purpose {
            Purpose::ApiServer { impersonates: true, .. } => names::AUTH_PROXY_ACCOUNT,
            _ => &self.name,
        }
    }

    /// A change of mode is a change of account, and the old Pods need theirs until they are replaced.
    pub(super) fn accounts_in_use(&self) -> Vec<&str> {
        let both = [self.name.as_str(), names::AUTH_PROXY_ACCOUNT];
        let binding = self.children.bindings.iter().find(|binding| binding.meta().name == self.name);
        let subjects =
            binding.and_then(|binding| binding.body()["subjects"].as_array().cloned()).unwrap_or_default();
        let lingers = |account: &str| {
            self.serves_api()
                && self.is_rolling()
                && subjects.iter().any(|subject| subject["name"] == account)
        };
        both.into_iter().filter(|account| *account == self.account_name() || lingers(account)).collect()
    }

    fn is_rolling(&self) -> bool {
        let Some(set) = self.children.set(&self.name) else { return false };
        let mut pods = self.children.replicas.values().filter_map(|replica| replica.pod);
        self.live["template"]["spec"]["serviceAccountName"] != self.account_name()
            || pods.any(|pod| pod.meta().labels.get(REVISION) != Some(&set.revision))
    }

    pub(super) fn api_server_container(&self) -> Value {
        let mut env = vec![
            field_variable("POD_NAME", "metadata.name"),
            field_variable("POD_UID", "metadata.uid"),
            field_variable("POD_IP", "status.podIP"),
            field_variable("POD_IPS", "status.podIPs"),
            variable("TS_K8S_PROXY_CONFIG", &format!("kube:{}/$(POD_NAME)-config", self.settings.namespace)),
            variable("TS_DEBUG_ACME_FORCE_RENEWAL", "true"),
        ];
        env.extend(
            self.static_endpoints.as_ref().map(|fixed| variable("PORT", &fixed.listen_port.to_string())),
        );
        json!({
            "name": "tailscale",
            "image": self.settings.api_server_image,
            "env": env,
            "ports": [{"name": "k8s-proxy", "containerPort": 443}],
        })
    }

    /// `None` for any other proxy.
    pub(super) fn api_server_file(&self, ordinal: u32, device: &tailscaled::Config) -> Option<Value> {
        let Purpose::ApiServer { impersonates, service, .. } = &self.purpose else { return None };
        let config = Config {
            device: device.clone(),
            state_secret: &self.pod_name(ordinal),
            impersonates: *impersonates,
            service: service.as_deref(),
            issues_certificates: ordinal == 0,
            metrics: self.class.metrics(),
        };
        Some(config.to_json())
    }
}

//! Where an API server proxy differs from the rest: it is another program, and reads its config through the API.

use serde_json::{Value, json};
use tailspan_formats::{api_server::Config, tailscaled};

use super::{
    Proxy, Purpose,
    pod::{field_variable, variable},
};

impl Proxy<'_> {
    pub(super) fn serves_api(&self) -> bool {
        matches!(self.purpose, Purpose::ApiServer { .. })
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
            "image": self.image(),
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

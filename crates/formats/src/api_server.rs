//! The config of the `k8s-proxy` image, which serves the Kubernetes API to a tailnet.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use crate::egress::HEALTH_PORT;
use crate::tailscaled;

/// The key in a proxy's config Secret.
pub const FILE: &str = "config.hujson";
pub const APP: &str = "k8s-operator-proxygroup-kube-apiserver";
/// Where k8s-proxy and its forwarder listen beside a tailscaled, which lets peers reach every port of 127.0.0.1.
pub const PRIVATE_LOOPBACK: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);
pub const FORWARDER_PORT: u16 = 8081;
/// k8s-proxy's own, which cannot be chosen.
pub const PROXY_PORT: u16 = 80;

pub struct Config<'a> {
    /// The settings that any proxy has.
    pub device: tailscaled::Config,
    pub state_secret: &'a str,
    pub impersonates: bool,
    /// The Tailscale Service behind which it listens.
    pub service: Option<&'a str>,
    /// One replica gets the certificate, and the others read it.
    pub issues_certificates: bool,
    pub metrics: bool,
}

impl Config<'_> {
    pub fn to_json(&self) -> Value {
        let mut file = json!({
            "Version": tailscaled::Version::ApiServer,
            "State": format!("kube:{}", self.state_secret),
            "LogLevel": "info",
            "App": APP,
            "ServerURL": self.device.server_url,
            "LocalPort": HEALTH_PORT,
            "HealthCheckEnabled": true,
            "MetricsEnabled": self.metrics,
            "Hostname": self.device.hostname,
            "AcceptRoutes": self.device.accept_routes,
            // Even if empty: absent, a proxy that starts would keep what it advertised before.
            "AdvertiseServices": self.device.advertise_services,
            "StaticEndpoints": self.device.static_endpoints,
            "APIServerProxy": {
                "Enabled": true,
                "Mode": if self.impersonates { "auth" } else { "noauth" },
                "IssueCerts": self.issues_certificates,
            },
        });
        if let Some(service) = self.service {
            file["APIServerProxy"]["ServiceName"] = json!(service);
        }
        file
    }
}

/// The Tailscale Service that a stored file names.
pub fn service_in(file: &str) -> Option<String> {
    serde_json::from_str::<Value>(file).ok()?["APIServerProxy"]["ServiceName"].as_str().map(str::to_owned)
}

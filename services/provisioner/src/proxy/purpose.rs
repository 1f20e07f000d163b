//! What a proxy is for. Everything else in which proxies differ follows from this.

use tailspan_formats::{api_server, serve};

/// On the Pod of a proxy that forwards to a MagicDNS name.
pub const TARGET_NAME: &str = "tailscale.com/operator-last-set-ts-tailnet-target-fqdn";

#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    /// Sends the tailnet's traffic to a cluster IP.
    ExposeAddress(String),
    /// Sends the tailnet's traffic to whatever a name resolves to.
    ExposeName(String),
    /// Sends the cluster's traffic to a tailnet address.
    ReachAddress(String),
    /// Sends the cluster's traffic to a MagicDNS name, given without a final dot.
    ReachName(String),
    /// Answers HTTPS for an Ingress.
    Serve {
        config: serve::Config,
        cluster_traffic: bool,
    },
    /// Advertises a Connector's routes.
    Route {
        routes: Vec<String>,
        app_connector: bool,
    },
    EgressGroup,
    /// Hosts the Tailscale Services of Ingresses and Services.
    IngressGroup {
        /// By ordinal.
        advertised: Vec<Vec<String>>,
        /// When the group's ConfigMap last changed.
        files_changed: Option<String>,
    },
    /// Serves the Kubernetes API behind a Tailscale Service.
    ApiServer {
        impersonates: bool,
        service: Option<String>,
        advertised: bool,
    },
}

/// Where a Service's proxy sends traffic. A proxy reads it only at start.
pub struct PodTarget {
    pub variable: &'static str,
    pub annotation: &'static str,
    pub value: String,
}

impl Purpose {
    pub fn needs_kernel(&self) -> bool {
        !matches!(self, Self::Serve { cluster_traffic: false, .. } | Self::ApiServer { .. })
    }

    pub fn hosts_services(&self) -> bool {
        matches!(self, Self::IngressGroup { .. } | Self::ApiServer { .. })
    }

    pub fn gets_certificates(&self) -> bool {
        self.hosts_services() || matches!(self, Self::Serve { .. })
    }

    /// The Tailscale Services that one replica advertises.
    pub fn advertised(&self, ordinal: u32) -> Vec<String> {
        match self {
            Self::IngressGroup { advertised, .. } => {
                advertised.get(ordinal as usize).cloned().unwrap_or_default()
            }
            Self::ApiServer { service: Some(service), advertised: true, .. } => vec![service.clone()],
            _ => Vec::new(),
        }
    }

    /// Such a Pod forwards every port, so none is left for metrics.
    pub fn forwards_its_pod_address(&self) -> bool {
        matches!(self, Self::ReachAddress(_) | Self::ReachName(_) | Self::Serve { cluster_traffic: true, .. })
    }

    /// How the proxy describes itself to the control server.
    pub fn app_name(&self) -> &'static str {
        match self {
            Self::ExposeAddress(_) | Self::ExposeName(_) => "k8s-operator-ingress-proxy",
            Self::ReachAddress(_) | Self::ReachName(_) => "k8s-operator-egress-proxy",
            Self::Serve { .. } => "k8s-operator-ingress-resource",
            Self::Route { .. } => "k8s-operator-connector-resource",
            Self::EgressGroup => "k8s-operator-proxygroup-egress",
            Self::IngressGroup { .. } => "k8s-operator-proxygroup-ingress",
            Self::ApiServer { .. } => api_server::APP,
        }
    }

    pub fn target(&self) -> Option<PodTarget> {
        let (variable, annotation, value) = match self {
            Self::ExposeAddress(ip) => {
                ("TS_DEST_IP", "tailscale.com/operator-last-set-cluster-ip", ip.clone())
            }
            Self::ExposeName(name) => (
                "TS_EXPERIMENTAL_DEST_DNS_NAME",
                "tailscale.com/operator-last-set-cluster-dns-name",
                name.clone(),
            ),
            Self::ReachAddress(ip) => {
                ("TS_TAILNET_TARGET_IP", "tailscale.com/operator-last-set-ts-tailnet-target-ip", ip.clone())
            }
            Self::ReachName(name) => ("TS_TAILNET_TARGET_FQDN", TARGET_NAME, format!("{name}.")),
            _ => return None,
        };
        Some(PodTarget { variable, annotation, value })
    }
}

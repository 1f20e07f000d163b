//! What runs in a workload's Pods. Each program supplies a Pod and its config files.

mod container;
mod groups;
mod k8s_proxy;
mod operator_device;
mod outbound;
mod recorder;
mod relay;
pub mod routes;
mod standalone;
mod tailscaled;

pub use groups::{EgressGroup, IngressGroup};
pub use k8s_proxy::K8sProxy;
pub use operator_device::OperatorDevice;
pub use outbound::{OutboundProxy, WIREGUARD_PORT_NAME};
pub use recorder::Recorder;
pub use relay::{RELAY_PORT, Relay};
pub use standalone::{CLUSTER_TRAFFIC, DESTINATION_IP, DESTINATION_NAME, Standalone};

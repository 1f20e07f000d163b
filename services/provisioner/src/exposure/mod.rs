//! What a parent keeps while it cannot have what it asks for.
//!
//! There is one rule, whatever the fault: **the last good configuration is served, narrowed to what the manifest
//! still asks for.** So an edit that takes something away always applies, one that adds something waits, and the
//! device stays. `rule` states this for each kind of configuration, and `proxies` applies it to running proxies.

mod proxies;
pub mod rule;

pub use proxies::{after_fault, narrow_connector, narrow_group, narrow_ingress, narrow_service};
use tailspan_proto::LoadBalancerAddress;

use crate::proxy::Children;

/// The reason of the Event about a parent that may be ours, but for a setting that a migration has lost.
pub const NOT_ADOPTED: &str = "NotAdopted";

/// For a parent whose class is not ours: whether the Tailscale operator serves it all the same. Then it is our
/// settings that differ and not the manifest, unless another controller has since published its own address.
pub fn awaits_a_setting(addresses: &[LoadBalancerAddress], children: &Children) -> bool {
    addresses.iter().any(|address| children.has_device_named(&address.hostname)) && children.is_unadopted()
}

/// The config of a proxy that asks for a key is next written along with one, which may never come.
pub fn awaits_a_key(children: &Children) -> bool {
    children.replicas.values().any(|replica| replica.asks_for_a_key())
}

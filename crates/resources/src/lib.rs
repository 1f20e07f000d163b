//! The tailscale.com custom resources, and the names of labels, annotations and conditions.
// Clippy takes printer columns of the same type for repeats.
#![allow(clippy::duplicated_attributes)]

mod connector;
mod crds;
mod dns_config;
pub mod names;
mod proxy_class;
mod proxy_group;
mod schema;
pub mod service_monitor;

pub use connector::*;
pub use crds::crds;
pub use dns_config::*;
pub use proxy_class::*;
pub use proxy_group::*;

//! Publishes and serves tailnet names inside the cluster.

pub mod nameserver;
mod stored;
pub mod zones;

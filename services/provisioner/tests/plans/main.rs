//! The provisioner's plans, against objects in memory.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod canaries;
mod children;
mod convergence;
mod devices;
mod egress;
mod fitness;
mod golden;
mod ha;
mod identity;
mod images;
mod ingresses;
mod newer_upstream;
mod operator_device;
mod parents;
mod policies;
mod proxies;
mod recorders;
mod relays;
mod tailnet;
mod tailnets;
mod templates;
mod upstream;
mod world;

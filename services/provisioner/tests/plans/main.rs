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
mod tailnet;
mod templates;
mod world;

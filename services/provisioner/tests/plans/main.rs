//! The provisioner's plans, against objects in memory.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod convergence;
mod devices;
mod egress;
mod ha;
mod images;
mod ingresses;
mod templates;
mod world;

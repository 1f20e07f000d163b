//! The plans, run against objects in memory.

#![allow(clippy::panic, clippy::unwrap_used)]

mod conditions;
mod convergence;
mod endpoints;
mod entries;
mod families;
mod firewall;
mod golden;
mod moves;
mod repair;
mod world;

//! The dns service's plans, run against objects in memory.
#![allow(clippy::unwrap_used)]

mod canary;
mod config;
mod convergence;
mod golden;
mod records;
mod world;

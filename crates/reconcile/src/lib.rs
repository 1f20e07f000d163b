//! The reconcile loop and the one writer.
//!
//! A [`Controller`] is a pure function from a [`Scope`] (the view, and the time) to a [`Plan`]. The loop
//! remembers what each plan read and runs it again when, and only when, that changes. After a plan's steps
//! have changed anything it runs again too, so a plan may do one thing and return.
//!
//! Any view may be stale. So every change carries the resource version that the plan saw, and a plan that
//! removes something first [confirms](Plan::confirm) its reason with a direct read.
//!
//! Of some kinds the view has only what is selected. A plan that reads anything else is thrown away, and runs again
//! once the watcher has sent that.
//!
//! A module imports only from those after it: `runner` and `simulation`, `engine`, `compare`, `planner`,
//! `controller`, `writer`, `plan`, `work`.

mod clock;
mod compare;
mod controller;
mod engine;
mod metrics;
mod plan;
mod planner;
mod runner;
#[cfg(any(test, feature = "simulation"))]
pub mod simulation;
#[cfg(test)]
mod tests;
pub mod work;
mod writer;

pub use controller::{Controller, NoEffect, group_shard};
pub use plan::backoff::doubled;
pub use plan::conditions::{condition, conditions_json, merge_conditions};
pub use plan::failure::{Failure, Fault};
pub use plan::intent::Plan;
pub use plan::manifest;
pub use plan::needs::Untracked;
pub use plan::not_ready::{NotReady, Severity};
pub use plan::scope::{ORPHAN_GRACE, Projection, Scope, Selection};
pub use plan::step::{Event, Part, Ref, Step, Write};
pub use runner::{Args, main};
pub use tailspan_normalize::Resource;
pub use tailspan_ownership::Shard;
pub use tailspan_stream::{IndexKey, Selector, View};
pub use work::Fitness;
pub use writer::execute::Writer;

//! Runs a controller in the real engine and writer, against objects in memory and on a paused clock.
//!
//! The API server here has preconditions, finalizers, the status subresource and strict field validation. It has
//! no other validation, no defaults but cluster IPs, and no garbage collection: the sandbox has those.

pub(crate) mod api_server;
mod driver;
mod strict;
pub(crate) mod watcher;

pub use api_server::{ApiServer, NAMESPACE};
pub use driver::Simulation;

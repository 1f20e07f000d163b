//! The one way to Kubernetes: `execute` carries out steps, `events` records Events, and `api` sends requests.

pub mod api;
pub mod events;
pub mod execute;

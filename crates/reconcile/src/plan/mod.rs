//! What a controller works with: the [`Scope`] that it reads, and the [`Plan`] that it returns.

pub mod backoff;
pub mod conditions;
pub mod conflict;
pub mod failure;
pub mod intent;
pub mod manifest;
pub mod needs;
pub mod not_ready;
pub mod readers;
pub mod scope;
pub mod step;

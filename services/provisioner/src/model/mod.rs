//! Settings, effects and rules. Nothing here imports the rest of the crate or does any I/O.

pub mod annotations;
pub mod check;
pub mod claim;
pub mod class;
pub mod config_write;
pub mod device_gate;
pub mod device_record;
pub mod effect;
pub mod narrowing;
pub mod service_owners;
pub mod service_request;
pub mod settings;

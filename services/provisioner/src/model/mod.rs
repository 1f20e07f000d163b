//! Settings, effects and rules. Nothing here imports the rest of the crate or does any I/O.

mod annotations;
pub mod check;
mod choice;
mod claim;
pub mod class;
mod config_write;
mod describe;
mod device_gate;
mod device_record;
mod effect;
pub mod narrowing;
mod service_owners;
mod service_request;
mod settings;
pub mod tailnet;

pub use annotations::*;
pub use check::Check;
pub use choice::{Choice, Source};
pub use claim::{is_defined, is_registered, owner};
pub use class::Class;
pub use config_write::{ConfigWrite, Mint, bytes};
pub use device_gate::{Change, DeviceCall, DeviceRequest, Edit, MISMATCH, is_still_dead, mismatch};
pub use device_record::{Identity, Record};
pub use effect::{Call, Effect, Lookup, Plan};
pub use service_owners::{Definition, Release};
pub use service_request::*;
pub use settings::{Args, Image, Settings};
pub use tailnet::{NO_TAILNET, Tailnet};

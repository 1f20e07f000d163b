//! Creates the proxies that Services, Ingresses, Gateways and Tailscale's custom resources ask for, and looks after their devices.
//!
//! A module imports only from those below it:
//!
//! ```text
//! controller         which keys there are, and who plans each
//! perform            all calls to a tailnet; it imports only model
//! kinds              what is particular to each kind, and the list of them
//! lifecycle          what every parent goes through
//! tailnet_service    Tailscale Services, for the members of groups
//! status             conditions, addresses and the finalizer
//! programs           the Pod and the config files of each kind of proxy
//! workload           a StatefulSet with its Secrets, RBAC and devices
//! model              settings, classes, effects and rules
//! ```

mod command;
mod controller;
mod kinds;
mod lifecycle;
mod model;
mod perform;
mod programs;
mod selection;
mod status;
mod tailnet_service;
mod workload;

pub use command::main;
pub use controller::Provisioner;
pub use kinds::gateway::requested_hostname as gateway_hostname;
pub use kinds::tenant_policy::refused_by;
pub use model::{Args, Choice, Effect, Identity, Record, Settings, Source, is_still_dead};
pub use perform::{audience, contents, fingerprint};

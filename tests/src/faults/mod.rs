//! The fault suite: the real binaries under crashes, pauses, stale views and lost replies.
//!
//! Faults come from outside, through signals and through proxies on loopback:
//!
//! ```text
//! API server ◀─ Interceptor ◀─ watcher ◀─ Relay ◀─ consumer ─▶ Interceptor ─▶ API server
//! ```
//!
//! A run takes the cluster from one [`World`] to another while faults strike. Every change that it made is
//! then checked against the invariants, and the result must equal that of a run without faults.

mod absences;
mod crossings;
mod deadlines;
mod egress_clients;
mod exposure;
mod further;
mod history;
pub mod incidents;
mod interceptor;
mod invariants;
mod judge;
mod manifests;
mod member;
mod names;
mod network;
mod objects;
mod outbound;
mod outline;
mod paths;
mod relay;
mod restore;
mod rig;
mod routes;
mod seeded;
pub mod selections;
mod served;
mod snapshot;
mod soak;
mod steps;
mod succession;
mod sweep;
mod teams;
mod tenancy;
pub mod timing;
mod unprivileged;
mod wired;
mod wishes;
mod world;

pub use self::deadlines::REPAIR_DEADLINE;
pub use self::interceptor::{Defect, Guard, HeldWrite, Interceptor};
pub use self::member::Member;
pub use self::relay::Relay;
pub use self::restore::a_backup_is_restored_into_a_second_cluster;
pub use self::rig::{CHECK_INTERVAL, LEASE, LONG_LEASE, Rig};
pub use self::seeded::run_seed;
pub use self::soak::soak;
pub use self::sweep::{Crashes, crash_after_write};
pub use self::unprivileged::KEPT;
pub use self::world::World;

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

mod history;
mod interceptor;
mod invariants;
mod outline;
mod relay;
mod rig;
mod seeded;
mod served;
mod sweep;
mod world;

pub use self::interceptor::{Guard, HeldWrite, Interceptor};
pub use self::relay::Relay;
pub use self::rig::{LEASE, Member, Rig};
pub use self::seeded::run_seed;
pub use self::sweep::{Crashes, crash_after_write};
pub use self::world::World;

//! The watcher's client, and the indexed view that it fills.
//!
//! [`subscribe`] yields [`Update`]s, a [`Mirror`] folds them and the replies to our own writes into a
//! [`View`], and each real change comes out as a [`Delta`].

mod client;
mod compressed;
mod index;
mod lazy_object;
mod mirror;
mod snapshot;
mod transport;
mod view;

pub use client::{PROMPT, Update, fields, subscribe};
pub use index::IndexKey;
pub use mirror::{Delta, Mirror, Observation};
pub use snapshot::Snapshot;
pub use transport::{Args, Resolve, Resolving, Security};
pub use view::View;

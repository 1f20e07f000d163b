//! The watcher's client, and the indexed view that it fills.
//!
//! [`subscribe`] yields [`Update`]s, a [`Mirror`] folds them and the replies to our own writes into a
//! [`View`], and each real change comes out as a [`Delta`]. Of some kinds, a view has only what its
//! [`Selection`] asks for.

mod client;
mod compressed;
mod index;
mod lazy_object;
mod mirror;
mod objects;
mod selection;
mod selector;
mod snapshot;
mod transport;
mod view;

pub use client::{Amendments, PROMPT, Update, fields, subscribe};
pub use index::{INDEX_VERSION, IndexKey, index_keys};
pub use mirror::{Delta, Mirror, Observation};
pub use selection::{Amendment, Selection};
pub use selector::{Selector, Selectors};
pub use snapshot::Snapshot;
pub use transport::{Args, Resolve, Resolving, Security};
pub use view::View;

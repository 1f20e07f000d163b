//! The reconcile loop and the one writer.
//!
//! A [`Controller`] is a pure function from a [`Scope`] (the view, and the time) to a [`Plan`]. The loop
//! remembers what each plan read and runs it again when, and only when, that changes. After a plan's steps
//! have changed anything it runs again too, so a plan may do one thing and return.
//!
//! Any view may be stale. So every change carries the resource version that the plan saw, and a plan that
//! removes something first [confirms](Plan::confirm) its reason with a direct read.

mod engine;
mod metrics;
mod plan;
mod planner;
mod runner;
pub mod simulation;
mod writer;

use std::fmt::{self, Display};

pub use plan::backoff::doubled;
pub use plan::conditions::{condition, condition_json};
pub use plan::failure::{Failure, Fault};
pub use plan::scope::{ORPHAN_GRACE, Reader, Scope, Selection};
pub use plan::step::{Event, Part, Ref, Step, Write};
pub use plan::{
    intent::Plan,
    manifest,
    not_ready::{NotReady, Severity},
};
pub use runner::{Args, main};
pub use tailspan_normalize::Resource;
pub use tailspan_ownership::Shard;
use tailspan_proto::{Kind, Object, ObjectKey};
pub use tailspan_stream::{IndexKey, View};
pub use writer::Writer;

pub trait Controller: Send + Sync + 'static {
    /// Work outside Kubernetes, or work that needs a secret. Its text is logged, and names its span.
    type Effect: Display + Send + Sync;

    /// What the controller subscribes to.
    const KINDS: &'static [Kind];

    /// The most that a long burst wakes the controller. Waking costs far more than reading a change.
    const MESSAGES_PER_SECOND: u32 = tailspan_stream::PROMPT;

    /// Reads what cannot change while the process runs. Repeated until it succeeds, before any plan.
    fn prepare(&mut self, _client: &kube::Client) -> impl Future<Output = kube::Result<()>> + Send {
        async { Ok(()) }
    }

    /// Keys that need planning whatever exists, given our namespace.
    fn permanent_keys(&self, _namespace: &str) -> Vec<ObjectKey> {
        Vec::new()
    }

    /// Ends when something outside the cluster, such as a credential, has changed. Failed plans are then
    /// retried, and permanent keys planned afresh. Must be safe to cancel.
    fn outside_change(&self) -> impl Future<Output = ()> + Send {
        std::future::pending()
    }

    /// Clears the parts of an object that no plan reads, before it enters the view.
    fn prune(_object: &mut Object) {}

    /// The keys that need planning because this object exists, such as its own or its parent's.
    fn keys(&self, object: &Object) -> Vec<ObjectKey>;

    /// The unit of ownership to which a key belongs. Shards take turns in the work queue.
    fn shard(&self, key: &ObjectKey, scope: &Scope) -> Shard;

    fn plan(&self, key: &ObjectKey, scope: &Scope) -> Plan<Self::Effect>;

    /// What to tell the user after a step of `plan` failed. The plan itself is retried with back-off.
    fn report(&self, _key: &ObjectKey, _scope: &Scope, _fault: &Fault) -> Plan<Self::Effect> {
        Plan::default()
    }

    /// A batch is one write for many objects. It skips the queue and, during a burst, rests between runs in
    /// proportion to what they cost, so that changes pile up and share the next one.
    fn is_batch(&self, _key: &ObjectKey) -> bool {
        false
    }

    fn perform(
        &self,
        effect: Self::Effect,
        writer: &Writer,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Updates the controller's own gauges. Called at most once a second, after the view has changed.
    fn measure(&self, _view: &View) {}
}

/// The effect of a controller that has none.
#[derive(Debug, PartialEq)]
pub enum NoEffect {}

impl Display for NoEffect {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}

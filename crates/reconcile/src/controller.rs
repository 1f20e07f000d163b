//! What a service gives the loop.

use std::convert::Infallible;
use std::fmt::Display;

use tailspan_ownership::Shard;
use tailspan_proto::{Kind, Kinded, Object, ObjectKey, Parent, ProxyGroup};
use tailspan_stream::{Selector, View};

use crate::writer::execute::Writer;
use crate::{Failure, Fault, Fitness, Plan, Scope, Write};

pub trait Controller: Send + Sync + 'static {
    /// Work outside Kubernetes, or work that needs a secret. Its text is logged, and names its span.
    type Effect: Display + Send + Sync;

    /// What the controller subscribes to.
    const KINDS: &'static [Kind];

    /// Those of its kinds of which a replica holds only what is selected. Whatever a plan reads is selected for it.
    const SELECTIVE: &'static [Kind] = &[];

    /// The kinds that [`Self::selected`] reads. None of them may be selective.
    const SELECTS_BY: &'static [Kind] = &[];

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

    /// Whether what it needs outside the cluster works. Asked every second, so it must not wait. A canary takes
    /// a share, and is ready, only while it is fit.
    fn fitness(&self) -> Fitness {
        Fitness::Fit
    }

    /// The keys that need planning because this object exists, such as its own or its parent's.
    fn keys(&self, object: &Object) -> Vec<ObjectKey>;

    /// Together with [`Self::selected`], this must match some object that names each key with work to do.
    fn always_selected(&self) -> Vec<Selector> {
        Vec::new()
    }

    /// What depends on the cluster, or on the shards that this replica `plans` or is about to.
    fn selected(&self, _scope: &Scope, _plans: &dyn Fn(&Shard) -> bool) -> Vec<Selector> {
        Vec::new()
    }

    /// Whether the group's shard is one of those that replicas share out evenly, and not by their hash alone.
    fn balances(&self, _group: &ProxyGroup) -> bool {
        false
    }

    /// The unit of ownership to which a key belongs. Shards take turns in the work queue.
    fn shard(&self, key: &ObjectKey, scope: &Scope) -> Shard;

    fn plan(&self, key: &ObjectKey, scope: &Scope) -> Plan<Self::Effect>;

    /// What to tell the user after a step of `plan` failed. The plan itself is retried with back-off.
    fn report(&self, _key: &ObjectKey, _scope: &Scope, _fault: &Fault) -> Plan<Self::Effect> {
        Plan::default()
    }

    /// Whether a fault lies with something that only some objects use, and that any replica would meet alike. It is
    /// retried and reported like any other, but counts against no track.
    fn is_blameless(&self, _fault: &Fault) -> bool {
        false
    }

    /// A batch is one write for many objects. It skips the queue and, during a burst, rests between runs in
    /// proportion to what they cost, so that changes pile up and share the next one.
    fn is_batch(&self, _key: &ObjectKey) -> bool {
        false
    }

    /// Whether the key only follows up on changes that other keys count, so that its runs are no changes.
    fn is_upkeep(&self, key: &ObjectKey) -> bool {
        self.is_batch(key)
    }

    /// What an effect would do, with its objects and values and without any secret.
    fn describe(&self, effect: &Self::Effect) -> String {
        effect.to_string()
    }

    /// The write that an effect would make, without any secret, for comparing with another replica's.
    fn write_of(&self, _effect: &Self::Effect) -> Option<Write> {
        None
    }

    /// Carries out one effect of a plan. Whatever it writes to Kubernetes goes through `writer`.
    fn perform(
        &self,
        effect: Self::Effect,
        writer: &Writer,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Updates the controller's own gauges. Called at most once a second, after the view has changed.
    fn measure(&self, _view: &View) {}
}

/// The effect of a controller that has none.
pub type NoEffect = Infallible;

/// The shard of a ProxyGroup and of all that is on it, whether or not the group exists.
pub fn group_shard(scope: &Scope, name: &str) -> Shard {
    let is_canary = scope.select(|group: &ProxyGroup| group.meta().canary).get("", name);
    Shard { name: Parent::group(name).to_string(), pinned_to_canary: is_canary == Some(true) }
}

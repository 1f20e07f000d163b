//! What one replica may write at a given instant.

use tokio::time::Instant;

use crate::assign::{Shard, owner};
use crate::replica::Replica;

#[derive(Clone, Debug, Default)]
pub(crate) struct Assignment {
    pub(crate) identity: String,
    /// Until when no peer can have evicted us.
    pub(crate) deadline: Option<Instant>,
    pub(crate) roster: Vec<Replica>,
    /// Earlier rosters, each with the time until which a peer may still be acting on it.
    pub(crate) former_rosters: Vec<(Instant, Vec<Replica>)>,
}

impl Assignment {
    pub(crate) fn is_held(&self, now: Instant) -> bool {
        self.deadline.is_some_and(|deadline| now < deadline)
    }

    pub(crate) fn owns(&self, shard: &Shard, now: Instant) -> bool {
        self.is_held(now)
            && owner(shard, &self.roster).is_some_and(|owner| owner.identity == self.identity)
            && !self.may_have_another_writer(shard, now)
    }

    /// A former owner whose Lease is gone stopped before it went, so only one that remains is waited for.
    fn may_have_another_writer(&self, shard: &Shard, now: Instant) -> bool {
        (self.former_rosters.iter().filter(|(until, _)| now < *until))
            .filter_map(|(_, roster)| owner(shard, roster))
            .filter(|former| former.identity != self.identity)
            .any(|former| self.roster.iter().any(|replica| replica.identity == former.identity))
    }
}

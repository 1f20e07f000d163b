//! Evens out what hashing gave each replica, by having a shard's home delegate it to a peer.
//!
//! Every replica makes the same decision and publishes only the part for the shards whose home it is. What is
//! left of that decision stays the same while peers publish their parts, so their order does not matter.

use std::collections::BTreeMap;

use crate::args::Track;
use crate::assign::{Shard, holder, ranking};
use crate::replica::{Delegations, Replica};

/// Keeps a Lease under 64 KiB even with the longest names.
const MOST_DELEGATIONS: usize = 100;
/// One revision is enough for replicas that list the same shards. Those that do not might never agree.
const MOST_REVISIONS: usize = 8;

/// Decides again whenever the roster or the shards have changed.
#[derive(Default)]
pub(crate) struct Balancer {
    /// Oldest first. `None` until they are known.
    shards: Option<Vec<Shard>>,
    /// The roster of the last decision about these shards.
    roster: Vec<Replica>,
    /// How often we have changed our delegations while the shards and the replicas stayed the same.
    revisions: usize,
}

impl Balancer {
    pub(crate) fn set_shards(&mut self, shards: Option<Vec<Shard>>) {
        *self = Self { shards, ..Self::default() };
    }

    /// The delegations that `me` should publish in place of its present ones, if they differ.
    pub(crate) fn revise(&mut self, me: &Replica, roster: &[Replica]) -> Option<Delegations> {
        let shards = self.shards.as_ref().filter(|_| roster != self.roster)?;
        if !Replica::are_the_same(roster, &self.roster) {
            self.revisions = 0;
        }
        self.roster = roster.to_vec();
        let wanted = decide(roster, shards).remove(me.identity.as_str())?;
        let is_due = me.delegations.as_ref() != Some(&wanted) && self.revisions < MOST_REVISIONS;
        self.revisions += usize::from(is_due);
        is_due.then_some(wanted)
    }
}

/// The most shards that a replica should hold: a twentieth over an even share, where that makes a whole shard.
fn bound(shards: usize, replicas: usize) -> usize {
    shards.div_ceil(replicas).max(shards * 21 / (replicas * 20))
}

/// What each stable replica should delegate, by identity. `shards` are in order of age, oldest first.
///
/// Canaries are left out, so that one's coming and going moves nothing between stable replicas.
fn decide<'a>(roster: &'a [Replica], shards: &[Shard]) -> BTreeMap<&'a str, Delegations> {
    let stable = || roster.iter().filter(|replica| replica.alive && replica.track == Track::Stable);
    let mut delegations = BTreeMap::from_iter(stable().map(|it| (it.identity.as_str(), Delegations::new())));
    let mut loads = BTreeMap::<&str, usize>::new();
    let mut placed = Vec::new();
    for shard in shards {
        let ranking = ranking(shard, stable());
        let Some(&home) = ranking.first() else { return delegations };
        // A replica that knows nothing of delegation would take the shard without waiting for its delegate, if
        // it became the home. So a shard goes only to peers that are in line before any such replica.
        let candidates = Vec::from_iter(ranking.into_iter().take_while(|it| it.delegations.is_some()));
        let holder = holder(shard, home, candidates.iter().copied());
        *loads.entry(&holder.identity).or_default() += 1;
        note(delegations.entry(&home.identity).or_default(), shard, home, holder);
        placed.push((shard, home, holder, candidates));
    }
    for (shard, home, holder, candidates) in placed.into_iter().rev() {
        let bound = bound(shards.len(), delegations.len());
        let load = |replica: &Replica| loads.get(replica.identity.as_str()).copied().unwrap_or(0);
        let of_home = delegations.entry(&home.identity).or_default();
        let fits = of_home.len() < MOST_DELEGATIONS || of_home.contains_key(&shard.name);
        // The first in line with room, and not the emptiest: it is the likeliest to be the shard's next home.
        let target = candidates.into_iter().find(|candidate| load(candidate) < bound);
        if let Some(target) = target.filter(|_| fits && load(holder) > bound) {
            *loads.entry(&holder.identity).or_default() -= 1;
            *loads.entry(&target.identity).or_default() += 1;
            note(of_home, shard, home, target);
        }
    }
    delegations
}

fn note(of_home: &mut Delegations, shard: &Shard, home: &Replica, holder: &Replica) {
    if holder.identity == home.identity {
        of_home.remove(&shard.name);
    } else {
        of_home.insert(shard.name.clone(), holder.identity.clone());
    }
}

#[cfg(test)]
mod tests;

//! Turns what the watch shows into an assignment. No I/O, and the time is passed in.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use kube::ResourceExt;
use tokio::time::Instant;

use crate::assign::Shard;
use crate::assignment::Assignment;
use crate::balance::Balancer;
use crate::replica::{Delegations, Replica, duration, renewed_at, time_since, written_at};

/// The longest that we wait for a peer to notice that a shard is no longer its own.
const HAND_OVER: Duration = Duration::from_secs(1);
/// Covers the API server's timestamps, which have no fractions of a second.
const SERVER_TIME_SLACK: Duration = Duration::from_secs(2);
const RENEWALS_REMEMBERED: usize = 16;

pub(crate) struct Tracker {
    me: Replica,
    duration: Duration,
    /// By name, our own included.
    leases: BTreeMap<String, SeenLease>,
    /// Renewals that we sent and have not seen come back, by the time written in them.
    unseen: VecDeque<(Timestamp, Instant)>,
    assignment: Assignment,
    balancer: Balancer,
}

struct SeenLease {
    lease: Lease,
    lapses: Instant,
    was_seen_renewing: bool,
}

impl SeenLease {
    /// A holder ran until its last renewal, or until now if its Lease has gone long before it would lapse.
    fn last_ran(&self, is_gone: bool, now: Instant) -> Option<Timestamp> {
        let (term, renewed) = (duration(&self.lease), renewed_at(&self.lease)?);
        let since_renewal = term.saturating_sub(self.lapses.saturating_duration_since(now));
        if is_gone && since_renewal < term / 2 {
            renewed.checked_add(since_renewal).ok()
        } else {
            Some(renewed)
        }
    }
}

impl Tracker {
    pub(crate) fn new(me: Replica, duration: Duration) -> Self {
        let assignment = Assignment { identity: me.identity.clone(), ..Assignment::default() };
        Self {
            me,
            duration,
            leases: BTreeMap::new(),
            unseen: VecDeque::new(),
            assignment,
            balancer: Balancer::default(),
        }
    }

    pub(crate) fn assignment(&self) -> &Assignment {
        &self.assignment
    }

    /// The Lease to write now. It counts only when it comes back through the watch, so a replica that
    /// cannot see its peers cannot go on writing either.
    pub(crate) fn renewal(&mut self, wall_clock: Timestamp, now: Instant) -> Lease {
        if self.unseen.len() == RENEWALS_REMEMBERED {
            self.unseen.pop_front();
        }
        self.unseen.push_back((wall_clock, now));
        self.me.to_lease(self.duration, wall_clock)
    }

    pub(crate) fn has_unseen_renewal(&self) -> bool {
        !self.unseen.is_empty()
    }

    pub(crate) fn set_shards(&mut self, shards: Option<Vec<Shard>>) {
        self.balancer.set_shards(shards);
    }

    /// Gives our delegations if they have just changed, which calls for a renewal now. Like a renewal, they count
    /// only when they come back through the watch, and the next decision waits for that.
    pub(crate) fn revise_delegations(&mut self, now: Instant) -> Option<&Delegations> {
        if self.has_unseen_renewal() || !self.assignment.is_held(now) {
            return None;
        }
        let revised = self.balancer.revise(&self.me, &self.assignment.roster)?;
        Some(self.me.delegations.insert(revised))
    }

    /// Gives up every shard, ahead of deleting the Lease.
    pub(crate) fn withdraw(&mut self) {
        self.unseen.clear();
        self.assignment.deadline = None;
    }

    pub(crate) fn listed(&mut self, leases: Vec<Lease>, now: Instant) {
        let is_gone = |name: &String, _: &mut _| leases.iter().all(|lease| lease.name_any() != *name);
        let gone = self.leases.extract_if(.., is_gone).map(|(_, seen)| seen).collect();
        leases.into_iter().for_each(|lease| self.record(lease, now));
        self.update_assignment(gone, now);
    }

    pub(crate) fn applied(&mut self, lease: Lease, now: Instant) {
        self.record(lease, now);
        self.update_assignment(Vec::new(), now);
    }

    pub(crate) fn deleted(&mut self, lease: &Lease, now: Instant) {
        let gone = self.leases.remove(&lease.name_any());
        self.update_assignment(Vec::from_iter(gone), now);
    }

    /// Peers' Leases to delete. Only a replica that is itself in touch with the API server may judge.
    pub(crate) fn lapsed(&self, now: Instant) -> Vec<Lease> {
        let has_lapsed = |seen: &&SeenLease| self.assignment.is_held(now) && seen.lapses <= now;
        self.peers().filter(has_lapsed).map(|seen| seen.lease.clone()).collect()
    }

    /// Forgets the former rosters that no peer can still act on, and says whether there were any.
    pub(crate) fn finish_hand_overs(&mut self, now: Instant) -> bool {
        self.assignment.former_rosters.extract_if(.., |(until, _)| *until <= now).count() > 0
    }

    /// When time alone will next change something.
    pub(crate) fn next_alarm(&self, now: Instant) -> Option<Instant> {
        let lapses = self.peers().map(|seen| seen.lapses);
        let hand_overs = self.assignment.former_rosters.iter().map(|(until, _)| *until);
        lapses.chain(hand_overs).chain(self.assignment.deadline).filter(|alarm| now < *alarm).min()
    }

    fn peers(&self) -> impl Iterator<Item = &SeenLease> {
        let own = self.me.lease_name();
        self.leases.iter().filter(move |(name, _)| **name != own).map(|(_, seen)| seen)
    }

    fn record(&mut self, lease: Lease, now: Instant) {
        let name = lease.name_any();
        let seen = match self.leases.remove(&name) {
            Some(known) if renewed_at(&known.lease) == renewed_at(&lease) => SeenLease { lease, ..known },
            known => SeenLease { lapses: now + duration(&lease), was_seen_renewing: known.is_some(), lease },
        };
        self.leases.insert(name, seen);
    }

    fn update_assignment(&mut self, gone: Vec<SeenLease>, now: Instant) {
        match self.leases.get(&self.me.lease_name()).map(|own| own.lease.clone()) {
            Some(own) => self.accept_own_renewal(&own, now),
            None => self.assignment.deadline = None,
        }
        let roster: Vec<_> =
            self.leases.values().filter_map(|seen| Replica::from_lease(&seen.lease)).collect();
        if roster == self.assignment.roster {
            return;
        }
        let is_me = |replica: &Replica| replica.identity == self.me.identity;
        let until = now + HAND_OVER.min(self.duration / 4);
        // Delegations follow at once on a replica's coming or going, and are part of the same hand-over.
        let is_same_hand_over = Replica::are_the_same(&roster, &self.assignment.roster)
            && self.assignment.former_rosters.iter().any(|(until, _)| now < *until);
        let mut former = self.assignment.roster.clone();
        if !former.iter().any(is_me) {
            // A list may show us together with peers that we had not seen before.
            former = roster.iter().filter(|replica| !is_me(replica)).cloned().collect();
            self.assignment.former_rosters.push((until, former.clone()));
            former.extend(gone.iter().filter_map(|seen| Replica::from_lease(&seen.lease)));
        }
        if !is_same_hand_over {
            let last_ran = |replica: &Replica| {
                let staying = self.peers().map(|seen| (seen, false));
                let mut all = staying.chain(gone.iter().map(|seen| (seen, true)));
                let (seen, is_gone) = all.find(|(seen, _)| seen.lease.name_any() == replica.lease_name())?;
                seen.last_ran(is_gone, now)
            };
            let times = Vec::from_iter(former.iter().map(last_ran));
            self.assignment.former_owners = former.into_iter().zip(times).collect();
        }
        self.assignment.former_rosters.push((until, std::mem::replace(&mut self.assignment.roster, roster)));
    }

    fn accept_own_renewal(&mut self, own: &Lease, now: Instant) {
        let micros = renewed_at(own).map(Timestamp::as_microsecond);
        let Some(index) = self.unseen.iter().position(|(time, _)| Some(time.as_microsecond()) == micros)
        else {
            return;
        };
        let sent = self.unseen[index].1;
        self.unseen.drain(..=index);
        if !self.assignment.is_held(now) {
            self.restart_peers_clocks(written_at(own), now);
        }
        // Peers count a whole duration from when they saw this renewal, which is after we sent it.
        self.assignment.deadline = Some(sent + self.duration * 4 / 5);
    }

    /// Whatever kept us from renewing may have stopped our peers too, so they get a fresh term. A Lease that
    /// we have never seen renewed gets only what is left by the API server's clock, so that a replica that
    /// restarts after a crash does not wait twice for the Lease that it left behind.
    fn restart_peers_clocks(&mut self, server_time: Option<Timestamp>, now: Instant) {
        for seen in self.leases.values_mut() {
            let age = match written_at(&seen.lease).zip(server_time) {
                Some((written, server_time)) if !seen.was_seen_renewing => time_since(written, server_time),
                _ => Duration::ZERO,
            };
            seen.lapses = now + duration(&seen.lease).saturating_sub(age.saturating_sub(SERVER_TIME_SLACK));
        }
    }
}

#[cfg(test)]
mod tests;

//! The task that keeps this replica's Lease, follows its peers' and publishes the assignment.

use std::time::Duration;

use anyhow::Context as _;
use futures::StreamExt;
use k8s_openapi::api::coordination::v1::Lease;
use kube::ResourceExt;
use kube::runtime::watcher::Event;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::assign::Shard;
use crate::assignment::Assignment;
use crate::leases::{Events, Leases};
use crate::replica::Replica;
use crate::report::Report;
use crate::tracker::Tracker;

/// The pause before a failed renewal is sent again.
const RETRY: Duration = Duration::from_millis(500);

pub(crate) struct Driver {
    me: Replica,
    leases: Leases,
    tracker: Tracker,
    report: Report,
    published: watch::Sender<Assignment>,
    events: Events,
    /// The pages of a list that is under way.
    listing: Vec<Lease>,
    requests: JoinSet<anyhow::Result<()>>,
    /// Resource versions of the peers' Leases that we have asked to delete since the last renewal.
    evicting: Vec<Option<String>>,
    renewal_interval: Duration,
    last_renewal: Instant,
    next_renewal: Instant,
    was_held: bool,
}

impl Driver {
    pub(crate) fn new(
        me: Replica,
        duration: Duration,
        leases: Leases,
        report: Report,
        published: watch::Sender<Assignment>,
    ) -> Self {
        Self {
            tracker: Tracker::new(me.clone(), duration),
            events: leases.watch(&me.service),
            listing: Vec::new(),
            requests: JoinSet::new(),
            evicting: Vec::new(),
            renewal_interval: duration / 4,
            last_renewal: Instant::now(),
            next_renewal: Instant::now(),
            was_held: false,
            me,
            leases,
            report,
            published,
        }
    }

    pub(crate) async fn run(
        mut self,
        mut is_fit: watch::Receiver<bool>,
        mut shards: watch::Receiver<Option<Vec<Shard>>>,
        leave: CancellationToken,
    ) {
        loop {
            let alarm = self.tracker.next_alarm(Instant::now());
            tokio::select! {
                biased;
                () = leave.cancelled() => break,
                Ok(()) = is_fit.changed() => if !*is_fit.borrow() {
                    self.release().await;
                },
                Ok(()) = shards.changed() => self.tracker.set_shards(shards.borrow_and_update().clone()),
                Some(event) = self.events.next() => match event.context("cannot watch Leases") {
                    Ok(event) => self.observe(event),
                    Err(error) => self.report.trouble(&error),
                },
                Some(outcome) = self.requests.join_next() => if let Ok(Err(error)) = outcome {
                    self.report.trouble(&error);
                    self.next_renewal = self.next_renewal.min(Instant::now() + RETRY);
                },
                () = sleep_until(self.next_renewal), if *is_fit.borrow() => self.renew(),
                () = sleep_until(alarm.unwrap_or(self.next_renewal)), if alarm.is_some() => {}
            }
            self.evict_lapsed();
            self.delegate();
            self.publish();
        }
        self.release().await;
    }

    fn observe(&mut self, event: Event<Lease>) {
        let now = Instant::now();
        match event {
            Event::Init => self.listing.clear(),
            Event::InitApply(lease) => self.listing.push(lease),
            Event::InitDone => self.tracker.listed(std::mem::take(&mut self.listing), now),
            Event::Apply(lease) => self.tracker.applied(lease, now),
            Event::Delete(lease) => self.tracker.deleted(&lease, now),
        }
    }

    fn renew(&mut self) {
        let now = Instant::now();
        if self.tracker.has_unseen_renewal() && now >= self.last_renewal + self.renewal_interval {
            // The watch may have gone silent.
            self.events = self.leases.watch(&self.me.service);
        }
        (self.last_renewal, self.next_renewal) = (now, now + self.renewal_interval);
        self.evicting.clear();
        let renewal = self.leases.clone().renew(self.tracker.renewal(jiff::Timestamp::now(), now));
        self.requests.spawn(async { renewal.await.context("cannot renew the Lease") });
    }

    fn evict_lapsed(&mut self) {
        for lease in self.tracker.lapsed(Instant::now()) {
            if !self.evicting.contains(&lease.resource_version()) {
                tracing::info!(
                    lease = lease.name_any(),
                    "removing the Lease of a replica that has gone silent"
                );
                self.evicting.push(lease.resource_version());
                let eviction = self.leases.clone().evict(lease);
                self.requests.spawn(async { eviction.await.context("cannot remove a lapsed Lease") });
            }
        }
    }

    fn delegate(&mut self) {
        let now = Instant::now();
        if let Some(delegations) = self.tracker.revise_delegations(now) {
            tracing::info!(shards = delegations.len(), "delegating shards to even out the work");
            self.next_renewal = now;
        }
    }

    /// A renewal only moves the deadline, which wakes no one.
    fn publish(&mut self) {
        let now = Instant::now();
        let handed_over = self.tracker.finish_hand_overs(now);
        let assignment = self.tracker.assignment();
        let is_held = assignment.is_held(now);
        // We may have been paused past the old deadline, and writers turned away, without noticing till now.
        let held_changed = is_held != self.was_held || is_held != self.published.borrow().is_held(now);
        let roster_changed = assignment.roster != self.published.borrow().roster;
        let replicas_changed = !Replica::are_the_same(&assignment.roster, &self.published.borrow().roster);
        self.published.send_if_modified(|current| {
            current.clone_from(assignment);
            handed_over || held_changed || roster_changed
        });
        if std::mem::replace(&mut self.was_held, is_held) != is_held {
            self.report.held(is_held);
        }
        if replicas_changed {
            self.report.roster(&assignment.roster);
        }
    }

    async fn release(&mut self) {
        self.tracker.withdraw();
        self.publish();
        // A renewal that landed after the deletion would bring the Lease back.
        while self.requests.join_next().await.is_some() {}
        if let Err(error) = self.leases.clone().release(self.me.lease_name()).await {
            self.report
                .trouble(&error.context("cannot release the Lease, so peers must wait for it to lapse"));
        }
        self.next_renewal = Instant::now();
    }
}

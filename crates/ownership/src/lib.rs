//! Divides a service's work between its replicas.
//!
//! Each replica renews a Lease of its own and watches the others'. The Leases that exist are the roster, and
//! [`owner`] maps each shard to one replica on it: the shard's home by hashing, or the peer to which the home's
//! Lease delegates it so that shares are [even](Ownership::balance). Three rules keep two replicas off the same
//! shard:
//!
//! - A replica lets a shard go as soon as it sees the roster change, and takes one from a peer only after
//!   that peer has had time to see the same.
//! - A silent peer's shards are taken only once its Lease has been deleted, with a version check that a
//!   late renewal would fail.
//! - A replica stops writing before any peer would delete its Lease. Both count on their own monotonic
//!   clocks.
//!
//! A process can still be paused between [`Ownership::owns`] and its write, so writes need preconditions too.

mod args;
mod assign;
mod assignment;
mod balance;
mod driver;
mod leases;
mod replica;
mod report;
mod tracker;

use std::sync::Arc;
use std::time::Duration;

use kube::Api;
use tailspan_telemetry::{Process, VERSION, instance};
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use crate::args::{Args, Track};
pub use crate::assign::{Shard, owner};
use crate::assignment::Assignment;
use crate::driver::Driver;
use crate::leases::Leases;
pub use crate::replica::{Delegations, Replica, SERVICE_LABEL, replicas};
use crate::report::Report;

const LONGEST_REQUEST: Duration = Duration::from_secs(5);

/// This replica's part of the work. Clones share one Lease.
#[derive(Clone)]
pub struct Ownership {
    assignment: watch::Receiver<Assignment>,
    is_fit: watch::Sender<bool>,
    shards: watch::Sender<Option<Vec<Shard>>>,
    leave: Arc<DropGuard>,
}

impl Ownership {
    /// Returns at once, with a readiness gate of its own. It gets the Lease in the background once it is
    /// [fit](Self::set_fit), since peers hand work over as soon as they see that.
    pub async fn join(process: &Process, namespace: &str, args: &Args) -> anyhow::Result<Self> {
        let me = Replica {
            service: process.service.to_owned(),
            identity: instance().to_owned(),
            track: args.track,
            share: if args.track == Track::Canary { args.canary_percent } else { 0 },
            version: VERSION.to_owned(),
            report_address: process.reports.address(),
            alive: true,
            delegations: Some(Delegations::new()),
        };
        // A client of its own, so that renewals never queue behind a burst of writes.
        let api = Api::namespaced(tailspan_cluster::kube_client(process.service).await?, namespace);
        let leases = Leases { api, timeout: LONGEST_REQUEST.min(args.lease_duration) };
        let report = Report::new(process, &me);
        let (published, assignment) = watch::channel(Assignment::default());
        let (is_fit, leave) = (watch::Sender::new(false), CancellationToken::new());
        let driver = Driver::new(me, args.lease_duration, leases, report, published);
        let shards = watch::Sender::new(None);
        tokio::spawn(driver.run(is_fit.subscribe(), shards.subscribe(), leave.clone()));
        Ok(Self { assignment, is_fit, shards, leave: Arc::new(leave.drop_guard()) })
    }

    /// Whether this replica may write for `shard` at this instant. Ask before every write.
    pub fn owns(&self, shard: &Shard) -> bool {
        self.assignment.borrow().owns(shard, Instant::now())
    }

    /// Whether the roster gives `shard` to this replica, or would but for a canary. Unlike
    /// [`owns`](Self::owns), this waits for no hand-over and ignores the Lease's deadline.
    pub fn is_assigned(&self, shard: &Shard) -> bool {
        self.assignment.borrow().is_assigned(shard)
    }

    /// Names the shards to spread evenly, oldest first. Cheap while they stay the same.
    ///
    /// The list must be complete, as a shard that is not on it goes back to its home.
    pub fn balance(&self, shards: Vec<Shard>) {
        self.shards.send_if_modified(|current| {
            let is_new = current.as_ref() != Some(&shards);
            *current = Some(shards);
            is_new
        });
    }

    /// Whether a canary has `shard`, which would otherwise be this stable replica's.
    pub fn has_yielded(&self, shard: &Shard) -> bool {
        self.assignment.borrow().has_yielded(shard)
    }

    /// When the peer that had `shard` before us was last known to run, if there was one.
    pub fn former_owner_seen(&self, shard: &Shard) -> Option<jiff::Timestamp> {
        self.assignment.borrow().former_owner_seen(shard)
    }

    /// Waits until [`owns`](Self::owns) may have changed for some shard. Cancel-safe.
    pub async fn changed(&mut self) {
        if self.assignment.changed().await.is_err() {
            std::future::pending().await
        }
    }

    /// An unfit replica, such as one cut off from every watcher, releases its Lease until it is fit again,
    /// so that its work goes to peers that can do it.
    pub fn set_fit(&self, is_fit: bool) {
        self.is_fit.send_if_modified(|current| std::mem::replace(current, is_fit) != is_fit);
    }

    /// Releases the Lease, for all clones. Peers take over at once, so stop writing first.
    pub async fn leave(mut self) {
        self.leave.token().cancel();
        while self.assignment.changed().await.is_ok() {}
    }
}

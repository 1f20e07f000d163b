//! A sandbox whose every connection can be disturbed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::deadlines::{Deadlines, REPAIR_DEADLINE};
use super::history::History;
use super::judge::{Judge, TailnetRecord};
use super::manifests::PEER;
use super::outline::Outline;
use super::{Member, Relay, World, further, succession};
use crate::kube::Change;
use crate::{Builder, Refresh, Sandbox, Service, Tailnet, consistently, eventually};

/// Short, so that a take-over costs little time.
pub const LEASE: Duration = Duration::from_secs(2);
/// For runs in which no replica is killed.
pub const LONG_LEASE: Duration = Duration::from_secs(15);
/// How often the provisioner reads the tailnet.
pub const CHECK_INTERVAL: Duration = Duration::from_secs(1);
const QUIET: Duration = Duration::from_secs(1);

pub struct Rig {
    /// Two watchers, then the consumers.
    pub members: Vec<Member>,
    pub sandbox: Sandbox,
    /// The worlds that sweeps and seeds go through. The last is the empty one.
    pub cycle: &'static [World],
    /// Whether seeds also take down the control server, a node and a device.
    pub has_incidents: bool,
    pub(super) lease: Duration,
    pub(super) history: Arc<History>,
    pub(super) deadlines: Deadlines,
    pub(super) judge: Judge,
    pub(super) references: BTreeMap<World, Outline>,
    world: Option<World>,
}

impl Rig {
    /// With this many replicas of each consumer, all of which follow the first watcher.
    pub async fn start(replicas: usize) -> Result<Self> {
        Self::start_for(&World::CYCLE, replicas, LEASE).await
    }

    /// The same for another cycle of worlds, or for a machine that is too busy to hold [`LEASE`].
    pub async fn start_for(cycle: &'static [World], replicas: usize, lease: Duration) -> Result<Self> {
        Self::launch(Tailnet::start().await?, cycle, replicas, lease).await
    }

    /// For runs in which no replica is killed: one of each, with Leases that a busy machine can hold.
    pub async fn start_on(tailnet: Tailnet) -> Result<Self> {
        Self::launch(tailnet, &World::CYCLE, 1, LONG_LEASE).await
    }

    async fn launch(
        tailnet: Tailnet,
        cycle: &'static [World],
        replicas: usize,
        lease: Duration,
    ) -> Result<Self> {
        let mut builder = Sandbox::builder().env("TAILSPAN_ORPHAN_GRACE", "1s");
        if cycle == World::UNPRIVILEGED_CYCLE {
            succession::plant_neighbours(&tailnet);
            builder = builder
                .env("TAILSPAN_INSTALLATION_TAG", succession::OWN_TAG)
                .env("TAILSPAN_PREDECESSORS", succession::LIVING_TAG);
        }
        if cycle == World::TEAMS_CYCLE {
            // The grace also bounds how long a port stays closed between two protocols, which must outlast a
            // kubelet's delay.
            builder = builder
                .gateway_api()
                .refresh(Refresh::AtOnce)
                .env("TAILSPAN_ORPHAN_GRACE", format!("{:?}", 2 * lease));
        }
        if cycle == World::WIRED_CYCLE {
            builder = builder.gateway_api();
        }
        let builder =
            builder.tailnet(tailnet).env("TAILSPAN_TAILNET_CHECK_INTERVAL", format!("{CHECK_INTERVAL:?}"));
        let rig = Self::assemble(builder, &Service::CONSUMERS.repeat(replicas), lease).await?;
        Ok(Self { cycle, ..rig })
    }

    /// Starts the sandbox, two watchers and these consumers.
    pub(super) async fn assemble(builder: Builder, consumers: &[Service], lease: Duration) -> Result<Self> {
        let sandbox = builder
            .whole_core(lease < LONG_LEASE)
            .services(&[])
            .env("TAILSPAN_LEASE_DURATION", format!("{lease:?}"))
            .env("TAILSPAN_TAILNET_RATE", 100)
            .env("TAILSPAN_FORWARDER_IMAGE", "example.test/tailspan:1")
            .start()
            .await?;
        further::connect_lab(&sandbox).await?;
        // Headscale takes about ten seconds to notice that a proxy has gone.
        for tailnet in sandbox.node.tailnets() {
            tailnet.set_disconnect_delay(Duration::from_millis(500));
        }
        sandbox.tailnet.add_peer(PEER, &["100.64.0.9"])?;
        let mut members = vec![Member::start(&sandbox, Service::Watcher).await?];
        members.push(Member::start(&sandbox, Service::Watcher).await?);
        members[0].replica.wait_ready().await?;
        for &service in consumers {
            members.push(Member::start(&sandbox, service).await?);
        }
        sandbox.wait_ready().await?;
        let history = Arc::new(History::start(&sandbox, &members[0].replica).await?);
        Ok(Self {
            deadlines: Deadlines::start(&sandbox, history.clone()),
            members,
            sandbox,
            history,
            judge: Judge::default(),
            cycle: &World::CYCLE,
            has_incidents: false,
            lease,
            references: BTreeMap::new(),
            world: Some(World::Empty),
        })
    }

    pub fn members_of(&self, service: Service) -> Vec<&Member> {
        self.members.iter().filter(|member| member.replica.service() == service).collect()
    }

    pub(super) fn streams(&self) -> impl Iterator<Item = &Relay> {
        self.members.iter().filter_map(|member| member.stream.as_ref())
    }

    /// The first member that runs `service`.
    pub fn member(&self, service: Service) -> Result<&Member> {
        self.members_of(service).first().copied().context("no such member")
    }

    /// Visits each world that is new to this rig without faults, to learn what it should look like.
    pub async fn learn(&mut self, worlds: &[World]) -> Result<()> {
        for &world in worlds {
            if !self.references.contains_key(&world) {
                succession::plant_predecessors(&self.sandbox, world).await?;
                world.apply(&self.sandbox).await?;
                let outline =
                    self.finished_outline().await.with_context(|| format!("{world:?}, without faults"))?;
                self.references.insert(world, outline);
                self.world = Some(world);
                self.check_invariants_at_rest()?;
            }
        }
        Ok(())
    }

    pub(super) fn outline(&self) -> Outline {
        self.history.with_objects(|objects| Outline::of(&self.sandbox, objects))
    }

    pub(super) async fn ensure_ready(&self) -> Result<()> {
        for Member { replica, .. } in &self.members {
            ensure!(replica.is_ready().await, "{:?} is not ready", replica.service());
        }
        Ok(())
    }

    async fn finished_outline(&self) -> Result<Outline> {
        eventually("everything to be ready", async || {
            let before = self.outline();
            ensure!(before.unfinished().is_empty(), "{:#?}", before.unfinished());
            self.ensure_repaired()?;
            // A service without its Lease is silent too, with its work undone.
            consistently(LEASE + QUIET, "ready services change nothing", async || {
                ensure!(self.outline() == before, "it is still changing");
                self.ensure_ready().await
            })
            .await?;
            Ok(before)
        })
        .await
    }

    /// Goes to a world that has been learnt, without faults.
    pub async fn go_to(&mut self, world: World) -> Result<()> {
        if self.world != Some(world) {
            world.apply(&self.sandbox).await?;
            self.expect(world).await?;
        }
        Ok(())
    }

    /// Waits until the cluster equals that of a run without faults and is quiet, then checks the invariants.
    /// Meanwhile it restarts crashed replicas, and gives their services.
    pub async fn expect(&mut self, world: World) -> Result<Vec<Service>> {
        self.world = None;
        let reference = self.references.get(&world).context("this world has not been learnt")?;
        let mut restarted = Vec::new();
        let converged = eventually(&format!("the cluster to equal {world:?}"), async || {
            for last_look in [false, true] {
                restarted.extend(self.revive()?);
                let outline = self.outline();
                ensure!(outline == *reference, "it differs:\n{}", outline.difference(reference));
                self.ensure_repaired()?;
                self.ensure_ready().await?;
                if !last_look {
                    self.sandbox.audit.settle(QUIET).await?;
                }
            }
            Ok(())
        })
        .await;
        self.check_invariants_at_rest()?;
        converged?;
        self.world = Some(world);
        Ok(restarted)
    }

    fn ensure_repaired(&self) -> Result<()> {
        let pending = self.deadlines.pending();
        ensure!(pending.is_empty(), "{pending:#?}");
        if self.cycle == World::UNPRIVILEGED_CYCLE {
            succession::ensure_names(&self.sandbox.tailnet)?;
        }
        Ok(())
    }

    /// Waits until nothing is exposed unasked or Ready without a path, or has been so for too long, then
    /// checks the invariants.
    pub async fn await_repairs(&mut self) -> Result<()> {
        let repaired =
            async || consistently(QUIET, "nothing to repair", async || self.ensure_repaired()).await;
        let waited = eventually("repairs", repaired).await;
        self.check_invariants().and(waited)
    }

    /// Replaces [`REPAIR_DEADLINE`] until [`Self::heal`]. `None` stops the clock, for faults in Tailspan itself.
    pub fn set_repair_deadline(&self, deadline: Option<Duration>) {
        self.deadlines.set(deadline);
    }

    /// Starts the replicas that were killed, and gives their services. None may have ended by itself.
    pub fn revive(&self) -> Result<Vec<Service>> {
        let mut restarted = Vec::new();
        for Member { replica, .. } in self.members.iter().filter(|member| member.replica.pid().is_none()) {
            if let Some(status) = replica.exit_status() {
                bail!("{:?} ended with {status}:\n{}", replica.service(), replica.log_tail(5));
            }
            restarted.push(replica.spawn()?.service());
        }
        Ok(restarted)
    }

    /// Ends every fault.
    pub fn heal(&self) -> Result<()> {
        self.set_repair_deadline(Some(REPAIR_DEADLINE));
        for tailnet in self.sandbox.node.tailnets() {
            tailnet.clear_failures();
            tailnet.set_outage(false);
            tailnet.set_control_down(false);
        }
        self.sandbox.node.revive_nodes();
        for member in &self.members {
            member.api.heal();
            member.stream.iter().for_each(Relay::heal);
            member.replica.resume()?;
        }
        self.revive().map(drop)
    }

    /// Checks all that has happened since the last check.
    pub fn check_invariants(&mut self) -> Result<()> {
        let record = TailnetRecord::read(&self.sandbox);
        self.check_changes(&record, self.history.take_changes(u64::MAX))
    }

    /// The same, when every replica has caught up with the cluster.
    pub(super) fn check_invariants_at_rest(&mut self) -> Result<()> {
        let checked = self.check_invariants();
        self.judge.invariants.absences.note_all_known();
        checked
    }

    pub(super) fn check_changes(&mut self, record: &TailnetRecord, changes: Vec<Change>) -> Result<()> {
        let mut violations = self.judge.check(&self.sandbox, record, changes);
        violations.extend(self.deadlines.take_violations());
        violations.extend(self.history.take_leaks());
        ensure!(violations.is_empty(), "invariants were violated:\n{}", violations.join("\n"));
        Ok(())
    }

    pub async fn finish(self) -> Result<()> {
        self.sandbox.finish().await
    }
}

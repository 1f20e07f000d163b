//! Makes one change under each fault, and compares the time that Tailspan records for it with the time that the
//! user waited. Its trace must cover that time, and name the wait.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{Member, Rig};
use crate::{Failure, Json, Service, egress, eventually};

/// How long each fault lasts. A time that left it out would be wrong by more than [`TOLERANCE`].
const OUTAGE: Duration = Duration::from_secs(3);
const TOLERANCE: f64 = 1.0;
const GROUP: &str = "timed";
const TARGET: &str = "100.64.0.9";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    OwnerKilled,
    OwnerPaused,
    OwnerCrashesMidway,
    AllKilled,
    AllStopped,
    NewSnapshot,
    WatchLags,
    WatchersKilled,
    EverythingKilled,
    ProvisionersKilled,
    RateLimited,
    TailnetDown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Create,
    /// Gives a Service another port.
    Edit,
    Delete,
}

/// Each with the wait that its trace must have.
pub const CASES: [(Fault, Action, &str); 15] = [
    (Fault::OwnerKilled, Action::Create, "an owner"),
    (Fault::OwnerKilled, Action::Edit, "an owner"),
    (Fault::OwnerKilled, Action::Delete, "an owner"),
    (Fault::OwnerPaused, Action::Create, "an owner"),
    (Fault::OwnerCrashesMidway, Action::Create, "an owner"),
    (Fault::AllKilled, Action::Create, "an owner"),
    (Fault::AllStopped, Action::Create, "an owner"),
    (Fault::AllStopped, Action::Edit, "an owner"),
    (Fault::NewSnapshot, Action::Create, "the stream"),
    (Fault::WatchLags, Action::Create, "the watcher"),
    (Fault::WatchersKilled, Action::Create, "the watcher"),
    (Fault::EverythingKilled, Action::Create, "the watcher"),
    (Fault::ProvisionersKilled, Action::Create, "an owner"),
    (Fault::RateLimited, Action::Create, "the rate limit"),
    (Fault::TailnetDown, Action::Create, "a retry"),
];

/// The seconds of one change.
#[derive(Debug)]
pub struct Times {
    pub outside: f64,
    pub recorded: f64,
}

struct Case<'a> {
    rig: &'a Rig,
    fault: Fault,
    action: Action,
    name: String,
}

/// The rig should have two replicas of each service.
pub async fn run(rig: &Rig, number: usize) -> Result<Times> {
    let (fault, action, wait) = *CASES.get(number).context("no such case")?;
    let case = Case { rig, fault, action, name: format!("timed-{number}") };
    case.run(wait).await.with_context(|| format!("{action:?} with {fault:?}"))
}

impl Case<'_> {
    /// The provisioner's faults are tried on an Ingress.
    fn kind(&self) -> &'static str {
        if matches!(self.fault, Fault::ProvisionersKilled | Fault::RateLimited | Fault::TailnetDown) {
            "Ingress"
        } else {
            "Service"
        }
    }

    async fn run(&self, wait: &str) -> Result<Times> {
        let (sandbox, id) = (&self.rig.sandbox, format!("default/{}", self.name));
        self.rig.set_repair_deadline(None);
        sandbox.egress_group(GROUP, 1).await?;
        if self.action != Action::Create {
            sandbox.egress_service(&id, GROUP, TARGET, &[80]).await?;
        }
        let owner = self.wait_at_rest().await?;
        self.begin(owner).await?;

        let started = Instant::now();
        let change = async {
            self.change(&id).await?;
            anyhow::Ok(started.elapsed().as_secs_f64())
        };
        let (outside, ()) = tokio::try_join!(change, self.end())?;
        let recorded =
            eventually("the change's record and trace", async || self.recorded(wait).await).await?;
        ensure!(
            (outside - recorded).abs() < TOLERANCE,
            "it took {outside:.2} s, and {recorded:.2} s were recorded"
        );
        self.rig.heal()?;
        Ok(Times { outside, recorded })
    }

    /// Gives the egress replica that owns the group.
    async fn wait_at_rest(&self) -> Result<&Member> {
        self.rig.sandbox.wait_ready().await?;
        eventually("both egress replicas to see each other", async || {
            for member in self.rig.members_of(Service::Egress) {
                ensure!(member.replica.metric("tailspan_replicas", &[]).await? == 2.0, "not yet");
            }
            Ok(())
        })
        .await?;
        self.rig.sandbox.audit.settle(Duration::from_millis(1500)).await?;
        eventually("one owner", async || {
            let mut owners = Vec::new();
            for member in self.rig.members_of(Service::Egress) {
                owners.extend(
                    (member.replica.metric("tailspan_keys_owned", &[]).await? > 0.0).then_some(member),
                );
            }
            owners.pop().filter(|_| owners.is_empty()).context("there are two or none")
        })
        .await
    }

    async fn begin(&self, owner: &Member) -> Result<()> {
        let [egress, watchers] =
            [Service::Egress, Service::Watcher].map(|service| self.rig.members_of(service));
        let kill = |members: &[&Member]| members.iter().for_each(|member| member.replica.kill());
        let tailnet = &self.rig.sandbox.tailnet;
        match self.fault {
            Fault::OwnerKilled => owner.replica.kill(),
            Fault::OwnerPaused => owner.replica.pause()?,
            Fault::OwnerCrashesMidway => owner.api.crash_after(2, &owner.replica),
            Fault::AllKilled => kill(&egress),
            Fault::AllStopped => {
                futures::future::try_join_all(egress.iter().map(|member| member.replica.stop())).await?;
            }
            Fault::NewSnapshot => owner.stream.iter().for_each(|stream| stream.set_held(true)),
            Fault::WatchLags => watchers.iter().for_each(|watcher| watcher.api.hold_watches("services")),
            Fault::WatchersKilled => kill(&watchers),
            Fault::EverythingKilled => kill(&[egress, watchers].concat()),
            Fault::ProvisionersKilled => kill(&self.rig.members_of(Service::Provisioner)),
            Fault::RateLimited => {
                tailnet.fail_calls("POST", "/keys", Failure::RateLimited { retry_after_seconds: 3 })
            }
            Fault::TailnetDown => tailnet.fail_calls("POST", "/keys", Failure::ServerError),
        }
        Ok(())
    }

    async fn end(&self) -> Result<()> {
        // A peer takes over from a lost owner by itself.
        if matches!(self.fault, Fault::OwnerKilled | Fault::OwnerPaused | Fault::OwnerCrashesMidway) {
            return Ok(());
        }
        sleep(OUTAGE).await;
        if self.fault == Fault::NewSnapshot {
            let watcher = &self.rig.member(Service::Watcher)?.replica;
            let streams =
                self.rig.members_of(Service::Egress).into_iter().filter_map(|member| member.stream.as_ref());
            streams.for_each(|stream| stream.switch_to(watcher));
        }
        if self.fault == Fault::AllStopped {
            self.rig
                .members_of(Service::Egress)
                .iter()
                .try_for_each(|member| member.replica.spawn().map(drop))?;
        }
        self.rig.heal()?;
        self.rig.set_repair_deadline(None);
        Ok(())
    }

    /// Returns when the user would see it done.
    async fn change(&self, id: &str) -> Result<()> {
        let sandbox = &self.rig.sandbox;
        match self.action {
            Action::Create if self.kind() == "Ingress" => {
                let backend = json!({"service": {"name": "kubernetes", "port": {"number": 443}}});
                let spec = json!({"ingressClassName": "tailscale", "defaultBackend": backend});
                let metadata = json!({"namespace": "default", "name": self.name});
                let ingress = json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec});
                sandbox.kube.apply_json(&ingress).await?;
                sandbox
                    .kube
                    .wait_for("Ingress", id, |it| !it.items_at("/status/loadBalancer/ingress").is_empty())
                    .await?;
            }
            Action::Create => drop(sandbox.egress_service(id, GROUP, TARGET, &[80]).await?),
            Action::Edit => {
                let configured = |service: &Value| service.condition(egress::CONFIGURED).clone();
                let before = configured(
                    &sandbox.kube.apply_json(&egress::service(id, GROUP, TARGET, &[80, 81])).await?,
                );
                let is_done = |it: &Value| {
                    configured(it)["reason"] != before["reason"] && configured(it)["status"] == "True"
                };
                sandbox.kube.wait_for("Service", id, is_done).await?;
            }
            Action::Delete => {
                sandbox.kube.delete("Service", id).await?;
                sandbox.kube.wait_gone("Service", id).await?;
            }
        }
        Ok(())
    }

    async fn recorded(&self, wait: &str) -> Result<f64> {
        let (sandbox, kind) = (&self.rig.sandbox, self.kind());
        // The command would wait for a paused process.
        self.rig.members.iter().try_for_each(|member| member.replica.resume())?;
        let (_, listed) = sandbox.tailspan_json(&["trace", kind, &self.name]).await?;
        let action = match self.action {
            Action::Create => "added",
            Action::Edit => "changed",
            Action::Delete => "deleting",
        };
        let cause = format!("{kind} default/{} {action}", self.name);
        let service = if kind == "Ingress" { Service::Provisioner } else { Service::Egress };
        let is_it = |it: &&Value| it["cause"] == cause && it["service"] == service.binary();
        let changes = Vec::from_iter(listed.items_at("/changes").iter().filter(is_it));
        let [change] = changes[..] else {
            anyhow::bail!("not one change is {cause}: {:#}", listed["changes"])
        };
        ensure!(["ready", "done"].contains(&change.str_at("/outcome")), "{change}");

        let trace = sandbox.traces.trace(change.str_at("/traceId"));
        let seconds = change["seconds"].as_f64().context("it has no time")?;
        ensure!(
            trace.root().is_some_and(|root| root.name == format!("{kind} {action}")),
            "its root is wrong:\n{trace}"
        );
        ensure!(
            trace.spans.iter().any(|span| span.name == format!("wait for {wait}")),
            "no wait for {wait}:\n{trace}"
        );
        // A process that is killed takes the spans with it that it has not sent.
        ensure!(
            trace.orphans().is_empty() || self.fault == Fault::OwnerCrashesMidway,
            "it has orphans:\n{trace}"
        );
        let length = trace.spans.iter().map(|span| span.end - trace.start()).max().unwrap_or(0) as f64 / 1e9;
        ensure!(
            trace.longest_gap().as_secs_f64() < TOLERANCE / 2.0 && length > seconds - TOLERANCE / 2.0,
            "it has a gap:\n{trace}"
        );
        Ok(seconds)
    }
}

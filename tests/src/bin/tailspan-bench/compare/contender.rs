//! A fresh sandbox with one operator in it, and what that operator uses.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use tailspan_sandbox::audit::Request;
use tailspan_sandbox::{Builder, Mark, Refresh, Replica, Sandbox};

use super::upstream::{self, Upstream};

pub const TAILSPAN: &str = "Tailspan";
/// No operator waits this long between the steps of one job.
const QUIET: Duration = Duration::from_secs(3);

pub struct Arena {
    // First, so that it stops before its cluster.
    upstream: Option<Upstream>,
    pub sandbox: Sandbox,
}

/// Tailspan, then Tailscale's operator if there is one.
pub fn contenders(args: &super::Args) -> impl Iterator<Item = Option<&upstream::Args>> {
    [None].into_iter().chain(args.upstream.as_ref().map(Some))
}

impl Arena {
    pub async fn start(builder: Builder, upstream: Option<&upstream::Args>) -> Result<Self> {
        let builder = if upstream.is_some() { builder.services(&[]).without_crds() } else { builder };
        // The receiver would share the cores, and the other operator exports nothing.
        let sandbox = builder.env("OTEL_TRACES_EXPORTER", "none").start().await?;
        sandbox.node.set_refresh(Refresh::AtOnce);
        let upstream = match upstream {
            Some(args) => Some(Upstream::start(args, &sandbox).await?),
            None => None,
        };
        Ok(Self { upstream, sandbox })
    }

    pub fn name(&self) -> &'static str {
        if self.upstream.is_some() { "upstream" } else { TAILSPAN }
    }

    pub async fn restart(&mut self) -> Result<()> {
        for replica in self.sandbox.all_replicas() {
            replica.restart().await?;
        }
        self.sandbox.wait_ready().await?;
        match &mut self.upstream {
            Some(upstream) => upstream.restart().await,
            None => Ok(()),
        }
    }

    /// The operator's writes, Leases and Events aside.
    pub fn writes(&self, since: Mark) -> Result<Vec<Request>> {
        self.sandbox
            .audit
            .requests(since, |request| is_work(request) && !request.user_agent.starts_with("sandbox-"))
    }

    /// Waits until the operator neither writes nor computes.
    pub async fn settle(&self) -> Result<Mark> {
        loop {
            let (mark, cpu) = (self.sandbox.audit.mark()?, self.cpu_seconds()?);
            tokio::time::sleep(QUIET).await;
            if self.writes(mark)?.is_empty() && self.cpu_seconds()? - cpu < QUIET.as_secs_f64() / 10.0 {
                return self.sandbox.audit.mark();
            }
        }
    }

    fn processes(&self) -> Vec<u32> {
        let ours = self.sandbox.all_replicas();
        ours.iter().filter_map(Replica::pid).chain(self.upstream.iter().map(Upstream::pid)).collect()
    }

    pub fn cpu_seconds(&self) -> Result<f64> {
        self.processes().into_iter().map(cpu_seconds).sum()
    }

    pub fn resident_mib(&self) -> Result<f64> {
        let resident = |pid| {
            let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
            let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
            Ok(kib.context("no VmRSS")?.parse::<f64>()? / 1024.0)
        };
        self.processes().into_iter().map(resident).sum()
    }

    pub async fn finish(self) -> Result<()> {
        drop(self.upstream);
        self.sandbox.finish().await
    }
}

pub fn is_work(request: &Request) -> bool {
    request.is_write() && !["leases", "events"].contains(&request.resource.as_str())
}

/// User and system time together. Linux counts them in hundredths of a second.
pub fn cpu_seconds(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let after_name = stat.rsplit_once(") ").context("no process name")?.1;
    after_name.split(' ').skip(11).take(2).map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
}

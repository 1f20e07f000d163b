//! A fresh sandbox with one operator in it, and what that operator uses.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use tailspan_bench::upstream::{self, Site, Upstream};
use tailspan_sandbox::audit::Request;
use tailspan_sandbox::usage::{Usage, cpu_seconds, of_all, of_each};
use tailspan_sandbox::{Builder, Mark, NAMESPACE, Refresh, Replica, Sandbox};

pub const TAILSPAN: &str = "Tailspan";
pub const UPSTREAM: &str = "upstream";
/// By then a consumer has let go of the objects that its plans no longer need.
pub const RELEASE: Duration = Duration::from_secs(21);
/// No operator waits this long between the steps of one job.
const QUIET: Duration = Duration::from_secs(3);

pub struct Arena {
    // First, so that it stops before its cluster.
    upstream: Option<Upstream>,
    /// Those of Tailspan that should be running.
    services: Vec<Replica>,
    pub sandbox: Sandbox,
}

#[derive(clap::Args)]
pub struct Contenders {
    /// In how many of the rounds Tailscale's operator takes part [default: all]
    #[arg(long)]
    upstream_rounds: Option<u8>,
    #[command(flatten)]
    pub upstream: Option<upstream::Args>,
}

impl Contenders {
    /// Tailspan, then Tailscale's operator if it takes part in this round.
    pub fn of_round(&self, round: u8) -> impl Iterator<Item = Option<&upstream::Args>> {
        let takes_part = self.upstream_rounds.is_none_or(|rounds| round < rounds);
        [None].into_iter().chain(self.upstream.as_ref().filter(|_| takes_part).map(Some))
    }
}

impl Arena {
    pub async fn start(builder: Builder, upstream: Option<&upstream::Args>) -> Result<Self> {
        let builder = if upstream.is_some() { builder.services(&[]).without_crds() } else { builder };
        // The receiver would share the cores, and the other operator exports nothing.
        let sandbox = builder.env("OTEL_TRACES_EXPORTER", "none").refresh(Refresh::AtOnce).start().await?;
        Self::around(sandbox, upstream).await
    }

    /// For a sandbox whose services are running, or one that has neither services nor CRDs if `upstream` is given.
    pub async fn around(sandbox: Sandbox, upstream: Option<&upstream::Args>) -> Result<Self> {
        let upstream = match upstream {
            Some(args) => Some(start_upstream(args, &sandbox).await?),
            None => None,
        };
        Ok(Self { upstream, services: sandbox.all_replicas(), sandbox })
    }

    pub fn name(&self) -> &'static str {
        if self.upstream.is_some() { UPSTREAM } else { TAILSPAN }
    }

    pub fn kill_services(&mut self) {
        self.services.drain(..).for_each(|replica| replica.kill());
    }

    pub async fn restart_services(&self) -> Result<()> {
        for replica in &self.services {
            replica.restart().await?;
        }
        self.sandbox.wait_ready().await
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

    pub fn cpu_seconds(&self) -> Result<f64> {
        self.sum(cpu_seconds)
    }

    pub fn sum(&self, usage: Usage) -> Result<f64> {
        match &self.upstream {
            Some(upstream) => usage(upstream.pid()),
            None => of_all(&self.services, usage),
        }
    }

    /// By binary. Empty under the other operator.
    pub fn of_each_service(&self, usage: Usage) -> Result<Vec<(&'static str, f64)>> {
        let binaries = self.services.iter().map(|replica| replica.service().binary());
        Ok(binaries.zip(of_each(&self.services, usage)?).collect())
    }

    pub async fn finish(self) -> Result<()> {
        drop(self.upstream);
        self.sandbox.finish().await
    }
}

pub fn is_work(request: &Request) -> bool {
    request.is_write() && !["leases", "events"].contains(&request.resource.as_str())
}

async fn start_upstream(args: &upstream::Args, sandbox: &Sandbox) -> Result<Upstream> {
    args.install(&sandbox.kube, NAMESPACE).await?;
    sandbox.control_plane.restart_controllers()?;
    sandbox.tailnet.allow_tag("tag:k8s-operator");
    let site = Site {
        kubeconfig: &sandbox.kubeconfig(),
        namespace: NAMESPACE,
        folder: &sandbox.path(""),
        log: sandbox.logs().join("upstream.log"),
        api: sandbox.tailnet.url().trim_start_matches("http://").parse()?,
        host: Ipv4Addr::LOCALHOST.into(),
        proxy_image: None,
    };
    let upstream = Upstream::start(args, site).await?;
    sandbox.tailnet.set_alias(&upstream.login_server);
    Ok(upstream)
}

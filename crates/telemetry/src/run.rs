//! A service's life, from its first log line to its exit code.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, anyhow};
use tokio::runtime::Builder;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::{Metrics, Process, admin, export, instance, logs, one_line};

/// Shorter than the 30 s that Kubernetes allows by default, so that spans are still flushed.
const STOP_DEADLINE: Duration = Duration::from_secs(20);
/// All that a dead collector can add to an exit.
const FLUSH_DEADLINE: Duration = Duration::from_secs(2);
/// Not one for each core of the node: every thread gets a heap of its own, and no service keeps two busy.
const WORKER_THREADS: usize = 2;

#[derive(clap::Args, Clone, Debug, Default)]
#[group(id = "telemetry")]
pub struct Args {
    /// Where to serve /healthz, /readyz and /metrics [default: :8080, or any free port if that is taken]
    #[arg(long, env = "TAILSPAN_ADMIN_ADDR", value_name = "[HOST]:PORT")]
    pub admin_addr: Option<String>,
    /// The link to your tracing backend that `tailspan trace` shows, with {trace_id} in it
    #[arg(long, env = "TAILSPAN_TRACE_URL", value_name = "URL")]
    pub trace_url: Option<String>,
}

/// Runs `main` as the whole of a service. It should return soon after `Process::shutdown` is cancelled.
/// An error from it becomes one log line and exit code 1.
pub fn run<F: Future<Output = anyhow::Result<()>> + Send + 'static>(
    service: &'static str,
    track: &'static str,
    args: Args,
    main: impl FnOnce(Process) -> F,
) -> ExitCode {
    logs::init(track);
    let mut process = Process { service, track, ..Process::default() };
    process.readiness.shutdown = process.shutdown.clone();
    process.metrics = Metrics::labelled(process.component(), track);
    match run_traced(process, &args, main) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{}", one_line(&error));
            ExitCode::FAILURE
        }
    }
}

fn run_traced<F: Future<Output = anyhow::Result<()>> + Send + 'static>(
    process: Process,
    args: &Args,
    main: impl FnOnce(Process) -> F,
) -> anyhow::Result<()> {
    let runtime = Builder::new_multi_thread().worker_threads(WORKER_THREADS).enable_all().build();
    let runtime = runtime.context("cannot start the runtime")?;
    let traces = export::init(&process, runtime.handle());
    let outcome = runtime.block_on(async {
        let signals = Signals::listen().context("cannot listen for signals")?;
        let [address, trace_url] = [&args.admin_addr, &args.trace_url]
            .map(|it| it.as_deref().map(str::trim).filter(|it| !it.is_empty()));
        admin::start(address, trace_url, &process).await?;
        tracing::info!(instance = instance(), "starting {}", process.service);
        // This thread would be one more heap, which cannot reuse what the workers free.
        let main = AbortOnDropHandle::new(tokio::spawn(main(process.clone())));
        tokio::select! {
            outcome = main => outcome?,
            error = signals.stop(&process.shutdown) => Err(error),
        }
    });
    process.shutdown.cancel();
    if let Some(Err(error)) = traces.map(|traces| traces.shutdown_with_timeout(FLUSH_DEADLINE)) {
        tracing::warn!(%error, "the last spans were not exported");
    }
    runtime.shutdown_background();
    outcome
}

struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    fn listen() -> std::io::Result<Self> {
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }

    /// Asks the service to stop at the first signal, and returns only when it should be waited for no longer.
    async fn stop(mut self, shutdown: &CancellationToken) -> anyhow::Error {
        self.next().await;
        tracing::info!("stopping");
        shutdown.cancel();
        match tokio::time::timeout(STOP_DEADLINE, self.next()).await {
            Ok(()) => anyhow!("stopped at once on a second signal"),
            Err(_) => anyhow!("work was still running {STOP_DEADLINE:?} after the signal to stop"),
        }
    }
}

//! Notices when this watcher is cut off from the API server.
//!
//! Its watches would just go quiet, and its heartbeats would keep subscribers on a frozen picture while
//! another replica has the real one.

use std::time::Duration;

use kube::Client;
use tailspan_telemetry::Gate;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

const INTERVAL: Duration = Duration::from_secs(3);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
/// Long enough to sit out a quick restart of the API server.
pub const PATIENCE: Duration = Duration::from_secs(15);

pub const CUT_OFF: &str = "the watcher cannot reach the API server";

/// True while the watcher is cut off.
pub fn monitor(client: Client, gate: Gate) -> watch::Receiver<bool> {
    let (sender, is_cut_off) = watch::channel(false);
    tokio::spawn(async move {
        let mut last_answer = Instant::now();
        loop {
            // A refusal is an answer too.
            if let Ok(Ok(_) | Err(kube::Error::Api(_))) =
                timeout(PROBE_TIMEOUT, client.apiserver_version()).await
            {
                last_answer = Instant::now();
                sender.send_replace(false);
                gate.open();
            } else if last_answer.elapsed() > PATIENCE && !sender.send_replace(true) {
                tracing::warn!("cannot reach the API server; sending subscribers away");
                gate.close(CUT_OFF);
            }
            sleep(INTERVAL).await;
        }
    });
    is_cut_off
}

//! Shows the state of the Lease in readiness, metrics and the log.

use prometheus_client::metrics::gauge::Gauge;
use tailspan_telemetry::{Gate, Process};

use crate::replica::Replica;

pub(crate) struct Report {
    gate: Gate,
    held: Gauge,
    replicas: Gauge,
    last_trouble: Option<String>,
}

impl Report {
    pub(crate) fn new(process: &Process, me: &Replica) -> Self {
        let gauge = |name, help| process.metrics.register(name, help, Gauge::default());
        gauge("canary_percent", "The share of the work that this replica asks for").set(me.share.into());
        Self {
            gate: process.readiness.gate("lease"),
            held: gauge("lease_held", "1 while this replica holds its Lease"),
            replicas: gauge("replicas", "Replicas of this service that have a Lease, as this one sees them"),
            last_trouble: None,
        }
    }

    pub(crate) fn held(&mut self, is_held: bool) {
        self.held.set(is_held.into());
        if is_held {
            self.last_trouble = None;
            self.gate.open();
            tracing::info!("holding the Lease");
        } else {
            self.gate.close(self.last_trouble.as_deref().unwrap_or("not held"));
            tracing::info!("no longer holding the Lease; writing nothing");
        }
    }

    pub(crate) fn roster(&self, roster: &[Replica]) {
        self.replicas.set(roster.len() as i64);
        let identities: Vec<_> = roster.iter().map(|replica| replica.identity.as_str()).collect();
        tracing::info!(replicas = identities.join(","), "dividing the work anew");
    }

    /// Logs the first of a run of failures, as they repeat every second.
    pub(crate) fn trouble(&mut self, error: &anyhow::Error) {
        let trouble = tailspan_telemetry::one_line(error);
        if self.held.get() == 0 {
            self.gate.close(&trouble);
        }
        if self.last_trouble.replace(trouble.clone()).is_none() {
            tracing::warn!("{trouble}");
        }
    }
}

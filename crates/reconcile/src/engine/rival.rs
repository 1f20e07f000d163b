//! Notices the Tailscale operator. It shares no work, and the two of us would undo each other's writes.

use std::collections::BTreeSet;

use tailspan_proto::{Kinded, Pod};
use tailspan_stream::Delta;
use tailspan_telemetry::{Gate, Process};

/// The operator's running Pods.
#[derive(Default)]
pub struct Rivals(BTreeSet<String>);

impl Rivals {
    pub fn follow(&mut self, delta: &Delta) {
        if delta.key.kind != Pod::KIND {
            return;
        }
        if delta.new.as_deref().and_then(Pod::from_object).is_some_and(|pod| pod.runs_tailscale_operator) {
            self.0.insert(delta.key.name.clone());
        } else {
            self.0.remove(&delta.key.name);
        }
    }

    pub fn any(&self) -> bool {
        !self.0.is_empty()
    }

    /// Why nothing may be written, if that is so.
    fn obstacle(&self) -> Option<String> {
        let pod = self.0.first()?;
        Some(format!(
            "the Tailscale operator runs in Pod {pod}; nothing is written until its Deployment is scaled to 0"
        ))
    }
}

/// Tells `/readyz` and the log whether we are alone.
pub struct Solitude {
    gate: Gate,
    obstacle: Option<String>,
}

impl Solitude {
    pub fn new(process: &Process) -> Self {
        Self { gate: process.readiness.gate("sole operator"), obstacle: None }
    }

    /// A shadow writes nothing, so it may run beside the operator.
    pub fn report(&mut self, rivals: &Rivals, shadow: bool) {
        let obstacle = rivals.obstacle().filter(|_| !shadow);
        match &obstacle {
            Some(why) => self.gate.close(why),
            None => self.gate.open(),
        }
        if obstacle != self.obstacle {
            tracing::warn!(
                "{}",
                obstacle.as_deref().unwrap_or("the Tailscale operator has stopped; taking over")
            );
            self.obstacle = obstacle;
        }
    }
}

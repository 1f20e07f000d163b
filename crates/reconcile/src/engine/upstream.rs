//! Notices the Tailscale operator. It shares no work, and the two of us would undo each other's writes.

use std::collections::BTreeSet;

use tailspan_proto::{Kinded, Pod};
use tailspan_stream::Delta;
use tailspan_telemetry::{Gate, Process};

/// The names of the operator's running Pods.
#[derive(Default)]
pub struct UpstreamPods(BTreeSet<String>);

impl UpstreamPods {
    pub fn follow(&mut self, delta: &Delta) {
        if delta.new.as_deref().and_then(Pod::from_object).is_some_and(|pod| pod.runs_tailscale_operator) {
            self.0.insert(delta.key.name.clone());
        } else if delta.key.kind == Pod::KIND {
            self.0.remove(&delta.key.name);
        }
    }

    pub fn first(&self) -> Option<&str> {
        self.0.first().map(String::as_str)
    }
}

/// Tells `/readyz` and the log whether the operator keeps us from writing.
pub struct UpstreamGate {
    gate: Gate,
    obstacle: Option<String>,
}

impl UpstreamGate {
    pub fn new(process: &Process) -> Self {
        Self { gate: process.readiness.gate("sole operator"), obstacle: None }
    }

    pub fn report(&mut self, blocking_pod: Option<&str>) {
        let obstacle = blocking_pod.map(|pod| {
            format!("the Tailscale operator runs in Pod {pod}; nothing is written until its Deployment is scaled to 0")
        });
        match &obstacle {
            Some(why) => self.gate.close(why),
            None => self.gate.open(),
        }
        if obstacle != self.obstacle {
            let news = obstacle.as_deref().unwrap_or("the Tailscale operator has stopped; taking over");
            tracing::warn!("{news}");
            self.obstacle = obstacle;
        }
    }
}

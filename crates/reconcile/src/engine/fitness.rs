//! Keeps a canary from taking a share before it is known to work, and tells `/readyz` why.

use prometheus_client::metrics::gauge::Gauge;
use tailspan_telemetry::{Gate, Process};

use crate::Fitness;
use crate::writer::api::Track;

pub struct FitnessGate {
    gate: Gate,
    fit: Gauge,
    track: Track,
}

impl FitnessGate {
    pub fn new(process: &Process, track: Track) -> Self {
        let fit = process.metrics.register(
            "fit",
            "1 if what the replica needs outside the cluster works",
            Gauge::default(),
        );
        Self { gate: process.readiness.gate("fitness"), fit, track }
    }

    /// Returns whether the replica may own anything. Stable always may, as much of its work needs no tailnet.
    pub fn report(&self, fitness: &Fitness, has_compared: bool) -> bool {
        self.fit.set((*fitness == Fitness::Fit).into());
        match fitness {
            Fitness::Unknown(why) | Fitness::Unfit(why) if self.track == Track::Canary => {
                self.gate.close(why);
                false
            }
            _ if !has_compared => {
                self.gate.close("comparing its plans with what stable has done");
                false
            }
            _ => {
                self.gate.open();
                true
            }
        }
    }
}

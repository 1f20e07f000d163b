//! Readiness as a set of named gates, so that `/readyz` can say what it is waiting for.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio_util::sync::CancellationToken;

/// The gates of one process. It is ready when it has at least one and all are open.
#[derive(Clone, Debug, Default)]
pub struct Readiness {
    gates: Arc<Mutex<Vec<State>>>,
    /// It was ready, and the log says that it no longer is.
    has_lapsed: Arc<AtomicBool>,
    /// Gates close in the ordinary course of stopping.
    pub(crate) shutdown: CancellationToken,
}

#[derive(Debug)]
struct State {
    name: &'static str,
    closed_because: Option<String>,
}

/// One condition of readiness.
#[derive(Clone, Debug)]
pub struct Gate {
    readiness: Readiness,
    index: usize,
}

impl Readiness {
    /// Adds a gate, which starts closed.
    pub fn gate(&self, name: &'static str) -> Gate {
        let mut gates = self.lock();
        gates.push(State { name, closed_because: Some("starting".to_owned()) });
        Gate { readiness: self.clone(), index: gates.len() - 1 }
    }

    /// One `gate: reason` line for each closed gate. Empty means ready.
    pub fn obstacles(&self) -> Vec<String> {
        let gates = self.lock();
        if gates.is_empty() {
            return vec!["process: starting".to_owned()];
        }
        gates
            .iter()
            .filter_map(|gate| Some(format!("{}: {}", gate.name, gate.closed_because.as_ref()?)))
            .collect()
    }

    pub fn is_ready(&self) -> bool {
        self.obstacles().is_empty()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<State>> {
        self.gates.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Gate {
    pub fn open(&self) {
        let mut gates = self.readiness.lock();
        gates[self.index].closed_because = None;
        if all_open(&gates) && self.readiness.has_lapsed.swap(false, Ordering::Relaxed) {
            tracing::info!("the process is ready again");
        }
    }

    /// Makes the process unready. `/readyz` shows `why`.
    pub fn close(&self, why: impl Into<String>) {
        let (mut gates, why) = (self.readiness.lock(), why.into());
        if all_open(&gates) && !self.readiness.shutdown.is_cancelled() {
            self.readiness.has_lapsed.store(true, Ordering::Relaxed);
            tracing::warn!(gate = gates[self.index].name, why, "the process is not ready");
        }
        gates[self.index].closed_because = Some(why);
    }
}

fn all_open(gates: &[State]) -> bool {
    gates.iter().all(|gate| gate.closed_because.is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_without_gates_is_not_ready() {
        assert!(!Readiness::default().is_ready());
    }

    #[test]
    fn only_closed_gates_are_listed() {
        let readiness = Readiness::default();
        let (stream, lease) = (readiness.gate("stream"), readiness.gate("lease"));
        stream.open();
        lease.close("renewal failed");
        assert_eq!(readiness.obstacles(), ["lease: renewal failed"]);
        lease.open();
        assert!(readiness.is_ready());
    }
}

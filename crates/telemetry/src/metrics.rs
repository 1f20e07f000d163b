//! The process's Prometheus registry.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use prometheus_client::encoding::text;
use prometheus_client::registry::{Metric, Registry};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const PREFIX: &str = "tailspan";

/// Every metric is prefixed `tailspan_` and labelled with `component`, `track` and `version`, so that a
/// canary can be compared with stable whatever scrapes them.
#[derive(Clone, Debug)]
pub struct Metrics {
    registry: Arc<Mutex<Registry>>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self { registry: Arc::new(Mutex::new(Registry::with_prefix(PREFIX))) }
    }
}

impl Metrics {
    pub(crate) fn labelled(component: &str, track: &str) -> Self {
        let labels = [("component", component), ("track", track), ("version", VERSION)]
            .map(|(name, value)| (name.into(), value.to_owned().into()));
        Self { registry: Arc::new(Mutex::new(Registry::with_prefix_and_labels(PREFIX, labels.into_iter()))) }
    }

    /// Registers `metric` and hands it back. Leave `_total` off a counter's name and the full stop off
    /// `help`: the encoder adds both.
    pub fn register<M: Metric + Clone>(&self, name: &str, help: &str, metric: M) -> M {
        self.lock().register(name, help, metric.clone());
        metric
    }

    /// The OpenMetrics text that `/metrics` serves.
    pub fn encode(&self) -> Result<String, fmt::Error> {
        let mut page = String::new();
        text::encode(&mut page, &self.lock())?;
        Ok(page)
    }

    fn lock(&self) -> MutexGuard<'_, Registry> {
        self.registry.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

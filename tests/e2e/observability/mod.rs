//! Traces, logs and metrics, as a collector and Prometheus receive them.

mod export;
mod monitoring;
mod traces;

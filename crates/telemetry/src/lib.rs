//! What every Tailspan service has in common: logs, traces, metrics, the admin endpoints and a clean exit.
//!
//! A binary parses its flags and hands its `main` to [`run()`]. Spans are made with the OpenTelemetry API
//! (see [`trace`]) and log lines with `tracing`; a line logged while a span is current carries its IDs.

mod admin;
pub mod connections;
mod environment;
mod export;
mod listen;
mod logs;
mod metrics;
mod process;
mod readiness;
mod recent_spans;
pub mod report;
mod run;
mod span_queue;
pub mod trace;
pub mod tree;

pub use environment::instance;
pub use listen::listen;
pub use metrics::{Metrics, VERSION};
pub use process::{Process, one_line};
pub use readiness::{Gate, Readiness};
pub use report::Reports;
pub use run::{Args, run};

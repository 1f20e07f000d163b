//! Turns a failing collector into one log line and a counter.

use std::sync::atomic::{AtomicBool, Ordering};

use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SpanData, SpanExporter};
use prometheus_client::metrics::counter::Counter;

use crate::Metrics;

#[derive(Debug)]
pub(super) struct Reporting<E> {
    exporter: E,
    is_failing: AtomicBool,
    exported: Counter,
    pub(super) lost: Counter,
}

impl<E> Reporting<E> {
    pub(super) fn new(exporter: E, metrics: &Metrics) -> Self {
        Self {
            exporter,
            is_failing: AtomicBool::new(false),
            exported: metrics.register("spans_exported", "Spans that the collector took", Counter::default()),
            lost: metrics.register(
                "spans_lost",
                "Spans that failed to export or found the queue full",
                Counter::default(),
            ),
        }
    }
}

impl<E: SpanExporter> SpanExporter for Reporting<E> {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len() as u64;
        let outcome = self.exporter.export(batch).await;
        let was_failing = self.is_failing.swap(outcome.is_err(), Ordering::Relaxed);
        if outcome.is_ok() { &self.exported } else { &self.lost }.inc_by(spans);
        match outcome {
            Ok(()) if was_failing => tracing::info!("traces are being exported again"),
            Err(error) if !was_failing => tracing::warn!(
                %error,
                "cannot export traces; check OTEL_EXPORTER_OTLP_ENDPOINT and OTEL_EXPORTER_OTLP_PROTOCOL"
            ),
            _ => {}
        }
        Ok(())
    }
}

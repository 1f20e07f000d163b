//! The tracer provider, configured by the standard `OTEL_*` variables.
//!
//! The SDK reads the sampler, the limits and the collector's endpoint, headers and timeout. We add the
//! variables that it leaves out.

mod otlp;
mod reporting;

use std::sync::Arc;

use opentelemetry::KeyValue;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::{EnvResourceDetector, TelemetryResourceDetector};
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanExporter as _};
use tokio::runtime::Handle;

use self::reporting::Reporting;
use crate::environment::variable;
use crate::recent_spans::Keeping;
use crate::span_queue::{Limits, Queue};
use crate::{Process, VERSION, instance, one_line, trace};

/// Installs the global tracer provider, unless tracing is turned off. Without a collector it exports
/// nothing, but spans still get the IDs that logs and Events show, and the latest are kept in memory.
pub(crate) fn init(process: &Process, runtime: &Handle) -> Option<SdkTracerProvider> {
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return None;
    }
    let resource = resource(process.service, process.track);
    let mut export = None;
    if is_export_wanted() {
        // Traces are not worth an outage.
        match start_export(process, &resource, runtime) {
            Ok(queue) => export = Some(queue),
            Err(error) => tracing::warn!(cause = one_line(&error), "no traces are exported"),
        }
    }
    let provider = SdkTracerProvider::builder()
        .with_id_generator(trace::Ids::default())
        .with_resource(resource)
        .with_span_processor(Keeping { recent: process.reports.spans(), export })
        .build();
    opentelemetry::global::set_tracer_provider(provider.clone());
    trace::keep_tracer();
    Some(provider)
}

fn start_export(process: &Process, resource: &Resource, runtime: &Handle) -> anyhow::Result<Arc<Queue>> {
    let mut exporter = otlp::exporter(runtime)?;
    exporter.set_resource(resource);
    let exporter = Reporting::new(exporter, &process.metrics);
    let lost = exporter.lost.clone();
    Ok(Queue::start(exporter, Limits::from_environment(), lost)?)
}

/// The variable is a list. The specification has an unknown value logged, and then treated as unset.
fn is_export_wanted() -> bool {
    let list = variable("OTEL_TRACES_EXPORTER").unwrap_or_default().to_ascii_lowercase();
    let names: Vec<_> = list.split(',').map(str::trim).collect();
    for name in names.iter().filter(|name| !["", "otlp", "none"].contains(name)) {
        tracing::warn!("ignoring {name:?} in OTEL_TRACES_EXPORTER; use otlp or none");
    }
    names.contains(&"otlp") || (!names.contains(&"none") && otlp::setting("ENDPOINT").is_some())
}

/// Later sources win, so the user's attributes replace ours.
fn resource(service: &'static str, track: &str) -> Resource {
    Resource::builder_empty()
        .with_service_name(service)
        .with_attributes([
            KeyValue::new("service.version", VERSION),
            KeyValue::new("service.instance.id", instance()),
            KeyValue::new("tailspan.track", track.to_owned()),
        ])
        .with_detector(Box::new(TelemetryResourceDetector))
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_attributes(variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name)))
        .build()
}

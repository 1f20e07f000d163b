//! The tracer provider, configured by the standard `OTEL_*` variables.
//!
//! The SDK reads the sampler, the limits and the collector's endpoint, headers and timeout. We add the
//! variables that it leaves out.

mod otlp;
mod reporting;

use std::time::Duration;

use opentelemetry::KeyValue;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::{EnvResourceDetector, TelemetryResourceDetector};
use opentelemetry_sdk::trace::{BatchConfig, BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider};
use tokio::runtime::Handle;

use crate::environment::variable;
use crate::recent_spans::Keeping;
use crate::{Process, VERSION, instance, one_line, trace};

/// Holds the spans of a few thousand objects applied at once; the SDK's default would drop most of them.
const QUEUE_SIZE: usize = 32_768;
const EXPORT_DELAY: Duration = Duration::from_secs(1);

/// Installs the global tracer provider, unless tracing is turned off. Without a collector it exports
/// nothing, but spans still get the IDs that logs and Events show, and the latest are kept in memory.
pub(crate) fn init(process: &Process, runtime: &Handle) -> Option<SdkTracerProvider> {
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return None;
    }
    let mut export = None;
    if is_export_wanted() {
        // Traces are not worth an outage.
        match otlp::exporter(runtime) {
            Ok(exporter) => {
                let exporter = reporting::Reporting::new(exporter, &process.metrics);
                export =
                    Some(BatchSpanProcessor::builder(exporter).with_batch_config(batch_config()).build());
            }
            Err(error) => tracing::warn!(cause = one_line(&error), "no traces are exported"),
        }
    }
    let provider = SdkTracerProvider::builder()
        .with_id_generator(trace::Ids::default())
        .with_resource(resource(process.service, process.track))
        .with_span_processor(Keeping { recent: process.reports.spans(), export })
        .build();
    opentelemetry::global::set_tracer_provider(provider.clone());
    trace::keep_tracer();
    Some(provider)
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

fn batch_config() -> BatchConfig {
    let mut config = BatchConfigBuilder::default();
    if variable("OTEL_BSP_MAX_QUEUE_SIZE").is_none() {
        config = config.with_max_queue_size(QUEUE_SIZE);
    }
    if variable("OTEL_BSP_SCHEDULE_DELAY").is_none() {
        config = config.with_scheduled_delay(EXPORT_DELAY);
    }
    config.build()
}

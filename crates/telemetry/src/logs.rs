//! One JSON object a line on standard error.

use std::fmt;

use opentelemetry::Context;
use opentelemetry::trace::TraceContextExt;
use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::{JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormattedFields};
use tracing_subscriber::registry::LookupSpan;

use crate::process::variable;

/// Libraries whose failures reach us as errors anyway, and that would log a reply's body (it may be a
/// Secret), the collector's headers or their own start. Naming one of them in `RUST_LOG` turns it back on.
const QUIET: &str = "kube_client=off,opentelemetry-otlp=off,opentelemetry_otlp=off,opentelemetry=warn";

pub(crate) fn init() {
    let directives = variable("RUST_LOG").unwrap_or_else(|| operator_level().to_owned());
    let parsed = EnvFilter::try_new(format!("{QUIET},{directives}"));
    let problem = parsed.as_ref().err().map(ToString::to_string);
    tracing_subscriber::fmt()
        .fmt_fields(JsonFields::new())
        .event_format(JsonLine)
        .with_env_filter(parsed.unwrap_or_else(|_| EnvFilter::new(format!("{QUIET},info"))))
        .with_writer(std::io::stderr)
        .init();
    if let Some(problem) = problem {
        tracing::warn!("RUST_LOG is ignored: {problem}");
    }
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

fn operator_level() -> &'static str {
    match variable("OPERATOR_LOGGING").as_deref() {
        Some("debug" | "dev") => "info,tailspan=debug",
        _ => "info",
    }
}

struct JsonLine;

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for JsonLine {
    fn format_event(
        &self,
        context: &FmtContext<'_, S, JsonFields>,
        mut line: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut fields = Fields::default();
        for span in context.event_scope().into_iter().flat_map(|scope| scope.from_root()) {
            if let Some(formatted) = span.extensions().get::<FormattedFields<JsonFields>>() {
                fields.0.extend(serde_json::from_str::<Map<_, _>>(formatted).unwrap_or_default());
            }
        }
        event.record(&mut fields);
        fields.add_trace_ids();
        fields.0.entry("logger").or_insert(event.metadata().target().into());

        // What a person reads first goes first.
        let (time, level) = (jiff::Timestamp::now(), event.metadata().level());
        let message = fields.0.remove("message").unwrap_or_default();
        write!(line, r#"{{"time":"{time:.6}","level":"{level}","message":{message}"#)?;
        for (name, value) in fields.0 {
            write!(line, ",{}:{value}", Value::String(name))?;
        }
        writeln!(line, "}}")
    }
}

#[derive(Default)]
struct Fields(Map<String, Value>);

impl Fields {
    fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }

    fn add_trace_ids(&mut self) {
        let current = Context::current();
        let span = current.span();
        if span.span_context().is_valid() {
            self.set("trace_id", span.span_context().trace_id().to_string());
            self.set("span_id", span.span_context().span_id().to_string());
        }
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field.name(), value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.name(), value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field.name(), value);
    }
}

//! One JSON object a line on standard error.

use std::fmt;

use opentelemetry::Context;
use opentelemetry::trace::TraceContextExt;
use serde_json::{Map, Value};
use tracing::{Event, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::{JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, FormattedFields};
use tracing_subscriber::registry::LookupSpan;

use crate::VERSION;
use crate::environment::variable;

/// Libraries whose failures reach us as errors anyway, and that would log a reply's body (it may be a
/// Secret), the collector's headers or their own start. Naming one of them in `RUST_LOG` turns it back on.
const QUIET: &str = "kube_client=off,opentelemetry-otlp=off,opentelemetry_otlp=off,opentelemetry=warn";

pub(crate) fn init(track: &'static str) {
    let directives = variable("RUST_LOG").unwrap_or_else(|| operator_level().to_owned());
    let parsed = EnvFilter::try_new(format!("{QUIET},{directives}"));
    let problem = parsed.as_ref().err().map(ToString::to_string);
    tracing_subscriber::fmt()
        .fmt_fields(JsonFields::new())
        .event_format(JsonLine { track })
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

struct JsonLine {
    track: &'static str,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for JsonLine {
    fn format_event(
        &self,
        context: &FmtContext<'_, S, JsonFields>,
        mut line: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut fields = Map::new();
        let mut add = |json: &str| fields.extend(serde_json::from_str::<Map<_, _>>(json).unwrap_or_default());
        for span in context.event_scope().into_iter().flat_map(|scope| scope.from_root()) {
            span.extensions().get::<FormattedFields<JsonFields>>().inspect(|formatted| add(formatted));
        }
        let mut own = String::new();
        context.field_format().format_fields(Writer::new(&mut own), event)?;
        add(&own);
        let ids = Context::current().span().span_context().clone();
        if ids.is_valid() {
            fields.insert("trace_id".to_owned(), ids.trace_id().to_string().into());
            fields.insert("span_id".to_owned(), ids.span_id().to_string().into());
        }
        fields.entry("logger").or_insert(event.metadata().target().into());

        // What a person reads first goes first.
        let (time, level) = (jiff::Timestamp::now(), event.metadata().level());
        let message = fields.remove("message").unwrap_or_default();
        write!(line, r#"{{"time":"{time:.6}","level":"{level}","message":{message}"#)?;
        for (name, value) in fields {
            write!(line, ",{}:{value}", Value::String(name))?;
        }
        writeln!(line, r#","track":"{}","version":"{VERSION}"}}"#, self.track)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Seek;

    use super::*;

    #[test]
    fn a_line_has_the_fields_of_its_spans_and_its_own_with_their_types() {
        let mut file = tempfile::tempfile().unwrap();
        let logger = tracing_subscriber::fmt()
            .fmt_fields(JsonFields::new())
            .event_format(JsonLine { track: "canary" });
        tracing::subscriber::with_default(logger.with_writer(file.try_clone().unwrap()).finish(), || {
            let _span = tracing::info_span!("work", key = "a", count = 1).entered();
            tracing::info!(count = 2, on = true, shown = %"b", "say \"{}\"", "hi");
        });
        file.rewind().unwrap();
        let line = std::io::read_to_string(file).unwrap();
        let rest = r#""level":"INFO","message":"say \"hi\"","count":2,"key":"a","logger":"tailspan_telemetry::logs::tests","on":true,"shown":"b","track":"canary","version":"#;
        let rest = &format!("{rest}{VERSION:?}}}");
        assert!(line.starts_with(r#"{"time":""#) && line.trim_end().ends_with(rest), "{line}");
    }
}

//! Spans, metrics and log lines about calls.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opentelemetry::trace::{SpanBuilder, SpanKind, Status, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use reqwest::{StatusCode, Url};
use tailspan_telemetry::{Metrics, trace};

use crate::call::Call;
use crate::{Error, ErrorKind};

type Labels = Vec<(&'static str, String)>;

pub(crate) struct Observer {
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram>,
    bad_credential: Family<Labels, Gauge>,
    /// The name of a Tailnet resource. `None` for the default tailnet, whose metrics have no such label.
    tailnet: Option<String>,
    is_unreachable: AtomicBool,
}

impl Observer {
    pub(crate) fn new(metrics: &Metrics) -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.025, 2.0, 10));
        let observer = Self {
            requests: metrics.register(
                "tailnet_requests",
                "Requests to the tailnet's API, by HTTP status code or none",
                Family::default(),
            ),
            durations: metrics.register(
                "tailnet_request_duration_seconds",
                "How long the tailnet's API takes to answer",
                Family::new_with_constructor(histogram),
            ),
            bad_credential: metrics.register(
                "tailnet_bad_credential",
                "1 if the credentials were missing or refused when last used",
                Family::default(),
            ),
            tailnet: None,
            is_unreachable: AtomicBool::new(false),
        };
        observer.bad_credential.get_or_create(&Labels::new()).set(0);
        observer
    }

    /// One that adds to the same metrics, under the name of a Tailnet.
    pub(crate) fn named(&self, tailnet: &str) -> Self {
        Self {
            requests: self.requests.clone(),
            durations: self.durations.clone(),
            bad_credential: self.bad_credential.clone(),
            tailnet: Some(tailnet.to_owned()),
            is_unreachable: AtomicBool::new(false),
        }
    }

    fn labels<const N: usize>(&self, labels: [(&'static str, &str); N]) -> Labels {
        let tailnet = self.tailnet.as_deref().map(|name| ("tailnet", name));
        labels.into_iter().chain(tailnet).map(|(key, value)| (key, value.to_owned())).collect()
    }

    pub(crate) fn finish(
        &self,
        call: &Call<'_>,
        context: &Context,
        outcome: Result<StatusCode, &reqwest::Error>,
        took: Duration,
    ) {
        let code = outcome.map_or_else(|_| "none".to_owned(), |status| status.as_str().to_owned());
        self.requests.get_or_create(&self.labels([("operation", call.operation), ("code", &code)])).inc();
        self.durations
            .get_or_create(&self.labels([("operation", call.operation)]))
            .observe(took.as_secs_f64());
        if outcome.is_ok() && self.is_unreachable.swap(false, Ordering::Relaxed) {
            tracing::info!(tailnet = self.tailnet, "the tailnet's API answers again");
        }
        end_span(context, outcome);
    }

    /// The cause goes to the log alone, and once: it varies too much for a condition.
    pub(crate) fn unreachable(&self, cause: &str) {
        if !self.is_unreachable.swap(true, Ordering::Relaxed) {
            tracing::warn!(tailnet = self.tailnet, "cannot reach the tailnet's API: {cause}");
        }
    }

    pub(crate) fn record_credentials(&self, error: Option<&Error>) {
        let (is_bad, tailnet) = (self.bad_credential.get_or_create_owned(&self.labels([])), &self.tailnet);
        match error.map(|error| (error.kind(), error)) {
            Some((ErrorKind::BadCredential, error)) if is_bad.set(1) == 0 => {
                tracing::error!(tailnet, "{error}")
            }
            None if is_bad.set(0) == 1 => tracing::info!(tailnet, "the tailnet accepts the credentials"),
            _ => {}
        }
    }
}

/// The gauge of a Tailnet that has gone would keep an alert firing.
impl Drop for Observer {
    fn drop(&mut self) {
        if self.tailnet.is_some() {
            self.bad_credential.remove(&self.labels([]));
        }
    }
}

/// A client span as OpenTelemetry's HTTP conventions describe it, under the current one.
pub(crate) fn start_span(call: &Call<'_>, url: &Url) -> Context {
    let span = SpanBuilder::from_name(format!("{} {}", call.method, call.route))
        .with_kind(SpanKind::Client)
        .with_attributes([
            KeyValue::new("http.request.method", call.method.to_string()),
            KeyValue::new("url.full", url.to_string()),
            KeyValue::new("url.template", call.route),
            KeyValue::new("server.address", url.host_str().unwrap_or_default().to_owned()),
            KeyValue::new("server.port", i64::from(url.port_or_known_default().unwrap_or_default())),
        ])
        .start(&*trace::tracer());
    Context::current_with_span(span)
}

fn end_span(context: &Context, outcome: Result<StatusCode, &reqwest::Error>) {
    let span = context.span();
    let failure = match outcome {
        Ok(status) => {
            span.set_attribute(KeyValue::new("http.response.status_code", i64::from(status.as_u16())));
            (status.as_u16() >= 400).then(|| status.as_str().to_owned())
        }
        Err(error) if error.is_timeout() => Some("timeout".to_owned()),
        Err(_) => Some("connection".to_owned()),
    };
    if let Some(failure) = failure {
        span.set_attribute(KeyValue::new("error.type", failure));
        span.set_status(Status::error(""));
    }
    span.end();
}

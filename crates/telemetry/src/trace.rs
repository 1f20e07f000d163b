//! Making spans and carrying their context between processes.

use std::cell::Cell;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use opentelemetry::Context;
use opentelemetry::global::{self, BoxedTracer};
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::{Span, SpanBuilder, SpanContext, SpanId, TraceContextExt, TraceId, Tracer};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{IdGenerator, RandomIdGenerator};
use sha2::{Digest, Sha256};

/// Kept once the provider is installed, as getting a tracer for each span is slow.
static TRACER: OnceLock<Arc<BoxedTracer>> = OnceLock::new();

/// The tracer for all of Tailspan's spans. Outside [`run`](crate::run()) it records nothing.
pub fn tracer() -> Arc<BoxedTracer> {
    TRACER.get().cloned().unwrap_or_else(|| Arc::new(global::tracer("tailspan")))
}

pub(crate) fn keep_tracer() {
    let _ = TRACER.set(tracer());
}

/// A shorter wait gets no span, as most would take longer to record than to sit out.
pub const SHORTEST_WAIT: Duration = Duration::from_millis(25);

// What more than one component waits for.
pub const WATCHER: &str = "the watcher";
pub const BACK_OFF: &str = "a retry";
pub const RATE_LIMIT: &str = "the rate limit";

/// In a context, gathers what was waited for under it, and for how long.
#[derive(Clone, Default)]
pub struct Waits(Arc<Mutex<Vec<(&'static str, Duration)>>>);

impl Waits {
    pub fn take(&self) -> Vec<(&'static str, Duration)> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Gives a wait that is over its span, `wait for <what>`.
pub fn record_wait(parent: &Context, what: &'static str, start: SystemTime, end: SystemTime) {
    let Some(length) = end.duration_since(start).ok().filter(|length| *length >= SHORTEST_WAIT) else {
        return;
    };
    let span = SpanBuilder::from_name(format!("wait for {what}")).with_start_time(start);
    tracer().build_with_context(span, parent).end_with_timestamp(end);
    if let Some(Waits(waits)) = parent.get() {
        waits.lock().unwrap_or_else(PoisonError::into_inner).push((what, length));
    }
}

/// Awaits `future` as a wait for `what`, under the current span.
pub async fn wait_for<T>(what: &'static str, future: impl Future<Output = T>) -> T {
    let start = SystemTime::now();
    let output = future.await;
    Context::map_current(|context| record_wait(context, what, start, SystemTime::now()));
    output
}

/// The W3C `traceparent` of the context's span, if it has one.
pub fn traceparent(context: &Context) -> Option<String> {
    let span = context.span();
    let ids = span.span_context();
    let flags = u8::from(ids.is_sampled());
    ids.is_valid().then(|| format!("00-{}-{}-{flags:02x}", ids.trace_id(), ids.span_id()))
}

/// The remote span that a W3C `traceparent` names, unless it is malformed.
pub fn from_traceparent(traceparent: &str) -> Option<SpanContext> {
    let context =
        TraceContextPropagator::new().extract_with_context(&Context::new(), &Traceparent(traceparent));
    Some(context.span().span_context().clone()).filter(SpanContext::is_valid)
}

/// Headers that have a `traceparent` and nothing else.
struct Traceparent<'a>(&'a str);

impl Extractor for Traceparent<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        (key == "traceparent").then_some(self.0)
    }

    fn keys(&self) -> Vec<&str> {
        vec!["traceparent"]
    }
}

/// Starts a span whose ID is a hash of `seed`, as is its trace's when `parent` has no span. Processes that
/// see the same change thus name the same span, and sample it alike.
pub fn start_derived(builder: SpanBuilder, parent: &Context, seed: &str) -> Context {
    DERIVED.set(Some(derive_ids(seed)));
    let span = tracer().build_with_context(builder, parent);
    DERIVED.set(None);
    parent.with_span(span)
}

fn derive_ids(seed: &str) -> (TraceId, SpanId) {
    let digest = Sha256::digest(seed);
    let trace = std::array::from_fn(|i| digest[i]);
    let span = std::array::from_fn(|i| digest[16 + i]);
    (TraceId::from_bytes(trace), SpanId::from_bytes(span))
}

thread_local! {
    /// The SDK takes IDs from its generator alone, so this is how `start_derived` gets them there.
    static DERIVED: Cell<Option<(TraceId, SpanId)>> = const { Cell::new(None) };
}

/// Random IDs, except within [`start_derived`].
#[derive(Debug, Default)]
pub struct Ids(RandomIdGenerator);

impl IdGenerator for Ids {
    fn new_trace_id(&self) -> TraceId {
        DERIVED.get().map_or_else(|| self.0.new_trace_id(), |(trace, _)| trace)
    }

    fn new_span_id(&self) -> SpanId {
        DERIVED.get().map_or_else(|| self.0.new_span_id(), |(_, span)| span)
    }
}

#[cfg(test)]
mod tests {
    use opentelemetry_sdk::trace::SdkTracerProvider;

    use super::*;

    const PARENT: &str = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";

    #[test]
    fn a_traceparent_survives_the_round_trip() {
        let context = Context::new().with_remote_span_context(from_traceparent(PARENT).unwrap());
        assert_eq!(traceparent(&context).as_deref(), Some(PARENT));
    }

    #[test]
    fn a_malformed_traceparent_names_no_span() {
        for text in ["", "00-abc", "00-00000000000000000000000000000000-0123456789abcdef-01", "é"] {
            assert_eq!(from_traceparent(text), None, "{text}");
        }
    }

    #[test]
    fn derived_spans_depend_on_the_seed_and_the_parent_alone() {
        global::set_tracer_provider(SdkTracerProvider::builder().with_id_generator(Ids::default()).build());
        let start = |parent: &Context, seed| {
            start_derived(SpanBuilder::from_name("change"), parent, seed).span().span_context().clone()
        };
        let none = Context::new();
        assert_eq!(start(&none, "uid/7"), start(&none, "uid/7"));
        assert_ne!(start(&none, "uid/7").trace_id(), start(&none, "uid/8").trace_id());

        let remote = from_traceparent(PARENT).unwrap();
        let child = start(&none.with_remote_span_context(remote.clone()), "uid/7");
        assert_eq!((child.trace_id(), child.span_id()), (remote.trace_id(), start(&none, "uid/7").span_id()));

        let ordinary = || traceparent(&none.with_span(tracer().start("ordinary")));
        assert_ne!(ordinary(), ordinary());
    }
}

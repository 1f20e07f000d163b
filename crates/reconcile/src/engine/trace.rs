//! Keeps the reconciles of one key in the trace of the change that began them, until the key is done.

use std::time::Duration;

use opentelemetry::global::BoxedSpan;
use opentelemetry::trace::{Link, Span, SpanBuilder, SpanContext, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use tailspan_proto::ObjectKey;
use tailspan_stream::Observation;
use tailspan_telemetry::trace;
use tokio::time::Instant;

/// A key may wait for ever, but its trace ends after this long.
pub const LONGEST_TRACE: Duration = Duration::from_secs(600);
const MAX_LINKS: usize = 32;

/// A change that woke the key.
#[derive(Clone)]
pub struct Cause {
    pub span: SpanContext,
    pub object: ObjectKey,
    pub version: u128,
    pub at: Instant,
}

struct OpenTrace {
    parent: Option<SpanContext>,
    since: Instant,
    has_written: bool,
    wait: Option<(String, BoxedSpan)>,
}

#[derive(Default)]
pub struct TraceState {
    causes: Vec<Cause>,
    open: Option<OpenTrace>,
}

impl TraceState {
    pub fn woken_by(&mut self, key: &ObjectKey, cause: Cause) {
        if self.causes.len() < MAX_LINKS || cause.object == *key {
            self.causes.truncate(MAX_LINKS);
            self.causes.push(cause);
        }
    }

    /// The stream can report our own write before the reply arrives, and that is no new cause.
    pub fn forget_echo(&mut self, written: &Observation) {
        let is_gone = written.value.is_none();
        self.causes
            .retain(|cause| cause.object != written.key || !(is_gone || cause.version == written.version));
    }

    pub fn parent(&self) -> Option<&SpanContext> {
        self.open.as_ref()?.parent.as_ref()
    }

    /// Settles which trace this run belongs to, and returns the changes to link to. A change to the key's
    /// own object begins a new trace; any other does only if none is open.
    fn resume(&mut self, key: &ObjectKey) -> (&mut OpenTrace, Vec<SpanContext>) {
        let causes = std::mem::take(&mut self.causes);
        let own_change = causes.iter().rfind(|cause| cause.object == *key);
        let is_new =
            |cause: &Cause| self.parent().is_none_or(|parent| parent.trace_id() != cause.span.trace_id());
        if own_change.is_some_and(is_new) {
            self.open = None;
        }
        self.end_if_overdue();
        let first = own_change.or(causes.first());
        let open = self.open.get_or_insert_with(|| OpenTrace {
            parent: first.map(|cause| cause.span.clone()),
            since: first.map_or_else(Instant::now, |cause| cause.at),
            has_written: false,
            wait: None,
        });
        let links =
            causes.into_iter().map(|cause| cause.span).filter(|span| Some(span) != open.parent.as_ref());
        let links = links.collect();
        (open, links)
    }

    /// Starts the span of a run that has steps. A batch descends from the first trace that it `serves`.
    pub fn start_run(&mut self, key: &ObjectKey, waiting: Option<&str>, serves: Vec<SpanContext>) -> Context {
        let (open, causes) = self.resume(key);
        open.has_written = true;
        open.wait.take_if(|(what, _)| Some(what.as_str()) != waiting);
        let mut served = serves.into_iter();
        let parent = served.next().or(open.parent.clone());
        let links = served.chain(causes).filter(|span| Some(span) != parent.as_ref()).take(MAX_LINKS);
        let builder = span(format!("reconcile {}", key.kind.name()), key)
            .with_links(links.map(Link::with_context).collect());
        let context = Context::new().with_span(builder.start_with_context(&trace::tracer(), &under(parent)));
        // Work that no change caused, as after a restart, is the root of a trace of its own.
        open.parent.get_or_insert_with(|| context.span().span_context().clone());
        context
    }

    /// Notes a plan that has nothing to do now but is not done.
    pub fn wait(&mut self, key: &ObjectKey, what: &str) {
        let (open, causes) = self.resume(key);
        open.wait.take_if(|(previous, _)| previous != what);
        if open.parent.is_none() {
            self.open = None;
        } else if let Some((_, span)) = &mut open.wait {
            causes.into_iter().for_each(|cause| span.add_link(cause, Vec::new()));
        } else {
            let builder = span(format!("wait for {what}"), key);
            open.wait = Some((
                what.to_owned(),
                builder.start_with_context(&trace::tracer(), &under(open.parent.clone())),
            ));
        }
    }

    /// Ends the trace. Returns how long it took, if any run in it had steps.
    pub fn finish(&mut self) -> Option<Duration> {
        self.causes = Vec::new();
        self.open.take().filter(|open| open.has_written).map(|open| open.since.elapsed())
    }

    pub fn end_if_overdue(&mut self) {
        self.open.take_if(|open| open.since.elapsed() > LONGEST_TRACE);
    }
}

fn span(name: String, key: &ObjectKey) -> SpanBuilder {
    SpanBuilder::from_name(name).with_attributes([
        KeyValue::new("tailspan.object.kind", key.kind.name()),
        KeyValue::new("k8s.namespace.name", key.namespace.clone()),
        KeyValue::new("tailspan.object.name", key.name.clone()),
    ])
}

fn under(parent: Option<SpanContext>) -> Context {
    parent.map_or_else(Context::new, |parent| Context::new().with_remote_span_context(parent))
}

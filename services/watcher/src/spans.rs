//! The span with which a change enters its trace.

use opentelemetry::trace::{SpanBuilder, SpanKind, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use tailspan_proto::{Change, Meta};
use tailspan_telemetry::trace;

use crate::stored::{Objects, WatchUpdate};

/// Records the span, and returns its context for the stream.
pub fn record(update: &WatchUpdate, change: &Change, old: Option<&Change>, objects: &Objects) -> String {
    let WatchUpdate { resource, metadata, .. } = update;
    let action = action(change, old);
    let span = SpanBuilder::from_name(format!("{} {action}", resource.kind()))
        .with_kind(SpanKind::Producer)
        .with_attributes([
            KeyValue::new("tailspan.object.kind", resource.kind()),
            KeyValue::new("k8s.namespace.name", metadata.namespace.clone()),
            KeyValue::new("tailspan.object.name", metadata.name.clone()),
            KeyValue::new("tailspan.object.resource_version", metadata.resource_version.clone()),
        ]);
    let parent = (update.traceparent.as_deref().and_then(trace::from_traceparent))
        .or_else(|| trace::from_traceparent(&ongoing_deletion(change, old, objects)?))
        .map_or_else(Context::new, |parent| Context::new().with_remote_span_context(parent));
    let context = trace::start_derived(
        span,
        &parent,
        &format!("{}/{}/{action}", metadata.uid, metadata.resource_version),
    );
    context.span().end();
    trace::traceparent(&context).unwrap_or_default()
}

fn action(change: &Change, old: Option<&Change>) -> &'static str {
    match old {
        None => "added",
        Some(_) if change.removed => "removed",
        Some(old) if is_deleting(change) && !is_deleting(old) => "deleting",
        Some(_) => "changed",
    }
}

/// A delete request cannot carry an annotation. So whatever happens to a terminating object or to its
/// children joins the trace in which it began to terminate.
fn ongoing_deletion(change: &Change, old: Option<&Change>, objects: &Objects) -> Option<String> {
    if let Some(old) = old.filter(|old| is_deleting(old)) {
        return Some(old.traceparent.clone());
    }
    let parent = objects.get(&meta(change)?.parent.as_ref()?.key())?;
    parent.deleting.then(|| parent.change.unpack().traceparent)
}

fn meta(change: &Change) -> Option<&Meta> {
    change.object.as_ref().map(|object| object.meta())
}

fn is_deleting(change: &Change) -> bool {
    meta(change).is_some_and(|meta| meta.deleting)
}

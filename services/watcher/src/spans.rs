//! The span with which a change enters its trace.

use std::{collections::BTreeMap, sync::Arc};

use opentelemetry::{
    Context, KeyValue,
    trace::{SpanBuilder, SpanKind, TraceContextExt},
};
use tailspan_proto::{Change, Meta, ObjectKey};
use tailspan_telemetry::trace;

use crate::hub::Sighting;

/// Records the span, and returns its context for the stream.
pub fn record(
    sighting: &Sighting,
    change: &Change,
    old: Option<&Change>,
    objects: &BTreeMap<ObjectKey, Arc<Change>>,
) -> String {
    let Sighting { resource, identity, .. } = sighting;
    let action = action(change, old);
    let span = SpanBuilder::from_name(format!("{} {action}", resource.kind()))
        .with_kind(SpanKind::Producer)
        .with_attributes([
            KeyValue::new("tailspan.object.kind", resource.kind()),
            KeyValue::new("k8s.namespace.name", identity.namespace.clone()),
            KeyValue::new("tailspan.object.name", identity.name.clone()),
            KeyValue::new("tailspan.object.resource_version", identity.resource_version.clone()),
        ]);
    let parent = (sighting.traceparent.as_deref().and_then(trace::from_traceparent))
        .or_else(|| trace::from_traceparent(ongoing_deletion(change, old, objects)?))
        .map_or_else(Context::new, |parent| Context::new().with_remote_span_context(parent));
    let context = trace::start_derived(
        span,
        &parent,
        &format!("{}/{}/{action}", identity.uid, identity.resource_version),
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
fn ongoing_deletion<'a>(
    change: &Change,
    old: Option<&'a Change>,
    objects: &'a BTreeMap<ObjectKey, Arc<Change>>,
) -> Option<&'a str> {
    let parent = meta(change)?.parent.as_ref().and_then(|parent| objects.get(&parent.key())).map(Arc::as_ref);
    old.into_iter().chain(parent).find(|change| is_deleting(change)).map(|change| change.traceparent.as_str())
}

fn meta(change: &Change) -> Option<&Meta> {
    change.object.as_ref().map(|object| object.meta())
}

fn is_deleting(change: &Change) -> bool {
    meta(change).is_some_and(|meta| meta.deleting)
}

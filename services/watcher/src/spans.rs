//! The span with which a change enters its trace, and the record of a user's edit that travels with its object.

use std::time::SystemTime;

use opentelemetry::trace::{SpanBuilder, SpanKind, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use tailspan_proto::{Change, Edit, Meta};
use tailspan_resources::edits::{is_edit, is_ready};
use tailspan_telemetry::trace;

use crate::stored::{Objects, WatchUpdate};

/// An update to one kind of an object, with what the hub held before it.
pub struct Update<'a> {
    pub seen: &'a WatchUpdate,
    pub old: Option<&'a Change>,
    /// [`Stored::edited`](crate::stored::Stored::edited) of `old`.
    pub old_edited: u32,
    /// Whether it comes from the first list, whose objects are no changes.
    pub is_listed: bool,
}

impl Update<'_> {
    /// When the user made this change, if it is an edit that may still need work.
    pub fn edit_made(&self, change: &Change) -> Option<SystemTime> {
        let WatchUpdate { at, written, .. } = self.seen;
        let old = self.old.and_then(|old| old.object.as_ref());
        let new = change.object.as_ref().filter(|new| !change.removed && is_edit(old, new))?;
        if self.is_listed {
            return written.edit_made(*at).filter(|_| !is_ready(new) || written.answered < written.edited);
        }
        // The API server does not date an edit that only removes something.
        Some(written.edit_made(*at).filter(|_| written.edited > self.old_edited).unwrap_or(*at))
    }

    /// The edit that `change` carries: a new one if it was `made`, else the last until the object turns ready.
    pub fn edit(&self, change: &Change, made: Option<SystemTime>) -> Option<Edit> {
        let Some(made) = made else {
            let is_ready = |change: &Change| change.object.as_ref().is_some_and(is_ready);
            return self.old.filter(|old| is_ready(old) || !is_ready(change))?.edit.clone();
        };
        Some(Edit {
            traceparent: change.traceparent.clone(),
            made_micros: micros(made),
            observed_micros: micros(self.seen.at),
            is_creation: self.action(change) == "added",
        })
    }

    /// Records the span, and returns its context for the stream.
    pub fn record(&self, change: &Change, made: Option<SystemTime>, objects: &Objects) -> String {
        let WatchUpdate { resource, metadata, written, at, .. } = self.seen;
        let action = self.action(change);
        let span = SpanBuilder::from_name(format!("{} {action}", resource.kind()))
            .with_kind(SpanKind::Producer)
            .with_start_time(made.unwrap_or(*at))
            .with_attributes([
                KeyValue::new("tailspan.object.kind", resource.kind()),
                KeyValue::new("k8s.namespace.name", metadata.namespace.clone()),
                KeyValue::new("tailspan.object.name", metadata.name.clone()),
                KeyValue::new("tailspan.object.resource_version", metadata.resource_version.clone()),
            ]);
        // A list cannot tell which of an object's edits set the annotation.
        let annotated = self.seen.traceparent.as_deref().filter(|_| !self.is_listed || action == "added");
        let parent = (annotated.and_then(trace::from_traceparent))
            .or_else(|| trace::from_traceparent(&ongoing_deletion(change, self.old, objects)?))
            .map_or_else(Context::new, |parent| Context::new().with_remote_span_context(parent));
        // An object is created and deleted once, so a watcher that first sees a later version names the same span.
        let happens_once = action == "deleting" || (action == "added" && written.edited == written.created);
        let version = if happens_once && made.is_some() { "" } else { &metadata.resource_version };
        let context = trace::start_derived(span, &parent, &format!("{}/{version}/{action}", metadata.uid));
        made.inspect(|made| trace::record_wait(&context, trace::WATCHER, *made, *at));
        context.span().end();
        trace::traceparent(&context).unwrap_or_default()
    }

    fn action(&self, change: &Change) -> &'static str {
        let written = self.seen.written;
        match self.old {
            None if self.is_listed && is_deleting(change) => "deleting",
            None if self.is_listed && written.edited > written.created => "changed",
            None => "added",
            Some(_) if change.removed => "removed",
            Some(old) if is_deleting(change) && !is_deleting(old) => "deleting",
            Some(_) => "changed",
        }
    }
}

pub fn micros(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH)
        .map_or(0, |elapsed| elapsed.as_micros().try_into().unwrap_or(0))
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

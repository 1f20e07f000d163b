//! An object on its way into the hub, and as the hub and the backlogs share it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use tailspan_proto::{Change, Encoded, Meta, Object, ObjectKey};
use tailspan_resources::Resource;

use crate::edit_time::WriteTimes;

/// One Kubernetes object, as a source last saw it.
pub struct WatchUpdate {
    pub resource: Resource,
    pub metadata: Meta,
    /// A kind of the resource that is not among these is removed.
    pub objects: Vec<Object>,
    /// The trace context annotation, if this very update changed it.
    pub traceparent: Option<String>,
    /// When the event arrived, before it was normalized.
    pub at: SystemTime,
    pub written: WriteTimes,
}

impl WatchUpdate {
    pub fn gone(resource: Resource, metadata: Meta) -> Self {
        let (at, written) = (SystemTime::now(), WriteTimes::default());
        Self { resource, metadata, objects: Vec::new(), traceparent: None, at, written }
    }
}

/// Backlogs share the keys as well as the values.
pub type Objects = BTreeMap<Arc<ObjectKey>, Stored>;

#[derive(Clone)]
pub struct Stored {
    pub change: Encoded<Change>,
    pub removed: bool,
    pub deleting: bool,
    /// [`WriteTimes::edited`], by which the next update shows whether the API server has dated it.
    pub edited: u32,
}

impl Stored {
    pub fn new(change: &Change) -> Self {
        let deleting = change.object.as_ref().is_some_and(|object| object.meta().deleting);
        Self { change: Encoded::new(change), removed: change.removed, deleting, edited: 0 }
    }
}

//! A change as the hub and the backlogs share it.

use tailspan_proto::{Change, Encoded};

#[derive(Clone)]
pub struct Stored {
    pub change: Encoded<Change>,
    pub removed: bool,
    pub deleting: bool,
}

impl Stored {
    pub fn new(change: &Change) -> Self {
        let deleting = change.object.as_ref().is_some_and(|object| object.meta().deleting);
        Self { change: Encoded::new(change), removed: change.removed, deleting }
    }
}

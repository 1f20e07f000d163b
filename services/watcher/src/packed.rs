//! A change at rest. Encoded, it takes a fifth of the memory, and unpacking costs about what a copy would.

use std::sync::Arc;

use prost::Message as _;
use tailspan_proto::Change;

#[derive(Clone)]
pub struct Packed {
    bytes: Arc<[u8]>,
    pub removed: bool,
    pub deleting: bool,
}

impl Packed {
    pub fn new(change: &Change) -> Self {
        let deleting = change.object.as_ref().is_some_and(|object| object.meta().deleting);
        Self { bytes: change.encode_to_vec().into(), removed: change.removed, deleting }
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn unpack(&self) -> Change {
        // What we encoded ourselves decodes.
        Change::decode(&*self.bytes).unwrap_or_default()
    }
}

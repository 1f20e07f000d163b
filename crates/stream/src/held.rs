//! One object of a view. No plan ever reads most of a large cluster, so an object stays packed until one does.

use std::{
    borrow::Borrow,
    cmp::Ordering,
    sync::{Arc, OnceLock},
};

use tailspan_proto::{Object, ObjectKey, Packed};

/// Compared by its key alone. Clones share the value.
#[derive(Clone, Debug)]
pub(crate) struct Held(Arc<(ObjectKey, Form)>);

#[derive(Debug)]
enum Form {
    Packed(Packed<Object>, OnceLock<Arc<Object>>),
    Unpacked(Arc<Object>),
}

impl Held {
    /// An object that was read before this change will be read again, and is not worth packing.
    pub(crate) fn new(key: &ObjectKey, object: &Object, previous: Option<&Held>) -> Self {
        let form = match previous.and_then(Held::unpacked) {
            Some(_) => Form::Unpacked(tight(object)),
            None => Form::Packed(Packed::new(object), OnceLock::new()),
        };
        Self(Arc::new((key.clone(), form)))
    }

    pub(crate) fn key(&self) -> &ObjectKey {
        &self.0.0
    }

    pub(crate) fn read(&self) -> &Arc<Object> {
        match &self.0.1 {
            Form::Packed(packed, unpacked) => unpacked.get_or_init(|| tight(&packed.unpack())),
            Form::Unpacked(object) => object,
        }
    }

    /// The value, without keeping it unpacked.
    pub(crate) fn peek(&self) -> Arc<Object> {
        match &self.0.1 {
            Form::Packed(packed, unpacked) if unpacked.get().is_none() => Arc::new(packed.unpack()),
            _ => self.read().clone(),
        }
    }

    pub(crate) fn unpacked(&self) -> Option<&Arc<Object>> {
        match &self.0.1 {
            Form::Packed(_, unpacked) => unpacked.get(),
            Form::Unpacked(object) => Some(object),
        }
    }
}

/// Decoding leaves spare room in every list, and a copy has none.
fn tight(object: &Object) -> Arc<Object> {
    Arc::new(object.clone())
}

impl Borrow<ObjectKey> for Held {
    fn borrow(&self) -> &ObjectKey {
        self.key()
    }
}

impl Ord for Held {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(other.key())
    }
}

impl PartialOrd for Held {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Held {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Held {}

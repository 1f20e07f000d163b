//! One object of a view. No plan ever reads most of a large cluster, so an object stays packed until one does.

use std::{
    borrow::Borrow,
    cmp::Ordering,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use tailspan_proto::{Encoded, Object, ObjectKey};

/// Compared by its key alone. Clones share the value.
#[derive(Clone, Debug)]
pub(crate) struct Held(Arc<Forms>);

#[derive(Debug)]
struct Forms {
    key: ObjectKey,
    /// Until the first read.
    packed: Mutex<Option<Encoded<Object>>>,
    unpacked: OnceLock<Arc<Object>>,
}

impl Held {
    /// An object that was read before this change will be read again, and is not worth packing.
    pub(crate) fn new(key: &ObjectKey, object: &Object, previous: Option<&Held>) -> Self {
        let (packed, unpacked) = if previous.is_some_and(Held::was_read) {
            (None, tight(object).into())
        } else {
            (Some(Encoded::new(object)), OnceLock::new())
        };
        Self(Arc::new(Forms { key: key.clone(), packed: packed.into(), unpacked }))
    }

    pub(crate) fn key(&self) -> &ObjectKey {
        &self.0.key
    }

    pub(crate) fn read(&self) -> &Arc<Object> {
        let unpack = || self.packed().take().map(|packed| tight(&packed.unpack())).unwrap_or_default();
        self.0.unpacked.get_or_init(unpack)
    }

    /// The value, without keeping it unpacked.
    pub(crate) fn peek(&self) -> Arc<Object> {
        let unpacked = self.packed().as_ref().map(Encoded::unpack);
        unpacked.map_or_else(|| self.read().clone(), Arc::new)
    }

    pub(crate) fn was_read(&self) -> bool {
        self.0.unpacked.get().is_some()
    }

    fn packed(&self) -> MutexGuard<'_, Option<Encoded<Object>>> {
        self.0.packed.lock().unwrap_or_else(PoisonError::into_inner)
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

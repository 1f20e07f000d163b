//! One object of a view. No plan ever reads most of a large cluster, so an object stays encoded until one does.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use tailspan_proto::{Object, ObjectKey};

use crate::compressed::Compressed;

/// Clones share the value.
#[derive(Clone, Debug)]
pub(crate) struct LazyObject(Arc<Forms>);

#[derive(Debug)]
struct Forms {
    key: ObjectKey,
    /// Dropped at the first read.
    encoded: Mutex<Option<Compressed>>,
    decoded: OnceLock<Arc<Object>>,
}

impl LazyObject {
    /// An object that was read before this change will be read again, and is not worth encoding.
    pub(crate) fn new(key: &ObjectKey, object: &Object, was_read: bool, dictionary: &mut Arc<[u8]>) -> Self {
        let (encoded, decoded) = if was_read {
            (None, tight(object).into())
        } else {
            (Some(Compressed::new(object, dictionary)), OnceLock::new())
        };
        Self(Arc::new(Forms { key: key.clone(), encoded: encoded.into(), decoded }))
    }

    pub(crate) fn key(&self) -> &ObjectKey {
        &self.0.key
    }

    pub(crate) fn read(&self) -> &Arc<Object> {
        let decode = || self.encoded().take().map(|encoded| tight(&encoded.unpack())).unwrap_or_default();
        self.0.decoded.get_or_init(decode)
    }

    /// The value, without keeping it decoded.
    pub(crate) fn peek(&self) -> Arc<Object> {
        let decoded = self.encoded().as_ref().map(Compressed::unpack);
        decoded.map_or_else(|| self.read().clone(), Arc::new)
    }

    pub(crate) fn was_read(&self) -> bool {
        self.0.decoded.get().is_some()
    }

    fn encoded(&self) -> MutexGuard<'_, Option<Compressed>> {
        self.0.encoded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Decoding leaves spare room in every list, and a copy has none.
fn tight(object: &Object) -> Arc<Object> {
    Arc::new(object.clone())
}

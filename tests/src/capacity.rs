//! Limits how many tests use sandboxes at once, so that no number of test threads overloads the machine.

use std::cell::RefCell;
use std::num::NonZero;
use std::sync::{Arc, LazyLock, Weak};
use std::thread::available_parallelism;

use anyhow::Result;
use tokio::sync::{Semaphore, SemaphorePermit};

/// A sandbox mostly waits, and takes about a third of a core.
const SANDBOXES_PER_CORE: u32 = 3;

static CAPACITY: LazyLock<Semaphore> = LazyLock::new(|| {
    Semaphore::new(available_parallelism().map_or(1, NonZero::get) * SANDBOXES_PER_CORE as usize)
});

thread_local! {
    static RESERVED_BY_THIS_TEST: RefCell<Weak<SemaphorePermit<'static>>> = const { RefCell::new(Weak::new()) };
}

pub(crate) type Reservation = Arc<SemaphorePermit<'static>>;

/// Waits for room for a sandbox. A test's second sandbox shares the reservation of its first, as two tests
/// could otherwise wait for each other.
pub(crate) async fn reserve(whole_core: bool) -> Result<Reservation> {
    if let Some(reservation) = RESERVED_BY_THIS_TEST.with_borrow(Weak::upgrade) {
        return Ok(reservation);
    }
    let reservation = Arc::new(CAPACITY.acquire_many(if whole_core { SANDBOXES_PER_CORE } else { 1 }).await?);
    RESERVED_BY_THIS_TEST.set(Arc::downgrade(&reservation));
    Ok(reservation)
}

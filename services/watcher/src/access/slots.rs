//! How many subscriptions each account may hold. Ours never compete with another account for one.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tonic::Status;

use super::accounts::Caller;

const PER_OWN_ACCOUNT: u32 = 100;
const PER_OUTSIDE_ACCOUNT: u32 = 8;
/// Of all outside accounts together, as each subscription has a backlog and is reviewed again and again.
const OUTSIDE: NonZeroU32 = NonZeroU32::new(32).unwrap();
/// Each new subscription takes a snapshot, during which no change is published.
const NEW_OUTSIDE_PER_SECOND: NonZeroU32 = NonZeroU32::new(2).unwrap();

#[derive(Clone, Default)]
struct Counts(Arc<Mutex<HashMap<Caller, u32>>>);

impl Counts {
    fn lock(&self) -> MutexGuard<'_, HashMap<Caller, u32>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Slots {
    counts: Counts,
    new_outside: DefaultDirectRateLimiter,
}

impl Default for Slots {
    fn default() -> Self {
        let quota = Quota::per_second(NEW_OUTSIDE_PER_SECOND).allow_burst(OUTSIDE);
        Self { counts: Counts::default(), new_outside: RateLimiter::direct(quota) }
    }
}

impl Slots {
    pub fn take(&self, caller: Caller) -> Result<Slot, Status> {
        let refuse = |why| Err(Status::resource_exhausted(why));
        let is_outside = |caller: &Caller| matches!(caller, Caller::Outside(_));
        let mut counts = self.counts.lock();
        let most = if is_outside(&caller) { PER_OUTSIDE_ACCOUNT } else { PER_OWN_ACCOUNT };
        if counts.get(&caller) >= Some(&most) {
            return refuse(format!("{} already has {most} subscriptions", caller.name()));
        }
        if is_outside(&caller) {
            let open: u32 = counts.iter().filter(|(it, _)| is_outside(it)).map(|(_, count)| count).sum();
            if open >= OUTSIDE.get() {
                return refuse(format!("outside accounts already have {OUTSIDE} subscriptions"));
            }
            if self.new_outside.check().is_err() {
                return refuse("outside accounts are subscribing too often; wait a second".to_owned());
            }
        }
        *counts.entry(caller.clone()).or_default() += 1;
        Ok(Slot { counts: self.counts.clone(), caller })
    }
}

/// Dropping it frees the slot.
pub struct Slot {
    counts: Counts,
    caller: Caller,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.counts.lock().retain(|caller, count| {
            *count -= u32::from(*caller == self.caller);
            *count > 0
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take_all(slots: &Slots, caller: &Caller) -> Vec<Slot> {
        std::iter::from_fn(|| slots.take(caller.clone()).ok()).collect()
    }

    #[test]
    fn outside_accounts_share_a_limit_that_takes_nothing_from_ours() {
        let slots = Slots::default();
        let held = ["a", "b", "c", "d", "e"].map(|name| take_all(&slots, &Caller::Outside(name.into())));
        assert_eq!(held.each_ref().map(Vec::len), [8, 8, 8, 8, 0]);
        assert_eq!(take_all(&slots, &Caller::Own("nameserver")).len(), 100);
        drop(held);
        assert!(slots.counts.lock().is_empty());
    }

    #[test]
    fn an_outside_account_that_subscribes_in_a_loop_is_slowed_and_ours_are_not() {
        let slots = Slots::default();
        let refusal = |caller: Caller| (0..1000).find_map(|_| slots.take(caller.clone()).err());
        assert!(refusal(Caller::Outside("a".into())).unwrap().message().contains("too often"));
        assert!(refusal(Caller::Own("nameserver")).is_none());
    }
}

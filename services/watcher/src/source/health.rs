//! Whether one watch still follows the cluster, judged by what has happened to it.

use std::time::Duration;

use tokio::time::Instant;

use crate::contact::PATIENCE;

/// The API server may accept a watch and then fail it in the body, so a recovery counts only after this long.
const SETTLING: Duration = Duration::from_secs(1);

/// From best to worst. The texts are causes, for `/readyz`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    Current,
    /// A namespace in which we lack the right. The others are served without it.
    Forbidden,
    Listing(Option<String>),
    Unwatched(String),
}

impl Default for State {
    fn default() -> Self {
        Self::Listing(None)
    }
}

#[derive(Default)]
pub(super) struct Health {
    is_listed: bool,
    outage: Option<Outage>,
}

struct Outage {
    since: Instant,
    cause: String,
    is_forbidden: bool,
    /// When a watch was accepted that has not failed yet.
    accepted: Option<Instant>,
}

impl Health {
    pub(super) fn listed(&mut self) {
        self.is_listed = true;
    }

    pub(super) fn accepted(&mut self, now: Instant) {
        if let Some(outage) = &mut self.outage {
            outage.accepted.get_or_insert(now);
        }
    }

    pub(super) fn failed(&mut self, now: Instant, cause: String, is_forbidden: bool) {
        let earlier = self.outage.take();
        self.outage = Some(Outage {
            since: earlier.as_ref().map_or(now, |outage| outage.since),
            is_forbidden: is_forbidden || earlier.is_some_and(|outage| outage.is_forbidden),
            cause,
            accepted: None,
        });
    }

    pub(super) fn cause(&self) -> Option<&str> {
        self.outage.as_ref().map(|outage| outage.cause.as_str())
    }

    /// Ends an outage that is over. Returns when time alone may next change the state.
    pub(super) fn advance(&mut self, now: Instant) -> Option<Instant> {
        let end = |outage: &Outage| outage.accepted.map(|accepted| accepted + SETTLING);
        self.outage.take_if(|outage| end(outage).is_some_and(|end| end <= now));
        let outage = self.outage.as_ref()?;
        end(outage).into_iter().chain([outage.since + PATIENCE]).filter(|time| *time > now).min()
    }

    pub(super) fn state(&self, now: Instant) -> State {
        match &self.outage {
            Some(outage) if outage.is_forbidden => State::Forbidden,
            _ if !self.is_listed => State::Listing(self.cause().map(str::to_owned)),
            Some(outage) if now >= outage.since + PATIENCE => State::Unwatched(outage.cause.clone()),
            _ => State::Current,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(health: &mut Health, now: Instant) -> State {
        health.advance(now);
        health.state(now)
    }

    fn listed() -> (Health, impl Fn(u64) -> Instant) {
        let start = Instant::now();
        (Health { is_listed: true, outage: None }, move |seconds| start + Duration::from_secs(seconds))
    }

    #[test]
    fn a_watch_that_is_refused_for_fifteen_seconds_is_unwatched_until_one_is_accepted() {
        let (mut health, at) = listed();
        (0..15).for_each(|second| health.failed(at(second), "429".into(), false));
        assert_eq!((health.advance(at(14)), health.state(at(14))), (Some(at(15)), State::Current));
        assert_eq!(state(&mut health, at(15)), State::Unwatched("429".into()));
        health.accepted(at(20));
        assert_eq!(health.advance(at(20)), Some(at(21)));
        assert_eq!(state(&mut health, at(21)), State::Current);
    }

    #[test]
    fn watches_that_fail_as_soon_as_they_are_accepted_are_no_recovery() {
        let (mut health, at) = listed();
        for second in 0..=15 {
            health.accepted(at(second));
            health.advance(at(second));
            health.failed(at(second), "too large".into(), false);
        }
        assert_eq!(state(&mut health, at(15)), State::Unwatched("too large".into()));
    }

    #[test]
    fn failures_far_apart_do_not_add_up() {
        let (mut health, at) = listed();
        for second in [0, 60] {
            health.failed(at(second), "expired".into(), false);
            assert_eq!(state(&mut health, at(second)), State::Current);
            health.accepted(at(second));
            health.advance(at(second + 1));
        }
    }

    #[test]
    fn a_forbidden_namespace_stays_so_until_it_is_watched() {
        let (mut health, at) = (Health::default(), listed().1);
        health.failed(at(0), "403".into(), true);
        health.failed(at(30), "500".into(), false);
        assert_eq!(state(&mut health, at(30)), State::Forbidden);
        health.listed();
        health.accepted(at(31));
        assert_eq!(state(&mut health, at(32)), State::Current);
    }
}

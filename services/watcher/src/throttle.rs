//! Spaces a subscriber's messages during a long burst. Waking for a message costs far more than a change in it.

use std::time::Duration;

use tokio::time::Instant;

/// After a lull, this long's worth of messages go without a pause.
const CREDIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Throttle {
    interval: Duration,
    /// When the messages so far would all have been sent, at one an interval.
    paid_until: Option<Instant>,
}

impl Throttle {
    /// 0 is no limit.
    pub fn new(messages_per_second: u32) -> Self {
        let interval = Duration::from_secs(1).checked_div(messages_per_second).unwrap_or_default();
        Self { interval, paid_until: None }
    }

    pub fn note_message(&mut self, now: Instant) {
        self.paid_until = Some(self.paid_until.map_or(now, |until| until.max(now)) + self.interval);
    }

    /// How long the next message has to wait, if at all.
    pub fn pause(&self, now: Instant) -> Option<Duration> {
        self.paid_until?.checked_duration_since(now + CREDIT).filter(|pause| !pause.is_zero())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends as fast as is allowed, and gives the pause after each message in milliseconds.
    fn pauses<const N: usize>(throttle: &mut Throttle, now: &mut Instant) -> [u128; N] {
        [(); N].map(|()| {
            throttle.note_message(*now);
            let pause = throttle.pause(*now).unwrap_or_default();
            *now += pause;
            pause.as_millis()
        })
    }

    #[test]
    fn only_a_long_burst_is_spaced() {
        let (mut throttle, mut now) = (Throttle::new(4), Instant::now());
        assert_eq!(pauses(&mut throttle, &mut now), [0, 0, 0, 0, 250, 250]);
        now += CREDIT * 60;
        assert_eq!(pauses(&mut throttle, &mut now), [0, 0, 0, 0, 250]);
    }

    #[test]
    fn without_a_limit_nothing_waits() {
        assert_eq!(pauses(&mut Throttle::new(0), &mut Instant::now()), [0; 1000]);
    }
}

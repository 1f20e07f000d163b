//! The time of day. Every duration and deadline is on tokio's clock, which tests can pause.

use jiff::Timestamp;
use tokio::time::Instant;

/// The system's clock by default. Given the time of day at some instant, it follows tokio's clock from there.
#[derive(Clone, Copy, Default)]
pub struct WallClock(pub Option<(Instant, Timestamp)>);

impl WallClock {
    pub fn now(self) -> Timestamp {
        self.0.map_or_else(Timestamp::now, |(instant, time)| time + instant.elapsed())
    }
}

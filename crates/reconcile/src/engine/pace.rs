//! How long a batch rests between runs. A lone change never waits, and a burst shares few runs.

use std::time::Duration;

use tokio::time::Instant;

const LONGEST_REST: Duration = Duration::from_secs(1);
/// A batch that was woken no more often than this is in no burst.
const FEW_CHANGES: usize = 2;
/// In a burst, writing takes at most a quarter of the time.
const REST_PER_WRITE: u32 = 3;
/// Plans that find nothing to do take at most one part in 32 of the time, those of all batches together.
const MOST_DOUBLINGS: u32 = 5;
/// A pause this long ends a series of quiet runs.
const LULL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Pace {
    /// How many changes have woken the batch since its last run began.
    changes: usize,
    /// When the first of them came.
    woken: Option<Instant>,
    is_in_burst: bool,
    quiet_runs: u32,
    not_before: Option<Instant>,
}

/// When the rests after quiet plans end, for all batches.
#[derive(Default)]
pub struct QuietRests(Vec<Instant>);

impl Pace {
    pub fn note_change(&mut self) {
        if self.changes == 0 {
            self.woken = Some(Instant::now());
        }
        self.changes += 1;
    }

    pub fn note_start(&mut self, started: Instant) {
        // Time in the queue is no lull, or a busy loop would plan its batches ever more often.
        let woken = self.woken.take().unwrap_or(started);
        if self.not_before.is_none_or(|end| woken > end + LULL) {
            self.quiet_runs = 0;
        }
        self.is_in_burst = std::mem::take(&mut self.changes) > FEW_CHANGES;
    }

    /// When the rest ends, if it has not by `now`.
    pub fn rest_end(&self, now: Instant) -> Option<Instant> {
        self.not_before.filter(|end| *end > now)
    }

    pub fn rest_after_steps(&mut self, started: Instant, now: Instant) {
        self.quiet_runs = 0;
        self.rest(started, now, if self.is_in_burst { REST_PER_WRITE } else { 0 });
    }

    pub fn rest_after_quiet_plan(&mut self, started: Instant, now: Instant, rests: &mut QuietRests) {
        rests.0.retain(|end| *end > now);
        let batches = u32::try_from(rests.0.len() + 1).unwrap_or(u32::MAX);
        self.rest(started, now, batches.saturating_mul((1 << self.quiet_runs) - 1));
        rests.0.extend(self.not_before);
        self.quiet_runs = MOST_DOUBLINGS.min(self.quiet_runs + 1);
    }

    fn rest(&mut self, started: Instant, now: Instant, times_the_cost: u32) {
        self.not_before = Some(now + LONGEST_REST.min((now - started) * times_the_cost));
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{advance, sleep_until};

    use super::*;

    const COST: Duration = Duration::from_millis(10);

    #[derive(Default)]
    struct Batch {
        pace: Pace,
        rests: QuietRests,
        /// How long each run waits in the queue.
        delay: Duration,
    }

    impl Batch {
        /// Runs as soon as the pace allows, and gives the rest that follows in multiples of the cost.
        async fn run(&mut self, changes: usize, has_steps: bool) -> u128 {
            (0..changes).for_each(|_| self.pace.note_change());
            sleep_until(self.pace.rest_end(Instant::now()).unwrap_or_else(Instant::now) + self.delay).await;
            let started = Instant::now();
            self.pace.note_start(started);
            advance(COST).await;
            let now = Instant::now();
            match has_steps {
                true => self.pace.rest_after_steps(started, now),
                false => self.pace.rest_after_quiet_plan(started, now, &mut self.rests),
            }
            self.pace.rest_end(now).map_or(0, |end| (end - now).as_millis() / COST.as_millis())
        }
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_burst_rests_after_writing() {
        let mut batch = Batch::default();
        for (changes, steps, rest) in
            [(1, true, 0), (0, false, 0), (1, true, 0), (0, false, 0), (50, true, 3)]
        {
            assert_eq!(batch.run(changes, steps).await, rest);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn quiet_plans_thin_out_until_a_lull_however_long_the_queue() {
        for delay in [Duration::ZERO, LULL * 2] {
            let mut batch = Batch { delay, ..Batch::default() };
            for rest in [0, 1, 3, 7, 15, 31, 31] {
                assert_eq!(batch.run(1, false).await, rest);
            }
            advance(LONGEST_REST).await;
            assert_eq!(batch.run(1, false).await, 0);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn batches_that_rest_together_share_the_time_for_quiet_plans() {
        let others = QuietRests(vec![Instant::now() + LONGEST_REST * 10; 2]);
        let mut batch = Batch { rests: others, ..Batch::default() };
        for rest in [0, 3, 9, 21, 45, 93] {
            assert_eq!(batch.run(1, false).await, rest);
        }
    }
}

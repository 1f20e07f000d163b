//! How long a batch rests between runs. A lone change never waits, and a burst shares few runs.

use std::time::Duration;

use tokio::time::Instant;

const LONGEST_REST: Duration = Duration::from_secs(1);
/// A batch that was woken no more often than this is in no burst.
const FEW_CHANGES: usize = 2;
/// In a burst, writing takes at most a quarter of the time.
const REST_PER_WRITE: u32 = 3;
/// Plans that find nothing to do take at most a sixteenth of the time.
const MOST_DOUBLINGS: u32 = 4;
/// A pause this long ends a series of quiet runs.
const LULL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Pace {
    /// How many changes have woken the batch since its last run began.
    changes: usize,
    is_in_burst: bool,
    quiet_runs: u32,
    not_before: Option<Instant>,
}

impl Pace {
    pub fn note_change(&mut self) {
        self.changes += 1;
    }

    pub fn note_start(&mut self) {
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

    pub fn rest_after_quiet_plan(&mut self, started: Instant, now: Instant) {
        if self.not_before.is_none_or(|end| started > end + LULL) {
            self.quiet_runs = 0;
        }
        self.rest(started, now, (1 << self.quiet_runs) - 1);
        self.quiet_runs = MOST_DOUBLINGS.min(self.quiet_runs + 1);
    }

    fn rest(&mut self, started: Instant, now: Instant, times_the_cost: u32) {
        self.not_before = Some(now + LONGEST_REST.min((now - started) * times_the_cost));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COST: Duration = Duration::from_millis(10);

    /// Runs as soon as the pace allows, and gives the rest that follows in multiples of the cost.
    fn run(pace: &mut Pace, now: &mut Instant, changes: usize, has_steps: bool) -> u128 {
        let started = pace.rest_end(*now).unwrap_or(*now);
        (0..changes).for_each(|_| pace.note_change());
        pace.note_start();
        *now = started + COST;
        let rest = if has_steps { Pace::rest_after_steps } else { Pace::rest_after_quiet_plan };
        rest(pace, started, *now);
        pace.rest_end(*now).map_or(0, |end| (end - *now).as_millis() / COST.as_millis())
    }

    #[test]
    fn only_a_burst_rests_after_writing() {
        let (mut pace, mut now) = (Pace::default(), Instant::now());
        let runs = [(1, true), (0, false), (1, true), (0, false), (50, true)];
        assert_eq!(runs.map(|(changes, steps)| run(&mut pace, &mut now, changes, steps)), [0, 0, 0, 0, 3]);
    }

    #[test]
    fn quiet_plans_thin_out_until_a_lull() {
        let (mut pace, mut now) = (Pace::default(), Instant::now());
        assert_eq!([(); 6].map(|()| run(&mut pace, &mut now, 1, false)), [0, 1, 3, 7, 15, 15]);
        now += LONGEST_REST;
        assert_eq!(run(&mut pace, &mut now, 1, false), 0);
    }
}

//! Delays that double.

use std::time::Duration;

/// The delay after `doublings` earlier ones.
pub fn doubled(first: Duration, longest: Duration, doublings: u32) -> Duration {
    first.saturating_mul(2u32.saturating_pow(doublings)).min(longest)
}

/// How many whole delays fit into `elapsed`, and when the next one ends.
pub fn attempts_within(first: Duration, longest: Duration, elapsed: Duration) -> (u32, Duration) {
    let (mut attempts, mut end) = (0, first.max(Duration::from_millis(1)));
    while end <= elapsed {
        attempts += 1;
        end += doubled(first, longest, attempts).max(Duration::from_millis(1));
    }
    (attempts, end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attempts_come_at_doubling_intervals_up_to_the_longest() {
        let seconds = Duration::from_secs;
        let at = |elapsed| attempts_within(seconds(2), seconds(8), seconds(elapsed));
        assert_eq!(
            [at(1), at(2), at(6), at(14), at(22)],
            [(0, 2), (1, 6), (2, 14), (3, 22), (4, 30)].map(|(n, end)| (n, seconds(end)))
        );
    }
}

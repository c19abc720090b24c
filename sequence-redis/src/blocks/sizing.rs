//! How large a block is. A failover skips what is left of it, and each one costs a ledger write.

use std::time::{Duration, Instant};

use super::take::Shortfall;
use crate::tuning::{self, HORIZON_MILLIS, MAX_BLOCK, MIN_BLOCK};

/// How hard this process works the ledger.
#[derive(Debug, Default)]
pub(super) struct Pace {
    /// How long the last reservation took.
    pub(super) took: Duration,
    /// Reservations of all counters, each fading over about a second.
    recent: f64,
    last: Option<Instant>,
}

impl Pace {
    /// Counts a reservation, and answers how many milliseconds its block should last: a second, or
    /// up to ten if the wait for the next is long (`WAITAOF`) or a great many counters are busy.
    pub(super) fn horizon(&mut self, now: Instant) -> i64 {
        let since = self.last.replace(now).map_or(0.0, |last| now.saturating_duration_since(last).as_secs_f64());
        self.recent = self.recent * (-since).exp() + 1.0;
        let busy = tuning::HORIZON_MILLIS_PER_RESERVATION * self.recent as i64;
        (2 * self.took.as_millis() as i64).max(busy).clamp(HORIZON_MILLIS.0, HORIZON_MILLIS.1)
    }
}

/// Room for `count`, and then for `horizon` milliseconds of all processes' traffic. It grows by
/// steps, so that a restart after a short burst skips little.
pub(super) fn block_size(shortfall: &Shortfall, count: i64, limit: i64, horizon: i64) -> i64 {
    let Shortfall { next, end, now, installed_at, installed_from, .. } = *shortfall;
    if end < 0 {
        return count + MIN_BLOCK;
    }
    let used = next.saturating_sub(installed_from).clamp(0, MAX_BLOCK) + count.min(MAX_BLOCK);
    let demand = used * horizon / (now - installed_at).max(tuning::SHORTEST_SAMPLE_MILLIS);
    count + demand.min(limit / tuning::BLOCK_SHARES).clamp(MIN_BLOCK, MAX_BLOCK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_holds_about_a_second_of_traffic() {
        let after = |used, millis| Shortfall { next: used, end: used, now: millis, ..Shortfall::default() };
        assert_eq!(block_size(&Shortfall { end: -1, ..Shortfall::default() }, 500, i64::MAX, 1000), 532);
        assert_eq!(block_size(&after(5000, 500), 0, i64::MAX, 1000), 10_000);
        assert_eq!(block_size(&after(5000, 0), 0, i64::MAX, 1000), 40_000);
        assert_eq!(block_size(&after(5000, 3_600_000), 0, i64::MAX, 1000), MIN_BLOCK);
        assert_eq!(block_size(&after(5000, 500), 0, 9999, 1000), 99);
    }

    #[test]
    fn blocks_last_longer_only_while_the_ledger_is_slow_or_busy() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        assert_eq!(pace.horizon(start), 1000);
        assert_eq!((1..200).map(|_| pace.horizon(start)).last(), Some(5000));
        assert_eq!(pace.horizon(start + Duration::from_secs(5)), 1000);
        pace.took = Duration::from_millis(1500);
        assert_eq!(pace.horizon(start + Duration::from_secs(6)), 3000);
    }
}

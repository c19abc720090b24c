//! This crate's tuning constants and fractions of `sequence.timeout`. No guarantee of uniqueness rests on any of them.

use std::time::Duration;

/// A caller draws for itself while fewer calls than this are in flight. Each such draw is a request of its own, so
/// above this, sharing a request gains more than the change of thread costs.
pub(crate) const HANDFUL: usize = 8;

/// Batches of one counter at a store that [overlaps draws](crate::Store::overlaps_draws). The next batch then waits
/// for a small part of a round trip at most, and a hung store does not get a request for every caller.
pub(crate) const OVERLAPPING_BATCHES: usize = 8;

/// Counters in one request. More would hold up the server for too long, and fewer cost a burst more round trips.
pub(crate) const FULL_REQUEST: usize = 256;

/// Each time this many counters have been added, those not used since the time before are dropped. It bounds the
/// memory for names that are used once.
pub(crate) const SWEEP_EVERY: usize = 1 << 14;

/// The first prefetched block is this small, so that a process that draws little skips little when it ends.
pub(crate) const SMALLEST_PREFETCH: i64 = 32;
/// About a second of the fastest drawing.
pub(crate) const LARGEST_PREFETCH: i64 = 1 << 26;
/// A block is at most this many times the one before, so that a short burst skips little at the next restart.
pub(crate) const PREFETCH_GROWTH: i64 = 4;
/// A block is at most one part in this many of a counter's numbers, so that no process corners a narrow counter.
pub(crate) const PREFETCH_SHARES: i64 = 100;

/// Where `start..=max` holds fewer numbers, each counts, and a prefetched block would waste some.
pub(crate) const FEWEST_TO_PREFETCH: i64 = 1_000_000;

/// A process with thousands of sections compares only so many pairs of them for a warning, and starts without delay.
pub(crate) const PAIRS_FOR_A_WARNING: usize = 200;

/// A busy handle asks this often whether any definition has changed.
pub(crate) const WATCH_EVERY: Duration = Duration::from_secs(2);
/// Its answer holds this long. With one pause on top, that is within the 5 seconds that are promised.
pub(crate) const WATCH_HOLDS: Duration = Duration::from_millis(3500);
/// Every process follows a change within this time.
pub(crate) const ALL_FOLLOW_MILLIS: i64 = 5000;
/// How long prefetched values are given with no look at the clock, and a question that failed is not asked again.
pub(crate) const WATCH_PAUSE: Duration = Duration::from_secs(1);
/// While a change of periods is closing counters, a draw looks this often whether it has ended.
pub(crate) const AWAIT_CHANGE_EVERY: Duration = Duration::from_millis(20);

/// The most rows of an import that go to the store at once. Where each write waits for a disk or a replica, a wave waits once.
pub const WAVE: usize = 8192;
/// The fewest, which any store writes well within the timeout.
pub(crate) const SMALLEST_WAVE: usize = 128;
/// A page of `status` is filled for this long, and is then given short.
pub(crate) const TIME_TO_FILL: Duration = Duration::from_millis(500);
/// Records in one page of a scan: few round trips for a large store, and a few megabytes at most.
pub(crate) const LARGEST_PAGE: usize = 10_000;

/// Records in one page of a scan beside draws, which wait while a page is read.
pub(crate) const GENTLE_PAGE: usize = 2000;
/// A listing reads at most this many of those pages, which hold some thousands of modules.
pub(crate) const PAGES_TO_LIST: usize = 10;
/// It begins no page after this time, so that the server's page opens within a second.
pub(crate) const TIME_TO_LIST: Duration = Duration::from_millis(300);
/// A few screens.
pub(crate) const NAMES_ON_A_PAGE: usize = 50;
/// A survey keeps this many counters of each trouble, and only counts the rest. That is a few megabytes.
pub(crate) const MOST_IN_TROUBLE: usize = 10_000;
/// The share of its numbers from which a counter is near its limit. The log is told there too.
pub(crate) const NEARLY_FULL: f64 = 0.9;
/// How long before `valid_until` an operator is told.
pub(crate) const NOTICE_DAYS: i32 = 30;

/// `doctor` warns of clocks further apart than this. NTP keeps them far closer, and a slow reply can't fake it.
pub(crate) const CLOCKS_APART_MILLIS: i64 = 2000;

/// How long `doctor` reads records, which leaves it time to say that it has not read them all.
pub(crate) fn longest_survey(timeout: Duration) -> Duration {
    timeout / 2
}

/// How long a handle that knows of no definition waits to hear of one, before it goes on as it is.
pub(crate) fn longest_watch(timeout: Duration) -> Duration {
    WATCH_PAUSE.min(timeout / 5)
}

/// Timers fire this much early, which leaves time for callers to wake. A store's deadline is earlier by as much
/// again, so that callers get its account of the cause.
pub(crate) fn margin(timeout: Duration) -> Duration {
    timeout / 20
}

/// A batch holds back its counter's next one no longer than this, or those callers would spend their time waiting for it.
pub(crate) fn longest_turn(timeout: Duration) -> Duration {
    timeout / 10
}

/// A caller who draws for itself gives up with this much time left, to try again in a batch on another connection.
pub(crate) fn kept_for_a_batch(timeout: Duration) -> Duration {
    timeout / 2
}

/// The serials that one line of the journal holds. A page of a history stays small, and a line fits an exported row.
pub(crate) const BYTES_IN_A_LINE: usize = 4096;
/// Lines of the journal that are read or added in one call.
pub(crate) const LINES_AT_ONCE: usize = 2000;
/// Gaps that wait for a journal which is down. Later ones reach only the log.
pub(crate) const MOST_WAITING_GAPS: usize = 100_000;
/// The pause before they are tried again.
pub(crate) const PAUSE_BEFORE_GAPS: Duration = Duration::from_secs(1);
/// How many lines below a number are searched for one that covers it. They seldom lie within each other.
pub(crate) const NEAREST_LINES: usize = 32;
/// `explain` asks the journal about this many readings of one serial.
pub(crate) const MOST_READINGS: usize = 100;
/// Forgetting a gapless module costs its next call a few statements.
pub(crate) const GAPLESS_MODULES_KEPT: usize = 16_384;

/// The counters that a report of `resume` names, of each sort.
pub(crate) const NAMED_BY_RESUME: usize = 20;

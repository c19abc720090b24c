//! The numbers that tune this crate, and the fractions of `sequence.timeout` and of a lease that it uses.

use std::time::Duration;

/// How many ids in one millisecond make a burst. Until then each reads the clock, so light traffic starts no thread.
pub(crate) const BURST: u64 = 4;

/// Within a burst one id in 256 still reads the clock, in case the ticker thread is held up.
pub(crate) const CLOCK_CHECK_MASK: u64 = 255;

/// How many milliseconds without a burst park the ticker thread, so that an idle generator wakes nothing.
pub(crate) const IDLE_MILLIS: u32 = 50;

/// How many ids a batch writes out before it lets other tasks run: a millisecond's worth, in the usual layout.
pub(crate) const YIELD_EVERY: usize = 4096;

/// The most lease records that are read at once: one datacenter's, in the usual layout.
pub(crate) const MAX_READS: usize = 32;

/// How many milliseconds a coarse wall clock may trail a timer by. Windows moves its clock every 16.
pub(crate) const CLOCK_GRAIN: i64 = 25;

/// The least time between two refreshes, so that callers who ask for one can't flood the store.
pub(crate) const MIN_REFRESH_INTERVAL: Duration = Duration::from_millis(5);

/// `doctor` warns a year before the layout runs out, which leaves time to move to another.
pub(crate) const LAYOUT_WARNING_MILLIS: i64 = 365 * 86_400_000;

/// How long a wait of ours may take: inside core's own timer, so that callers learn the cause.
pub(crate) fn own_timeout(timeout: Duration) -> Duration {
    timeout - timeout / 10
}

/// For giving a claim back after opening has failed. The store may be what hangs, and the claim runs out by itself.
pub(crate) fn clean_up_time(timeout: Duration) -> Duration {
    timeout / 20
}

/// Three renewals a lease, so that one failure costs nothing.
pub(crate) fn renewal_interval(lease: Duration) -> Duration {
    lease / 3
}

/// After a failed refresh: several more tries fit in the lease, and a long lease still recovers soon.
pub(crate) fn retry_pause(lease: Duration) -> Duration {
    (lease / 10).min(Duration::from_millis(500))
}

/// Between looks at another process's lease, so that a command that takes turns with it starts soon after it ends.
pub(crate) fn watch_pause(lease: Duration) -> Duration {
    (lease / 20).min(Duration::from_millis(250))
}

/// For the clock to catch up after watching a holder. That may have taken a lease, which is all that opening may wait.
pub(crate) fn wait_after_watching(lease_millis: i64) -> i64 {
    lease_millis / 10
}

/// How far a holder's clock may be ahead of a store that forgets. Leases there end by the store's clock, so this
/// must leave more of a lease than passes between renewals.
pub(crate) fn max_ahead_of_forgetful_store(lease_millis: i64) -> i64 {
    lease_millis / 2
}

/// The clock difference that `doctor` warns of: well before a lease is refused, and more than a time service leaves.
pub(crate) fn clock_warning_millis(refused_millis: i64) -> i64 {
    (refused_millis / 2).min(1000)
}

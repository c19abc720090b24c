//! This crate's tuning constants and fractions of `sequence.timeout`. No guarantee of uniqueness rests on any of them.

use std::time::Duration;

// Blocks.

/// A block's least size, so that a quiet counter seldom needs a confirmed write, and a failover skips little of it.
pub(crate) const MIN_BLOCK: i64 = 32;
/// A few seconds of the fastest drawing.
pub(crate) const MAX_BLOCK: i64 = 1 << 24;
/// A block is at most one part in this many of a counter's numbers, so that a failover can't use up a narrow counter.
pub(crate) const BLOCK_SHARES: i64 = 100;
/// A block should last this many milliseconds: the least while the ledger is quick and idle, and never more than the most.
pub(crate) const HORIZON_MILLIS: (i64, i64) = (1000, 10_000);
/// Each reservation of the last second makes blocks last this much longer, which eases a busy ledger.
pub(crate) const HORIZON_MILLIS_PER_RESERVATION: i64 = 25;
/// Traffic is measured over at least this long, so that blocks grow by steps and a short burst skips little.
pub(crate) const SHORTEST_SAMPLE_MILLIS: i64 = 125;
/// Where no block can be trusted, draws still go by Redis this often, which keeps the ledger's id there.
pub(crate) const REVISIT_REDIS: Duration = Duration::from_secs(1);
/// A refill is cut off this long after its draw's deadline, so that an error with its cause comes first.
pub(crate) const REFILL_GRACE: Duration = Duration::from_millis(10);
/// How many Java keys a process watches for movement. It bounds the memory.
pub(crate) const WATCHED_JAVA_KEYS: usize = 10_000;

// Listing.

/// Keys that Redis looks at in one step of a scan: about a millisecond of its time.
pub(crate) const SCAN_STEP: usize = 1000;
/// Steps that find nothing in one page, so that a page costs Redis a bounded time on any link.
pub(crate) const EMPTY_SCAN_STEPS: usize = 32;
/// Records in one page of a hand-over, which is what an interruption makes the next process read again.
pub(crate) const HANDOVER_PAGE: usize = 10_000;
/// Records that a hand-over copies at once: enough to share the ledger's commits, and few enough to leave it room for draws.
pub(crate) const HANDOVER_AT_ONCE: usize = 1000;

// Connections.

/// The idle time and interval of keepalives, well below the four minutes after which some load balancers forget.
pub(crate) const KEEPALIVE: (Duration, Duration) = (Duration::from_secs(60), Duration::from_secs(10));
/// The first and the longest pause between tries. Short, since callers wait through a failover.
pub(crate) const BACK_OFF: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(64));
/// How often a command that is still unanswered checks whether its primary has been replaced.
pub(crate) const LOOK_AROUND: Duration = Duration::from_millis(250);
/// While in use, the Sentinels are asked this often, so that a deposed primary is left.
pub(crate) const ASK_SENTINELS: Duration = Duration::from_millis(500);
/// After the first Sentinel has answered, one that is down holds up the result no longer than this.
pub(crate) const OTHER_SENTINELS: Duration = Duration::from_millis(100);
/// The least time between two searches for the primaries, however many commands fail.
pub(crate) const BETWEEN_SEARCHES: Duration = Duration::from_millis(50);
/// Keys in one call of a script, and commands in one pipeline. Redis serves nobody else for some ten milliseconds then.
pub(crate) const KEYS_IN_A_SCRIPT: usize = 512;
/// Connections for confirmed writes to one server. Each carries any number of writes, and is blocked while it waits.
pub(crate) const WRITE_CONNECTIONS: usize = 4;
/// A write connection that answered this recently is used untested, which spares a round trip.
pub(crate) const WRITE_CONNECTION_TRUSTED: Duration = Duration::from_secs(1);
/// One `WAIT` lasts this long; then the replicas are counted again, as one may have left.
pub(crate) const ONE_WAIT: Duration = Duration::from_millis(250);
/// Idle connections kept for callers who draw for themselves: one for each that the engine lets do so.
pub(crate) const DIRECT_CONNECTIONS: usize = 8;
/// One of those that lies unused this long is closed at the next call. The server may have closed it already.
pub(crate) const DIRECT_CONNECTION_IDLE: Duration = Duration::from_secs(10);
/// After a failure to make one, so that a server that is short of connections is not asked again and again.
pub(crate) const DIRECT_CONNECTION_RETRY: Duration = Duration::from_secs(60);

// Fractions of the timeout.

/// A whole call. It ends before core's timer, so that callers hear the cause.
pub(crate) fn call(timeout: Duration) -> Duration {
    timeout.mul_f32(0.9)
}

/// Waiting for replicas and the disk, which ends before the call so that the error can name them.
pub(crate) fn confirmation(timeout: Duration) -> Duration {
    timeout.mul_f32(0.8)
}

/// One try. A silent connection is given up early enough to leave time for a new one.
pub(crate) fn one_try(timeout: Duration) -> Duration {
    timeout / 2
}

/// A search for the primaries, which leaves time for a try.
pub(crate) fn search(timeout: Duration) -> Duration {
    timeout.mul_f32(0.4)
}

/// A step that a call can do without or come back to, such as a look at the settings or the steps of one page.
pub(crate) fn side_step(timeout: Duration) -> Duration {
    timeout / 4
}

/// A connection that is silent for this long is suspect. Replacing a sound one costs only a new connection.
pub(crate) fn suspect(timeout: Duration) -> Duration {
    timeout / 10
}

/// How long writes wait to share the connection in use, before they take another.
pub(crate) fn wait_to_share(timeout: Duration) -> Duration {
    suspect(timeout).min(Duration::from_millis(200))
}

/// A replica reports each second. One that has been silent for longer than this would fail a call.
pub(crate) fn silent_replica(timeout: Duration) -> Duration {
    timeout.max(Duration::from_secs(2))
}

/// How long `doctor` watches Java's keys. A busy one moves in far less.
pub(crate) fn watch_java(timeout: Duration) -> Duration {
    side_step(timeout).min(Duration::from_secs(1))
}

//! Every size, pause and share of `sequence.timeout` that was chosen rather than derived, each with its reason.

#![cfg_attr(not(all(feature = "postgres", feature = "mysql")), allow(dead_code))]

use std::time::Duration;

/// Calls per batch. It bounds the size of a statement, and how long its rows stay locked.
pub(crate) const MAX_BATCH: usize = 1000;
/// With two, one batch travels while the server works on the other. More would only make each batch smaller.
pub(crate) const BATCHES_IN_FLIGHT: usize = 2;
/// A full batch gains nothing by waiting, so this many travel in the place of one.
pub(crate) const FULL_BATCHES_FOR_ONE: u32 = 3;

/// The default `pool_size`. It has room for the batches of a burst, and a dozen processes fit in a default server.
pub(crate) const POOL_SIZE: usize = 8;
/// Every connection but one is closed after going unused for this long. Opening one costs several round trips.
pub(crate) const SPARE_LIFETIME: Duration = Duration::from_secs(5);
/// How often spare connections are looked for.
pub(crate) const SPARE_SWEEP: Duration = Duration::from_secs(1);
/// How long a connection is silent before TCP probes it. The default, two hours, is long after firewalls forget it.
pub(crate) const KEEPALIVE: Duration = Duration::from_secs(30);

/// The pause before a second try is short, since a dead connection is the usual cause. Then it doubles.
pub(crate) const FIRST_PAUSE: Duration = Duration::from_millis(1);
/// It stops doubling here, so that a server that is back is soon noticed.
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// Readiness probes write to one of this many rows, so that those of a large fleet don't queue on one lock.
pub(crate) const PROBE_ROWS: u64 = 64;

/// How long a PostgreSQL batch waits for a lock that it can't pass over. Its other rows wait too.
pub(crate) const BATCH_LOCK_WAIT: Duration = Duration::from_millis(50);
/// How long to try to tell PostgreSQL that nobody waits for a statement. A server that is slower than this is hung.
pub(crate) const CANCEL_TIMEOUT: Duration = Duration::from_secs(1);
/// How long a MySQL write waits for a locked row. The server takes no shorter wait.
pub(crate) const MYSQL_LOCK_WAIT_SECONDS: u64 = 1;
/// `doctor` asks for a semisynchronous timeout that an outage is unlikely to reach.
pub(crate) const SEMISYNC_TIMEOUT: Duration = Duration::from_secs(3600);

/// How many writes may wait for locked rows. However many are locked, half the connections stay free for the rest.
pub(crate) fn lock_waiters(pool_size: usize) -> usize {
    pool_size / 2
}

/// The pause before a locked row is tried again. A lock that has lasted long is likely to last longer.
pub(crate) fn lock_pause(waited: Duration) -> Duration {
    (waited / 16).min(Duration::from_millis(50))
}

/// How long a lone PostgreSQL write waits for a locked row. It must end before its connection is given up as silent.
pub(crate) fn lone_lock_wait(timeout: Duration) -> Duration {
    (timeout / 4).clamp(Duration::from_millis(1), Duration::from_secs(1))
}

/// How long a connection from the pool may be silent. A firewall may have forgotten it, so time is left for a new one.
pub(crate) fn longest_silence(timeout: Duration) -> Duration {
    timeout / 2
}

/// How long a host has to itself before the next is asked too. All are asked within half of the timeout.
pub(crate) fn head_start(timeout: Duration, hosts: usize) -> Duration {
    timeout / (2 * hosts as u32)
}

/// How long one address of a PostgreSQL host may take to connect. It must leave time for the next.
pub(crate) fn address_timeout(timeout: Duration) -> Duration {
    timeout / 3
}

/// How long MySQL waits for a table, or for the rest of a transaction: just longer than any caller does.
pub(crate) fn server_patience_seconds(timeout: Duration) -> u64 {
    timeout.as_secs() + 1
}

/// How long a MySQL connection may stay idle. A write sent just as the server closes it has an unknown fate.
pub(crate) fn longest_idle(wait_timeout: Duration) -> Duration {
    wait_timeout * 9 / 10
}

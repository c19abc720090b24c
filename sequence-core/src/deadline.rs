//! `sequence.timeout` limits a draw, or one step of a longer call, so timers are set a little inside it.

use std::time::{Duration, Instant};

use crate::error::error;
use crate::{Error, Result, tuning};

/// When a call that starts now gives up, leaving time for the timer to fire and callers to wake.
pub(crate) fn after(timeout: Duration) -> Instant {
    Instant::now() + (timeout - tuning::margin(timeout))
}

/// When the store should give up: earlier still, so that callers get its account of the cause.
pub(crate) fn for_store(deadline: Instant, timeout: Duration) -> Instant {
    deadline.checked_sub(tuning::margin(timeout)).unwrap_or(deadline)
}

pub(crate) fn missed(timeout: Duration) -> Error {
    error!(
        Unavailable,
        "the store did not answer within sequence.timeout ({timeout:?}); check that it is up and reachable, then try again"
    )
}

/// Each of the call's writes may have been in time, so the store itself has nothing to report.
pub(crate) fn missed_by_a_first_call(timeout: Duration) -> Error {
    error!(
        Unavailable,
        "{}; a module's first call waits for up to three writes, so raise the timeout if they are slow, as Redis's \
         are under appendfsync everysec",
        missed(timeout)
    )
}

pub(crate) async fn until<T>(deadline: Instant, timeout: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout_at(deadline.into(), call).await.unwrap_or_else(|_| Err(missed(timeout)))
}

pub(crate) async fn within<T>(timeout: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    until(after(timeout), timeout, call).await
}

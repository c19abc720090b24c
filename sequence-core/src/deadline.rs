//! `sequence.timeout` is the longest that any call takes, so timers are set a little inside it.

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

pub(crate) async fn until<T>(deadline: Instant, timeout: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout_at(deadline.into(), call).await.unwrap_or_else(|_| Err(missed(timeout)))
}

pub(crate) async fn within<T>(timeout: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    until(after(timeout), timeout, call).await
}

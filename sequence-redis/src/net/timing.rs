//! Pauses between tries, and limits on one.

use std::time::{Duration, Instant};

use super::fault::Fault;
use crate::tuning::BACK_OFF;

/// Sleeps before another try, longer each time; `false` if the deadline leaves no room for one.
pub(crate) async fn back_off(pause: &mut Duration, deadline: Instant) -> bool {
    if Instant::now() + *pause * 2 >= deadline {
        return false;
    }
    if !pause.is_zero() {
        tokio::time::sleep(pause.mul_f32(0.5 + fastrand::f32())).await;
    }
    *pause = (*pause * 2).clamp(BACK_OFF.0, BACK_OFF.1);
    true
}

pub(super) async fn within<T>(
    limit: Duration,
    server: &str,
    call: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    tokio::time::timeout(limit, call)
        .await
        .unwrap_or_else(|_| Err(Fault::Unsure(format!("{server}: no answer in time"))))
}

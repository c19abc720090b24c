//! Polling for a condition, with a deadline.

use std::time::{Duration, Instant};

/// How long a condition may take to come true. Generous, because only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(60);

const INTERVAL: Duration = Duration::from_millis(10);

/// Blocks until `probe` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(INTERVAL);
    }
}

/// Blocks until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Like [`wait_for`], without blocking the runtime: `eventually("a number", async || draw().await.ok()).await`.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = probe().await {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(INTERVAL).await;
    }
}

/// Runs a call that waits for other processes to hear of it, while `clock` goes a hundred times too fast.
pub async fn as_time_passes<T>(clock: &sequence_core::testing::ManualClock, call: impl Future<Output = T>) -> T {
    let hurry = async {
        loop {
            tokio::time::sleep(Duration::from_millis(10)).await;
            clock.step(1000);
        }
    };
    tokio::select! {
        answer = call => answer,
        never = hurry => never,
    }
}

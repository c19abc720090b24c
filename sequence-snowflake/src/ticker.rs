//! The thread that lets a burst skip the clock: each millisecond, it sends one caller to read it.
//!
//! It publishes no time of its own, so it has none to go stale while it is parked.
//! Uniqueness never rests on it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::last_id::LastId;
use crate::tuning::IDLE_MILLIS;

/// Starts its thread at the first burst, and ends it when dropped.
#[derive(Debug)]
pub(crate) struct Ticker {
    shared: Arc<Shared>,
    /// `None` inside if the system gave no thread.
    thread: OnceLock<Option<Thread>>,
}

#[derive(Debug)]
struct Shared {
    last_id: Arc<LastId>,
    parked: AtomicBool,
    dropped: AtomicBool,
}

impl Ticker {
    pub(crate) fn new(last_id: Arc<LastId>) -> Self {
        let shared = Shared { last_id, parked: AtomicBool::new(false), dropped: AtomicBool::new(false) };
        Self { shared: Arc::new(shared), thread: OnceLock::new() }
    }

    /// Sees to it that the last id stops being fresh. Call it after making it so.
    pub(crate) fn wake(&self) {
        let spawn = || {
            let shared = self.shared.clone();
            let spawned = thread::Builder::new().name("snowflake-tick".to_owned()).spawn(move || shared.run());
            spawned.map(|handle| handle.thread().clone()).ok()
        };
        match self.thread.get_or_init(spawn) {
            Some(thread) if self.shared.parked.load(Ordering::SeqCst) => thread.unpark(),
            Some(_) => {}
            None => _ = self.shared.last_id.expire(),
        }
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.shared.dropped.store(true, Ordering::SeqCst);
        // Another generator may share the last id, and this thread will no longer expire it.
        self.shared.last_id.expire();
        if let Some(Some(thread)) = self.thread.get() {
            thread.unpark();
        }
    }
}

impl Shared {
    fn run(&self) {
        let mut idle = 0;
        while !self.dropped.load(Ordering::SeqCst) {
            if idle < IDLE_MILLIS {
                thread::sleep(rest_of_millisecond());
                idle = if self.last_id.expire() { 0 } else { idle + 1 };
                continue;
            }
            // Whoever makes the last id fresh after this last look sees the flag.
            self.parked.store(true, Ordering::SeqCst);
            if !self.last_id.expire() {
                thread::park();
            }
            self.parked.store(false, Ordering::SeqCst);
            idle = 0;
        }
    }
}

/// How long until the system's clock shows its next millisecond.
pub(crate) fn rest_of_millisecond() -> Duration {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Duration::from_nanos(u64::from(1_000_000 - now.subsec_nanos() % 1_000_000))
}

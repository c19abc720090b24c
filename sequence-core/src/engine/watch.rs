//! Whether any definition has changed. One record says so for the whole store.
//!
//! A call that finds the last reading ageing has the record read in the background, so a busy handle never waits for
//! it. After a pause, the call itself has it read. An idle handle reads nothing.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use super::counter::first_time;
use crate::store::definition;
use crate::tuning::{WATCH_EVERY, WATCH_HOLDS, WATCH_PAUSE, longest_watch};
use crate::{Background, Clock, Result, Store, deadline};

pub(super) struct Watch {
    store: Arc<dyn Store>,
    timeout: Duration,
    clock: Clock,
    opened: Instant,
    generation: AtomicI64,
    has_definitions: AtomicBool,
    /// When the last reading began, by [`time`](Self::time).
    read_at: AtomicI64,
    is_reading_ahead: AtomicBool,
    /// See [`has_nothing_to_follow`](Self::has_nothing_to_follow).
    is_vouched_for: AtomicBool,
    turn: Mutex<()>,
}

impl Watch {
    pub(super) fn new(store: Arc<dyn Store>, timeout: Duration, clock: Clock) -> Arc<Self> {
        Arc::new(Self {
            store,
            timeout,
            clock,
            opened: Instant::now(),
            generation: AtomicI64::new(0),
            has_definitions: AtomicBool::new(false),
            read_at: AtomicI64::new(i64::MIN),
            is_reading_ahead: AtomicBool::new(false),
            is_vouched_for: AtomicBool::new(false),
            turn: Mutex::new(()),
        })
    }

    #[inline]
    pub(super) fn generation(&self) -> i64 {
        self.generation.load(Acquire)
    }

    #[inline]
    pub(super) fn has_definitions(&self) -> bool {
        self.has_definitions.load(Acquire)
    }

    /// For one that was found before it was announced.
    pub(super) fn found_a_definition(&self) {
        self.has_definitions.store(true, Release);
    }

    #[inline]
    pub(super) fn is_fresh(&self, now: i64) -> bool {
        self.age(now) < WATCH_HOLDS
    }

    /// Whether the settings are known to be all that counts. It is for prefetched values, which are given in less time
    /// than a clock is read in.
    #[inline]
    pub(super) fn has_nothing_to_follow(&self) -> bool {
        self.is_vouched_for.load(Relaxed) && !self.has_definitions()
    }

    /// For a call that found the reading fresh at `now`, and has drawn: starts the next reading if one is due. If it
    /// `vouches`, other calls may rely on this one for a while.
    #[inline]
    pub(super) fn keep_fresh(self: &Arc<Self>, now: i64, vouches: bool, background: &Background) {
        if (WATCH_EVERY..WATCH_HOLDS).contains(&self.age(now)) && first_time(&self.is_reading_ahead) {
            background.spawn(self.clone().read_ahead());
        }
        if vouches && !self.has_definitions() && first_time(&self.is_vouched_for) {
            let watch = Arc::downgrade(self);
            background.spawn(async move {
                tokio::time::sleep(WATCH_PAUSE).await;
                watch.upgrade().inspect(|watch| watch.is_vouched_for.store(false, Relaxed));
            });
        }
    }

    /// A handle that knows of no definition goes on without an answer, so that its blocks last through an outage.
    pub(super) async fn refresh_if_older(&self, age: Duration) -> Result<()> {
        let is_due = || self.age(self.clock.now_millis()) >= age;
        if !is_due() {
            return Ok(());
        }
        let _turn = self.turn.lock().await;
        if !is_due() {
            return Ok(());
        }
        if self.has_definitions() {
            return self.read(self.timeout).await;
        }
        if self.read(longest_watch(self.timeout)).await.is_err() {
            self.read_at.store(self.time(self.clock.now_millis()), Release);
        }
        Ok(())
    }

    pub(super) async fn read(&self, patience: Duration) -> Result<()> {
        let began = self.time(self.clock.now_millis());
        let answer = tokio::time::timeout(patience, definition::generation(&*self.store)).await;
        let generation = answer.unwrap_or_else(|_| Err(deadline::missed(self.timeout)))?;
        self.generation.store(generation, Release);
        self.has_definitions.fetch_or(generation != 0, Release);
        self.read_at.store(began, Release);
        Ok(())
    }

    async fn read_ahead(self: Arc<Self>) {
        // If it fails, the reading runs out, and the callers then get the error.
        if self.refresh_if_older(WATCH_EVERY).await.is_err() {
            tokio::time::sleep(WATCH_PAUSE).await;
        }
        self.is_reading_ahead.store(false, Relaxed);
    }

    /// A reading from the future is as good as none.
    #[inline]
    fn age(&self, now: i64) -> Duration {
        let millis = self.time(now).saturating_sub(self.read_at.load(Acquire));
        u64::try_from(millis).map_or(Duration::MAX, Duration::from_millis)
    }

    /// The clock's reading. Time passes on one that stands still, too.
    #[inline]
    fn time(&self, now: i64) -> i64 {
        if self.clock.is_system() { now } else { now.saturating_add(self.opened.elapsed().as_millis() as i64) }
    }
}

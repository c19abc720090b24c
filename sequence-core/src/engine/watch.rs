//! Whether anything has changed that a running process must follow: a definition, or the store's [`Limits`].
//!
//! A call that finds the last reading ageing has the store read in the background, so a busy handle never waits for
//! it. After a pause, the call itself has it read. An idle handle reads nothing.
//!
//! A *doubt* ends a reading at once, and a number that was drawn meanwhile is handed out only after the next. A new
//! connection is one, under `on_restore = refuse`. So is an opening so slow that its counter may have been deleted since.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;

use super::counter::first_time;
use crate::error::error;
use crate::store::{Identity, Limits, Marks, definition};
use crate::tuning::{WATCH_EVERY, WATCH_HOLDS, WATCH_PAUSE, longest_watch};
use crate::{Background, Clock, Context, Error, OnRestore, Result, Store, deadline, lock};

pub(super) struct Watch {
    store: Arc<dyn Store>,
    timeout: Duration,
    clock: Clock,
    pub(super) looks_for_restores: bool,
    opened: Instant,
    generation: AtomicI64,
    has_definitions: AtomicBool,
    /// When the last reading began, by [`time`](Self::time).
    read_at: AtomicI64,
    last: Mutex<Reading>,
    /// Whether that reading has a refusal.
    is_stopped: AtomicBool,
    /// Goes up when the limits change, after `start_anew` has been called.
    era: AtomicU64,
    start_anew: Box<dyn Fn() + Send + Sync>,
    slow_openings: AtomicU64,
    /// How many doubts there had been when the last reading began.
    doubts_ended: AtomicU64,
    is_reading_ahead: AtomicBool,
    /// See [`has_nothing_to_follow`](Self::has_nothing_to_follow).
    is_vouched_for: AtomicBool,
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Reading {
    began: Option<Instant>,
    limits: Limits,
    /// Why no draw may be made.
    refusal: Option<Error>,
}

impl Watch {
    /// `start_anew` drops prefetched numbers, and has each counter opened again.
    pub(super) fn new(
        store: Arc<dyn Store>,
        context: &Context,
        start_anew: impl Fn() + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            store,
            timeout: context.timeout(),
            clock: context.clock().clone(),
            looks_for_restores: context.on_restore == OnRestore::Refuse,
            opened: Instant::now(),
            generation: AtomicI64::new(0),
            has_definitions: AtomicBool::new(false),
            read_at: AtomicI64::new(i64::MIN),
            last: Mutex::default(),
            is_stopped: AtomicBool::new(false),
            era: AtomicU64::new(0),
            start_anew: Box::new(start_anew),
            slow_openings: AtomicU64::new(0),
            doubts_ended: AtomicU64::new(0),
            is_reading_ahead: AtomicBool::new(false),
            is_vouched_for: AtomicBool::new(false),
            turn: tokio::sync::Mutex::new(()),
        })
    }

    #[inline]
    pub(super) fn generation(&self) -> i64 {
        self.generation.load(Acquire)
    }

    #[inline]
    pub(super) fn era(&self) -> u64 {
        self.era.load(Acquire)
    }

    pub(super) fn limits(&self) -> Limits {
        lock(&self.last).limits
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
        self.age(now) < WATCH_HOLDS && self.is_clear()
    }

    /// Whether there is neither a refusal nor a doubt.
    #[inline]
    pub(super) fn is_clear(&self) -> bool {
        !self.is_stopped() && self.doubts() == self.doubts_ended.load(Acquire)
    }

    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        self.is_stopped.load(Acquire)
    }

    /// Fails if the last reading found that no draw may be made.
    pub(super) fn check(&self) -> Result<()> {
        lock(&self.last).refusal.clone().map_or(Ok(()), Err)
    }

    #[inline]
    fn doubts(&self) -> u64 {
        self.slow_openings.load(Acquire) + if self.looks_for_restores { self.store.connections_made() } else { 0 }
    }

    /// For an opening that has its numbers, and read the store that long ago.
    pub(super) fn doubt_if_slow(&self, took: Duration) {
        if took >= WATCH_HOLDS {
            self.slow_openings.fetch_add(1, Release);
            self.is_vouched_for.store(false, Relaxed);
        }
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
        if vouches && !self.has_definitions() && !self.looks_for_restores && first_time(&self.is_vouched_for) {
            let watch = Arc::downgrade(self);
            background.spawn(async move {
                tokio::time::sleep(WATCH_PAUSE).await;
                watch.upgrade().inspect(|watch| watch.is_vouched_for.store(false, Relaxed));
            });
        }
    }

    /// A handle with nothing to follow goes on without an answer, so that its blocks last through an outage.
    pub(super) async fn refresh_if_older(&self, age: Duration) -> Result<()> {
        let (asked, is_due) = (Instant::now(), || self.age(self.clock.now_millis()) >= age || !self.is_clear());
        if !is_due() {
            return Ok(());
        }
        let _turn = self.turn.lock().await;
        if !is_due() || lock(&self.last).began > Some(asked) {
            return Ok(());
        }
        if self.has_definitions() || self.looks_for_restores || !self.is_clear() {
            return self.read(self.timeout).await;
        }
        if self.read(longest_watch(self.timeout)).await.is_err() {
            self.read_at.store(self.time(self.clock.now_millis()), Release);
        }
        Ok(())
    }

    pub(super) async fn read(&self, patience: Duration) -> Result<()> {
        let (began, read_at, doubts) = (Instant::now(), self.time(self.clock.now_millis()), self.doubts());
        let read = async { tokio::try_join!(definition::generation(&*self.store), self.read_limits()) };
        let answer = tokio::time::timeout(patience, read).await;
        let (generation, (limits, refusal)) = answer.unwrap_or_else(|_| Err(deadline::missed(self.timeout)))?;
        let mut last = lock(&self.last);
        if last.began > Some(began) {
            return Ok(());
        }
        self.is_stopped.store(refusal.is_some(), Release);
        if limits != last.limits {
            self.is_vouched_for.store(false, Relaxed);
            (self.start_anew)();
            self.era.fetch_add(1, Release);
        }
        *last = Reading { began: Some(began), limits, refusal };
        self.generation.store(generation, Release);
        self.has_definitions.fetch_or(generation != 0, Release);
        self.doubts_ended.store(doubts, Release);
        self.read_at.store(read_at, Release);
        Ok(())
    }

    /// Fences a store that has been restored. Answers its limits, and why no draw may be made.
    async fn read_limits(&self) -> Result<(Limits, Option<Error>)> {
        let (store, key) = (&*self.store, Identity::key());
        let marks = OptionFuture::from(self.looks_for_restores.then(|| Marks::read(store)));
        let (record, marks) = tokio::join!(store.get(&key), marks);
        let (label, marks) = (record?.map(|record| record.label).unwrap_or_default(), marks.transpose()?);
        let mut limits = Limits::read(&label);
        match marks.filter(|_| limits.fenced.is_none()).map(|marks| (marks.are_new_to(&label), marks)) {
            Some((None, _)) => return Ok((limits, Some(lacks_marks()))),
            Some((Some(true), marks)) => {
                tracing::warn!("the store has been restored, or has failed over, so it is now fenced");
                limits = Identity::fence_if_restored(store, &self.clock, &marks).await?.map_or(limits, |it| it.limits);
            }
            _ => {}
        }
        Ok((limits, limits.check_not_fenced().err()))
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
    pub(super) fn time(&self, now: i64) -> i64 {
        if self.clock.is_system() { now } else { now.saturating_add(self.opened.elapsed().as_millis() as i64) }
    }
}

pub(super) fn lacks_marks() -> Error {
    error!(
        DataLost,
        "sequence.on_restore is refuse, and the store has no record to compare itself with; if the setting or the \
         store is new, run `sequence init`; if it has been restored, run `fence` and then `resume`; if it has been \
         emptied, do the same with a margin above the highest number ever issued"
    )
}

//! Ids from the last id and a clock. Nothing here waits or asks a store.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use sequence_core::{Clock, Error};

use crate::checked::CheckedConfig;
use crate::last_id::LastId;
use crate::layout::Layout;
use crate::step::{Blocked, IdRange, Request, Stepper};
use crate::ticker::Ticker;
use crate::tuning::{BURST, CLOCK_CHECK_MASK};

/// Why a call has no id.
#[derive(Debug)]
pub(crate) enum NoId {
    /// There is room again when the clock moves.
    MillisecondFull,
    /// No lease covers the present.
    NoLease,
    /// Waiting won't help.
    Failed(Error),
}

#[derive(Debug)]
pub(crate) struct Generator {
    pub(crate) last_id: Arc<LastId>,
    /// For [`LastId::take_fresh`]; 0 once closed, so that the fast path needs no other check.
    check_mask: AtomicU64,
    pub(crate) clock: Clock,
    layout: Layout,
    stepper: Stepper,
    spread: bool,
    ticker: Ticker,
    created: Instant,
    /// When ids last moved further ahead of the clock, in milliseconds since `created`, plus 1.
    ran_ahead_at: AtomicU64,
    /// Whether the clock's present step back has been logged.
    warned: AtomicBool,
}

impl Generator {
    pub(crate) fn new(last_id: Arc<LastId>, config: &CheckedConfig, clock: Clock) -> Self {
        let stepper = config.stepper();
        Self {
            ticker: Ticker::new(last_id.clone()),
            last_id,
            check_mask: AtomicU64::new(CLOCK_CHECK_MASK & stepper.sequence_mask),
            clock,
            layout: config.layout,
            stepper,
            spread: config.spread,
            created: Instant::now(),
            ran_ahead_at: AtomicU64::new(0),
            warned: AtomicBool::new(false),
        }
    }

    /// Refuses every later call, and says whether it was open.
    pub(crate) fn close(&self) -> bool {
        self.check_mask.swap(0, Ordering::SeqCst) != 0
    }

    /// The present tick; below 0 before the epoch.
    #[inline]
    pub(crate) fn now(&self) -> i64 {
        self.clock.now_millis().saturating_sub(self.layout.epoch)
    }

    /// The request of a call that has not waited yet. Only this one is spread: a call that had to
    /// wait is in heavy traffic, where the low bits are even anyway and the whole millisecond is needed.
    pub(crate) fn first_request(&self) -> Request {
        Request { spread: self.spread, ..Request::ONE }
    }

    /// The next id of a burst, with no look at the clock; `None` outside one.
    #[inline]
    pub(crate) fn take_in_burst(&self) -> Option<u64> {
        self.last_id.take_fresh(self.check_mask.load(Ordering::Relaxed))
    }

    /// The next id, if it needs no waiting.
    #[inline]
    pub(crate) fn try_take(&self) -> Option<u64> {
        self.take_in_burst().or_else(|| self.try_take_by_clock())
    }

    /// Out of line, which keeps the path of a burst short.
    #[inline(never)]
    fn try_take_by_clock(&self) -> Option<u64> {
        self.take(self.first_request()).ok().map(|ids| ids.first)
    }

    /// The next ids, by the clock.
    pub(crate) fn take(&self, mut request: Request) -> Result<IdRange, NoId> {
        self.refuse_if_closed()?;
        loop {
            match self.last_id.take(&self.stepper, request, || self.now(), |ids| self.is_burst(ids)) {
                Ok(ids) => {
                    if self.is_burst(&ids) {
                        self.ticker.wake();
                    }
                    self.warn_once_if_ahead(ids.lead);
                    return Ok(ids);
                }
                Err(Blocked::TickFullAheadOfClock) if self.may_run_ahead() => request.run_ahead = true,
                Err(blocked) => return Err(self.explain(blocked)),
            }
        }
    }

    /// Whether [`take`](Self::take) would give an id, without taking one.
    pub(crate) fn check(&self) -> Result<(), NoId> {
        self.refuse_if_closed()?;
        let request = Request { run_ahead: true, ..Request::ONE };
        self.last_id.peek(&self.stepper, request, || self.now()).map(drop).map_err(|blocked| self.explain(blocked))
    }

    fn refuse_if_closed(&self) -> Result<(), NoId> {
        match self.check_mask.load(Ordering::Acquire) {
            0 => Err(NoId::Failed(error!(Closed, "this Snowflake generator has been shut down; open a new one"))),
            _ => Ok(()),
        }
    }

    /// A clock that a test sets has no bursts: it is read for every id, so that its steps show at once.
    fn is_burst(&self, ids: &IdRange) -> bool {
        let start = if self.spread { self.stepper.scatter(self.stepper.tick_of(ids.first)) } else { 0 };
        ids.first == ids.last
            && ids.lead >= 0
            && (ids.first & self.stepper.sequence_mask).wrapping_sub(start) >= BURST
            && self.clock.is_system()
    }

    /// After the clock steps back, ids move on by one tick for each millisecond that really
    /// passes. So they are never further ahead of the clock than that step put them.
    fn may_run_ahead(&self) -> bool {
        let now = self.created.elapsed().as_millis() as u64 + 1;
        self.ran_ahead_at.fetch_max(now, Ordering::Relaxed) < now
    }

    fn warn_once_if_ahead(&self, lead: i64) {
        let ahead = lead > 0;
        // Read first, so that the usual call writes nothing.
        let changed =
            self.warned.load(Ordering::Relaxed) != ahead && self.warned.swap(ahead, Ordering::Relaxed) != ahead;
        if changed && ahead {
            tracing::warn!(
                millis = lead,
                "the clock is behind the last Snowflake id; ids run ahead until it catches up"
            );
        }
    }

    #[cold]
    fn explain(&self, blocked: Blocked) -> NoId {
        match blocked {
            Blocked::TickFull | Blocked::TickFullAheadOfClock => NoId::MillisecondFull,
            Blocked::ClockBehind(millis) => NoId::Failed(clock_behind(millis, self.stepper.max_lead)),
            Blocked::TickNotAllowed if self.layout_has_run_out() => NoId::Failed(self.layout.run_out()),
            Blocked::TickNotAllowed => NoId::NoLease,
        }
    }

    fn layout_has_run_out(&self) -> bool {
        let last_tick = self.layout.last_tick();
        self.now() > last_tick || self.last_id.get().is_some_and(|id| self.stepper.tick_of(id) == last_tick)
    }
}

pub(crate) fn clock_behind(millis: i64, allowed: i64) -> Error {
    error!(
        ClockSkew,
        "the clock is {millis} ms behind the last time that this Snowflake worker may have used, and \
         sequence.snowflake.max_clock_rollback allows {allowed} ms; set the clock right, or wait until it catches up"
    )
}

//! Ids from the word and a clock. Nothing here waits or asks a store.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use sequence_core::{Clock, Error};

use crate::Layout;
use crate::step::{Ask, Run, Shape, Stall};
use crate::terms::Terms;
use crate::ticker::Ticker;
use crate::word::Word;

/// How many ids in one millisecond make a burst. Until then, each reads the clock.
const BURST: u64 = 4;

/// Within a burst one id in 256 still reads the clock, in case the ticker is held up.
const STRIDE: u64 = 255;

/// Why a call has no id yet.
#[derive(Debug)]
pub(crate) enum Wait {
    /// The millisecond is full.
    Clock,
    /// No lease covers the present.
    Lease,
    /// Waiting won't help.
    Failed(Error),
}

#[derive(Debug)]
pub(crate) struct Generator {
    pub(crate) word: Arc<Word>,
    /// For [`Word::take_fresh`]; 0 once closed, so that the fast path needs no other check.
    pub(crate) stride: AtomicU64,
    pub(crate) clock: Clock,
    layout: Layout,
    shape: Shape,
    spread: bool,
    ticker: Ticker,
    born: Instant,
    /// When a tick was last borrowed, in milliseconds since `born`, plus 1.
    borrowed: AtomicU64,
    /// Whether the present rollback has been logged.
    warned: AtomicBool,
}

impl Generator {
    pub(crate) fn new(word: Arc<Word>, terms: &Terms, clock: Clock) -> Self {
        let shape = terms.shape();
        Self {
            ticker: Ticker::new(word.clone()),
            word,
            stride: AtomicU64::new(STRIDE & shape.sequence_mask),
            clock,
            layout: terms.layout,
            shape,
            spread: terms.spread,
            born: Instant::now(),
            borrowed: AtomicU64::new(0),
            warned: AtomicBool::new(false),
        }
    }

    /// Refuses every later call, and says whether it was open.
    pub(crate) fn close(&self) -> bool {
        self.stride.swap(0, Ordering::SeqCst) != 0
    }

    /// The present tick; below 0 before the epoch.
    #[inline]
    pub(crate) fn now(&self) -> i64 {
        self.clock.now_millis().saturating_sub(self.layout.epoch)
    }

    /// The ask of a call that has not waited yet. One that has is in heavy traffic, where
    /// the low bits are even anyway, and needs the whole of its millisecond.
    pub(crate) fn first_ask(&self) -> Ask {
        Ask { spread: self.spread, ..Ask::ONE }
    }

    /// The next ids, by the clock.
    pub(crate) fn take(&self, mut ask: Ask) -> Result<Run, Wait> {
        self.refuse_if_closed()?;
        loop {
            match self.word.take(&self.shape, ask, || self.now(), |run| self.is_burst(run)) {
                Ok(run) => {
                    if self.is_burst(&run) {
                        self.ticker.wake();
                    }
                    self.report_lead(run.lead);
                    return Ok(run);
                }
                Err(Stall::FullAhead) if self.may_borrow() => ask.borrow = true,
                Err(stall) => return Err(self.explain(stall)),
            }
        }
    }

    /// Whether [`take`](Self::take) would give an id, without taking one.
    pub(crate) fn check(&self) -> Result<(), Wait> {
        self.refuse_if_closed()?;
        let ask = Ask { borrow: true, ..Ask::ONE };
        self.word.peek(&self.shape, ask, || self.now()).map(drop).map_err(|stall| self.explain(stall))
    }

    fn refuse_if_closed(&self) -> Result<(), Wait> {
        match self.stride.load(Ordering::Acquire) {
            0 => Err(Wait::Failed(error!(Closed, "this Snowflake generator has been shut down; open a new one"))),
            _ => Ok(()),
        }
    }

    /// A clock that a test sets is read for every id, so that its steps show at once.
    fn is_burst(&self, run: &Run) -> bool {
        let start = if self.spread { self.shape.scatter(self.shape.tick_of(run.first)) } else { 0 };
        run.first == run.last
            && run.lead >= 0
            && (run.first & self.shape.sequence_mask).wrapping_sub(start) >= BURST
            && self.clock.is_system()
    }

    /// One tick for each millisecond that really passes, so that the lead never outgrows the step.
    fn may_borrow(&self) -> bool {
        let now = self.born.elapsed().as_millis() as u64 + 1;
        self.borrowed.fetch_max(now, Ordering::Relaxed) < now
    }

    fn report_lead(&self, lead: i64) {
        let behind = lead > 0;
        if self.warned.load(Ordering::Relaxed) != behind && !self.warned.swap(behind, Ordering::Relaxed) && behind {
            tracing::warn!(
                millis = lead,
                "the clock is behind the last Snowflake id; ids run ahead until it catches up"
            );
        }
    }

    #[cold]
    fn explain(&self, stall: Stall) -> Wait {
        let last_tick = self.layout.last_tick();
        match stall {
            Stall::Full | Stall::FullAhead => Wait::Clock,
            Stall::Behind(millis) => Wait::Failed(behind(millis, self.shape.max_lead)),
            Stall::Ungranted
                if self.now() > last_tick || self.word.last().is_some_and(|id| self.shape.tick_of(id) == last_tick) =>
            {
                Wait::Failed(self.layout.run_out())
            }
            Stall::Ungranted => Wait::Lease,
        }
    }
}

pub(crate) fn behind(millis: i64, allowed: i64) -> Error {
    error!(
        ClockSkew,
        "the clock is {millis} ms behind the last time that this Snowflake worker may have used, and \
         sequence.snowflake.max_clock_rollback allows {allowed} ms; set the clock right, or wait until it catches up"
    )
}

//! The one atomic word around the step: the last id, with a flag in its sign bit.
//!
//! Every id is won by a compare-and-swap on the word, so none is given twice, and none is
//! given once [`Word::stop`] has read the last one.

use super::atomic::{AtomicI64, AtomicU64, Ordering};
use super::step::{Ask, Run, Shape, Stall};

/// Set while the last id's tick was checked against the clock less than a millisecond ago.
const FRESH: u64 = 1 << 63;

/// No id is 0, since a started word begins at the end of a tick.
const STOPPED: u64 = 0;

/// On a cache line of its own, so that busy threads slow no reader of its neighbours.
#[derive(Debug)]
#[repr(align(128))]
pub(crate) struct Word {
    last: AtomicU64,
    /// The last tick granted.
    until: AtomicI64,
}

impl Word {
    pub(crate) fn stopped() -> Self {
        Self { last: AtomicU64::new(STOPPED), until: AtomicI64::new(-1) }
    }

    /// Grants the ids above `floor`, up to the tick `until`. The word must be stopped.
    pub(crate) fn start(&self, floor: u64, until: i64) {
        // In this order: whoever sees the new worker id sees its grant.
        self.until.store(until, Ordering::Release);
        self.last.store(floor, Ordering::Release);
    }

    pub(crate) fn extend(&self, until: i64) {
        self.until.store(until, Ordering::Release);
    }

    /// Ends the grant, and answers the last id, or the floor if none was given.
    pub(crate) fn stop(&self) -> Option<u64> {
        Some(self.last.swap(STOPPED, Ordering::AcqRel) & !FRESH).filter(|&last| last != STOPPED)
    }

    pub(crate) fn last(&self) -> Option<u64> {
        Some(self.last.load(Ordering::Acquire) & !FRESH).filter(|&last| last != STOPPED)
    }

    /// Makes the next caller read the clock, and says whether the word was fresh.
    pub(crate) fn expire(&self) -> bool {
        self.last.fetch_and(!FRESH, Ordering::AcqRel) & FRESH != 0
    }

    /// The next id of a fresh tick, with no look at the clock. It refuses when the bits of
    /// `stride` are all set, which must be so at the end of a tick; a stride of 0 always refuses.
    #[inline]
    pub(crate) fn take_fresh(&self, stride: u64) -> Option<u64> {
        let mut seen = self.last.load(Ordering::Relaxed);
        while seen & FRESH != 0 && seen & stride != stride {
            match self.last.compare_exchange(seen, seen + 1, Ordering::AcqRel, Ordering::Relaxed) {
                Ok(_) => return Some((seen + 1) & !FRESH),
                Err(newer) => seen = newer,
            }
        }
        None
    }

    /// What [`take`](Self::take) would give, and the word that it would replace.
    #[inline]
    pub(crate) fn peek(&self, shape: &Shape, ask: Ask, now: impl Fn() -> i64) -> Result<(u64, Run), Stall> {
        // The word comes before the clock, or losing a race would look like a rollback.
        let seen = self.last.load(Ordering::Acquire);
        if seen == STOPPED {
            return Err(Stall::Ungranted);
        }
        let until = self.until.load(Ordering::Acquire);
        Ok((seen, shape.step(seen & !FRESH, now(), until, ask)?))
    }

    /// The next ids by the clock. The word is left fresh if `keep_fresh` says so of them.
    #[inline]
    pub(crate) fn take(
        &self,
        shape: &Shape,
        ask: Ask,
        now: impl Fn() -> i64,
        keep_fresh: impl Fn(&Run) -> bool,
    ) -> Result<Run, Stall> {
        loop {
            let (seen, run) = self.peek(shape, ask, &now)?;
            let next = if keep_fresh(&run) { run.last | FRESH } else { run.last };
            if self.last.compare_exchange(seen, next, Ordering::AcqRel, Ordering::Relaxed).is_ok() {
                return Ok(run);
            }
        }
    }
}

//! Numbers that a process has fetched ahead, served without a lock.
//!
//! `last + 1 ..= shown` are free. Both only ever grow, so a compare-and-swap on `last` can't be fooled.
//! Only the first half of a new block is shown. Whoever reaches that end takes the lock, shows the
//! rest and has the next block fetched, so the quick path checks nothing else.

use std::ops::RangeInclusive;

use super::sync::atomic::AtomicI64;
use super::sync::atomic::Ordering::{AcqRel, Acquire, Release};

#[derive(Debug)]
pub(crate) struct Block {
    last: AtomicI64,
    shown: AtomicI64,
}

/// What has been fetched and not yet shown. One caller at a time has it, under the counter's lock.
#[derive(Debug)]
pub(crate) struct Unshown {
    /// The true end of the current block.
    end: i64,
    /// The next block: its first and last number.
    pub(super) spare: Option<(i64, i64)>,
    /// What has been fetched and then passed over, until it is reported.
    pub(super) skipped: Vec<RangeInclusive<i64>>,
}

/// The outcome of [`Block::advance`].
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Advance {
    Took(i64),
    /// Also, half of the last block fetched is now used.
    TookAndRunningLow(i64),
    Empty,
}

impl Default for Block {
    fn default() -> Self {
        Self { last: AtomicI64::new(-1), shown: AtomicI64::new(-1) }
    }
}

impl Default for Unshown {
    fn default() -> Self {
        Self { end: -1, spare: None, skipped: Vec::new() }
    }
}

impl Unshown {
    /// The highest number fetched.
    pub(super) fn last(&self) -> i64 {
        self.spare.map_or(self.end, |(_, end)| end)
    }
}

impl Block {
    /// The first of `count` numbers, if they are at hand.
    #[inline]
    pub(crate) fn take(&self, count: i64) -> Option<i64> {
        let mut last = self.last.load(Acquire);
        while self.shown.load(Acquire).saturating_sub(count) >= last {
            match self.last.compare_exchange_weak(last, last + count, AcqRel, Acquire) {
                Ok(_) => return Some(last + 1),
                Err(current) => last = current,
            }
        }
        None
    }

    /// The number that would be taken next, if one has been fetched.
    pub(crate) fn peek(&self, unshown: &Unshown) -> Option<i64> {
        let next = self.last.load(Acquire).checked_add(1)?;
        let in_spare = || unshown.spare.filter(|(_, end)| next <= *end).map(|(first, _)| first.max(next));
        Some(next).filter(|next| *next <= unshown.end).or_else(in_spare)
    }

    /// Gives up every number up to `number`.
    pub(super) fn skip_to(&self, unshown: &mut Unshown, number: i64) {
        let used = self.last.fetch_max(number, AcqRel);
        for (first, end) in [(0, unshown.end)].into_iter().chain(unshown.spare) {
            if used < end.min(number) && first <= number {
                unshown.skipped.push(first.max(used + 1)..=end.min(number));
            }
        }
    }

    /// Takes in the next block, less what was given up while it was on its way.
    pub(super) fn add(&self, unshown: &mut Unshown, first: i64, end: i64) {
        unshown.spare = Some((first, end));
        let given_up = first..=end.min(self.last.load(Acquire));
        unshown.skipped.extend(Some(given_up).filter(|numbers| !numbers.is_empty()));
    }

    /// Shows more of what has been fetched until `count` numbers turn up.
    pub(super) fn advance(&self, unshown: &mut Unshown, count: i64) -> Advance {
        let mut running_low = false;
        loop {
            if let Some(first) = self.take(count) {
                return if running_low { Advance::TookAndRunningLow(first) } else { Advance::Took(first) };
            }
            if self.shown.load(Acquire) < unshown.end {
                self.shown.store(unshown.end, Release);
                running_low = unshown.spare.is_none();
            } else if let Some((first, end)) = unshown.spare.take() {
                // `last` moves before `shown` does, so nobody takes from between the blocks.
                self.skip_to(unshown, first - 1);
                self.shown.store(first + (end - first) / 2, Release);
                unshown.end = end;
            } else {
                return Advance::Empty;
            }
        }
    }
}

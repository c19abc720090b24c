//! What one process knows about one counter in one period.

use std::ops::{Deref, Range};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use papaya::Equivalent;
use tokio::sync::Notify;

use super::batch::{Ask, Queue};
use super::block::{Block, Unshown};
use crate::error::error;
use crate::format::{Period, Spec};
use crate::setup::modules::Configured;
use crate::store::gaps::{Cause, Gaps};
use crate::store::{Draw, Key, Kind};
use crate::{Error, Result, lock};

/// Callers share a [`CounterState`] only if they agree on all of this. States with one key share the store's counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CounterId<Name> {
    pub(crate) kind: Kind,
    pub(crate) name: Name,
    pub(crate) period: Period,
    /// Tells apart the rules that must each pass the checks of opening.
    pub(crate) rules: u64,
    /// One below `start`.
    pub(crate) floor: i64,
    pub(crate) limit: i64,
    pub(crate) step: i64,
}

impl CounterId<&str> {
    pub(crate) fn key(self) -> Key {
        Key::new(self.kind, self.name, &self.period.to_string())
    }

    pub(crate) fn owned(self) -> CounterId<Box<str>> {
        let CounterId { kind, name, period, rules, floor, limit, step } = self;
        CounterId { kind, name: name.into(), period, rules, floor, limit, step }
    }
}

impl Equivalent<CounterId<Box<str>>> for CounterId<&str> {
    #[inline]
    fn equivalent(&self, other: &CounterId<Box<str>>) -> bool {
        let CounterId { kind, ref name, period, rules, floor, limit, step } = *other;
        *self == CounterId { kind, name: &**name, period, rules, floor, limit, step }
    }
}

#[derive(Debug)]
pub(crate) struct CounterState {
    pub(crate) key: Key,
    pub(crate) period: Period,
    /// Only serials have rules that a store records.
    pub(crate) spec: Option<Arc<Spec>>,
    /// The period in Unix milliseconds.
    span: Option<Range<i64>>,
    /// Every number is above this: `start`'s, until opening finds that a change of rule left a higher one.
    floor: AtomicI64,
    pub(crate) limit: i64,
    pub(crate) step: i64,
    /// The highest number that the store has answered; -1 before the first.
    seen: AtomicI64,
    /// Set when the store's limits have changed since it was opened.
    pub(super) must_open_again: AtomicBool,
    pub(super) is_noted_as_ahead: AtomicBool,
    pub(super) queue: OwnCacheLine<Queue>,
    pub(crate) block: Block,
    pub(crate) supply: Mutex<Supply>,
    /// Wakes the callers who wait for a block, when a fetch ends.
    pub(crate) fetched: Notify,
    pub(crate) warned_of_width: AtomicBool,
    pub(crate) warned_of_max: AtomicBool,
    pub(crate) warned_of_date: AtomicBool,
    pub(crate) warned_of_loss: AtomicBool,
    pub(crate) used: AtomicBool,
    pub(super) gaps: Gaps,
}

/// With `prefetch`: the blocks fetched, and the fetch of the next.
#[derive(Debug, Default)]
pub(crate) struct Supply {
    pub(crate) unshown: Unshown,
    pub(crate) fetching: bool,
    /// When the last fetch began, and its size.
    pub(crate) previous: Option<(Instant, i64)>,
    /// How often the counter has started anew. A fetch from before that is given up.
    pub(crate) restarts: u64,
    /// How the last fetch failed.
    pub(crate) failure: Option<Error>,
}

/// For a field that every caller writes, among fields that every caller reads.
#[derive(Debug, Default)]
#[repr(align(64))]
pub(super) struct OwnCacheLine<T>(T);

impl<T> Deref for OwnCacheLine<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl CounterState {
    pub(crate) fn new(id: CounterId<&str>, spec: Option<Arc<Spec>>, span: Option<Range<i64>>, gaps: Gaps) -> Self {
        Self {
            key: id.key(),
            period: id.period,
            spec,
            span,
            floor: AtomicI64::new(id.floor),
            limit: id.limit,
            step: id.step,
            seen: AtomicI64::new(-1),
            must_open_again: AtomicBool::new(false),
            is_noted_as_ahead: AtomicBool::new(false),
            queue: OwnCacheLine::default(),
            block: Block::default(),
            supply: Mutex::default(),
            fetched: Notify::new(),
            warned_of_width: AtomicBool::new(false),
            warned_of_max: AtomicBool::new(false),
            warned_of_date: AtomicBool::new(false),
            warned_of_loss: AtomicBool::new(false),
            used: AtomicBool::new(true),
            gaps,
        }
    }

    pub(crate) fn seen(&self) -> Option<i64> {
        Some(self.seen.load(Acquire)).filter(|seen| *seen >= 0)
    }

    /// Whether it has passed the checks of opening. Until it has given a number, it could not
    /// tell a store that went back, so each try passes them again.
    pub(crate) fn is_open(&self) -> bool {
        self.seen().is_some() && !self.must_open_again.load(Acquire)
    }

    /// It keeps what it has seen, so that a margin which is too small still sounds the alarm.
    pub(super) fn start_anew(&self) {
        self.must_open_again.store(true, Release);
        self.is_noted_as_ahead.store(false, Relaxed);
        lock(&self.supply).restarts += 1;
        self.give_up_prefetched(None, Cause::Prefetch);
    }

    /// How many numbers the period has.
    pub(crate) fn room(&self) -> i64 {
        self.limit.saturating_sub(self.floor.load(Relaxed))
    }

    pub(crate) fn stay_above(&self, floor: i64) {
        self.floor.fetch_max(floor, Relaxed);
    }

    /// Gives up the prefetched numbers up to `number`, or all of them.
    pub(crate) fn give_up_prefetched(&self, number: Option<i64>, cause: Cause) {
        let mut supply = lock(&self.supply);
        let number = number.unwrap_or(supply.unshown.last());
        self.block.skip_to(&mut supply.unshown, number);
        self.report_skipped(&mut supply, cause);
    }

    pub(crate) fn report_skipped(&self, supply: &mut Supply, cause: Cause) {
        supply.unshown.skipped.drain(..).for_each(|numbers| self.gaps.skipped(&self.key, numbers, cause));
    }

    pub(crate) fn draw(&self, ask: Ask, deadline: Instant, timeout: Duration, names: &Configured) -> Draw {
        Draw {
            key: self.key.clone(),
            count: ask.count,
            seen: self.seen(),
            floor: self.floor.load(Relaxed),
            limit: self.limit,
            span: self.span.clone(),
            dated: ask.dated,
            may_adopt: names.is_trusted(self.key.name()),
            decimal: self.spec.as_ref().is_none_or(|spec| spec.rule.is_decimal),
            met_the_default: Default::default(),
            may_widen: self.spec.as_ref().is_some_and(|spec| spec.rule.may_widen),
            step: self.step,
            deadline: crate::deadline::for_store(deadline, timeout),
        }
    }

    /// The last line of defence against a store that goes back. Takes note of an answer that is possible.
    pub(crate) fn accept(&self, expected: Expected, first: i64) -> Result<i64> {
        let Expected { above, count } = expected;
        let Some(last) = first.checked_add(count - 1).filter(|last| first > above && *last <= self.limit) else {
            return Err(error!(
                Unexpected,
                "the store answered {count} from {first} for {}, which allows only numbers above {above} \
                 and up to {}; check the store, then `raise` the counter",
                self.key,
                self.limit
            ));
        };
        self.seen.fetch_max(last, Release);
        Ok(first)
    }
}

impl Drop for CounterState {
    fn drop(&mut self) {
        self.give_up_prefetched(None, Cause::Prefetch);
    }
}

/// What was known of a draw's answer when it was sent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expected {
    above: i64,
    count: i64,
}

impl Expected {
    pub(crate) fn of(draw: &Draw) -> Self {
        Self { above: draw.floor.max(draw.seen.unwrap_or(-1)), count: draw.count }
    }
}

/// Whether this is the first call with `flag`. Later ones only read it.
pub(crate) fn first_time(flag: &AtomicBool) -> bool {
    !flag.load(Relaxed) && !flag.swap(true, Relaxed)
}

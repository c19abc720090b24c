//! What a draw does to a record, as pure functions.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::key::{Key, Record};
use super::view::CounterRecord;
use crate::error::error;
use crate::{Error, Result};

/// A request for `count` numbers in a row from one counter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draw {
    /// The counter.
    pub key: Key,
    /// How many numbers; at least 1.
    pub count: i64,
    /// Every number must be above this; at least -1.
    pub floor: i64,
    /// No number may be above this.
    pub limit: i64,
    /// The highest number that this process has had from the counter.
    pub seen: Option<i64>,
    /// The period in the caller's zone, in Unix milliseconds; `None` if it never ends.
    pub span: Option<Range<i64>>,
    /// Whether the caller named the date, rather than reading its clock.
    pub dated: bool,
    /// Whether the counter may go on from a number kept outside the namespace, as in a key of the Java
    /// starter. If not, a stranger may have chosen its name, and must not learn that number.
    pub may_adopt: bool,
    /// Whether callers are shown the number itself, in decimal. Under another alphabet, or scrambled, going on above
    /// another program's last number does not keep clear of what that program has printed.
    pub decimal: bool,
    /// When the callers stop waiting.
    pub deadline: Instant,
    /// Set by the default [`try_draw`](crate::Store::try_draw), so that a store with none of its own is asked only once.
    pub(crate) met_the_default: OnceLock<()>,
    /// Whether a wider number would be allowed, and could not read like an earlier serial. It decides an error's advice.
    pub(crate) may_widen: bool,
    /// Callers use one number in so many, and an error counts as they do.
    pub(crate) step: i64,
}

/// What to write, and what to answer once that write is durable.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The new record, if there is a change. An error can come with one too.
    pub write: Option<Record>,
    /// The first number drawn.
    pub answer: Result<i64>,
}

impl Plan {
    fn refuse(error: Error) -> Plan {
        Plan { write: None, answer: Err(error) }
    }
}

impl Draw {
    /// A draw of `count` numbers above 0, with no limit or period and five seconds to run. For a
    /// store's own tests, which may then set any field.
    pub fn new(key: Key, count: i64) -> Self {
        let deadline = Instant::now() + Duration::from_secs(5);
        Self {
            key,
            count,
            floor: 0,
            limit: i64::MAX,
            seen: None,
            span: None,
            dated: false,
            may_adopt: true,
            decimal: true,
            met_the_default: OnceLock::new(),
            deadline,
            may_widen: false,
            step: 1,
        }
    }

    /// Decides this draw on the record as it stands.
    pub fn plan(&self, old: Option<&Record>) -> Plan {
        if let Some(refusal) = self.refusal(old) {
            return refusal;
        }
        let base = old.map_or(self.floor, |old| old.high.max(self.floor));
        match base.checked_add(self.count).filter(|high| *high <= self.limit) {
            // Clearing the owner stops it from growing its block over these numbers.
            Some(high) => Plan { write: Some(CounterRecord::at(high)), answer: Ok(base + 1) },
            None => Plan::refuse(self.exhausted()),
        }
    }

    /// Decides a block of `size` numbers for a cache, such as Redis, that calls itself
    /// `owner` (above 0) and has served or holds everything up to `end`.
    ///
    /// The cache may serve `base + 1 ..= high` of the record written. Asking again with
    /// the same `owner` and `end` gives the same block, so a retry leaves no gap.
    pub fn plan_block(&self, old: Option<&Record>, owner: i64, end: i64, size: i64) -> Plan {
        if let Some(refusal) = self.refusal(old) {
            return refusal;
        }
        let (base, high) = match old {
            Some(old) if old.owner == owner && self.floor <= old.high => {
                let from = end.max(old.base).max(self.floor);
                (old.base, old.high.max(from.saturating_add(size)))
            }
            _ => {
                let base = old.map_or(self.floor, |old| old.high.max(self.floor));
                (base, base.saturating_add(size))
            }
        };
        if base == i64::MAX {
            return Plan::refuse(self.exhausted());
        }
        Plan { write: Some(Record::new(owner, base, high, "")), answer: Ok(base + 1) }
    }

    /// The error for a counter with fewer than `count` numbers left below `limit`.
    pub fn exhausted(&self) -> Error {
        let (key, count) = (&self.key, self.count / self.step);
        let limit = if self.limit < i64::MAX { self.limit - (self.step - 1) } else { self.limit };
        let way_out = match limit {
            i64::MAX => "use another name, and keep its numbers apart from this one's",
            _ if self.may_widen => {
                "if that is its max, set a higher one; else widen {seq} in the format, or set overflow = widen"
            }
            _ => "if that is its max, set a higher one; else start a new module with different text",
        };
        error!(Exhausted, "{key} has no room for {count} more: it ends at {limit}; {way_out}")
    }

    /// Whether a store whose memory begins at `since` (Unix milliseconds) may start this
    /// counter when it finds no record of it.
    ///
    /// # Errors
    ///
    /// If the period ended before `since`: [`DataLost`](crate::ErrorKind::DataLost) where the caller named the date,
    /// and otherwise [`ClockSkew`](crate::ErrorKind::ClockSkew).
    pub fn check_new(&self, since: i64) -> Result<()> {
        // A node a little slow at midnight may meet a store first used just after it.
        const GRACE: i64 = 60_000;
        let key = &self.key;
        match &self.span {
            Some(span) if self.dated && span.end <= since => Err(error!(
                DataLost,
                "the store has no record of {key}, so its numbers may be in use: that period has expired there, or \
                 ended before the store was first used; say where it stands with `raise` and its date"
            )),
            Some(span) if span.end.saturating_add(GRACE) <= since => Err(error!(
                ClockSkew,
                "this host's clock asks for {key}, which ended {} ms before the store's records \
                 begin; correct the clock",
                since - span.end
            )),
            _ => Ok(()),
        }
    }

    fn refusal(&self, old: Option<&Record>) -> Option<Plan> {
        let key = &self.key;
        let lost = |seen: i64| {
            error!(
                DataLost,
                "the store has lost part of {key}: numbers up to at least {seen} may be in use; \
                 find the highest one issued and pass it to `raise`"
            )
        };
        match (CounterRecord::read(old), self.seen) {
            (CounterRecord::Lost { issued, .. }, _) if old.is_some_and(CounterRecord::is_outdated) => {
                Some(Plan::refuse(error!(
                    DataLost,
                    "{key} stood at {issued} here, and may have gone on in the store that was imported since; \
                     say where it stands with `raise` and its date"
                )))
            }
            (CounterRecord::Lost { issued, .. }, _) => Some(Plan::refuse(lost(issued))),
            (CounterRecord::Closed { .. }, _) => Some(Plan::refuse(error!(
                Config,
                "{key} was closed when the module's reset rule changed; use the new settings, \
                 or if these are the new ones, `raise` that period to the highest number issued in it"
            ))),
            (CounterRecord::Unknown { .. }, _) => {
                Some(Plan::refuse(error!(Config, "{key} was blocked by a newer release; upgrade this process")))
            }
            // The mark stops every process. Going on above `seen` would repeat what others drew.
            (CounterRecord::Open { high }, Some(seen)) if seen > high => {
                Some(Plan { write: Some(CounterRecord::lost(seen, high)), answer: Err(lost(seen)) })
            }
            (CounterRecord::Open { .. }, _) => None,
        }
    }
}

/// The record after a raise to `number`. One that stands there already is written again, which confirms it.
pub(crate) fn raised(old: Option<&Record>, number: i64) -> Record {
    match (old, CounterRecord::read(old)) {
        (Some(old), CounterRecord::Open { high }) if high >= number => old.clone(),
        (_, counter) => CounterRecord::at(counter.highest_in_use().max(number)),
    }
}

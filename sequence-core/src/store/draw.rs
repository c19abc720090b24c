//! What a draw does to a record, as pure functions that every store shares.

use std::ops::Range;
use std::time::Instant;

use super::{Key, Record, Store};
use crate::error::error;
use crate::{Error, Result};

/// The owner of a record that fell behind a number already issued. `base` holds that number.
pub(crate) const LOST: i64 = -1;
/// The owner of a record whose module now counts under another reset rule.
pub(crate) const RETIRED: i64 = -2;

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
    /// When the callers stop waiting.
    pub deadline: Instant,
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
    /// Decides this draw on the record as it stands.
    pub fn plan(&self, old: Option<&Record>) -> Plan {
        if let Some(refusal) = self.refusal(old) {
            return refusal;
        }
        let base = old.map_or(self.floor, |old| old.high.max(self.floor));
        match base.checked_add(self.count).filter(|high| *high <= self.limit) {
            // Clearing the owner stops it from growing its block over these numbers.
            Some(high) => Plan { write: Some(Record::new(0, 0, high, "")), answer: Ok(base + 1) },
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
        let Draw { key, count, limit, .. } = self;
        let way_out = match *limit {
            i64::MAX => "use another name",
            _ => "widen {seq} in the format, or set overflow = widen",
        };
        error!(Exhausted, "{key} has no room for {count} more: it ends at {limit}; {way_out}")
    }

    /// Whether a store whose memory begins at `since` (Unix milliseconds) may start this
    /// counter when it finds no record of it.
    pub fn check_new(&self, since: i64) -> Result<()> {
        // A node a little slow at midnight may meet a store first used just after it.
        const GRACE: i64 = 60_000;
        let key = &self.key;
        match &self.span {
            Some(span) if self.dated && span.end <= since => Err(error!(
                DataLost,
                "the store can't vouch for {key}: that period has expired there, or ended before \
                 the store was first used; say where it stands with `raise` and its date"
            )),
            Some(span) if span.end.saturating_add(GRACE) <= since => Err(error!(
                ClockSkew,
                "this host's clock asks for {key}, which ended {} ms before anything the store \
                 can vouch for; correct the clock",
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
        let high = old.map_or(-1, |old| old.high);
        match (old, self.seen) {
            (Some(old), _) if old.owner == LOST => Some(Plan::refuse(lost(old.base))),
            (Some(old), _) if old.owner == RETIRED => Some(Plan::refuse(error!(
                Config,
                "{key} was closed when the module's reset rule changed; use the new settings, \
                 or if these are the new ones, `raise` that period"
            ))),
            (Some(old), _) if old.owner < 0 => {
                Some(Plan::refuse(error!(Config, "{key} was blocked by a newer release; upgrade this process")))
            }
            // The mark stops every process. Going on above `seen` would repeat what others drew.
            (_, Some(seen)) if seen > high => {
                Some(Plan { write: Some(Record::new(LOST, seen, high, "")), answer: Err(lost(seen)) })
            }
            _ => None,
        }
    }

    /// Carries out [`plan`](Self::plan) with the store's `get` and `compare_and_swap`.
    pub async fn run(&self, store: &(impl Store + ?Sized)) -> Result<i64> {
        loop {
            let old = store.get(&self.key).await?;
            let Plan { write, answer } = self.plan(old.as_ref());
            match write {
                Some(new) if !store.compare_and_swap(&self.key, old.as_ref(), &new).await? => {}
                _ => return answer,
            }
            if Instant::now() >= self.deadline {
                return Err(error!(
                    Unavailable,
                    "other writers kept changing {} until the timeout; try again", self.key
                ));
            }
            tokio::task::yield_now().await;
        }
    }
}

/// The record after a raise to `number`; `None` if it stands there already.
pub(crate) fn raised(old: Option<&Record>, number: i64) -> Option<Record> {
    let high = match old {
        Some(old) if old.owner >= 0 && old.high >= number => return None,
        Some(old) if old.owner == LOST => old.high.max(old.base).max(number),
        Some(old) => old.high.max(number),
        None => number,
    };
    Some(Record::new(0, 0, high, ""))
}

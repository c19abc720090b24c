//! Where one counter stands against its module's rules, and whether that needs a person.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::try_join_all;
use jiff::civil::Date;

use super::Operator;
use crate::engine::today;
use crate::format::{Extent, Period, Spec};
use crate::report::CounterStatus;
use crate::store::{CounterRecord, Entry, Kind, RuleRecord, rule};
use crate::{Result, tuning};

/// A counter, with what a person needs to judge it.
#[derive(Clone, Debug)]
pub struct Standing {
    /// Its `last` is the highest number known to be in use, also if the store has lost that number.
    pub counter: CounterStatus,
    /// Whether its period is before, at or after the present.
    pub when: Ordering,
    /// The first day of its period.
    pub first_day: Date,
    /// Whether the numbers up to `last` were set aside, so that fewer may have been handed out.
    pub is_at_most: bool,
    /// The share of its numbers that is used, if they have an end.
    pub used: Option<f64>,
    /// Whether that end is only a width, which the serials can outgrow.
    pub may_widen: bool,
    /// Whether it is blocked until it is raised.
    pub is_lost: bool,
}

impl Standing {
    /// For a counter whose rules are not known.
    pub(crate) fn plain(counter: CounterStatus) -> Self {
        let (when, first_day, used) = (Ordering::Equal, Date::ZERO, counter.width_used);
        Self { when, first_day, is_at_most: false, used, may_widen: true, is_lost: counter.blocked, counter }
    }

    /// Whether it still counts, and has used nine tenths of its numbers.
    pub fn is_near_limit(&self) -> bool {
        !self.counter.blocked && self.when.is_ge() && self.used.is_some_and(|used| used >= tuning::NEARLY_FULL)
    }
}

/// The rules of one name, as far as this process can know them.
pub(super) struct Module {
    /// Those of its definition, or else of the settings.
    pub(super) spec: Arc<Spec>,
    serials: Extent,
}

impl Module {
    /// Its `valid_until`, if that is near. A date long past belongs to a module that was retired.
    pub(super) fn near_last_date(&self, now: i64) -> Option<Date> {
        let (last, today) = (self.spec.rules.valid_until?, today(&self.spec, now).ok()?);
        ((last - today).get_days().abs() <= tuning::NOTICE_DAYS).then_some(last)
    }

    /// Fills in how much room the counter has left, and answers the room that it began with.
    pub(super) fn measure(&self, counter: &mut CounterStatus) -> Extent {
        let extent = if counter.kind == Kind::Serial { self.serials } else { self.spec.extent(false) };
        let Extent { first, capacity, limit } = extent;
        counter.width_used = capacity.map(|capacity| counter.last.max(0) as f64 / capacity as f64);
        counter.left = (limit < i64::MAX).then(|| limit.saturating_sub(counter.last.max(first - 1)).max(0));
        extent
    }
}

impl Operator {
    pub(super) fn module(&self, name: &str, recorded: Option<&RuleRecord>) -> Module {
        match recorded.and_then(|recorded| recorded.versions(name, &self.engine.specs).ok()?) {
            Some(versions) => Module { spec: versions.newest().clone(), serials: versions.newest().extent(true) },
            None => {
                Module { spec: self.engine.spec_for_reading(name).clone(), serials: self.serial_extent(name, recorded) }
            }
        }
    }

    /// The rules of each of those counters. `known` has those that need not be read.
    pub(super) async fn modules(
        &self,
        counters: Vec<(Kind, String)>,
        mut known: HashMap<String, Module>,
    ) -> Result<HashMap<String, Module>> {
        let may_be_defined = self.engine.follower.has_definitions();
        let (mut to_read, mut others) = (HashSet::new(), Vec::new());
        for (kind, name) in counters.into_iter().filter(|(_, name)| !known.contains_key(name)) {
            if may_be_defined || kind == Kind::Serial { _ = to_read.insert(name) } else { others.push(name) }
        }
        let read = |name: String| async move {
            let module = self.module(&name, rule::read(self.engine.store(), &name).await?.as_ref());
            Result::<_>::Ok((name, module))
        };
        known.extend(try_join_all(to_read.into_iter().map(read)).await?);
        for name in others {
            known.entry(name).or_insert_with_key(|name| self.module(name, None));
        }
        Ok(known)
    }

    pub(super) fn standing(&self, Entry { key, record, last }: &Entry, module: &Module) -> Standing {
        let state = CounterRecord::read(Some(record));
        let blocked = !matches!(state, CounterRecord::Open { .. });
        let last = if blocked { state.highest_in_use() } else { *last };
        let mut counter = CounterStatus::new(key.kind(), key.name(), key.period(), last);
        (counter.reserved, counter.blocked) = (record.high, blocked);
        let Extent { first, capacity, limit } = module.measure(&mut counter);
        let of_limit = counter.left.map(|left| {
            let taken = last.saturating_sub(first - 1).max(0) as f64;
            taken / (taken + left as f64).max(1.0)
        });
        let of_width = counter.width_used.filter(|_| capacity < Some(limit));
        let may_widen = of_width > of_limit && of_limit < Some(tuning::NEARLY_FULL);

        let (period, now) = (Period::parse(key.period()).unwrap_or(Period::FOREVER), self.engine.clock.now_millis());
        let span = if key.kind() == Kind::Serial {
            module.spec.span(period)
        } else {
            period.millis_in(&self.engine.specs.zone)
        };
        let when = match span {
            Some(span) if span.end <= now => Ordering::Less,
            Some(span) if span.start > now => Ordering::Greater,
            _ => Ordering::Equal,
        };
        // When Redis has lost a block, the store can only tell where the block ends.
        let is_at_end_of_block = record.owner > 0 && last == record.high;
        Standing {
            counter,
            when,
            first_day: period.first_day(),
            is_at_most: !blocked && (module.spec.prefetch || is_at_end_of_block),
            used: if may_widen { of_width } else { of_limit },
            may_widen,
            is_lost: matches!(state, CounterRecord::Lost { .. }),
        }
    }
}

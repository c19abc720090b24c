//! Changes the reset rule of a module that has counted.
//!
//! 1. The old rule is marked as changing, so that no process opens a period.
//! 2. Every period of the module is closed, so that none draws from one that it has open.
//! 3. The new rule is recorded, with the highest number in any of them as its floor.
//!
//! Finding the periods takes as long as the store is large, so `sequence.timeout` bounds each step
//! and not the whole. Every step may be done again, so a second run finishes a first that was cut short.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::try_join_all;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::error::error;
use crate::format::{Calendar, Period, Spec};
use crate::store::rule;
use crate::store::{CounterRecord, Key, Kind, Pages, RuleRecord};
use crate::{Reset, Result, Store, deadline, tuning};

const DAY: i64 = 86_400_000;

pub(super) struct RuleChange<'a> {
    pub(super) store: &'a dyn Store,
    pub(super) timeout: Duration,
    pub(super) module: &'a str,
    pub(super) to: &'a Spec,
    /// The wall time in the module's zone.
    pub(super) now: DateTime,
    /// Serials up to this number are taken to have been issued.
    pub(super) issued: i64,
    /// Whether the module may have counted in periods of which the store has no record.
    pub(super) lacks_periods: bool,
}

impl RuleChange<'_> {
    pub(super) async fn run(&self) -> Result<()> {
        while let Some(recorded) = self.step(rule::read(self.store, self.module)).await? {
            if self.try_from(recorded).await? {
                break;
            }
        }
        Ok(())
    }

    /// `false` if someone else changed the record meanwhile.
    async fn try_from(&self, recorded: RuleRecord) -> Result<bool> {
        let (module, new) = (self.module, &self.to.rule);
        if new.is(&recorded) {
            // A second run may correct the number of the first. If it changes nothing, it confirms the first one's write.
            let floor = if recorded.floor < 0 { recorded.floor } else { recorded.floor.max(self.issued) };
            return self.swap(&recorded, &RuleRecord { floor, ..recorded.clone() }).await;
        }
        let old = new.calendar_to_leave(module, &recorded)?;
        if self.issued == 0 && self.lacks_periods {
            return Err(error!(
                InvalidInput,
                "this store may lack the records of past periods, so it can't tell how high module \
                 {module:?} has counted; give the highest number that it has issued in any period"
            ));
        }
        let changing = RuleRecord { changing: true, ..recorded.clone() };
        if !self.swap(&recorded, &changing).await? {
            return Ok(false);
        }
        let finish = async {
            let changed = self.close_periods(old, &recorded).await?;
            self.swap(&changing, &changed).await
        };
        let done = finish.await.map_err(|error| {
            error.context(format!(
                "the change of module {module:?} is unfinished, and it gives no serial until you run this again"
            ))
        })?;
        if done {
            tracing::info!(
                module,
                from = recorded.label,
                to = new.first_record().label,
                "the module's reset rule changed"
            );
        }
        Ok(done)
    }

    /// Answers the new rule's record, which stays above all that the closed periods held.
    async fn close_periods(&self, old: Calendar, recorded: &RuleRecord) -> Result<RuleRecord> {
        let new = self.to.rule.calendar;
        let now = TimeZone::UTC.to_timestamp(self.now).map_or(0, |now| now.as_millisecond());
        // Another zone may be a day ahead.
        let mut until = if old.reset == Reset::Never { recorded.overlaps_until.max(now + DAY) } else { now };
        let mut floor = recorded.floor.max(self.issued).max(recorded.notes.highest_pruned());
        for keys in Vec::from_iter(self.periods(old).await?).chunks(tuning::FULL_REQUEST) {
            let highs = self.step(try_join_all(keys.iter().map(|key| close(self.store, key, self.issued)))).await?;
            floor = highs.into_iter().fold(floor, i64::max);
            until = keys.iter().map(|key| key.period_end_utc().unwrap_or(now)).fold(until, i64::max);
        }
        let fiscal = self.to.template.relies_on_fiscal_year() || old.year_start != new.year_start;
        if fiscal && (old.reset, new.reset) != (Reset::Yearly, Reset::Yearly) {
            // Under any earlier fiscal month, the same `{fy}` and month named a date up to a year sooner.
            until += 366 * DAY;
        }
        let overlaps_until = until.max(recorded.overlaps_until);
        let (gapless, history) = (recorded.gapless, recorded.history.clone());
        Ok(RuleRecord { overlaps_until, floor, gapless, history, notes: recorded.notes, ..self.to.rule.first_record() })
    }

    /// The module's counters that the store can list, and the current one.
    async fn periods(&self, old: Calendar) -> Result<BTreeSet<Key>> {
        let current = [self.now, self.to.time_shown(self.now)].map(|at| Period::holding(at, old.reset, old.year_start));
        let mut keys = BTreeSet::from(current.map(|period| Key::new(Kind::Serial, self.module, &period.to_string())));
        let mut pages = Pages::of(self.store, self.module, self.timeout);
        while let Some(entries) = pages.next().await? {
            let found = entries.into_iter().map(|entry| entry.key);
            keys.extend(found.filter(|key| key.kind() == Kind::Serial && key.name() == self.module));
        }
        Ok(keys)
    }

    async fn swap(&self, old: &RuleRecord, new: &RuleRecord) -> Result<bool> {
        self.step(rule::swap(self.store, self.module, old, new)).await
    }

    async fn step<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        deadline::within(self.timeout, call).await
    }
}

/// Closes one period, and answers the highest number that it may have given.
async fn close(store: &dyn Store, key: &Key, issued: i64) -> Result<i64> {
    loop {
        let old = store.get(key).await?;
        let state = CounterRecord::read(old.as_ref());
        let high = state.highest_in_use();
        if issued == 0 && matches!(state, CounterRecord::Lost { .. }) {
            return Err(error!(
                DataLost,
                "{key} is blocked, so the store can't tell how high the module has counted; give the highest number \
                 that it has issued in any period"
            ));
        }
        if store.compare_and_swap(key, old.as_ref(), &CounterRecord::closed(high)).await? {
            return Ok(high);
        }
        tokio::task::yield_now().await;
    }
}

//! A module counts under one [`Rule`] at a time.
//!
//! Under two rules, two counters could print the same text. So the store records the rule,
//! a process with another is refused, and `rule_change` makes the change.

use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::error::error;
use crate::format::{Calendar, Period, Recorded, Rule};
use crate::store::{CounterRecord, Entry, Key, Kind, Notes, Pages, RuleRecord};
use crate::{Error, Result, Store};

impl Rule {
    /// The record of a module that has never had another rule.
    pub(crate) fn first_record(&self) -> RuleRecord {
        let (label, series) = (self.to_string(), self.series.map(|extent| extent.to_string()));
        let (code, history) = (self.code, String::new());
        RuleRecord {
            code,
            changing: false,
            overlaps_until: 0,
            floor: -1,
            label,
            series,
            gapless: false,
            version: 0,
            history,
            notes: Notes::default(),
        }
    }

    /// The module's calendar, if it can be changed to this rule's or is that already.
    pub(crate) fn calendar_to_leave(&self, module: &str, recorded: &RuleRecord) -> Result<Calendar> {
        let theirs = &recorded.label;
        recorded.check_not_retired(module)?;
        if recorded.version > 0 {
            return Err(error!(Config, "module {module:?} is defined in the store; change its rules with `define`"));
        }
        match self.compare(recorded.code) {
            Recorded::Same => Ok(self.calendar),
            Recorded::OtherCalendar(calendar) => Ok(calendar),
            Recorded::OtherForGood => Err(error!(
                Config,
                "module {module:?} counts under `{theirs}`, and these settings say `{self}`, which could print an old \
                 serial; a module keeps its alphabet, year_offset and scrambling for good, and a scrambled one its \
                 reset; restore the settings, or start a new module with different text"
            )),
            Recorded::Unknown => Err(recorded.too_new(module)),
        }
    }

    /// Whether a process with this rule may draw.
    pub(crate) fn is(&self, recorded: &RuleRecord) -> bool {
        recorded.code == self.code && !recorded.changing && recorded.version == 0
    }

    /// Checks this rule against the module's, and answers the number that `period` stays above.
    pub(crate) fn floor_of(&self, period: Period, module: &str, recorded: &RuleRecord) -> Result<i64> {
        self.calendar_to_leave(module, recorded)?;
        recorded.check_settled(module)?;
        if !self.is(recorded) {
            return Err(error!(
                Config,
                "module {module:?} counts under `{}`, and these settings say `{self}`, which could repeat a serial; \
                 restore the settings, or stop the processes that have the old ones and `raise` the module \
                 with the new ones and --change-rule",
                recorded.label
            ));
        }
        Ok(recorded.floor_of(period))
    }

    /// Refuses a caller who has no rules of its own for a module that is gapless in another program's code.
    fn check_not_gapless(&self, module: &str, recorded: &RuleRecord, is_configured: bool) -> Result<()> {
        if recorded.gapless && !is_configured && self.series.is_none() {
            return Err(error!(
                Config,
                "module {module:?} is gapless, and a number drawn this way could not be given back; draw it with \
                 sequence_sql::Gapless, or with a request id once it is defined or has a section with `gapless = true`; \
                 if it may have gaps now, give it a section under sequence.modules without that"
            ));
        }
        Ok(())
    }

    /// [`check_not_gapless`](Self::check_not_gapless), also for a series of an earlier release, which marked only its
    /// counters. The store is asked only when someone draws from a series without its rules.
    pub(crate) async fn check_never_gapless(
        &self,
        store: &dyn Store,
        module: &str,
        recorded: &RuleRecord,
        is_configured: bool,
        timeout: Duration,
    ) -> Result<()> {
        let is_in_doubt = !recorded.gapless && recorded.series.is_some() && !is_configured && self.series.is_none();
        if is_in_doubt && store.is_durable() && Box::pin(has_gapless_counter(store, module, timeout)).await? {
            return self.check_not_gapless(module, &RuleRecord { gapless: true, ..recorded.clone() }, is_configured);
        }
        self.check_not_gapless(module, recorded, is_configured)
    }

    /// Records that a serial will show a day still to come. A counter that never resets has no
    /// period to say so, and a later rule would count that day from the start.
    ///
    /// If the module has another rule by now, or a definition, this answers its record.
    pub(crate) async fn cover_day(&self, store: &dyn Store, module: &str, at: DateTime) -> Result<Option<RuleRecord>> {
        while let Some(old) = read(store, module).await? {
            if !self.is(&old) {
                return Ok(Some(old));
            }
            // A record that covers the day already is written again, which confirms it.
            if swap(store, module, &old, old.covering(at).as_ref().unwrap_or(&old)).await? {
                break;
            }
            tokio::task::yield_now().await;
        }
        Ok(None)
    }
}

impl RuleRecord {
    /// The number that `period` stays above.
    pub(crate) fn floor_of(&self, period: Period) -> i64 {
        let overlaps = period.millis_in(&TimeZone::UTC).is_none_or(|span| span.start < self.overlaps_until);
        if overlaps { self.floor } else { -1 }
    }

    /// The calendar by which the module counts.
    pub(crate) fn calendar(&self, module: &str) -> Result<Calendar> {
        self.check_settled(module)?;
        Calendar::of_rule(self.code).ok_or_else(|| self.too_new(module))
    }

    /// Whether serials show the number itself, in decimal. The label's settings are a stored format.
    pub(crate) fn is_decimal(&self) -> bool {
        !self.label.contains(", alphabet = ") && !self.label.contains(", scramble = ")
    }

    pub(crate) fn check_not_retired(&self, module: &str) -> Result<()> {
        if self.is_retired() {
            return Err(error!(Exhausted, "{module:?} is retired, and never draws again; use another name"));
        }
        Ok(())
    }

    pub(crate) fn check_settled(&self, module: &str) -> Result<()> {
        self.check_not_retired(module)?;
        if self.changing && self.version > 0 {
            return Err(error!(
                Config,
                "the change of module {module:?} to version {} is unfinished; to finish it, run the same `define` again",
                self.version
            ));
        }
        if self.changing {
            return Err(error!(
                Config,
                "a change of module {module:?} away from `{}` is unfinished; to finish it, `raise` the module \
                 again with the new settings and --change-rule",
                self.label
            ));
        }
        Ok(())
    }

    fn too_new(&self, module: &str) -> Error {
        error!(Config, "a newer release set the rule of module {module:?} to `{}`; upgrade this one", self.label)
    }

    /// This record once it [covers the day](Rule::cover_day) of `at`; `None` if it does already.
    pub(crate) fn covering(&self, at: DateTime) -> Option<RuleRecord> {
        let day_end = Period::day_of(at).millis_in(&TimeZone::UTC).map_or(0, |day| day.end);
        (self.overlaps_until < day_end).then(|| RuleRecord { overlaps_until: day_end, ..self.clone() })
    }
}

pub(crate) async fn read(store: &dyn Store, module: &str) -> Result<Option<RuleRecord>> {
    Ok(store.get(&key(module)).await?.map(RuleRecord::read))
}

/// Makes `first` the rule of a module that was found to have none, and answers the rule that then stands.
pub(crate) async fn record_if_first(store: &dyn Store, module: &str, first: RuleRecord) -> Result<RuleRecord> {
    loop {
        if store.compare_and_swap(&key(module), None, &first.record()).await? {
            return Ok(first);
        }
        if let Some(recorded) = read(store, module).await? {
            return confirm(store, module, &recorded).await;
        }
        tokio::task::yield_now().await;
    }
}

/// Keeps the note of a series as `ours` has it, and answers the record as far as is known. Only `status` and cautions
/// read the note, so a failure is let pass.
pub(crate) async fn note_series(
    store: &dyn Store,
    module: &str,
    recorded: &RuleRecord,
    ours: RuleRecord,
) -> RuleRecord {
    let is_ours = (recorded.code, recorded.changing, recorded.version) == (ours.code, false, 0);
    let noted = RuleRecord { series: ours.series, ..recorded.clone() };
    let is_due = is_ours && noted.series.is_some() && noted != *recorded;
    if is_due && Box::pin(swap(store, module, recorded, &noted)).await.unwrap_or(false) {
        noted
    } else {
        recorded.clone()
    }
}

/// See [`confirm`](super::confirm).
pub(crate) async fn confirm(store: &dyn Store, module: &str, found: &RuleRecord) -> Result<RuleRecord> {
    super::confirm(store, &key(module), found.record()).await.map(RuleRecord::read)
}

async fn has_gapless_counter(store: &dyn Store, module: &str, timeout: Duration) -> Result<bool> {
    let is_marked = |Entry { key, record, .. }: &Entry| {
        key.kind() == Kind::Serial && key.name() == module && CounterRecord::is_gapless(record)
    };
    let mut pages = Pages::of(store, module, timeout);
    while let Some(entries) = pages.next().await? {
        if entries.iter().any(is_marked) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Changes the record of a module that has one, unless it is retired. It writes only if something changes.
pub(crate) async fn update(store: &dyn Store, module: &str, change: impl Fn(&mut RuleRecord)) -> Result<()> {
    while let Some(old) = read(store, module).await?.filter(|old| !old.is_retired()) {
        let mut new = old.clone();
        change(&mut new);
        if new == old || swap(store, module, &old, &new).await? {
            break;
        }
        tokio::task::yield_now().await;
    }
    Ok(())
}

pub(crate) async fn swap(store: &dyn Store, module: &str, old: &RuleRecord, new: &RuleRecord) -> Result<bool> {
    store.compare_and_swap(&key(module), Some(&old.record()), &new.record()).await
}

pub(crate) fn key(module: &str) -> Key {
    Key::new(Kind::Rule, module, "")
}

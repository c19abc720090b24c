//! A module's [`History`] lives in the record of its rule, so one compare-and-swap settles both.
//!
//! With a definition, it is the module's rules. Without, it is a note of the formats that processes have printed with.

use std::ops::Range;

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};

use crate::error::error;
use crate::format::{Cut, DAYS, History, Overlap, Period, Reach, Rules, Spec, Specs, Version, Versions};
use crate::store::{Key, Kind, Record, RuleRecord};
use crate::{Error, Result, Store};

/// Of a module with no definition, the oldest notes are dropped beyond this many bytes, which leaves room for one.
const MAX_NOTES: usize = 1500;

/// Before the history of a module that an import found to have another.
pub(crate) const CONFLICT: &str = "conflict ";

impl RuleRecord {
    pub(crate) fn history(&self, module: &str) -> Result<History> {
        match &*self.history {
            "" => Ok(History::default()),
            text if text.starts_with(CONFLICT) => Err(error!(
                Config,
                "an import found other rules for module {module:?} here than in its file, so it could repeat a serial; \
                 import into an empty namespace, or start a new module with different text"
            )),
            text => History::read(text).ok_or_else(|| unreadable(module, "it is of a newer form, or damaged")),
        }
    }

    /// The module's definition, if it has one.
    pub(crate) fn versions(&self, module: &str, specs: &Specs) -> Result<Option<Versions>> {
        if self.version == 0 {
            return Ok(None);
        }
        let versions = specs.versions(self.history(module)?).map_err(|why| unreadable(module, why))?;
        if versions.newest().rule.code != self.code {
            return Err(unreadable(module, "it was made with another sequence.scramble_key"));
        }
        Ok(Some(versions))
    }

    /// This record, with the newest version's reach widened to hold `draws`.
    pub(crate) fn reaching(&self, versions: &mut Versions, draws: Reach) -> RuleRecord {
        versions.history.widen(draws);
        RuleRecord { history: versions.history.text(), ..self.clone() }
    }

    pub(crate) fn has_noted(&self, module: &str, spec: &Spec) -> Result<bool> {
        let printing = spec.rules.printing();
        Ok(self.history(module)?.0.iter().any(|noted| noted.rules.printing() == printing))
    }

    /// This record with a note of `spec`'s format, which is about to print `today` from a counter that stands at `high`.
    /// It refuses a format that is shown to print a serial of an earlier one.
    pub(crate) fn noting(
        &self,
        module: &str,
        spec: &Spec,
        specs: &Specs,
        today: Date,
        high: i64,
    ) -> Result<RuleRecord> {
        let mut history = self.history(module)?;
        let first = Reach { from: today, until: today.saturating_add(1.day()), highest: spec.start.unwrap_or(1) };
        if history.0.last().is_some_and(|last| specs.alone(&last.rules).is_ok_and(|last| last.has_periods_of(spec))) {
            history.widen(Reach { highest: high, ..first });
        }
        // A counter that never starts again gives no low number again.
        let above = if spec.days_of_period(today) == DAYS { high } else { -1 };
        // Where a change of rule has kept the text, its floor keeps the serials apart.
        let mut others = history.clone();
        others.0.retain(|noted| self.floor < 0 || noted.rules.format != spec.rules.format);
        let is_clear = self.keeps_clear(module, others, spec, specs, today..DAYS.end, above)?;
        history.0.push(Version { reach: Some(first), in_doubt: !is_clear, ..note_of(spec) });
        if !is_clear {
            tracing::warn!("{}; {TO_END_THE_DOUBT}", in_doubt(module, history.newest_mut()));
        }
        while history.0.len() > 1 && history.text().len() > MAX_NOTES {
            history.0.remove(0);
        }
        Ok(RuleRecord { history: history.text(), ..self.clone() })
    }

    /// Refuses a period in which a noted format would print a serial of another: one in the past, or one that comes
    /// after the settings have gone back to that format.
    pub(crate) fn check_period(&self, module: &str, spec: &Spec, specs: &Specs, period: Period) -> Result<()> {
        let Some(days) = period.bounds().map(|(start, _)| spec.days_of_period(start.date())) else { return Ok(()) };
        let mut others = self.history(module)?;
        others.0.retain(|noted| noted.rules.printing() != spec.rules.printing());
        self.keeps_clear(module, others, spec, specs, days.start.max(DAYS.start)..days.end.min(DAYS.end), -1).map(drop)
    }

    /// Whether `spec` is shown to print no serial of the `notes` on these days. It is an error if it is shown to.
    fn keeps_clear(
        &self,
        module: &str,
        mut notes: History,
        spec: &Spec,
        specs: &Specs,
        days: Range<Date>,
        above: i64,
    ) -> Result<bool> {
        if notes.0.is_empty() {
            return Ok(true);
        }
        notes.0.push(Version { cut: self.cut_left_by_raise(), ..note_of(spec) });
        match specs.versions(notes).map_or(Overlap::CantTell, |it| it.overlap(module, days, above)) {
            Overlap::Yes(serial) => Err(error!(
                Config,
                "under the format {:?}, module {module:?} would print {serial:?}, as an earlier format has; restore \
                 the settings, or give the new format text of its own",
                spec.rules.format.as_deref().unwrap_or_default()
            )),
            overlap => Ok(overlap == Overlap::No),
        }
    }

    /// The floor that a change of rule has left, if any.
    pub(crate) fn cut_left_by_raise(&self) -> Option<Cut> {
        (self.floor >= 0).then(|| Cut { until: self.overlaps_until_day(), floor: self.floor, ..Cut::NONE })
    }

    /// The first day that lies wholly after `overlaps_until`.
    pub(crate) fn overlaps_until_day(&self) -> Date {
        let last = Timestamp::from_millisecond(self.overlaps_until.saturating_sub(1)).unwrap_or(Timestamp::MAX);
        jiff::tz::Offset::UTC.to_datetime(last).date().saturating_add(1.day()).clamp(DAYS.start, DAYS.end)
    }
}

pub(crate) fn note_of(spec: &Spec) -> Version {
    Version::new(0, Rules { start: spec.start, ..spec.rules.printing() })
}

pub(crate) const TO_END_THE_DOUBT: &str = "compare the two, or give the new format text of its own";

pub(crate) fn in_doubt(module: &str, noted: &Version) -> String {
    let format = noted.rules.format.as_deref().unwrap_or_default();
    format!(
        "can't tell whether module {module:?}, under the format {format:?}, can print a serial of an earlier format"
    )
}

fn unreadable(module: &str, why: impl std::fmt::Display) -> Error {
    error!(
        Config,
        "this process can't follow what the store has recorded of module {module:?}: {why}; give it the release, \
         features and settings of the process that defined the module"
    )
}

fn generation_key() -> Key {
    Key::new(Kind::Meta, "definitions", "")
}

/// A number that changes with any definition; 0 in a store that has never had one.
pub(crate) async fn generation(store: &dyn Store) -> Result<i64> {
    Ok(store.get(&generation_key()).await?.map_or(0, |record| record.high))
}

/// Tells every process that a definition has been written. The record has an owner, so it is never exported.
pub(crate) async fn announce(store: &dyn Store, now_millis: i64) -> Result<()> {
    let old = store.get(&generation_key()).await?;
    // With the time in it, a store that has been restored does not come back to a number that a process has seen.
    let next = old.as_ref().map_or(1, |old| old.high.saturating_add(1)).max(now_millis);
    // If this loses, another call has changed it since our write, which does as well.
    store.compare_and_swap(&generation_key(), old.as_ref(), &Record::new(1, 0, next, "")).await.map(drop)
}

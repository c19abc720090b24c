//! A module's [`History`], compiled: which version prints which day, and whether the newest keeps clear of the rest.

use std::ops::Range;
use std::sync::Arc;

use jiff::ToSpan;
use jiff::civil::{Date, DateTime};

use super::history::{Cut, DAYS, History, Reach};
use super::overlap::{Counters, Draws, Overlap, overlap};
use super::parsed::Parsed;
use super::period::Period;
use super::spec::Spec;
use crate::error::{Result, error};

#[derive(Clone, Debug)]
pub(crate) struct Versions {
    pub(crate) history: History,
    /// One for each version, and at least one.
    pub(crate) specs: Vec<Arc<Spec>>,
}

impl Versions {
    #[inline]
    pub(crate) fn newest(&self) -> &Arc<Spec> {
        &self.specs[self.specs.len() - 1]
    }

    /// The version that prints the time `at`, and the time that it is to show.
    #[inline]
    pub(crate) fn printing(&self, module: &str, at: DateTime) -> Result<(&Arc<Spec>, DateTime)> {
        let (mut spec, mut shown) = (self.newest(), at);
        for (version, next) in self.history.0.iter().zip(&self.specs) {
            match version.cut {
                Some(cut) if shown.date() < cut.since => break,
                Some(cut) if shown.date() < cut.from => shown = cut.from.into(),
                _ => {}
            }
            spec = next;
        }
        let day = at.date();
        if !DAYS.contains(&day) {
            return Err(error!(InvalidInput, "module {module:?} is defined for the years 1970 to 2099, not for {day}"));
        }
        if shown != at && !spec.template.shows_only_fiscal_year() {
            return Err(error!(
                InvalidInput,
                "the period of {day} was closed when the periods of module {module:?} changed; give a date from {} on",
                shown.date()
            ));
        }
        Ok((spec, shown))
    }

    /// Whether the newest version is recorded as having got this far.
    #[inline]
    pub(crate) fn reaches(&self, day: Date, number: i64) -> bool {
        self.reach().is_some_and(|reach| reach.holds(day, number))
    }

    #[inline]
    pub(crate) fn reach(&self) -> Option<Reach> {
        self.history.0.last()?.reach
    }

    /// The versions that have printed in `period`, the oldest first.
    pub(crate) fn printers_of(&self, period: Period) -> Vec<&Spec> {
        let has_printed = |spec: &Spec, reach: Reach| {
            let days = spec.days_of_period(period.first_day());
            spec.period(period.first_day().into()).is_like(period) && reach.from < days.end && days.start < reach.until
        };
        let versions = self.history.0.iter().zip(&self.specs);
        versions
            .filter(|(version, spec)| version.reach.is_some_and(|it| has_printed(spec, it)))
            .map(|(_, spec)| &**spec)
            .collect()
    }

    /// Reads a serial of any version. An error is the newest one's.
    pub(crate) fn parse(&self, module: &str, serial: &str) -> Result<Parsed> {
        let parse = |spec: &Arc<Spec>| spec.template.parse(module, serial);
        parse(self.newest()).or_else(|why| self.specs.iter().rev().find_map(|spec| parse(spec).ok()).ok_or(why))
    }

    /// Whether the newest version can print a serial of an earlier one, on one of `days` and with a number `above`.
    pub(crate) fn overlap(&self, module: &str, days: Range<Date>, above: i64) -> Overlap {
        let (spec, cut) = (&**self.newest(), self.history.last_cut());
        let numbers = spec.start.unwrap_or(1).max(above.saturating_add(1))..=spec.limit;
        let (earlier, new) = (self.earlier_draws(module), Draws { module, spec, days, numbers });
        let mut to_come = vec![new.within(cut.from..DAYS.end)];
        // The cut opens counters again, and a process that is far behind may go on with the version that had them.
        if self.history.0.last().is_some_and(|newest| newest.number > 0 && newest.cut.is_some()) {
            let revived = earlier.iter().filter(|old| old.spec.has_periods_of(spec));
            to_come.extend(revived.map(|old| old.within(spec.days_of_period(cut.from).start..DAYS.end)));
        }
        let floor_ends = if cut.until > cut.from { spec.days_of_period(cut.until - 1.day()).end } else { DAYS.start };
        let mut answer = Overlap::No;
        for (place, new) in to_come.iter().enumerate() {
            let (floored, later) = (new.within(DAYS.start..floor_ends), new.within(floor_ends..DAYS.end));
            for old in &earlier {
                let (open, closed) = (old.within(Date::MIN..cut.since), old.within(cut.since..Date::MAX));
                let questions = match old.spec.has_periods_of(spec) {
                    true if place > 0 => Vec::new(),
                    true => vec![(old, new, Counters::Shared)],
                    false => vec![
                        (&open, new, Counters::Apart),
                        (&closed, &floored, Counters::Above),
                        (&closed, &later, Counters::Apart),
                    ],
                };
                for (old, new, counters) in questions {
                    match overlap(old, new, counters) {
                        Overlap::No => {}
                        Overlap::CantTell => answer = Overlap::CantTell,
                        found => return found,
                    }
                }
            }
        }
        answer
    }

    /// What the earlier versions have printed, and then what those that kept some days may still print.
    fn earlier_draws<'a>(&'a self, module: &'a str) -> Vec<Draws<'a>> {
        let (mut printed, mut to_come, mut first_day) = (Vec::new(), Vec::new(), DAYS.start);
        for (pair, spec) in self.history.0.windows(2).zip(&self.specs) {
            // Settings may have had another `start` than the one noted.
            let lowest = if pair[0].number == 0 && spec.version > 0 { 0 } else { spec.start.unwrap_or(1) };
            let draws = |Reach { from, until, highest }| Draws {
                module,
                spec,
                days: from..until,
                numbers: lowest..=spec.template.limit().unwrap_or(i64::MAX).min(highest),
            };
            first_day = pair[0].cut.map_or(first_day, |cut| cut.from);
            printed.extend(pair[0].reach.map(draws));
            to_come
                .extend(pair[1].cut.map(|cut| draws(Reach { from: first_day, until: cut.since, highest: i64::MAX })));
        }
        printed.into_iter().rev().chain(to_come).collect()
    }

    /// The cuts with which the newest version, whose periods are new, could take over `today`. The gentlest comes first.
    /// Their floor is the least that it can be: the closed counters raise it.
    pub(crate) fn possible_cuts(&self, today: Range<Date>) -> Vec<Cut> {
        let (versions, before) = (&self.history.0, self.history.last_cut());
        let Some(reached) = versions.iter().filter_map(|version| Some(version.reach?.until)).max() else {
            return vec![before];
        };
        let (old, new) = (&self.specs[self.specs.len() - 2], self.newest());
        let this_period = old.days_of_period(today.start).start.max(before.from);
        let last_period = old.days_of_period(this_period - 1.day()).start.max(before.from);
        let mut cuts = Vec::new();
        let new_period = new.days_of_period(today.start).start.max(before.from);
        for since in [this_period, last_period, old.days_of_period(new_period).start.max(before.from).min(last_period)]
        {
            // Those counters were closed before, and so their numbers are under the floor of that time.
            let before_that_cut = versions.iter().rev().skip_while(|version| version.cut.is_none()).skip(1);
            let ends = before_that_cut.filter_map(|version| Some(version.reach?.until)).chain([before.until]);
            let floor = if ends.max() > Some(since) { before.floor } else { -1 };
            for from in [since, new.days_of_period(today.start).start.max(since)] {
                let soonest = today.end.max(before.until);
                for until in [soonest, soonest.max(reached), soonest.max(reached).saturating_add(1.year())] {
                    let cut = Cut { since, from, until: until.min(DAYS.end), floor };
                    cuts.extend((!cuts.contains(&cut)).then_some(cut));
                }
            }
        }
        cuts
    }
}

impl Draws<'_> {
    fn within(&self, days: Range<Date>) -> Self {
        Draws { days: self.days.start.max(days.start)..self.days.end.min(days.end), ..self.clone() }
    }
}

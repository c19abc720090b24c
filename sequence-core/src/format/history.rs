//! The rules under which a module has printed, oldest first. Their text is a stored format.
//!
//! It is JSON: `{"form": 1, "versions": […]}`. Each version lists the rules that differ from the one before.

use jiff::ToSpan;
use jiff::civil::{Date, date};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::rules::Rules;

const FORM: u32 = 1;
/// A defined module shows only these days, so that a change can be tried on each of them.
pub(crate) const DAYS: std::ops::Range<Date> = date(1970, 1, 1)..date(2100, 1, 1);

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct History(pub(crate) Vec<Version>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Version<R = Rules> {
    /// From 1 in a definition. 0 for a format from someone's settings, which the store has only noted.
    pub(crate) number: u32,
    pub(crate) rules: R,
    /// `None` until it first prints.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reach: Option<Reach>,
    /// Set if it has other periods than the version before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cut: Option<Cut>,
    /// While the change to it is unfinished: the period that it is to raise, and the number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) raise: Option<(String, i64)>,
    /// Set on a noted format that could not be shown to keep clear of those before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) in_doubt: bool,
}

/// What a version may have printed. A process widens it in the store before it hands out a serial beyond it, and only
/// the newest version's can be widened. So a process that is behind prints nothing that a change did not allow for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reach {
    pub(crate) from: Date,
    /// The day after its last.
    pub(crate) until: Date,
    pub(crate) highest: i64,
}

/// Where other periods take over. Days before it keep the version and the counter that they had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cut {
    /// The old counters from this day on are closed.
    pub(crate) since: Date,
    /// The first day of the new periods. Days from `since` up to it count as this day, as in a long fiscal year.
    pub(crate) from: Date,
    /// A new period that begins before this day…
    pub(crate) until: Date,
    /// …counts from above this number, the highest in any closed counter.
    pub(crate) floor: i64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    form: u32,
    versions: Vec<Version<Map<String, Value>>>,
}

impl History {
    /// `None` if a newer release wrote it, or it is damaged.
    pub(crate) fn read(text: &str) -> Option<History> {
        let Stored { form, versions } = serde_json::from_str(text).ok()?;
        let days = |version: &Version<_>| version.cut.into_iter().flat_map(|cut| [cut.since, cut.from, cut.until]);
        let is_sound = versions.iter().flat_map(days).all(|day| (DAYS.start..=DAYS.end).contains(&day));
        if form != FORM || versions.is_empty() || !is_sound {
            return None;
        }
        let mut rules = Rules::built_in().to_map();
        let whole = |version: Version<Map<_, _>>| {
            rules.extend(version.rules.clone());
            Some(version.with_rules(Rules::deserialize(&rules).ok()?))
        };
        versions.into_iter().map(whole).collect::<Option<_>>().map(History)
    }

    /// It has no semicolon, since those part the notes in a rule's label.
    pub(crate) fn text(&self) -> String {
        let mut before = Rules::built_in().to_map();
        let changes = |version: &Version| {
            let mut rules = version.rules.to_map();
            let before = std::mem::replace(&mut before, rules.clone());
            rules.retain(|key, value| before[key] != *value);
            version.with_rules(rules)
        };
        let stored = Stored { form: FORM, versions: self.0.iter().map(changes).collect() };
        serde_json::to_string(&stored).expect("every key is text").replace(';', r"\u003b")
    }

    /// For a history that is not empty.
    pub(crate) fn newest_mut(&mut self) -> &mut Version {
        self.0.last_mut().expect("it has a version")
    }

    /// Ends the change to the newest version, which has closed counters as high as `floor`.
    pub(crate) fn settle(&mut self, floor: i64) {
        let newest = self.newest_mut();
        (newest.raise, newest.cut) = (None, newest.cut.map(|cut| Cut { floor, ..cut }));
    }

    /// The cut in force for the newest version.
    pub(crate) fn last_cut(&self) -> Cut {
        self.0.iter().rev().find_map(|version| version.cut).unwrap_or(Cut::NONE)
    }

    /// This history with all that an `earlier` state of it has printed elsewhere; `None` if that went another way.
    pub(crate) fn joined(&self, earlier: &History) -> Option<History> {
        let mut joined = Some(self.clone()).filter(|_| earlier.0.len() <= self.0.len())?;
        let since = |version: &Version| version.cut.map(|cut| cut.since);
        for (place, (ours, theirs)) in joined.0.iter_mut().zip(&earlier.0).enumerate() {
            let reach = ours.reach.into_iter().chain(theirs.reach).reduce(Reach::with);
            // Each later version was checked against the reach that this one had.
            let may_widen = ours.number == 0 || place + 1 == self.0.len();
            let is_same = match (ours.number, theirs.number) {
                (0, 0) => ours.rules.printing() == theirs.rules.printing(),
                (one, other) => (one, &ours.rules, since(ours)) == (other, &theirs.rules, since(theirs)),
            };
            if !is_same || reach != ours.reach && !may_widen {
                return None;
            }
            ours.reach = reach;
        }
        if earlier.last_cut().floor > History(self.0[..earlier.0.len()].to_vec()).last_cut().floor {
            joined.raise_floors(earlier.last_cut().floor);
        }
        Some(joined)
    }

    /// Takes in what another store has `printed` with no definition. Answers `false` if a change has been made here
    /// that was not checked against that.
    pub(crate) fn take_in(&mut self, printed: Reach) -> bool {
        let noted = self.0.iter().rfind(|version| version.number == 0).and_then(|version| version.reach);
        if noted.is_some_and(|noted| noted.with(printed) == noted) {
            return true;
        }
        let newest = self.newest_mut().rules.printing();
        let is_unchanged = self.0.iter().all(|version| version.reach.is_none() || version.rules.printing() == newest)
            && self.0.iter().all(|version| version.number == 0 || version.cut.is_none());
        if is_unchanged {
            self.widen(Reach { from: DAYS.start, ..noted.map_or(printed, |noted| noted.with(printed)) });
        }
        is_unchanged
    }

    /// Allows for `margin` more numbers in each counter, drawn elsewhere up to `today`.
    pub(crate) fn add_margin(&mut self, margin: i64, today: Date) {
        let so_far = self.0.iter().filter_map(|version| version.reach).reduce(Reach::with);
        let (last_day, highest) = so_far.map_or((today, 0), |it| (it.until.saturating_sub(1.day()), it.highest));
        let highest = highest.max(self.last_cut().floor).saturating_add(margin);
        self.widen(Reach { from: last_day.min(today), ..Reach::of(today, highest) });
    }

    pub(crate) fn widen(&mut self, draws: Reach) {
        let newest = self.newest_mut();
        newest.reach = Some(newest.reach.map_or(draws, |reach| reach.with(draws)));
    }

    /// For a closed counter that turns out to have got as far as `number`.
    pub(crate) fn raise_floors(&mut self, number: i64) {
        self.0.iter_mut().filter_map(|version| version.cut.as_mut()).for_each(|cut| cut.floor = cut.floor.max(number));
    }
}

impl<R> Version<R> {
    pub(crate) fn new(number: u32, rules: R) -> Self {
        Self { number, rules, reach: None, cut: None, raise: None, in_doubt: false }
    }

    fn with_rules<Other>(&self, rules: Other) -> Version<Other> {
        let Self { number, reach, cut, in_doubt, .. } = *self;
        Version { number, rules, reach, cut, raise: self.raise.clone(), in_doubt }
    }
}

impl Reach {
    /// One draw, with room up to the next power of ten so that few draws have to widen it.
    pub(crate) fn of(day: Date, number: i64) -> Reach {
        let highest = 10_i64.checked_pow(number.max(999).ilog10() + 1).map_or(i64::MAX, |power| power - 1);
        Reach { from: day, until: day.saturating_add(1.day()), highest }
    }

    pub(crate) fn with(self, other: Reach) -> Reach {
        let (from, until) = (self.from.min(other.from), self.until.max(other.until));
        Reach { from, until, highest: self.highest.max(other.highest) }
    }

    #[inline]
    pub(crate) fn holds(&self, day: Date, number: i64) -> bool {
        (self.from..self.until).contains(&day) && number <= self.highest
    }
}

impl Cut {
    pub(crate) const NONE: Cut = Cut { since: DAYS.start, from: DAYS.start, until: DAYS.start, floor: -1 };
}

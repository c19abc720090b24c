//! What a store records of a module's settings: those under which two processes that disagreed
//! could print the same serial.
//!
//! It is recorded as one number, which is a stored format. From the right, in decimal:
//!
//! | Digits | Hold |
//! |---|---|
//! | 2 | The fiscal year's first month |
//! | 2 | The reset, as its place in [`RESETS`], from 1 |
//! | 2 | The fiscal year's first day, from 0 |
//! | The rest | A hash of the [permanent settings](Template::permanent_settings); 0 if there are none |
//!
//! The first release knows only the codes from 101 to 612, and refuses a module with any other.

use std::fmt;
use std::sync::Arc;

use jiff::civil::DateTime;

use super::calendar::{YEARS, YearStart};
use super::extent::Extent;
use super::period::Period;
use super::rules::Reset;
use super::template::Template;

const RESETS: [(Reset, &str); 7] = [
    (Reset::Never, "never"),
    (Reset::Hourly, "hourly"),
    (Reset::Daily, "daily"),
    (Reset::Weekly, "weekly"),
    (Reset::Monthly, "monthly"),
    (Reset::Yearly, "yearly"),
    (Reset::Quarterly, "quarterly"),
];
/// The calendar's part of a code is below this.
const CALENDARS: i64 = 1_000_000;

/// How a module's time is cut into periods. `raise` can change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Calendar {
    pub(crate) reset: Reset,
    /// 1 January wherever the fiscal year has no bearing on uniqueness.
    pub(crate) year_start: YearStart,
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub(crate) calendar: Calendar,
    pub(crate) code: i64,
    /// Only for a series. It has no bearing on uniqueness.
    pub(crate) series: Option<Extent>,
    /// Whether serials show the number itself, in decimal.
    pub(crate) is_decimal: bool,
    /// See [`Template::may_widen`].
    pub(crate) may_widen: bool,
    permanent: Arc<str>,
    is_scrambled: bool,
}

/// How the rule in a store stands to the one in a process's settings.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Recorded {
    Same,
    /// It can be changed to the new one.
    OtherCalendar(Calendar),
    /// It differs in something that never changes.
    OtherForGood,
    /// A newer release wrote it.
    Unknown,
}

impl Rule {
    pub(super) fn of(template: &Template, reset: Reset, year_start: YearStart) -> Rule {
        let is_fiscal = reset == Reset::Yearly || template.relies_on_fiscal_year();
        let calendar = Calendar { reset, year_start: if is_fiscal { year_start } else { YearStart::JANUARY } };
        let permanent = template.permanent_settings();
        let code = hash(&permanent) * CALENDARS + calendar.code();
        Rule {
            calendar,
            code,
            series: None,
            is_decimal: template.is_decimal(),
            may_widen: template.may_widen(),
            permanent: permanent.into(),
            is_scrambled: template.is_scrambled(),
        }
    }

    pub(crate) fn compare(&self, recorded: i64) -> Recorded {
        match Calendar::of_rule(recorded) {
            _ if recorded == self.code => Recorded::Same,
            None => Recorded::Unknown,
            // Each period has its own permutation, so a new period could print any serial of an old one.
            Some(_) if self.is_scrambled || recorded / CALENDARS != self.code / CALENDARS => Recorded::OtherForGood,
            Some(calendar) => Recorded::OtherCalendar(calendar),
        }
    }
}

impl Calendar {
    pub(crate) const DAILY: Calendar = Calendar { reset: Reset::Daily, year_start: YearStart::JANUARY };

    /// `None` if a newer release wrote the rule's code.
    pub(crate) fn of_rule(code: i64) -> Option<Calendar> {
        Self::from_code(code % CALENDARS)
    }

    pub(crate) fn period(self, at: DateTime) -> Period {
        Period::holding(at, self.reset, self.year_start)
    }

    /// The period of this calendar that has exactly this name.
    pub(crate) fn period_named(self, name: &str) -> Option<Period> {
        let (start, _) = Period::parse(name)?.bounds()?;
        YEARS.contains(&start.year()).then(|| self.period(start)).filter(|period| period.to_string() == name)
    }

    fn place(self) -> usize {
        RESETS.iter().position(|(reset, _)| *reset == self.reset).expect("every reset is listed")
    }

    fn code(self) -> i64 {
        let (month, day) = (i64::from(self.year_start.month()), i64::from(self.year_start.day()));
        (day - 1) * 10_000 + (self.place() as i64 + 1) * 100 + month
    }

    fn from_code(code: i64) -> Option<Calendar> {
        let [day, place, month] = [10_000, 100, 1].map(|unit| (code / unit % 100) as u8);
        let (reset, _) = *RESETS.get(usize::from(place).checked_sub(1)?)?;
        Some(Calendar { reset, year_start: YearStart::new(month, day.checked_add(1)?).ok()? })
    }
}

/// The top 43 bits of FNV-1a, which leave room for the calendar in an `i64`. Only empty text gives 0.
fn hash(text: &str) -> i64 {
    let hash =
        text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    if text.is_empty() { 0 } else { (hash >> 21).max(1) as i64 }
}

/// The rule as settings, for people.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = self.calendar.year_start;
        write!(f, "reset = {}", RESETS[self.calendar.place()].1)?;
        if start.month() > 1 {
            write!(f, ", fiscal_year_start = {}", start.month())?;
        }
        if start.day() > 1 {
            write!(f, ", fiscal_year_start_day = {}", start.day())?;
        }
        if !self.permanent.is_empty() {
            write!(f, ", {}", self.permanent)?;
        }
        Ok(())
    }
}

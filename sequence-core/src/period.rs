//! Periods are named by the wall calendar, not by instants. Two processes that print
//! the same date therefore share a counter, whatever their zones and clocks.

use std::fmt;

use jiff::civil::{Date, DateTime, ISOWeekDate, Weekday};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::Reset;

/// The stretch of the calendar in which a counter counts without starting again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Period {
    reset: Reset,
    day: Date,
    hour: i8,
}

impl Period {
    pub(crate) const FOREVER: Period = Period { reset: Reset::Never, day: Date::ZERO, hour: 0 };

    /// The period that holds `at`, whose year must be within 1 to 9998.
    #[inline]
    pub(crate) fn holding(at: DateTime, reset: Reset, fiscal_month: i8) -> Period {
        let date = at.date();
        let (day, hour) = match reset {
            Reset::Never => return Self::FOREVER,
            Reset::Hourly => (date, at.hour()),
            Reset::Daily => (date, 0),
            Reset::Weekly => (date.saturating_sub(Span::new().days(date.weekday().to_monday_zero_offset())), 0),
            Reset::Monthly => (date.first_of_month(), 0),
            Reset::Yearly => (jiff::civil::date(fiscal_year(date, fiscal_month), fiscal_month, 1), 0),
        };
        Period { reset, day, hour }
    }

    /// Reads what `Display` writes.
    pub(crate) fn parse(name: &str) -> Option<Period> {
        let day = |text: &str| text.parse::<Date>().ok();
        let (reset, day, hour) = if name.is_empty() {
            return Some(Self::FOREVER);
        } else if let Some(month) = name.strip_prefix("FY") {
            (Reset::Yearly, day(&format!("{month}-01"))?, 0)
        } else if let Some((year, week)) = name.split_once("-W") {
            let week = ISOWeekDate::new(year.parse().ok()?, week.parse().ok()?, Weekday::Monday);
            (Reset::Weekly, week.ok()?.date(), 0)
        } else if let Some((date, hour)) = name.split_once('T') {
            (Reset::Hourly, day(date)?, hour.parse().ok().filter(|hour| (0..24).contains(hour))?)
        } else {
            match name.len() {
                4 => (Reset::Yearly, day(&format!("{name}-01-01"))?, 0),
                7 => (Reset::Monthly, day(&format!("{name}-01"))?, 0),
                _ => (Reset::Daily, day(name)?, 0),
            }
        };
        Some(Period { reset, day, hour })
    }

    /// The first moment of the period and the first after it; `None` if it never ends.
    pub(crate) fn bounds(self) -> Option<(DateTime, DateTime)> {
        let length = match self.reset {
            Reset::Never => return None,
            Reset::Hourly => Span::new().hours(1),
            Reset::Daily => Span::new().days(1),
            Reset::Weekly => Span::new().weeks(1),
            Reset::Monthly => Span::new().months(1),
            Reset::Yearly => Span::new().years(1),
        };
        let start = self.day.at(self.hour, 0, 0, 0);
        Some((start, start.saturating_add(length)))
    }

    /// [`bounds`](Self::bounds) as Unix milliseconds in `zone`.
    pub(crate) fn millis_in(self, zone: &TimeZone) -> Option<std::ops::Range<i64>> {
        let (start, end) = self.bounds()?;
        let millis = |at| zone.to_timestamp(at).unwrap_or(Timestamp::MAX).as_millisecond();
        Some(millis(start)..millis(end))
    }
}

/// The calendar year in which the fiscal year that holds `date` begins.
#[inline]
pub(crate) fn fiscal_year(date: Date, first_month: i8) -> i16 {
    date.year() - i16::from(date.month() < first_month)
}

/// The period's name in every store. These spellings are a stored format.
impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, month) = (self.day.year(), self.day.month());
        match self.reset {
            Reset::Never => Ok(()),
            Reset::Hourly => write!(f, "{}T{:02}", self.day, self.hour),
            Reset::Daily => write!(f, "{}", self.day),
            Reset::Weekly => {
                let week = self.day.iso_week_date();
                write!(f, "{:04}-W{:02}", week.year(), week.week())
            }
            Reset::Monthly => write!(f, "{year:04}-{month:02}"),
            Reset::Yearly if month == 1 => write!(f, "{year:04}"),
            Reset::Yearly => write!(f, "FY{year:04}-{month:02}"),
        }
    }
}

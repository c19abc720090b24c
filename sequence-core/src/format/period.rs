//! Periods are named by the wall calendar, not by instants. Two processes that print
//! the same date therefore share a counter, whatever their zones and clocks.

use std::fmt;

use jiff::civil::{Date, DateTime, ISOWeekDate, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::calendar::YearStart;
use super::rules::Reset;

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
    pub(crate) fn holding(at: DateTime, reset: Reset, year_start: YearStart) -> Period {
        let date = at.date();
        let (day, hour) = match reset {
            Reset::Never => return Self::FOREVER,
            Reset::Hourly => (date, at.hour()),
            Reset::Daily => (date, 0),
            Reset::Weekly => (date.saturating_sub(Span::new().days(date.weekday().to_monday_zero_offset())), 0),
            Reset::Monthly => (date.first_of_month(), 0),
            Reset::Quarterly => (jiff::civil::date(date.year(), (date.month() - 1) / 3 * 3 + 1, 1), 0),
            Reset::Yearly => (year_start.in_year(year_start.fiscal_year(date)), 0),
        };
        Period { reset, day, hour }
    }

    /// The calendar day of `at`.
    #[inline]
    pub(crate) fn day_of(at: DateTime) -> Period {
        Period { reset: Reset::Daily, day: at.date(), hour: 0 }
    }

    /// The year 0 if it never ends.
    #[inline]
    pub(crate) fn first_day(self) -> Date {
        self.day
    }

    /// Whether the two are of one length by the calendar, such as two months.
    pub(crate) fn is_like(self, other: Period) -> bool {
        self.reset == other.reset
    }

    /// Reads what `Display` writes.
    pub(crate) fn parse(name: &str) -> Option<Period> {
        let day = |text: &str| text.parse::<Date>().ok();
        let (reset, day, hour) = if name.is_empty() {
            return Some(Self::FOREVER);
        } else if let Some(start) = name.strip_prefix("FY") {
            (Reset::Yearly, day(start).or_else(|| day(&format!("{start}-01")))?, 0)
        } else if let Some((year, quarter)) = name.split_once("-Q") {
            let quarter: u8 = quarter.parse().ok().filter(|quarter| (1..=4).contains(quarter))?;
            (Reset::Quarterly, day(&format!("{year}-{:02}-01", quarter * 3 - 2))?, 0)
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
            Reset::Quarterly => Span::new().months(3),
            Reset::Yearly => Span::new().years(1),
        };
        let start = self.day.at(self.hour, 0, 0, 0);
        Some((start, start.saturating_add(length)))
    }

    /// [`bounds`](Self::bounds) as Unix milliseconds in `zone`.
    pub(crate) fn millis_in(self, zone: &TimeZone) -> Option<std::ops::Range<i64>> {
        self.millis_with_day_start(zone, Time::MIN)
    }

    /// The same where a date lasts from `day_starts_at` until that time of the next calendar day.
    pub(super) fn millis_with_day_start(self, zone: &TimeZone, day_starts_at: Time) -> Option<std::ops::Range<i64>> {
        let (start, end) = self.bounds()?;
        let (start, end) = if self.reset == Reset::Hourly {
            // The hour in which the day starts has a part at each end of the day.
            let days_later = |time| Span::new().days(i8::from(time < day_starts_at));
            let last_moment = jiff::civil::time(self.hour, 59, 59, 999_999_999);
            (start.saturating_add(days_later(last_moment)), end.saturating_add(days_later(start.time())))
        } else {
            (start.date().to_datetime(day_starts_at), end.date().to_datetime(day_starts_at))
        };
        let millis = |at| zone.to_timestamp(at).unwrap_or(Timestamp::MAX).as_millisecond();
        Some(millis(start)..millis(end))
    }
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
            Reset::Quarterly => write!(f, "{year:04}-Q{}", month / 3 + 1),
            Reset::Yearly if self.day.day() > 1 => write!(f, "FY{}", self.day),
            Reset::Yearly if month == 1 => write!(f, "{year:04}"),
            Reset::Yearly => write!(f, "FY{year:04}-{month:02}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;
    use jiff::civil::date;

    use super::*;

    const HOUR: i64 = 3_600_000;

    fn period(at: &str, reset: Reset, fiscal_month: u8) -> Period {
        Period::holding(at.parse().unwrap(), reset, YearStart::new(fiscal_month, 1).unwrap())
    }

    /// Stores hold these names. Another spelling would start every live counter again.
    #[test]
    fn names_are_pinned() {
        for (at, reset, fiscal_month, name) in [
            ("2026-12-25T07:59", Reset::Never, 4, ""),
            ("2026-12-25T07:59", Reset::Hourly, 4, "2026-12-25T07"),
            ("2024-02-29T23:59", Reset::Daily, 4, "2024-02-29"),
            ("0002-01-05T00:00", Reset::Daily, 1, "0002-01-05"),
            ("2026-03-01T00:00", Reset::Weekly, 4, "2026-W09"),
            ("2027-01-03T23:59", Reset::Weekly, 1, "2026-W53"),
            ("2027-01-04T00:00", Reset::Weekly, 1, "2027-W01"),
            ("2024-12-30T00:00", Reset::Weekly, 1, "2025-W01"),
            ("2026-02-28T00:00", Reset::Monthly, 4, "2026-02"),
            ("2026-03-31T23:59", Reset::Quarterly, 2, "2026-Q1"),
            ("2026-10-01T00:00", Reset::Quarterly, 2, "2026-Q4"),
            ("2026-12-31T23:59", Reset::Yearly, 1, "2026"),
            ("2027-03-31T23:59", Reset::Yearly, 4, "FY2026-04"),
            ("2027-04-01T00:00", Reset::Yearly, 4, "FY2027-04"),
        ] {
            assert_eq!(period(at, reset, fiscal_month).to_string(), name);
        }
        let british = Period::holding(date(2027, 4, 5).into(), Reset::Yearly, YearStart::new(4, 6).unwrap());
        assert_eq!(british.to_string(), "FY2026-04-06");
    }

    #[test]
    fn names_read_back_and_periods_tile_the_calendar() {
        let ends = [date(2, 1, 1).at(0, 0, 0, 0), date(9997, 12, 31).at(23, 59, 59, 0)];
        for at in date(2023, 12, 20).at(0, 30, 0, 0).series(23.hours()).take(1200).chain(ends) {
            for reset in [Reset::Hourly, Reset::Daily, Reset::Weekly, Reset::Monthly, Reset::Quarterly, Reset::Yearly] {
                for (month, day) in [(1, 1), (3, 1), (2, 28), (12, 31)] {
                    let holding = |at| Period::holding(at, reset, YearStart::new(month, day).unwrap());
                    let (period, (start, end)) = (holding(at), holding(at).bounds().unwrap());
                    assert_eq!(Period::parse(&period.to_string()), Some(period));
                    assert!((start..end).contains(&at), "{period} does not hold {at}");
                    assert_eq!([holding(start), holding(end - 1.nanosecond())], [period; 2]);
                    assert_eq!(holding(end).bounds().unwrap().0, end);
                }
            }
        }
        assert_eq!((Period::parse(""), Period::FOREVER.bounds()), (Some(Period::FOREVER), None));
    }

    #[test]
    fn other_names_are_no_periods() {
        for name in [
            "x",
            "2025-W53",
            "2026-02-29",
            "2026-13",
            "2026-12-25T24",
            "FY2026",
            "FY2026-00",
            "2026-Q5",
            "-W",
            "T",
            "年x",
        ] {
            assert_eq!(Period::parse(name), None, "{name}");
        }
    }

    #[test]
    fn a_late_start_of_the_day_moves_the_bounds() {
        for (at, reset, start, end) in [
            ("2026-12-25T12:00", Reset::Daily, "2026-12-25T04:30Z", "2026-12-26T04:30Z"),
            ("2026-12-25T12:00", Reset::Monthly, "2026-12-01T04:30Z", "2027-01-01T04:30Z"),
            ("2026-12-25T23:00", Reset::Hourly, "2026-12-25T23:00Z", "2026-12-26T00:00Z"),
            ("2026-12-25T01:00", Reset::Hourly, "2026-12-26T01:00Z", "2026-12-26T02:00Z"),
            ("2026-12-25T04:00", Reset::Hourly, "2026-12-25T04:00Z", "2026-12-26T05:00Z"),
        ] {
            let [start, end] = [start, end].map(|time| time.parse::<Timestamp>().unwrap().as_millisecond());
            let span = period(at, reset, 1).millis_with_day_start(&TimeZone::UTC, jiff::civil::time(4, 30, 0, 0));
            assert_eq!(span, Some(start..end), "{at} {reset:?}");
        }
    }

    #[test]
    fn lengths_follow_daylight_saving_and_leap_days() {
        for (zone, at, reset, hours) in [
            ("America/New_York", "2026-03-08T12:00", Reset::Daily, 23),
            ("America/New_York", "2026-11-01T12:00", Reset::Daily, 25),
            ("America/New_York", "2026-11-01T01:30", Reset::Hourly, 2),
            ("America/New_York", "2026-03-08T01:30", Reset::Hourly, 1),
            ("America/New_York", "2026-03-08T12:00", Reset::Weekly, 167),
            // This day has no midnight.
            ("America/Sao_Paulo", "2018-11-04T12:00", Reset::Daily, 23),
            ("UTC", "2024-02-10T00:00", Reset::Monthly, 29 * 24),
            ("UTC", "2024-02-10T00:00", Reset::Yearly, 366 * 24),
        ] {
            let span = period(at, reset, 4).millis_in(&TimeZone::get(zone).unwrap()).unwrap();
            assert_eq!(span.end - span.start, hours * HOUR, "{at} in {zone}");
        }
    }
}

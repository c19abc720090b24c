//! One module's [`Rules`], checked and compiled once.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;
use jiff::ToSpan;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

use super::alphabet::Alphabet;
use super::calendar::{YearStart, named_zone, wall_time};
use super::extent::Extent;
use super::history::{Cut, DAYS};
use super::period::Period;
use super::rule::Rule;
use super::rules::{DEFAULT_FORMAT, Overflow, Reset, Rules};
use super::scramble::ScrambleKey;
use super::template::{Style, Template, Years};
use crate::error::{Result, error};
use crate::tuning::FEWEST_TO_PREFETCH;

/// A million serials at this step are still far from the end of an `i64`.
const MAX_STEP: i64 = 1_000_000;

#[derive(Debug)]
pub(crate) struct Spec {
    /// With every default filled in. The zone has a name, unless it is the system's and that has none.
    pub(crate) rules: Rules,
    /// Differs between two that must each pass the checks of opening. It holds within this process only.
    pub(crate) fingerprint: u64,
    /// That of the definition which it is a part of; 0 if it comes from settings.
    pub(crate) version: u32,
    /// The floor that a definition's change of periods has left.
    pub(super) cut: Cut,
    pub(crate) template: Template,
    pub(crate) reset: Reset,
    /// What the store records of the module.
    pub(crate) rule: Rule,
    year_start: YearStart,
    pub(crate) zone: TimeZone,
    day_starts_at: Time,
    pub(crate) start: Option<i64>,
    pub(crate) max: Option<i64>,
    /// The highest number that fits `{seq:N}`.
    pub(crate) capacity: Option<i64>,
    /// The highest number a serial may have.
    pub(crate) limit: i64,
    pub(crate) prefetch: bool,
    pub(crate) gapless: bool,
    pub(crate) step: i64,
}

impl Spec {
    /// `zone` is for rules that name none.
    pub(super) fn compile(rules: &Rules, zone: &TimeZone, key: Option<&ScrambleKey>) -> Result<Spec> {
        let style = style(rules, key)?;
        let template = Template::compile(rules.format.as_deref().unwrap_or(DEFAULT_FORMAT), &style)?;
        let (start, max) = (rules.start, rules.max);
        let (first, limit) = (start.unwrap_or(1), template.limit().unwrap_or(i64::MAX));
        if !(0..=limit).contains(&first) {
            return Err(error!(Config, "start is {first}; give a number from 0 to {limit}"));
        }
        if let Some(max) = max.filter(|max| *max < first) {
            return Err(error!(Config, "max is {max}, so no number could be given; set it to start, {first}, or more"));
        }
        let step = rules.step.unwrap_or(1);
        if !(1..=MAX_STEP).contains(&step) {
            return Err(error!(Config, "step is {step}; give a number from 1 to {MAX_STEP}"));
        }
        let (reset, year_start) = (style.reset, style.years.start);
        let zone = rules.time_zone.as_deref().map_or_else(|| Ok(zone.clone()), named_zone)?;
        Ok(Spec {
            rules: Rules { time_zone: zone.iana_name().map(str::to_owned), ..rules.or(&Rules::built_in()) },
            fingerprint: FixedState::default().hash_one(rules.printing()),
            version: 0,
            cut: Cut::NONE,
            step,
            reset,
            rule: Rule::of(&template, reset, year_start),
            year_start,
            zone,
            day_starts_at: rules.day_starts_at.as_deref().map_or(Ok(Time::MIN), time_of_day)?,
            start,
            max,
            capacity: template.capacity(),
            limit: limit.min(max.unwrap_or(i64::MAX)),
            prefetch: rules.prefetch == Some(true) && max.is_none_or(|max| max - first >= FEWEST_TO_PREFETCH - 1),
            gapless: rules.gapless == Some(true),
            template,
        })
    }

    /// That of the module's serials, or else of the values of a key with these rules.
    pub(crate) fn extent(&self, of_serials: bool) -> Extent {
        if of_serials {
            Extent { first: self.start.unwrap_or(1), capacity: self.capacity, limit: self.limit }
        } else {
            Extent { first: self.start.unwrap_or(0), capacity: None, limit: self.max.unwrap_or(i64::MAX) }
        }
    }

    /// The number that the serials of `period` stay above.
    #[inline]
    pub(crate) fn floor(&self, period: Period) -> i64 {
        self.floor_left_by_cut(period).max(self.start.unwrap_or(1) - 1)
    }

    #[inline]
    pub(crate) fn floor_left_by_cut(&self, period: Period) -> i64 {
        if period.first_day() < self.cut.until { self.cut.floor } else { -1 }
    }

    /// Whether the two have the same counters.
    pub(crate) fn has_periods_of(&self, other: &Spec) -> bool {
        self.reset == other.reset && (self.reset != Reset::Yearly || self.year_start == other.year_start)
    }

    /// The days of the period that holds `day`.
    pub(crate) fn days_of_period(&self, day: Date) -> Range<Date> {
        let days = |(start, end): (DateTime, DateTime)| start.date()..end.date().max(day.saturating_add(1.day()));
        self.period(day.into()).bounds().map_or(DAYS, days)
    }

    /// What a serial shows when the wall clock reads `wall`: the same time, on the business day.
    #[inline]
    pub(crate) fn time_shown(&self, wall: DateTime) -> DateTime {
        if wall.time() < self.day_starts_at { wall.saturating_sub(1.day()) } else { wall }
    }

    /// What a serial shows at `now`, in Unix milliseconds.
    #[inline]
    pub(crate) fn time_shown_at(&self, now: i64) -> Result<DateTime> {
        wall_time(&self.zone, now).map(|wall| self.time_shown(wall))
    }

    /// The period of a serial that shows `at`.
    #[inline]
    pub(crate) fn period(&self, at: DateTime) -> Period {
        Period::holding(at, self.reset, self.year_start)
    }

    /// When the module counts in `period`, in Unix milliseconds; `None` if it never ends.
    pub(crate) fn span(&self, period: Period) -> Option<Range<i64>> {
        period.millis_with_day_start(&self.zone, self.day_starts_at)
    }
}

fn style<'a>(rules: &Rules, key: Option<&'a ScrambleKey>) -> Result<Style<'a>> {
    let start = YearStart::new(rules.fiscal_year_start.unwrap_or(1), rules.fiscal_year_start_day.unwrap_or(1))?;
    let offset = rules.year_offset.unwrap_or(0);
    // The year 2099 must come out as 1 to 9999.
    if !(-2098..=7900).contains(&offset) {
        return Err(error!(Config, "year_offset is {offset}; give -2098 to 7900, such as 543 or -1911"));
    }
    let alphabet = match &rules.alphabet {
        Some(text) => Alphabet::from_setting(text).map_err(|why| error!(Config, "the alphabet {text:?} {why}"))?,
        None => Alphabet::default(),
    };
    let is_scrambled = rules.scramble == Some(true);
    if is_scrambled && key.is_none() {
        return Err(error!(Config, "scramble needs a key; set sequence.scramble_key to 32 or 64 random hex digits"));
    }
    Ok(Style {
        reset: rules.reset.unwrap_or(Reset::Daily),
        overflow: rules.overflow.unwrap_or(Overflow::Widen),
        years: Years { start, offset },
        alphabet,
        key: key.filter(|_| is_scrambled),
    })
}

fn time_of_day(text: &str) -> Result<Time> {
    Time::strptime("%H:%M", text.trim())
        .map_err(|_| error!(Config, "day_starts_at is {text:?}; give hours and minutes from 00:00 to 23:59"))
}

use std::fmt;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(super) const DEFAULT_FORMAT: &str = "{prefix}_{date:%Y%m%d}{seq:8}";

/// How one module's serials look and count: `sequence.modules.<name>.*` as a type.
///
/// What is left unset comes from `sequence.defaults.*`, then from the built-in default.
///
/// ```
/// use sequence_core::{Reset, Rules};
///
/// let invoices = Rules::new().format("INV/{fy}/{seq:6}").reset(Reset::Yearly).fiscal_year_start(4);
/// assert_eq!(invoices.reset, Some(Reset::Yearly));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Rules {
    /// The template. Default: `{prefix}_{date:%Y%m%d}{seq:8}`.
    pub format: Option<String>,
    /// When the number starts again. Default: daily.
    pub reset: Option<Reset>,
    /// The IANA zone whose calendar the periods follow. Default: `sequence.time_zone`.
    pub time_zone: Option<String>,
    /// The first month of the fiscal year, 1 to 12. Default: 1.
    pub fiscal_year_start: Option<u8>,
    /// The first number of each period. Default: 1 for serials, 0 for values.
    pub start: Option<i64>,
    /// What happens when the number outgrows `{seq:N}`. Default: widen.
    pub overflow: Option<Overflow>,
    /// Whether each process serves from a block of its own. Default: false.
    pub prefetch: Option<bool>,
    /// The last number of each period. After it, calls fail with [`Exhausted`](crate::ErrorKind::Exhausted).
    pub max: Option<i64>,
    /// `decimal`, `hex`, `base36`, `crockford`, or the characters themselves. Default: decimal.
    pub alphabet: Option<String>,
    /// Whether `{seq:N}` prints a keyed permutation of the number. Default: false.
    pub scramble: Option<bool>,
    /// The first day of the fiscal year, within its first month. Default: 1.
    pub fiscal_year_start_day: Option<u8>,
    /// A time such as `04:00`. Before it, the date and the period are yesterday's. Default: `00:00`.
    pub day_starts_at: Option<String>,
    /// Added to each year printed. Default: 0.
    pub year_offset: Option<i16>,
    /// Whether only `sequence_sql::Gapless` may draw. Default: false.
    pub gapless: Option<bool>,
    /// Only every Nth number from `start` is given. Default: 1.
    pub step: Option<i64>,
    /// The last day on which numbers are given. After it, calls fail with [`Exhausted`](crate::ErrorKind::Exhausted).
    pub valid_until: Option<Date>,
}

/// When a module's number starts again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Reset {
    /// One counter for good.
    Never,
    /// Each hour on the wall clock. An hour that daylight saving repeats is one period.
    Hourly,
    /// Each calendar day.
    Daily,
    /// Each ISO week, from Monday.
    Weekly,
    /// Each calendar month.
    Monthly,
    /// Each year, from the fiscal year's first day.
    Yearly,
    /// Each calendar quarter: from January, April, July and October.
    Quarterly,
}

/// What happens when a number needs more digits than `{seq:N}` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Overflow {
    /// The serial grows longer.
    Widen,
    /// The call fails with [`Exhausted`](crate::ErrorKind::Exhausted).
    Fail,
}

/// The word in settings.
impl fmt::Display for Reset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Never => "never",
            Self::Hourly => "hourly",
            Self::Daily => "daily",
            Self::Weekly => "weekly",
            Self::Monthly => "monthly",
            Self::Yearly => "yearly",
            Self::Quarterly => "quarterly",
        })
    }
}

/// The word in settings.
impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Widen => "widen",
            Self::Fail => "fail",
        })
    }
}

impl Rules {
    /// Rules with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Every rule that has a fixed default, set to it.
    #[doc(hidden)]
    pub fn built_in() -> Self {
        Self::new()
            .format(DEFAULT_FORMAT)
            .reset(Reset::Daily)
            .fiscal_year_start(1)
            .overflow(Overflow::Widen)
            .prefetch(false)
            .alphabet("decimal")
            .scramble(false)
            .fiscal_year_start_day(1)
            .day_starts_at("00:00")
            .year_offset(0)
            .gapless(false)
            .step(1)
    }

    /// Sets the template.
    #[must_use]
    pub fn format(mut self, format: impl Into<String>) -> Self {
        self.format = Some(format.into());
        self
    }

    /// Sets when the number starts again.
    #[must_use]
    pub fn reset(mut self, reset: Reset) -> Self {
        self.reset = Some(reset);
        self
    }

    /// Sets the zone, by its IANA name.
    #[must_use]
    pub fn time_zone(mut self, name: impl Into<String>) -> Self {
        self.time_zone = Some(name.into());
        self
    }

    /// Sets the first month of the fiscal year.
    #[must_use]
    pub fn fiscal_year_start(mut self, month: u8) -> Self {
        self.fiscal_year_start = Some(month);
        self
    }

    /// Sets the first number of each period.
    #[must_use]
    pub fn start(mut self, first: i64) -> Self {
        self.start = Some(first);
        self
    }

    /// Sets what happens when the number outgrows its width.
    #[must_use]
    pub fn overflow(mut self, overflow: Overflow) -> Self {
        self.overflow = Some(overflow);
        self
    }

    /// Trades order across processes for speed.
    #[must_use]
    pub fn prefetch(mut self, on: bool) -> Self {
        self.prefetch = Some(on);
        self
    }

    /// Sets the last number of each period.
    #[must_use]
    pub fn max(mut self, last: i64) -> Self {
        self.max = Some(last);
        self
    }

    /// Sets the characters in which the number is written. A module keeps them for good.
    #[must_use]
    pub fn alphabet(mut self, name_or_characters: impl Into<String>) -> Self {
        self.alphabet = Some(name_or_characters.into());
        self
    }

    /// Hides the order of serials. It needs the feature `scramble` and a
    /// [key](crate::Context::with_scramble_key), and a module keeps it for good.
    #[must_use]
    pub fn scramble(mut self, on: bool) -> Self {
        self.scramble = Some(on);
        self
    }

    /// Sets the first day of the fiscal year, within its first month.
    #[must_use]
    pub fn fiscal_year_start_day(mut self, day: u8) -> Self {
        self.fiscal_year_start_day = Some(day);
        self
    }

    /// Sets the time at which the business day begins, such as `"04:00"`.
    #[must_use]
    pub fn day_starts_at(mut self, time: impl Into<String>) -> Self {
        self.day_starts_at = Some(time.into());
        self
    }

    /// Sets what is added to each year printed: 543 for Thailand, -1911 for Taiwan. A module keeps it for good.
    #[must_use]
    pub fn year_offset(mut self, years: i16) -> Self {
        self.year_offset = Some(years);
        self
    }

    /// Lets only `sequence_sql::Gapless` draw. Any other draw is [`Config`](crate::ErrorKind::Config).
    #[must_use]
    pub fn gapless(mut self, on: bool) -> Self {
        self.gapless = Some(on);
        self
    }

    /// Gives only every Nth number from `start`.
    #[must_use]
    pub fn step(mut self, every: i64) -> Self {
        self.step = Some(every);
        self
    }

    /// Sets the last day on which numbers are given.
    #[must_use]
    pub fn valid_until(mut self, last_day: Date) -> Self {
        self.valid_until = Some(last_day);
        self
    }

    /// Every rule by its key, with `null` where it is unset.
    pub(crate) fn to_map(&self) -> Map<String, Value> {
        let Ok(Value::Object(map)) = serde_json::to_value(self) else { unreachable!("a struct is an object") };
        map
    }

    /// Only the rules that decide how a given day and number read, with the built-in defaults for the rest.
    pub(crate) fn printing(&self) -> Rules {
        let unset = Rules { time_zone: None, start: None, max: None, valid_until: None, ..self.clone() };
        Rules { prefetch: None, day_starts_at: None, gapless: None, step: None, ..unset }.or(&Rules::built_in())
    }

    /// These rules, with `defaults` wherever they are silent.
    pub(crate) fn or(&self, defaults: &Rules) -> Rules {
        Rules {
            format: self.format.clone().or_else(|| defaults.format.clone()),
            reset: self.reset.or(defaults.reset),
            time_zone: self.time_zone.clone().or_else(|| defaults.time_zone.clone()),
            fiscal_year_start: self.fiscal_year_start.or(defaults.fiscal_year_start),
            start: self.start.or(defaults.start),
            overflow: self.overflow.or(defaults.overflow),
            prefetch: self.prefetch.or(defaults.prefetch),
            max: self.max.or(defaults.max),
            alphabet: self.alphabet.clone().or_else(|| defaults.alphabet.clone()),
            scramble: self.scramble.or(defaults.scramble),
            fiscal_year_start_day: self.fiscal_year_start_day.or(defaults.fiscal_year_start_day),
            day_starts_at: self.day_starts_at.clone().or_else(|| defaults.day_starts_at.clone()),
            year_offset: self.year_offset.or(defaults.year_offset),
            gapless: self.gapless.or(defaults.gapless),
            step: self.step.or(defaults.step),
            valid_until: self.valid_until.or(defaults.valid_until),
        }
    }
}

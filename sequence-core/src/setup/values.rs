//! Small types that calls take and give.

use std::fmt;

use jiff::civil::Date;
use serde::Serialize;

use crate::store::Kind;

/// A number from [`daily_next_value`](crate::Sequence::daily_next_value). It is unique only
/// together with its date.
///
/// It serializes as `{"date": "2026-12-25", "value": "41"}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct DailyValue {
    date: Date,
    #[serde(serialize_with = "crate::format::as_text::number")]
    value: i64,
}

impl DailyValue {
    /// The `value`th number of `date`.
    pub fn new(date: Date, value: i64) -> Self {
        Self { date, value }
    }

    /// The number.
    pub fn value(&self) -> i64 {
        self.value
    }

    /// The day whose counter gave it.
    pub fn date(&self) -> Date {
        self.date
    }
}

/// The number alone, as the command prints it. A width such as `{:04}` applies.
impl fmt::Display for DailyValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// The counter that [`raise`](crate::Sequence::raise) lifts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target {
    /// Which call draws from it.
    pub kind: Kind,
    /// The module or key.
    pub name: String,
    /// A day in its period; `None` for the current period.
    pub date: Option<Date>,
    /// Whether the module may take on the caller's reset rule.
    pub change_rule: bool,
}

impl Target {
    /// The counter behind `generate(module, …)`.
    pub fn serial(module: impl Into<String>) -> Self {
        Self { kind: Kind::Serial, name: module.into(), date: None, change_rule: false }
    }

    /// The counter behind `next_value(key)`.
    pub fn value(key: impl Into<String>) -> Self {
        Self { kind: Kind::Value, name: key.into(), date: None, change_rule: false }
    }

    /// The counter behind `daily_next_value(key)`.
    pub fn daily_value(key: impl Into<String>) -> Self {
        Self { kind: Kind::DailyValue, name: key.into(), date: None, change_rule: false }
    }

    /// The same counter in the period that holds `date`.
    #[must_use]
    pub fn on(mut self, date: Date) -> Self {
        self.date = Some(date);
        self
    }

    /// Also makes the caller's `reset` and `fiscal_year_start` the module's rule, which blocks
    /// every process that still has the old ones. Without this, a raise under another rule is refused.
    /// The change reads the whole store, so `sequence.timeout` bounds each of its steps and not the call.
    #[must_use]
    pub fn changing_rule(mut self) -> Self {
        self.change_rule = true;
        self
    }
}

//! From a call and the time to the counter that it draws from. Nothing here asks a store.

use std::sync::Arc;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::counter::CounterId;
use crate::error::error;
use crate::format::{Period, Reach, Spec, Versions, YEARS, wall_time};
use crate::store::{Kind, RuleRecord};
use crate::{Error, ErrorKind, Reset, Result, Rules};

/// A call whose arguments have been checked.
#[derive(Clone, Copy)]
pub(crate) struct Order<'a> {
    pub(crate) kind: Kind,
    pub(crate) name: &'a str,
    /// The rules of a series, which stand in for the settings.
    pub(crate) series: Option<&'a Arc<Spec>>,
    pub(crate) prefix: &'a str,
    pub(crate) date: Option<Date>,
    pub(crate) count: i64,
}

/// The rules that a call follows.
#[derive(Clone, Copy)]
pub(crate) enum Follows<'a> {
    Settings(&'a Arc<Spec>),
    Definition(&'a Versions),
}

/// Where an order's numbers come from, and how they are shown.
#[derive(Clone, Copy)]
pub(crate) struct Aim<'a> {
    pub(crate) spec: &'a Arc<Spec>,
    /// The time that its serials show, or the day of its daily values.
    pub(crate) at: DateTime,
    pub(crate) id: CounterId<&'a str>,
}

impl<'a> Order<'a> {
    #[inline]
    pub(crate) fn of(kind: Kind, name: &'a str, count: usize) -> Self {
        Self { kind, name, series: None, prefix: "", date: None, count: count as i64 }
    }

    /// `now` is the call's one reading of the clock, and `zone` that of daily values.
    #[inline]
    pub(crate) fn aim(&self, follows: Follows<'a>, zone: &TimeZone, now: i64) -> Result<Aim<'a>> {
        let aim = self.aim_at_counter(follows, zone, now)?;
        if self.kind == Kind::Serial {
            aim.spec.template.check(self.name, self.prefix)?;
        }
        if let Some(last_day) = aim.spec.rules.valid_until
            && today(aim.spec, now)?.max(self.date.unwrap_or(Date::MIN)) > last_day
        {
            let name = self.name;
            return Err(error!(Exhausted, "{name:?} gives numbers only until {last_day}; set a later valid_until"));
        }
        Ok(aim)
    }

    /// The same for a call that prints nothing.
    #[inline]
    pub(crate) fn aim_at_counter(&self, follows: Follows<'a>, zone: &TimeZone, now: i64) -> Result<Aim<'a>> {
        let Order { kind, name, date, .. } = *self;
        let mut spec = match follows {
            Follows::Settings(spec) => spec,
            Follows::Definition(versions) => {
                self.series.map_or(Ok(()), |series| check_series(name, series, versions.newest()))?;
                versions.newest()
            }
        };
        let (at, period) = match (kind, date) {
            (Kind::Serial, _) => {
                let mut at = date.map_or_else(|| spec.time_shown_at(now), start_of)?;
                if let Follows::Definition(versions) = follows {
                    (spec, at) = versions.printing(name, at)?;
                }
                check_time(spec, name, at, date.is_some())?;
                (at, spec.period(at))
            }
            (Kind::DailyValue, _) => {
                let at = date.map_or_else(|| wall_time(zone, now), start_of)?;
                (at, Period::day_of(at))
            }
            (Kind::Value, None) => (DateTime::ZERO, Period::FOREVER),
            _ => {
                return Err(error!(
                    InvalidInput,
                    "{name:?} has no periods; leave the date out, or raise a daily value"
                ));
            }
        };
        let extent = spec.extent(kind == Kind::Serial);
        let floor = if kind == Kind::Serial { spec.floor(period) } else { extent.first - 1 };
        // With a step, the store counts the numbers between too, up to the one that would come after the last.
        let limit = match spec.step {
            1 => extent.limit,
            step => (extent.limit - (extent.limit - extent.first) % step).saturating_add(step - 1),
        };
        let rules = if kind == Kind::Serial { spec.fingerprint } else { spec.version.into() };
        Ok(Aim { spec, at, id: CounterId { kind, name, period, rules, floor, limit, step: spec.step } })
    }
}

impl Aim<'_> {
    /// The numbers that are given, out of `count` steps' worth from `first`.
    #[inline]
    pub(crate) fn numbers(&self, first: i64, count: i64) -> impl Iterator<Item = i64> + use<> {
        let (first, step) = (self.first_given(first), self.id.step);
        (0..count).map(move |place| first + place * step)
    }

    #[inline]
    pub(crate) fn first_given(&self, from: i64) -> i64 {
        match self.id.step {
            1 => from,
            step => from + (self.spec.extent(self.id.kind == Kind::Serial).first - from).rem_euclid(step),
        }
    }

    /// The last number that the store counts for `count` from `first`.
    #[inline]
    pub(crate) fn last(&self, first: i64, count: i64) -> i64 {
        first + (count * self.id.step - 1)
    }

    #[inline]
    pub(crate) fn write(&self, out: &mut String, prefix: &str, number: i64) {
        self.spec.template.render(out, self.id.name, prefix, self.at, number);
    }

    pub(crate) fn serial(&self, prefix: &str, number: i64) -> String {
        let mut serial = String::new();
        self.write(&mut serial, prefix, number);
        serial
    }

    /// Checks the rules against the module's, and answers the number that a change of them keeps the counter above.
    pub(crate) fn floor_under(&self, recorded: Option<&RuleRecord>) -> Result<i64> {
        match recorded {
            _ if self.id.kind != Kind::Serial => Ok(-1),
            Some(recorded) if self.spec.version == 0 => self.spec.rule.floor_of(self.id.period, self.id.name, recorded),
            _ => Ok(self.spec.floor_left_by_cut(self.id.period)),
        }
    }

    /// For a caller who named the date. See [`Rule::cover_day`](crate::format::Rule::cover_day).
    pub(super) fn must_cover_day(&self, now: i64) -> Result<bool> {
        Ok(self.spec.version == 0 && self.spec.reset == Reset::Never && self.at > wall_time(&self.spec.zone, now)?)
    }

    /// Whether its period has yet to begin.
    pub(super) fn is_ahead(&self, now: i64) -> Result<bool> {
        Ok(self.id.period.first_day() > today(self.spec, now)?)
    }

    /// What the newest of `versions` must be known to reach before this prints `number`; `None` if it need not.
    /// An earlier version was given all of the days that it kept.
    #[inline]
    pub(crate) fn reach(&self, versions: &Versions, number: i64) -> Option<Reach> {
        let is_newest = Arc::ptr_eq(self.spec, versions.newest());
        (is_newest && self.id.kind == Kind::Serial).then(|| Reach::of(self.at.date(), number))
    }
}

pub(crate) fn today(spec: &Spec, now: i64) -> Result<Date> {
    Ok(spec.time_shown_at(now)?.date())
}

/// How a series draws is its own affair.
fn check_series(module: &str, series: &Spec, defined: &Spec) -> Result<()> {
    let Rules { prefetch, gapless, .. } = defined.rules;
    let theirs = Rules { prefetch, gapless, ..series.rules.clone() };
    if theirs == defined.rules {
        return Ok(());
    }
    let (ours, theirs) = (defined.rules.to_map(), theirs.to_map());
    let differing = Vec::from_iter(ours.keys().filter(|key| ours[*key] != theirs[*key]).map(String::as_str));
    Err(error!(
        Config,
        "module {module:?} is defined in the store, and these rules differ in {}; draw from it by name, with no rules",
        differing.join(" and ")
    ))
}

#[inline]
fn check_time(spec: &Spec, module: &str, at: DateTime, is_dated: bool) -> Result<()> {
    if is_dated && spec.reset == Reset::Hourly {
        return Err(error!(
            InvalidInput,
            "module {module:?} resets hourly on {}, so a date names no period; leave the date out",
            at.date()
        ));
    }
    spec.template.check_year(at).map_err(|why| {
        let (kind, source) = if is_dated { (ErrorKind::InvalidInput, "date") } else { (ErrorKind::ClockSkew, "clock") };
        let way_out = "or start a new module with different text that shows the whole year";
        Error::new(kind, format!("module {module:?} {why}; correct the {source}, {way_out}"))
    })
}

pub(crate) fn start_of(date: Date) -> Result<DateTime> {
    if !YEARS.contains(&date.year()) {
        let (first, last) = YEARS.into_inner();
        return Err(error!(InvalidInput, "the date {date} is out of range; give a year from {first} to {last}"));
    }
    Ok(date.into())
}

#[cold]
pub(crate) fn is_gapless(name: &str) -> Error {
    error!(
        Config,
        "module {name:?} is gapless, and a number drawn this way could not be given back; draw it with a \
         request id (--request-id, or request_id over HTTP), or in the document's own transaction with sequence_sql::Gapless, or unset its `gapless`"
    )
}

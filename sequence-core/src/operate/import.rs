//! Raises many counters, and takes in the records of another store. It runs on the background thread.
//!
//! Rows go in waves. A wave reads its modules' rules, records those that are new, and raises its counters, each step
//! for all rows at once, so that the store gathers the calls into a few round trips. Every step may be done again.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use futures_util::future::{join_all, try_join_all};
use jiff::ToSpan;
use jiff::civil::DateTime;

use super::Operator;
use super::lift::Lift;
use super::plan::days_of;
use super::raise::{Before, Held, check_limit, reach_of_raise, warn_of_gap};
use super::transfer;
use super::waves::next_size;
use crate::engine::{Follows, Order, start_of};
use crate::error::error;
use crate::format::{Calendar, DAYS, Extent, Period, Reach, Spec, Versions};
use crate::input::{check_name, check_number};
use crate::store::{CounterRecord, Key, Kind, Limits, Record, RuleRecord, definition, rule};
use crate::{Error, ErrorKind, Raised, Reset, Result, Target};

/// One line of an import.
#[derive(Clone, Debug)]
pub enum Row {
    /// What a person or a program says of a counter. It is checked against the module's rule.
    Raise {
        /// The counter.
        target: Target,
        /// The period by its name, in place of the target's date.
        period: Option<String>,
        /// The last number issued.
        number: i64,
        /// The module's rule, if the same file has it. It holds where the store has none.
        exported_rule: Option<Record>,
    },
    /// A record that `export` gave. It needs no settings.
    Copy(Key, Record),
}

/// How far an import goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Finds the rows that are wrong, and the cautions. It reads as little as it can, so the rest of a `Raised` is void.
    Check,
    /// Answers as `Write` would, and writes nothing.
    Preview,
    /// Raises the counters.
    Write,
}

/// The part of a [`Row`] that is wrong. It is the source of that row's error.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    /// The module or key.
    Name,
    /// The period, or the date.
    Period,
    /// The last number.
    Number,
}

impl Field {
    fn blame(self) -> impl Fn(Error) -> Error {
        move |error| if error.kind() == ErrorKind::InvalidInput { error.with_source(self) } else { error }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Field::Name => "wrong name",
            Field::Period => "wrong period",
            Field::Number => "wrong number",
        })
    }
}

impl std::error::Error for Field {}

/// What a row comes to.
enum Step {
    Lift(Lift),
    /// Any record but an open counter's.
    Merge(Key, Record),
}

/// By module: its rule's record, if it has counted; or why it may not be raised.
type Rules<'a> = HashMap<&'a str, Result<Option<RuleRecord>>>;

impl Operator {
    /// `margin` is added to every open counter. A row's own error is a refusal, and the others go on.
    pub(crate) async fn import(
        self: Arc<Self>,
        rows: Vec<Row>,
        margin: i64,
        pass: Pass,
    ) -> Result<Vec<Result<Raised>>> {
        let (mut rest, mut outcomes) = (&rows[..], Vec::with_capacity(rows.len()));
        while !rest.is_empty() {
            let (size, began) = (&self.wave_sizes.0[pass as usize], Instant::now());
            let wave;
            (wave, rest) = rest.split_at(size.load(Relaxed).min(rest.len()));
            outcomes.extend(self.wave(wave, margin, pass).await?);
            self.enter_gaps().await;
            size.store(next_size(size.load(Relaxed), wave.len(), began.elapsed(), self.engine.timeout()), Relaxed);
        }
        Ok(outcomes)
    }

    async fn wave(&self, rows: &[Row], margin: i64, pass: Pass) -> Result<Vec<Result<Raised>>> {
        let limits = self.step(self.engine.opener().identity.read(self.engine.store())).await?.limits;
        let mut rules = self.read_rules(rows, margin, pass).await?;
        let plan = |rules: &Rules<'_>| Vec::from_iter(rows.iter().map(|row| self.plan(row, rules, margin)));
        let mut steps = plan(&rules);
        if pass == Pass::Write {
            let sound = rows.iter().zip(&steps).filter_map(|(row, step)| typed_module(row).filter(|_| step.is_ok()));
            if self.record_rules(sound.collect(), &mut rules).await? {
                steps = plan(&rules);
            }
        }

        // A counter may have many rows, which would fight over its record. The highest does the work of all.
        let mut highest = HashMap::<&Key, (i64, usize)>::new();
        for (place, step) in steps.iter().enumerate() {
            if let Ok(Step::Lift(Lift { key, number, .. })) = step
                && highest.get(key).is_none_or(|(most, _)| number > most)
            {
                highest.insert(key, (*number, place));
            }
        }
        let held = self.held(highest.keys().copied().collect());
        let (this, held, highest) = (self, &held, &highest);
        let run = |place: usize| {
            let step = &steps[place];
            async move {
                only_refusals(match step {
                    Err(refusal) => Err(refusal.clone()),
                    // That period never draws again, so it needs no record. A change of rule must stay above it.
                    Ok(Step::Lift(Lift { key, number, .. })) if limits.check_not_pruned(key).is_err() => {
                        if pass == Pass::Write && key.kind() == Kind::Serial {
                            let pruned = limits.pruned.map(|day| (day, *number));
                            this.step(Box::pin(this.note_pruned(key.name(), pruned))).await?;
                        }
                        Ok(Raised::unchanged(key, *number))
                    }
                    Ok(Step::Merge(key, record)) if pass == Pass::Check => Ok(Raised {
                        caution: margin_caution(key, record, margin),
                        ..Raised::unchanged(key, record.high)
                    }),
                    Ok(Step::Merge(key, record)) => Box::pin(this.run_merge(key, record, pass)).await,
                    Ok(Step::Lift(lift)) => match highest[&lift.key] {
                        (most, leader) if leader != place => Ok(Raised::unchanged(&lift.key, most)),
                        _ if pass == Pass::Check && margin == 0 && this.caution(lift, None).is_none() => {
                            Ok(Raised::unchanged(&lift.key, lift.number))
                        }
                        _ => Box::pin(this.run_lift(lift, held, limits, pass)).await,
                    },
                })
            }
        };
        let mut outcomes = try_join_all((0..steps.len()).map(run)).await?;
        for (place, step) in steps.iter().enumerate() {
            match (step, &outcomes[place]) {
                (Ok(Step::Lift(lift)), _) if highest[&lift.key].1 != place => {
                    outcomes[place] =
                        outcomes[highest[&lift.key].1].clone().map(|led| Raised::unchanged(&lift.key, led.stands_at));
                }
                // A counter that is new here has had its numbers elsewhere, but for a margin.
                (Ok(Step::Lift(lift)), Ok(raised)) if pass == Pass::Write && lift.is_gapless => {
                    let from = raised.from.or(Some(lift.number - lift.margin));
                    warn_of_gap(lift, &Raised { from, ..raised.clone() });
                }
                _ => {}
            }
        }
        Ok(outcomes)
    }

    async fn read_rules<'a>(&self, rows: &'a [Row], margin: i64, pass: Pass) -> Result<Rules<'a>> {
        // An exported row needs no rule, unless its margin could make a gap.
        let module = |row: &'a Row| match row {
            Row::Copy(key, _) if margin > 0 && key.kind() == Kind::Serial => Some(key.name()),
            Row::Raise { target, .. } if self.engine.follower.has_definitions() => Some(target.name.as_str()),
            row => typed_module(row),
        };
        let mut names: HashSet<_> = rows.iter().filter_map(module).collect();
        names.retain(|name| check_name("name", name).is_ok());
        let read = |name: &'a str| async move {
            let recorded = self.step(async {
                match self.engine.opener().read_module(self.engine.store(), name).await?.rule() {
                    Some(found) if pass == Pass::Write => {
                        rule::confirm(self.engine.store(), name, found).await.map(Some)
                    }
                    found => Ok(found.cloned()),
                }
            });
            Ok::<_, Error>((name, only_refusals(recorded.await)?))
        };
        Ok(try_join_all(names.into_iter().map(read)).await?.into_iter().collect())
    }

    /// As `raise` does, for the configured modules that have not counted yet. Says whether there were any.
    async fn record_rules<'a>(&self, mut names: HashSet<&'a str>, rules: &mut Rules<'a>) -> Result<bool> {
        names
            .retain(|name| self.engine.opener().configured.contains(name) && matches!(rules.get(name), Some(Ok(None))));
        let record = |name: &'a str| async move {
            let recorded = self.step(async {
                let module = self.engine.opener().read_module(self.engine.store(), name).await?;
                module
                    .record(self.engine.store(), self.engine.spec_for_reading(name).rule.first_record())
                    .await
                    .map(Some)
            });
            (name, recorded.await)
        };
        for (name, recorded) in join_all(names.iter().copied().map(record)).await {
            rules.insert(name, only_refusals(recorded)?);
        }
        Ok(!names.is_empty())
    }

    fn plan(&self, row: &Row, rules: &Rules<'_>, margin: i64) -> Result<Step> {
        let (target, named, number, exported_rule) = match row {
            Row::Raise { target, period, number, exported_rule } => (target, period.as_deref(), *number, exported_rule),
            Row::Copy(key, record) => return self.plan_copy(key, record, rules, margin),
        };
        let (kind, name) = (target.kind, target.name.as_str());
        check_name("name", name).map_err(Field::Name.blame())?;
        let exported_rule = exported_rule.clone().map(RuleRecord::read);
        let recorded = match rules.get(name).filter(|_| kind == Kind::Serial) {
            Some(Ok(recorded)) => recorded.as_ref().or(exported_rule.as_ref()),
            Some(Err(refusal)) => return Err(Field::Name.blame()(refusal.clone())),
            None => None,
        };
        let in_store = rules.get(name).and_then(|recorded| recorded.as_ref().ok()?.as_ref());
        if let Some(versions) = self.definition_in(name, in_store)? {
            return self.plan_defined(target, named, number, &versions, margin);
        }
        if kind == Kind::Serial && recorded.is_none() {
            self.check_first_spelling(name).map_err(Field::Name.blame())?;
        }
        // A module that has counted may be a series, which is known without settings.
        let spec = if recorded.is_some() {
            self.engine.spec_for_reading(name)
        } else {
            self.engine.spec(name).map_err(Field::Name.blame())?
        };
        let extent = if kind == Kind::Serial { self.serial_extent(name, recorded) } else { spec.extent(false) };
        check_number(number).and_then(|()| check_limit(target, extent, number)).map_err(Field::Number.blame())?;
        let (period, floor) = self.period_and_floor(spec, target, named, recorded).map_err(Field::Period.blame())?;
        let rules_are_given = target.change_rule || self.engine.opener().configured.contains(name);
        if kind == Kind::Serial && named.is_none() && recorded.is_none() && !rules_are_given {
            self.warn_of_guess(name, period);
        }
        let key = Key::new(kind, name, &period.to_string());
        Ok(Step::Lift(
            Lift::new(key, number.max(floor), extent).under(spec, recorded).with_margin(margin, extent.first),
        ))
    }

    fn plan_defined(
        &self,
        target: &Target,
        named: Option<&str>,
        number: i64,
        versions: &Versions,
        margin: i64,
    ) -> Result<Step> {
        let (kind, name) = (target.kind, target.name.as_str());
        let aim = || {
            let mut aim =
                self.aim(&Order { date: target.date, ..Order::of(kind, name, 1) }, Follows::Definition(versions))?;
            if let Some(named) = named.filter(|_| kind == Kind::Serial) {
                // The version that prints the period's last moment is the one that counts in it.
                let end = Period::parse(named).and_then(Period::bounds).map(|(_, end)| end.saturating_sub(1.second()));
                (aim.spec, aim.at) = versions.printing(name, end.unwrap_or(aim.at))?;
            }
            if named.is_some() {
                aim.id.period = self.period_and_floor(aim.spec, target, named, None)?.0;
            }
            Ok(aim)
        };
        let aim = aim().map_err(Field::Period.blame())?;
        let extent = aim.spec.extent(kind == Kind::Serial);
        check_number(number).and_then(|()| check_limit(target, extent, number)).map_err(Field::Number.blame())?;
        let floor = aim.floor_under(None)?;
        let lift =
            Lift::new(aim.id.key(), number.max(floor), extent).under(aim.spec, None).with_margin(margin, extent.first);
        let reach = reach_of_raise(&aim, versions, lift.number).map(|reach| (aim.spec.version, reach));
        Ok(Step::Lift(Lift { reach, ..lift }))
    }

    fn plan_copy(&self, key: &Key, record: &Record, rules: &Rules<'_>, margin: i64) -> Result<Step> {
        let (kind, name) = (key.kind(), key.name());
        check_name("name", name).map_err(Field::Name.blame())?;
        transfer::check_known(key, record)?;
        let today = self.now_shown(self.engine.spec_for_reading(name))?.date();
        if !kind.is_counter() || record.owner < 0 {
            return Ok(Step::Merge(key.clone(), transfer::with_margin(key, record, margin, today)));
        }
        let may_be_series = kind == Kind::Serial && !self.engine.opener().configured.contains(name);
        let spec = self.engine.spec_for_reading(name);
        if transfer::is_from_java(record) && !spec.rule.is_decimal {
            return Err(error!(Config, "{}; start a new module with different text", transfer::not_decimal(name)));
        }
        let by_settings = spec.extent(kind == Kind::Serial);
        let recorded = rules.get(name).and_then(|recorded| recorded.as_ref().ok()?.as_ref());
        let extent = if may_be_series { Extent::UNKNOWN } else { by_settings };
        let lift = Lift { issued_elsewhere: record.high, ..Lift::new(key.clone(), record.high, extent) };
        let lift = lift.under(spec, recorded).with_margin(margin, by_settings.first);
        let may_be_defined = self.engine.follower.has_definitions() && transfer::is_undefined(record);
        let printed_elsewhere = (may_be_defined && kind == Kind::Serial).then(|| {
            let days = days_of(key).unwrap_or(DAYS.start..today.saturating_add(1.day()));
            Reach { from: days.start, until: days.end, highest: lift.number }
        });
        Ok(Step::Lift(Lift { printed_elsewhere, ..lift }))
    }

    /// The period that a row means, and the number that a change of rule keeps it above.
    fn period_and_floor(
        &self,
        spec: &Arc<Spec>,
        target: &Target,
        named: Option<&str>,
        recorded: Option<&RuleRecord>,
    ) -> Result<(Period, i64)> {
        let name = target.name.as_str();
        let recorded = recorded.filter(|_| !target.change_rule);
        // The store knows the calendar of a series, and the settings don't.
        if let Some(recorded) = recorded.filter(|_| !self.engine.opener().configured.contains(name)) {
            let calendar = recorded.calendar(name)?;
            let period = match named {
                Some(named) => self.named_period(spec, name, named, calendar)?,
                None if calendar.reset == Reset::Hourly && target.date.is_some() => {
                    return Err(error!(InvalidInput, "module {name:?} resets hourly, so a date names no period"));
                }
                None => calendar.period(target.date.map_or_else(|| self.now_shown(spec), start_of)?),
            };
            return Ok((period, recorded.floor_of(period)));
        }
        let period = match (named, target.kind) {
            (None, kind) => {
                self.aim(&Order { date: target.date, ..Order::of(kind, name, 1) }, Follows::Settings(spec))?.id.period
            }
            (Some(named), Kind::Serial) => self.named_period(spec, name, named, spec.rule.calendar)?,
            (Some(named), Kind::DailyValue) => self.named_period(spec, name, named, Calendar::DAILY)?,
            (Some(_), _) => {
                return Err(error!(InvalidInput, "the value {name:?} has no periods; leave the period out"));
            }
        };
        Ok((period, recorded.map_or(Ok(-1), |recorded| spec.rule.floor_of(period, name, recorded))?))
    }

    /// Raising a period that the module never counts in would leave the one that was meant too low.
    fn named_period(&self, spec: &Spec, name: &str, named: &str, calendar: Calendar) -> Result<Period> {
        if let Some(period) = calendar.period_named(named) {
            return Ok(period);
        }
        let theirs = match calendar.period(self.now_shown(spec)?) {
            Period::FOREVER => "never resets, and has none".to_owned(),
            current => format!("has periods such as {current}"),
        };
        Err(error!(
            InvalidInput,
            "{named:?} is no period of {name:?}, which {theirs}; if a spreadsheet made a date of it, format the column \
             as text; if the module resets otherwise, give its `reset` in the settings"
        ))
    }

    fn now_shown(&self, spec: &Spec) -> Result<DateTime> {
        spec.time_shown_at(self.engine.clock.now_millis())
    }

    async fn run_lift(&self, lift: &Lift, held: &Held, limits: Limits, pass: Pass) -> Result<Raised> {
        let before = self.step(self.before(&lift.key)).await?;
        let lift = &self.step(self.above_margin(lift, before, limits)).await?;
        let now = self.engine.clock.now_millis();
        if let Some(printed) = lift.printed_elsewhere.filter(|_| pass == Pass::Write && before.last < Some(lift.number))
        {
            self.step(transfer::take_in(self.engine.store(), lift.key.name(), printed, now)).await?;
        }
        if pass == Pass::Write && matches!(before.state, CounterRecord::Closed { .. }) {
            self.step(transfer::stay_above_closed(self.engine.store(), lift.key.name(), lift.number, now)).await?;
        }
        check_may_unblock(lift, before)?;
        if let Some((version, reach)) = lift.reach.filter(|_| pass == Pass::Write) {
            self.engine.widen(lift.key.name(), version, reach).await?;
        }
        match pass {
            Pass::Write => self.step(self.lift(lift, before, held)).await,
            Pass::Check | Pass::Preview => Ok(self.foresee(lift, before)),
        }
    }

    async fn run_merge(&self, key: &Key, record: &Record, pass: Pass) -> Result<Raised> {
        let (new, raised) = self.step(transfer::merge(self.engine.store(), key, record, pass == Pass::Write)).await?;
        if pass == Pass::Write && key.kind() == Kind::Rule && RuleRecord::read(new.clone()).version > 0 {
            self.step(definition::announce(self.engine.store(), self.engine.clock.now_millis())).await?;
        }
        match CounterRecord::read(Some(&new)) {
            lost @ CounterRecord::Lost { .. } if key.kind().is_counter() => Err(error!(
                DataLost,
                "{key} had lost data, and stays blocked: numbers up to at least {} are in use; find the highest one \
                 issued and pass it to `raise`",
                lost.highest_in_use()
            )),
            _ => Ok(raised),
        }
    }
}

/// For the rule of a gapless module that may be new to this store.
fn margin_caution(key: &Key, record: &Record, margin: i64) -> Option<String> {
    let makes_gap = margin > 0 && key.kind() == Kind::Rule && RuleRecord::read(record.clone()).gapless;
    makes_gap.then(|| {
        format!("the margin makes a gap in the gapless module {:?} (import its lines with no margin)", key.name())
    })
}

/// The module of a serial's row that must be checked against its rule.
fn typed_module(row: &Row) -> Option<&str> {
    match row {
        Row::Raise { target, .. } if target.kind == Kind::Serial => Some(&target.name),
        _ => None,
    }
}

/// A list of many may be older than what blocked one of them. Its number says nothing then of how far that one got.
fn check_may_unblock(Lift { key, number, .. }: &Lift, Before { state, .. }: Before) -> Result<()> {
    match state {
        CounterRecord::Open { .. } => Ok(()),
        CounterRecord::Lost { .. } if *number >= state.highest_in_use() => Ok(()),
        CounterRecord::Lost { .. } => Err(error!(
            DataLost,
            "{key} is blocked, and numbers up to at least {} are in use, so {number} is out of date; find the highest \
             one issued and pass it to `raise`",
            state.highest_in_use()
        )),
        CounterRecord::Closed { .. } => {
            Err(error!(Config, "{key} was closed when the module's reset rule changed; to open it again, use `raise`"))
        }
        CounterRecord::Unknown { .. } => Err(error!(Config, "{key} was blocked by a newer release; upgrade this one")),
    }
}

/// Tells an error of one row from that of a store which would fail every row.
fn only_refusals<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Closed) => Err(error),
        outcome => Ok(outcome),
    }
}

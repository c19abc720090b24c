//! What `sequence_sql::Gapless` decides. It makes the checks of `opening`, but inside the caller's transaction.
//!
//! That transaction may roll back, so a process can't remember that a period has passed them. The counter's record
//! does: its label is set to a mark that names the rule and the pin, and is rolled back with
//! everything else. Every other writer clears the label, and so does `define`. While it stands, a draw is one
//! conditional `UPDATE`.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use jiff::civil::Date;

use super::aim::{Aim, Follows, Order, today};
use super::counter::first_time;
use super::draw::Engine;
use super::warning::End;
use super::watch::lacks_marks;
use crate::error::error;
use crate::format::{Format, Spec, Specs, Versions};
use crate::input::{check_count, check_text};
use crate::setup::modules::Configured;
use crate::store::rule;
use crate::store::spelling::{self, Spellings};
use crate::store::{CounterRecord, Draw, Identity, Key, Kind, Marks, Record, RuleRecord, limits};
use crate::{Clock, Context, Error, OnRestore, Result, Rules, lock};

/// A store's records, within one transaction.
#[doc(hidden)]
#[allow(async_fn_in_trait, reason = "whether its futures are Send depends on the driver")]
pub trait LockingRecords {
    /// The driver's error, or ours.
    type Error: From<Error>;

    /// The record, perhaps as of when the transaction began. It locks nothing.
    async fn read(&mut self, key: &Key) -> Result<Option<Record>, Self::Error>;

    /// Writes `first` if there is no record, and locks it until the transaction ends. Answers it as it is now.
    async fn claim(&mut self, key: &Key, first: &Record) -> Result<Record, Self::Error>;

    /// Changes a record that has been claimed. It fails if that is no longer `old`, which means that the lock has not
    /// held: the connection commits each statement, and two callers would get the same number.
    async fn write(&mut self, key: &Key, old: &Record, new: &Record) -> Result<(), Self::Error>;

    /// The store's one [restore mark](crate::Store::restore_marks), if it has any.
    async fn restore_mark(&mut self) -> Result<Option<String>, Self::Error>;

    /// As [`Store::now_millis`](crate::Store::now_millis).
    async fn now_millis(&mut self) -> Result<Option<i64>, Self::Error>;
}

/// One module's settings, and its definition as it was last read.
#[derive(Clone, Debug)]
pub struct GaplessModule {
    name: String,
    specs: Arc<Specs>,
    series: Option<Arc<Spec>>,
    /// The rules that hold if there is no definition, or why the name may not be used without one.
    own: Result<Arc<Spec>>,
    defined: Arc<Mutex<Option<Arc<Versions>>>>,
    clock: Clock,
    pin: Option<i64>,
    /// If so, a counter's mark ends in the store's restore mark, which the one `UPDATE` compares too.
    pub looks_for_restores: bool,
    /// Only a module with settings of its own has one spelling.
    is_configured: bool,
    warned_of_date: Arc<AtomicBool>,
}

/// One call, whose arguments have been checked.
#[derive(Debug)]
pub struct GaplessCall<'a> {
    /// The counter that it is expected to draw from.
    pub key: Key,
    /// The draw, and the label of a counter that has passed the checks for it. `None` if they must be made in any case.
    pub if_marked: Option<(Draw, String)>,
    prefix: &'a str,
    date: Option<Date>,
    count: usize,
    now: i64,
    defined: Option<Arc<Versions>>,
}

/// What a call has drawn.
#[derive(Debug, Default)]
pub struct GaplessDrawn {
    /// That of its counter.
    pub period: String,
    /// Each serial, after its number.
    pub serials: Vec<(i64, String)>,
    /// What the counter went up by for each.
    pub step: i64,
}

/// A call's draw, and the record of the rule that goes with it.
struct Decided {
    first: i64,
    rule: RuleRecord,
    versions: Option<Versions>,
}

#[doc(hidden)]
impl GaplessModule {
    /// The module under `rules`, or else under those that `context` gives it.
    pub fn new(context: &Context, name: &str, rules: Option<&Rules>) -> Result<Self> {
        if !context.settings.core()?.enabled {
            return Err(error!(Disabled, "sequence.enabled is false; set it to true to draw numbers"));
        }
        let configured = Configured::new(context.modules.keys().cloned(), context.unknown_modules);
        let series = rules.map(|rules| Format::with_rules(context, name, rules)).transpose()?.map(Format::into_spec);
        let own = match &series {
            Some(series) => Ok(series.clone()),
            None => Format::new(context, name).map(|format| configured.check(name).map(|()| format.into_spec()))?,
        };
        // Any other name may be defined in the store.
        if configured.nearest(name).is_some() {
            own.clone()?;
        }
        Ok(Self {
            name: name.to_owned(),
            specs: Arc::new(context.compile(&Default::default(), &|_| Ok(()))?),
            series,
            own,
            defined: Arc::default(),
            clock: context.clock().clone(),
            pin: context.store_id(),
            looks_for_restores: context.on_restore == OnRestore::Refuse,
            is_configured: configured.contains(name),
            warned_of_date: Arc::default(),
        })
    }

    /// The time, in Unix milliseconds.
    pub fn now_millis(&self) -> i64 {
        self.clock.now_millis()
    }

    /// The module's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Checks a call's arguments, and reads the clock. `None` if there is nothing to draw.
    pub fn call<'a>(&self, prefix: &'a str, date: Option<Date>, count: usize) -> Result<Option<GaplessCall<'a>>> {
        check_text("prefix", prefix)?;
        check_count(count)?;
        let (now, defined, key) = (self.clock.now_millis(), lock(&self.defined).clone(), rule::key(&self.name));
        let mut call = GaplessCall { key, if_marked: None, prefix, date, count, now, defined: defined.clone() };
        // A refusal stands only once the store has been asked for newer rules.
        if let Ok(aim) = self.aim(&call, defined.as_deref()) {
            let mut draw = self.draw_of(&call, &aim);
            let is_recorded = match defined.as_deref().filter(|versions| aim.reach(versions, 0).is_some()) {
                Some(versions) => {
                    draw.limit = draw.limit.min(versions.reach().map_or(0, |reach| reach.highest));
                    versions.reaches(aim.at.date(), 0)
                }
                None => !shows_a_day_to_come(&call, &aim)?,
            };
            let mark = self.mark(&aim, defined.as_deref());
            (call.key, call.if_marked) = (draw.key.clone(), is_recorded.then_some((draw, mark)));
        }
        Ok((count > 0).then_some(call))
    }

    /// Makes every check, draws, and marks the counter.
    ///
    /// The rule's record stays locked until the transaction ends. A change of rule must wait for that, as it can't
    /// see, and so can't close, a period that is not yet committed.
    pub async fn open_and_draw<R: LockingRecords>(
        &self,
        records: &mut R,
        call: &GaplessCall<'_>,
    ) -> Result<GaplessDrawn, R::Error> {
        let rule_key = rule::key(&self.name);

        // First by reading alone: the caller may commit after a refusal, so that should write nothing.
        let identity = records.read(&Identity::key()).await?;
        let (label, identity) =
            (identity.clone().map(|it| it.label).unwrap_or_default(), Identity::from_record(identity)?);
        if let Some(pin) = self.pin {
            Identity::check_pin(pin, identity.map(|identity| identity.id))?;
        }
        identity.iter().try_for_each(Identity::check_may_open)?;
        let restore_mark = if self.looks_for_restores { records.restore_mark().await? } else { None };
        match Marks::of(restore_mark.clone()).are_new_to(&label).filter(|_| self.looks_for_restores) {
            None if self.looks_for_restores => return Err(lacks_marks().into()),
            // The caller may roll back, so the fence is left to a process that has connections of its own.
            Some(true) => return Err(limits::fenced("the store has been restored, or has failed over").into()),
            _ => {}
        }
        let since = match identity {
            Some(identity) => identity.since,
            None => records.now_millis().await?.unwrap_or_else(|| self.clock.now_millis()),
        };
        let recorded = records.read(&rule_key).await?.map(RuleRecord::read);
        let is_new = recorded.is_none();
        let lacks_spelling = self.is_configured && !self.check_spelling(records, is_new).await?;
        let recorded = match recorded {
            Some(recorded) => recorded,
            None => self.own.clone()?.rule.first_record(),
        };
        let draw = self.draw_under(call, &recorded)?;
        let counter = records.read(&draw.key).await?;
        let limits = identity.map(|identity| identity.limits).unwrap_or_default();
        limits.check_not_pruned(&draw.key)?;
        if counter.is_none() {
            identity.map_or_else(|| draw.check_new(since), |identity| identity.check_new(&draw))?;
            limits.check_gapless_may_start(&draw, recorded.notes)?;
        }
        let first_rule = self.decide(call, &recorded, &draw, counter.as_ref())?.rule;

        // Then again under locks, which every caller takes in this order.
        if identity.is_none() {
            records.claim(&Identity::key(), &Identity::first_record(since)?).await?;
        }
        if lacks_spelling {
            let first = records.claim(&spelling::key(&self.name), &spelling::record_of(&self.name)).await?;
            if is_new {
                Spellings { recorded: Some(first.label), older: None }.check_new(&self.name)?;
            }
        }
        let recorded = RuleRecord::read(records.claim(&rule_key, &first_rule.record()).await?);
        let draw = self.draw_under(call, &recorded)?;
        let counter = records.claim(&draw.key, &CounterRecord::at(draw.floor)).await?;
        let Decided { first, rule, versions } = self.decide(call, &recorded, &draw, Some(&counter))?;
        if rule != recorded {
            records.write(&rule_key, &recorded.record(), &rule.record()).await?;
        }
        let aim = self.aim(call, versions.as_ref())?;
        let label = self.mark(&aim, versions.as_ref()) + restore_mark.as_deref().unwrap_or_default();
        records.write(&draw.key, &counter, &Record { label, ..CounterRecord::at(first + (draw.count - 1)) }).await?;
        let serials = self.show(call, &aim, first);
        *lock(&self.defined) = versions.map(Arc::new);
        Ok(serials)
    }

    /// The serials of a call that has drawn from a marked counter, from the number `first`.
    pub fn serials(&self, call: &GaplessCall<'_>, first: i64) -> Result<GaplessDrawn> {
        Ok(self.show(call, &self.aim(call, call.defined.as_deref())?, first))
    }

    fn show(&self, call: &GaplessCall<'_>, aim: &Aim<'_>, first: i64) -> GaplessDrawn {
        let (spec, count, start) = (&**aim.spec, call.count as i64, aim.id.floor + 1);
        // Only the call that enters the last tenth warns, as nothing remembers that one has.
        let end_at = |last| End::of_serial(spec, start, last);
        let end = end_at(aim.last(first, count)).filter(|end| first <= start || end_at(first - 1) != Some(*end));
        let last_day = End::of_calendar(spec, call.now).filter(|_| first_time(&self.warned_of_date));
        end.into_iter().chain(last_day).for_each(|end| end.log(&aim.id.key(), spec));
        let serials = aim.numbers(first, count).map(|number| (number, aim.serial(call.prefix, number))).collect();
        GaplessDrawn { period: aim.id.period.to_string(), serials, step: aim.id.step }
    }

    fn aim<'a>(&'a self, call: &GaplessCall<'a>, defined: Option<&'a Versions>) -> Result<Aim<'a>> {
        let follows = match defined {
            Some(versions) => Follows::Definition(versions),
            None => Follows::Settings(self.own.as_ref().map_err(Clone::clone)?),
        };
        let (series, order) = (self.series.as_ref(), Order::of(Kind::Serial, &self.name, call.count));
        Order { series, prefix: call.prefix, date: call.date, ..order }.aim(follows, &self.specs.zone, call.now)
    }

    /// It names all that a call may rely on without looking: the rule, the pin, and how far a definition reaches.
    fn mark(&self, aim: &Aim<'_>, defined: Option<&Versions>) -> String {
        let mut mark = format!("gapless, rule {}", aim.spec.rule.code);
        mark.extend(self.pin.map(|id| format!(", store {id}")));
        mark.extend(defined.map(|_| format!(", version {}", aim.spec.version)));
        mark.extend(
            defined.and_then(Versions::reach).map(|it| format!(" from {} to {} and {}", it.from, it.until, it.highest)),
        );
        mark
    }

    fn draw_of(&self, call: &GaplessCall<'_>, Aim { spec, id, .. }: &Aim<'_>) -> Draw {
        let draw = Draw { step: id.step, ..Draw::new(id.key(), call.count as i64 * id.step) };
        Draw { floor: id.floor, limit: id.limit, dated: call.date.is_some(), may_widen: spec.rule.may_widen, ..draw }
    }

    /// Checks our rules against the module's, and answers the draw above any floor that a change of them left.
    fn draw_under(&self, call: &GaplessCall<'_>, recorded: &RuleRecord) -> Result<Draw> {
        if recorded.version > 0 {
            recorded.check_settled(&self.name).map_err(|why| error!(Unavailable, "{why}"))?;
        }
        let versions = recorded.versions(&self.name, &self.specs)?;
        let aim = self.aim(call, versions.as_ref())?;
        let floor = aim.id.floor.max(aim.floor_under(Some(recorded))?);
        // The identity may be from the transaction's snapshot, and this record is locked.
        if let Some((before, _)) =
            recorded.notes.pruned.filter(|(before, _)| limits::has_ended_by(&aim.id.key(), *before))
        {
            return Err(limits::pruned(&aim.id.key(), before));
        }
        Ok(Draw { floor, span: aim.spec.span(aim.id.period), ..self.draw_of(call, &aim) })
    }

    fn decide(
        &self,
        call: &GaplessCall<'_>,
        recorded: &RuleRecord,
        draw: &Draw,
        counter: Option<&Record>,
    ) -> Result<Decided> {
        let (name, first) = (self.name(), draw.plan(counter).answer?);
        let (mut rule, mut versions) =
            (RuleRecord { gapless: true, ..recorded.clone() }, recorded.versions(name, &self.specs)?);
        let aim = self.aim(call, versions.as_ref())?;
        let reach = versions.as_ref().and_then(|versions| aim.reach(versions, first + (draw.count - 1)));
        if versions.is_none() {
            rule.check_period(name, aim.spec, &self.specs, aim.id.period)?;
        }
        if versions.is_none() && !rule.has_noted(name, aim.spec)? {
            rule = rule.noting(name, aim.spec, &self.specs, today(aim.spec, call.now)?, first - 1)?;
        }
        if aim.is_ahead(call.now)? {
            rule.notes.ahead.get_or_insert(call.now);
        }
        if shows_a_day_to_come(call, &aim)? {
            rule = rule.covering(aim.at).unwrap_or(rule);
        }
        if let Some((versions, reach)) = versions.as_mut().zip(reach) {
            rule = rule.reaching(versions, reach);
        }
        Ok(Decided { first, rule, versions })
    }

    /// Refuses a new module that is a second spelling. Answers whether a spelling is recorded.
    async fn check_spelling<R: LockingRecords>(&self, records: &mut R, is_new: bool) -> Result<bool, R::Error> {
        let recorded = records.read(&spelling::key(&self.name)).await?.map(|record| record.label);
        let mut spellings = Spellings { recorded, older: None };
        if is_new {
            for other in spelling::likely_spellings(&self.name) {
                if records.read(&rule::key(&other)).await?.is_some() {
                    spellings.older = Some(other);
                }
            }
            spellings.check_new(&self.name)?;
        }
        Ok(spellings.recorded.is_some())
    }
}

impl Engine {
    /// The module as this engine's settings have it. `known` is the one that was made last for that name.
    pub(crate) fn gapless_module(
        &self,
        name: &str,
        series: Option<&Arc<Spec>>,
        known: Option<&Arc<GaplessModule>>,
    ) -> Arc<GaplessModule> {
        let has_its_rules =
            |known: &&Arc<GaplessModule>| known.series.as_ref().map(|it| &it.rules) == series.map(|it| &it.rules);
        known.filter(has_its_rules).cloned().unwrap_or_else(|| {
            Arc::new(GaplessModule {
                name: name.to_owned(),
                specs: self.specs.clone(),
                series: series.cloned(),
                own: series.map_or_else(|| self.spec(name), Ok).cloned(),
                defined: Arc::default(),
                clock: self.clock.clone(),
                pin: self.opener().identity.pin(),
                looks_for_restores: self.looks_for_restores(),
                is_configured: self.opener().configured.contains(name),
                warned_of_date: Arc::default(),
            })
        })
    }
}

fn shows_a_day_to_come(call: &GaplessCall<'_>, aim: &Aim<'_>) -> Result<bool> {
    Ok(call.date.is_some() && aim.must_cover_day(call.now)?)
}

/// The settings under `sequence.<name>` that `T` has fields for.
#[doc(hidden)]
pub fn settings_section<T: serde::de::DeserializeOwned>(context: &Context, name: &str) -> Result<T> {
    context.settings.section(name)
}

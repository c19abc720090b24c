//! What `sequence_sql::Gapless` decides. It makes the checks of `opening`, but inside the caller's transaction.
//!
//! That transaction may roll back, so a process can't remember that a period has passed them. The counter's record
//! does: its label is set to a [mark](GaplessModule::mark) that names the rule and the pin, and is rolled back with
//! everything else. Every other writer clears the label. While it stands, a draw is one conditional `UPDATE`.

use std::sync::Arc;

use jiff::civil::{Date, DateTime};

use super::draw::{serial_id, serial_time};
use super::warning::End;
use crate::error::error;
use crate::format::{Format, Period, Spec, wall_time};
use crate::input::{check_count, check_text};
use crate::setup::modules::Configured;
use crate::store::rule;
use crate::store::spelling::{self, Spellings};
use crate::store::{CounterRecord, Draw, Identity, Key, Record, RuleRecord};
use crate::{Clock, Context, Error, Reset, Result, Rules};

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

    /// As [`Store::now_millis`](crate::Store::now_millis).
    async fn now_millis(&mut self) -> Result<Option<i64>, Self::Error>;
}

/// One module's settings.
#[derive(Clone, Debug)]
pub struct GaplessModule {
    name: String,
    spec: Arc<Spec>,
    clock: Clock,
    pin: Option<i64>,
    /// Only a module with settings of its own has one spelling.
    is_configured: bool,
    mark: String,
}

/// One call, whose arguments have been checked.
#[derive(Debug)]
pub struct GaplessCall {
    /// The counter, and how many numbers within which bounds.
    pub draw: Draw,
    /// Whether a marked counter is not enough, since the rule's record must note a day still to come.
    pub must_open: bool,
    at: DateTime,
    period: Period,
}

#[doc(hidden)]
impl GaplessModule {
    /// The module under `rules`, or else under those that `context` gives it.
    pub fn new(context: &Context, name: &str, rules: Option<&Rules>) -> Result<Self> {
        if !context.settings.core()?.enabled {
            return Err(error!(Disabled, "sequence.enabled is false; set it to true to draw numbers"));
        }
        let configured = Configured::new(context.modules.keys().cloned(), context.unknown_modules);
        let format = match rules {
            Some(rules) => Format::with_rules(context, name, rules)?,
            None => Format::new(context, name).and_then(|format| configured.check(name).map(|()| format))?,
        };
        let (spec, pin) = (format.into_spec(), context.store_id());
        let store = pin.map(|id| format!(", store {id}")).unwrap_or_default();
        Ok(Self {
            name: name.to_owned(),
            clock: context.clock().clone(),
            is_configured: configured.contains(name),
            mark: format!("gapless, rule {}{store}", spec.rule.code),
            spec,
            pin,
        })
    }

    /// The module's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The label of a counter that has passed this module's checks. Any other label only has them made again.
    pub fn mark(&self) -> &str {
        &self.mark
    }

    /// Checks a call's arguments, and reads the clock. `None` if there is nothing to draw.
    pub fn call(&self, prefix: &str, date: Option<Date>, count: usize) -> Result<Option<GaplessCall>> {
        let (spec, name) = (&*self.spec, self.name());
        check_text("prefix", prefix)?;
        check_count(count)?;
        if count == 0 {
            return Ok(None);
        }
        spec.template.check(name, prefix)?;
        let at = serial_time(&self.clock, spec, name, date)?;
        let id = serial_id(spec, name, at);
        let draw = Draw {
            floor: id.floor,
            limit: id.limit,
            dated: date.is_some(),
            may_widen: spec.rule.may_widen,
            ..Draw::new(Key::new(id.kind, name, &id.period.to_string()), count as i64)
        };
        let must_open =
            draw.dated && spec.reset == Reset::Never && at > wall_time(&spec.zone, self.clock.now_millis())?;
        Ok(Some(GaplessCall { draw, must_open, at, period: id.period }))
    }

    /// Makes every check, draws, and marks the counter. Answers the first number.
    ///
    /// The rule's record stays locked until the transaction ends. A change of rule must wait for that, as it can't
    /// see, and so can't close, a period that is not yet committed.
    pub async fn open_and_draw<R: LockingRecords>(&self, records: &mut R, call: &GaplessCall) -> Result<i64, R::Error> {
        let (rule_key, key) = (rule::key(&self.name), &call.draw.key);

        // First by reading alone: the caller may commit after a refusal, so that should write nothing.
        let identity = Identity::from_record(records.read(&Identity::key()).await?)?;
        if let Some(pin) = self.pin {
            Identity::check_pin(pin, identity.map(|identity| identity.id))?;
        }
        identity.iter().try_for_each(Identity::check_may_open)?;
        let since = match identity {
            Some(identity) => identity.since,
            None => records.now_millis().await?.unwrap_or_else(|| self.clock.now_millis()),
        };
        let recorded = records.read(&rule_key).await?.map(RuleRecord::read);
        let is_new = recorded.is_none();
        let lacks_spelling = self.is_configured && !self.check_spelling(records, is_new).await?;
        let counter = records.read(key).await?;
        let draw = self.draw_under(call, recorded.as_ref())?;
        if counter.is_none() {
            identity.map_or_else(|| draw.check_new(since), |identity| identity.check_new(&draw))?;
        }
        draw.plan(counter.as_ref()).answer?;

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
        let first = RuleRecord { gapless: true, ..self.spec.rule.first_record() };
        let recorded = RuleRecord::read(records.claim(&rule_key, &first.record()).await?);
        let draw = self.draw_under(call, Some(&recorded))?;
        let covering = recorded.covering(call.at).filter(|_| call.must_open);
        let noted = RuleRecord { gapless: true, ..covering.unwrap_or_else(|| recorded.clone()) };
        if noted != recorded {
            records.write(&rule_key, &recorded.record(), &noted.record()).await?;
        }
        let counter = records.claim(key, &CounterRecord::at(draw.floor)).await?;
        let first = draw.plan(Some(&counter)).answer?;
        let marked = Record { label: self.mark.clone(), ..CounterRecord::at(first + (draw.count - 1)) };
        records.write(key, &counter, &marked).await?;
        Ok(first)
    }

    /// The call's serials, from the number `first`.
    pub fn serials(&self, call: &GaplessCall, prefix: &str, first: i64) -> Vec<String> {
        let (spec, Draw { key, count, floor, .. }) = (&*self.spec, &call.draw);
        // Only the call that enters the last tenth warns, as nothing remembers that one has.
        let end_at = |last| End::of_serial(spec, floor + 1, last);
        if let Some(end) =
            end_at(first + (count - 1)).filter(|end| first <= floor + 1 || end_at(first - 1) != Some(*end))
        {
            end.log(key, spec);
        }
        let render = |offset| {
            let mut serial = String::new();
            spec.template.render(&mut serial, &self.name, prefix, call.at, first + offset);
            serial
        };
        (0..*count).map(render).collect()
    }

    /// Checks our rule against the module's, and answers the draw above any floor that a change of rule left.
    fn draw_under(&self, call: &GaplessCall, recorded: Option<&RuleRecord>) -> Result<Draw> {
        let floor = recorded.map_or(Ok(-1), |recorded| self.spec.rule.floor_of(call.period, &self.name, recorded))?;
        Ok(Draw { floor: call.draw.floor.max(floor), span: self.spec.span(call.period), ..call.draw.clone() })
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

/// The settings under `sequence.<name>` that `T` has fields for.
#[doc(hidden)]
pub fn settings_section<T: serde::de::DeserializeOwned>(context: &Context, name: &str) -> Result<T> {
    context.settings.section(name)
}

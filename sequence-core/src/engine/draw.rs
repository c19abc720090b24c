//! [`Engine`]: from a name and the time to a counter, and from there to its numbers.

use std::future::poll_fn;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use jiff::civil::{Date, DateTime};
use papaya::Equivalent;

use super::batch::{Ask, Ticket};
use super::calls::Call;
use super::counter::{CounterId, CounterState, first_time};
use super::dispatch::Dispatcher;
use super::for_itself::ForItself;
use super::opening::Opener;
use super::prefetch;
use super::request::Requests;
use super::table::Table;
use super::warning::{End, warn_of};
use crate::error::error;
use crate::format::{Hazard, Period, Rule, Spec, Specs, YEARS, wall_time};
use crate::setup::IdentityWatch;
use crate::setup::modules::Configured;
use crate::store::Kind;
use crate::store::gaps::Cause;
use crate::{Background, Clock, Context, Error, ErrorKind, Reset, Result, Rules, Store, deadline};

pub(crate) struct Engine {
    dispatcher: Arc<Dispatcher>,
    for_itself: ForItself,
    pub(crate) clock: Clock,
    pub(crate) specs: Specs,
    /// The counters of `next_value`, which the name alone finds.
    pub(crate) values: Table<Box<str>>,
    /// Those of serials and daily values.
    pub(crate) dated: Table<CounterId<Box<str>>>,
    /// A program may make a series for every request, so only the first with a hazard is logged.
    warned_of_series: AtomicBool,
}

/// How far a caller got while the table lent it the counter.
enum Start {
    Number(i64),
    Joined(Ticket),
    ForItself(Arc<CounterState>),
    /// The counter is new, or its prefetched numbers have run out.
    Waits(Arc<CounterState>),
}

impl Engine {
    pub(crate) async fn open(store: Arc<dyn Store>, context: &Context) -> Result<Engine> {
        let check = |rules: &Rules| store.check_rules(rules);
        let specs = context.compile(&context.modules, &check)?;
        specs.hazards().iter().filter(|hazard| hazard.is_hidden).for_each(warn_of);
        let (background, timeout) = (context.background()?, context.timeout());
        let identity = background.run_within(timeout, {
            let (store, context) = (store.clone(), context.clone());
            async move { IdentityWatch::open(&*store, &context).await }
        });
        let configured = Arc::new(Configured::new(context.modules.keys().cloned(), context.unknown_modules));
        let opener = Opener { identity: identity.await?, configured: configured.clone() };
        let dispatcher = Dispatcher::new(Requests { store, timeout, configured }, opener, background);
        Ok(Engine {
            for_itself: ForItself::new(),
            dispatcher,
            clock: context.clock().clone(),
            specs,
            values: Table::new(),
            dated: Table::new(),
            warned_of_series: AtomicBool::new(false),
        })
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.dispatcher.requests.store
    }

    pub(crate) fn opener(&self) -> &Opener {
        &self.dispatcher.opener
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.dispatcher.requests.timeout
    }

    pub(crate) fn background(&self) -> &Background {
        &self.dispatcher.background
    }

    pub(crate) async fn close(self: Arc<Self>) -> Result<()> {
        for counter in [self.values.all(), self.dated.all()].concat() {
            counter.give_up_prefetched(None, Cause::Prefetch);
        }
        self.store().close().await
    }

    pub(crate) fn distrust_names(&self) {
        self.opener().configured.distrust_others();
    }

    /// The rules of a module or key that is about to be drawn from or raised.
    #[inline]
    pub(crate) fn spec(&self, name: &str) -> Result<&Arc<Spec>> {
        if !self.opener().configured.allows_unknown() {
            self.opener().configured.check(name)?;
        }
        Ok(self.specs.of(name))
    }

    /// The rules of a name that is only being read, and so need not be known.
    pub(crate) fn spec_for_reading(&self, name: &str) -> &Spec {
        self.specs.of(name)
    }

    /// The rules of a series. It shares the counter of a configured module of its name, so it is gapless if that is.
    pub(crate) fn compile(&self, module: &str, rules: &Rules) -> Result<Arc<Spec>> {
        let is_gapless = self.opener().configured.contains(module) && self.specs.of(module).gapless;
        let rules = if is_gapless { &rules.clone().gapless(true) } else { rules };
        let spec = self.specs.with(rules, &|rules| self.store().check_rules(rules))?;
        let hazard = Hazard::of_shared("the format of a series", &spec);
        hazard.iter().filter(|hazard| hazard.is_hidden && first_time(&self.warned_of_series)).for_each(warn_of);
        Ok(spec)
    }

    #[inline]
    pub(crate) fn serial_time(&self, spec: &Spec, module: &str, date: Option<Date>) -> Result<DateTime> {
        serial_time(&self.clock, spec, module, date)
    }

    /// The first of `count` numbers for serials that show `at`, which came from the clock.
    #[inline]
    pub(crate) async fn serials(&self, spec: &Spec, module: &str, at: DateTime, count: i64) -> Result<i64> {
        check_not_gapless(spec, module)?;
        let id = serial_id(spec, module, at);
        let first = self.numbers(&self.dated, &id, || self.serial_counter(spec, id), spec, count).await?;
        self.warn_near_the_end(spec, id, first + (count - 1));
        Ok(first)
    }

    /// The same for serials whose caller named the date. They never come from a prefetched block.
    pub(crate) async fn dated_serials(
        self: &Arc<Self>,
        spec: &Spec,
        module: &str,
        at: DateTime,
        count: i64,
    ) -> Result<i64> {
        check_not_gapless(spec, module)?;
        let (id, ask) = (serial_id(spec, module, at), Ask { count, dated: true });
        let counter = self.serial_counter(spec, id);
        let first = if spec.reset == Reset::Never && at > wall_time(&spec.zone, self.clock.now_millis())? {
            let until = deadline::after(self.timeout());
            self.background().run(self.clone().cover_day(spec.rule.clone(), module.to_owned(), at, until)).await?;
            self.dispatcher.draw_alone(&counter, ask, until).await?
        } else {
            self.dispatcher.draw(&counter, ask).await?
        };
        self.warn_near_the_end(spec, id, first + (count - 1));
        Ok(first)
    }

    /// See [`Rule::cover_day`].
    async fn cover_day(self: Arc<Self>, rule: Rule, module: String, at: DateTime, until: Instant) -> Result<()> {
        let cover = async {
            self.opener().identity.check(self.store()).await?;
            self.opener().read_module(self.store(), &module).await?.record(self.store(), &rule).await?;
            rule.cover_day(self.store(), &module, at).await
        };
        deadline::until(until, self.timeout(), cover).await
    }

    #[inline]
    pub(crate) fn prefetched_value(&self, key: &str) -> Option<i64> {
        self.values.with(key, |counter| counter.block.take(1)).flatten()
    }

    pub(crate) async fn values(&self, key: &str, count: i64) -> Result<i64> {
        let spec = self.spec(key)?;
        check_not_gapless(spec, key)?;
        let first = self.numbers(&self.values, key, || self.value_counter(spec, key), spec, count).await?;
        if let Some(end) = End::of_value(spec, spec.start.unwrap_or(0), first + (count - 1)) {
            self.values.with(key, |counter| end.warn(counter, spec));
        }
        Ok(first)
    }

    pub(crate) async fn daily_values(&self, key: &str, count: i64) -> Result<(Date, i64)> {
        let (spec, zone) = (self.spec(key)?, &self.specs.zone);
        check_not_gapless(spec, key)?;
        let at = wall_time(zone, self.clock.now_millis())?;
        let id = value_id(spec, Kind::DailyValue, key, Period::day_of(at));
        let add = || self.dated.add(id.owned(), CounterState::new(id, None, id.period.millis_in(zone)));
        let first = self.numbers(&self.dated, &id, add, spec, count).await?;
        self.warn_near_the_end(spec, id, first + (count - 1));
        Ok((at.date(), first))
    }

    /// The first of `count` numbers from the counter `id`, which `add` adds if it is new.
    #[inline]
    async fn numbers<Id: Hash + Eq>(
        &self,
        table: &Table<Id>,
        id: &(impl Equivalent<Id> + Hash + ?Sized),
        add: impl FnOnce() -> Arc<CounterState>,
        spec: &Spec,
        count: i64,
    ) -> Result<i64> {
        let ask = Ask { count, dated: false };
        let call = if spec.prefetch { None } else { self.for_itself.begin() };
        let start = |counter: &Arc<CounterState>, waker: &Waker| self.start(counter, spec, ask, call.as_ref(), waker);
        let start = poll_fn(|task| Poll::Ready(table.with(id, |counter| start(counter, task.waker())))).await;
        // The rarer futures are boxed, so that a caller in a batch holds little memory.
        match start.unwrap_or_else(|| Start::Waits(add())) {
            Start::Number(first) => Ok(first),
            Start::Joined(ticket) => ticket.await,
            Start::ForItself(counter) => Box::pin(self.for_itself.draw(&self.dispatcher, &counter, ask)).await,
            Start::Waits(counter) if spec.prefetch => Box::pin(prefetch::draw(&self.dispatcher, &counter, count)).await,
            Start::Waits(counter) => Box::pin(self.dispatcher.draw(&counter, ask)).await,
        }
    }

    #[inline]
    fn start(&self, counter: &Arc<CounterState>, spec: &Spec, ask: Ask, call: Option<&Call>, waker: &Waker) -> Start {
        if spec.prefetch {
            counter.block.take(ask.count).map_or_else(|| Start::Waits(counter.clone()), Start::Number)
        } else if call.is_some_and(|call| self.for_itself.suits(call, counter)) {
            Start::ForItself(counter.clone())
        } else {
            Start::Joined(self.dispatcher.join(counter, ask, waker))
        }
    }

    pub(crate) fn serial_counter(&self, spec: &Spec, id: CounterId<&str>) -> Arc<CounterState> {
        let add = || self.dated.add(id.owned(), CounterState::new(id, Some(spec.rule.clone()), spec.span(id.period)));
        self.dated.with(&id, Arc::clone).unwrap_or_else(add)
    }

    pub(crate) fn value_counter(&self, spec: &Spec, key: &str) -> Arc<CounterState> {
        let add = || {
            self.values
                .add(key.into(), CounterState::new(value_id(spec, Kind::Value, key, Period::FOREVER), None, None))
        };
        self.values.with(key, Arc::clone).unwrap_or_else(add)
    }

    #[inline]
    fn warn_near_the_end(&self, spec: &Spec, id: CounterId<&str>, last: i64) {
        let first = id.floor + 1;
        let end =
            if id.kind == Kind::Serial { End::of_serial(spec, first, last) } else { End::of_value(spec, first, last) };
        if let Some(end) = end {
            self.dated.with(&id, |counter| end.warn(counter, spec));
        }
    }
}

/// The time that a serial shows: `date`, or else the clock's one reading.
#[inline]
pub(crate) fn serial_time(clock: &Clock, spec: &Spec, module: &str, date: Option<Date>) -> Result<DateTime> {
    let at = match date {
        None => spec.time_shown(wall_time(&spec.zone, clock.now_millis())?),
        Some(_) if spec.reset == Reset::Hourly => {
            return Err(error!(
                InvalidInput,
                "module {module:?} resets hourly, so a date names no period; leave the date out"
            ));
        }
        Some(date) => start_of(date)?,
    };
    spec.template.check_year(at).map_err(|why| year_out_of_reach(module, &why, date.is_some()))?;
    Ok(at)
}

/// A number drawn here is spent even if the caller never uses it, so a gapless module gives none.
#[inline]
fn check_not_gapless(spec: &Spec, name: &str) -> Result<()> {
    if spec.gapless { Err(is_gapless(name)) } else { Ok(()) }
}

#[cold]
pub(crate) fn is_gapless(name: &str) -> Error {
    error!(
        Config,
        "module {name:?} is gapless, and a number drawn this way could not be given back; draw it in the \
         document's own transaction with sequence_sql::Gapless, or unset its `gapless`"
    )
}

#[inline]
pub(crate) fn serial_id<'a>(spec: &Spec, name: &'a str, at: DateTime) -> CounterId<&'a str> {
    let code = if spec.rule.series.is_some() { -spec.rule.code } else { spec.rule.code };
    let (rule, floor) = (Some(code), spec.start.unwrap_or(1) - 1);
    CounterId { kind: Kind::Serial, name, period: spec.period(at), rule, floor, limit: spec.limit }
}

fn value_id<'a>(spec: &Spec, kind: Kind, name: &'a str, period: Period) -> CounterId<&'a str> {
    CounterId {
        kind,
        name,
        period,
        rule: None,
        floor: spec.start.unwrap_or(0) - 1,
        limit: spec.max.unwrap_or(i64::MAX),
    }
}

pub(crate) fn start_of(date: Date) -> Result<DateTime> {
    if !YEARS.contains(&date.year()) {
        return Err(error!(
            InvalidInput,
            "the date {date} is out of range; give a year from {} to {}",
            YEARS.start(),
            YEARS.end()
        ));
    }
    Ok(date.into())
}

#[cold]
fn year_out_of_reach(module: &str, why: &str, dated: bool) -> Error {
    let (kind, source) = if dated { (ErrorKind::InvalidInput, "date") } else { (ErrorKind::ClockSkew, "clock") };
    Error::new(
        kind,
        format!(
            "module {module:?} {why}; correct the {source}, or start a new module with different text that shows the whole year"
        ),
    )
}

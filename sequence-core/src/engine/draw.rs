//! [`Engine`]: from a counter to its numbers.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use jiff::civil::DateTime;

use super::aim::{Aim, Order};
use super::batch::{Ask, Ticket};
use super::calls::Call;
use super::counter::{CounterId, CounterState, first_time};
use super::dispatch::Dispatcher;
use super::follow::Follower;
use super::for_itself::ForItself;
use super::opening::{Opener, outdated};
use super::prefetch;
use super::request::Requests;
use super::table::Table;
use super::warning::{End, warn_of};
use super::watch::Watch;
use crate::format::{Hazard, Period, Rule, Spec, Specs};
use crate::setup::IdentityWatch;
use crate::setup::modules::Configured;
use crate::store::gaps::{Cause, Gaps};
use crate::store::{Kind, Limits, rule};
use crate::{Background, Clock, Context, Result, Rules, Store, deadline, tuning};

pub(crate) struct Engine {
    dispatcher: Arc<Dispatcher>,
    for_itself: ForItself,
    pub(crate) clock: Clock,
    pub(crate) specs: Arc<Specs>,
    pub(crate) follower: Arc<Follower>,
    /// The counters of `next_value` that need no clock and follow no definition, which the name alone finds.
    pub(crate) values: Arc<Table<Box<str>>>,
    /// All others.
    pub(crate) dated: Arc<Table<CounterId<Box<str>>>>,
    pub(super) gaps: Gaps,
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
    pub(crate) async fn open(store: Arc<dyn Store>, context: &Context, gaps: Gaps) -> Result<Engine> {
        let check = |rules: &Rules| store.check_rules(rules);
        let specs = Arc::new(context.compile(&context.modules, &check)?);
        if context.distinct_modules {
            specs.check_distinct()?;
        }
        specs.hazards().iter().filter(|hazard| hazard.is_hidden).for_each(warn_of);
        let (background, timeout, clock) = (context.background()?, context.timeout(), context.clock().clone());
        let (values, dated) = (Arc::new(Table::new()), Arc::new(Table::new()));
        let tables = (Arc::downgrade(&values), Arc::downgrade(&dated));
        let watch = Watch::new(store.clone(), context, move || {
            let counters =
                tables.0.upgrade().zip(tables.1.upgrade()).map(|(one, other)| [one.all(), other.all()].concat());
            counters.iter().flatten().for_each(|counter| counter.start_anew());
        });
        let identity = background.run_within(timeout, {
            let (store, context, watch) = (store.clone(), context.clone(), watch.clone());
            async move { Ok(tokio::try_join!(IdentityWatch::open(&*store, &context), watch.read(timeout))?.0) }
        });
        let configured = Arc::new(Configured::new(context.modules.keys().cloned(), context.unknown_modules));
        let identity = Arc::new(identity.await?);
        let follower =
            Arc::new(Follower::new(watch, identity.clone(), store.clone(), specs.clone(), configured.clone()));
        let opener = Opener {
            identity,
            configured: configured.clone(),
            specs: specs.clone(),
            follower: follower.clone(),
            clock,
        };
        let dispatcher = Dispatcher::new(Requests { store, timeout, configured }, opener, background);
        Ok(Engine {
            for_itself: ForItself::new(),
            dispatcher,
            clock: context.clock().clone(),
            specs,
            follower,
            values,
            dated,
            gaps,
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

    /// Fails if the store is fenced, or must be. It runs on the background thread.
    pub(crate) async fn check_for_a_restore(&self) -> Result<()> {
        self.follower.watch.read(self.timeout()).await.and_then(|()| self.follower.watch.check())
    }

    pub(crate) fn looks_for_restores(&self) -> bool {
        self.follower.watch.looks_for_restores
    }

    /// The store's, as they were last read.
    pub(crate) fn limits(&self) -> Limits {
        self.follower.watch.limits()
    }

    /// Returns when every running process has heard of a change that was made at that time, or is refused.
    pub(crate) async fn until_all_have_heard(&self, of: i64) {
        let (now, watch) = (self.clock.now_millis(), &self.follower.watch);
        let until = watch.time(now) + (tuning::ALL_FOLLOW_MILLIS - now.saturating_sub(of).max(0)).max(0);
        while watch.time(self.clock.now_millis()) < until {
            tokio::time::sleep(tuning::AWAIT_CHANGE_EVERY).await;
        }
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
    pub(crate) fn spec_for_reading(&self, name: &str) -> &Arc<Spec> {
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

    /// A number of `key` that this process has at hand, if it is sure that no definition has a say.
    #[inline]
    pub(crate) fn prefetched_value(&self, key: &str) -> Option<i64> {
        self.values.with(key, |counter| self.prefetched_from(counter)).flatten()
    }

    #[inline]
    pub(crate) fn prefetched_from(&self, counter: &CounterState) -> Option<i64> {
        if self.follower.watch.has_nothing_to_follow() { counter.block.take(1) } else { None }
    }

    /// The first of the numbers that the store counts for `order`.
    #[inline]
    pub(super) async fn numbers(self: &Arc<Self>, order: &Order<'_>, aim: &Aim<'_>, now: i64) -> Result<i64> {
        let (Aim { spec, id, .. }, count) = (*aim, order.count * aim.id.step);
        let first = match order.date {
            Some(_) => Box::pin(self.dated_numbers(aim, count, now)).await?,
            None => self.current_numbers(aim, count).await?,
        };
        let (start, last) = (id.floor + 1, first + (count - 1));
        let end =
            if id.kind == Kind::Serial { End::of_serial(spec, start, last) } else { End::of_value(spec, start, last) };
        for end in end.into_iter().chain(End::of_calendar(spec, now)) {
            self.with_counter(aim, |counter| end.warn(counter, spec));
        }
        Ok(first)
    }

    /// For serials whose caller named the date. They never come from a prefetched block.
    async fn dated_numbers(self: &Arc<Self>, aim: &Aim<'_>, count: i64, now: i64) -> Result<i64> {
        let (Aim { spec, at, id }, counter, ask) = (*aim, self.counter(aim), Ask { count, dated: true });
        if aim.is_ahead(now)? && !counter.is_noted_as_ahead.load(Relaxed) {
            let until = deadline::after(self.timeout());
            let first = self.dispatcher.draw_alone(&counter, ask, until).await?;
            // After the draw, whose opening has recorded the rule.
            let (this, module) = (self.clone(), id.name.to_owned());
            let note =
                async move { rule::update(this.store(), &module, |it| _ = it.notes.ahead.get_or_insert(now)).await };
            self.background().run(deadline::until(until, self.timeout(), note)).await?;
            counter.is_noted_as_ahead.store(true, Relaxed);
            return Ok(first);
        }
        if aim.must_cover_day(now)? {
            let until = deadline::after(self.timeout());
            self.background().run(self.clone().cover_day(spec.rule.clone(), id.name.to_owned(), at, until)).await?;
            return self.dispatcher.draw_alone(&counter, ask, until).await;
        }
        self.dispatcher.draw(&counter, ask).await
    }

    /// See [`Rule::cover_day`].
    async fn cover_day(self: Arc<Self>, rule: Rule, module: String, at: DateTime, until: Instant) -> Result<()> {
        let cover = async {
            self.opener().identity.check(self.store()).await?;
            self.opener().read_module(self.store(), &module).await?.record(self.store(), rule.first_record()).await?;
            match rule.cover_day(self.store(), &module, at).await? {
                Some(defined) if defined.version > 0 => {
                    self.follower.watch.found_a_definition();
                    Err(outdated(&module))
                }
                Some(other) => rule.floor_of(Period::FOREVER, &module, &other).map(drop),
                None => Ok(()),
            }
        };
        deadline::until(until, self.timeout(), cover).await
    }

    #[inline]
    async fn current_numbers(&self, aim: &Aim<'_>, count: i64) -> Result<i64> {
        let spec = &**aim.spec;
        let ask = Ask { count, dated: false };
        let call = if spec.prefetch { None } else { self.for_itself.begin() };
        let start = |counter: &Arc<CounterState>, waker: &Waker| self.start(counter, spec, ask, call.as_ref(), waker);
        let start = poll_fn(|task| Poll::Ready(self.with_counter(aim, |counter| start(counter, task.waker())))).await;
        // The rarer futures are boxed, so that a caller in a batch holds little memory.
        match start.unwrap_or_else(|| Start::Waits(self.counter(aim))) {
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

    /// The counter, which is added if it is new.
    pub(crate) fn counter(&self, aim: &Aim<'_>) -> Arc<CounterState> {
        let Aim { spec, id, .. } = *aim;
        let new = |spec, span| CounterState::new(id, spec, span, self.gaps.clone());
        self.with_counter(aim, Arc::clone).unwrap_or_else(|| match id.kind {
            _ if is_plain_value(aim) => self.values.add(id.name.into(), new(None, None)),
            Kind::Serial => self.dated.add(id.owned(), new(Some(spec.clone()), spec.span(id.period))),
            _ => self.dated.add(id.owned(), new(None, id.period.millis_in(&self.specs.zone))),
        })
    }

    #[inline]
    pub(super) fn with_counter<T>(&self, aim: &Aim<'_>, read: impl FnOnce(&Arc<CounterState>) -> T) -> Option<T> {
        if is_plain_value(aim) { self.values.with(aim.id.name, read) } else { self.dated.with(&aim.id, read) }
    }
}

#[inline]
pub(crate) fn is_plain_value(Aim { spec, id, .. }: &Aim<'_>) -> bool {
    id.kind == Kind::Value && spec.version == 0 && spec.step == 1 && spec.rules.valid_until.is_none()
}

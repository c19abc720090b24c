//! One call from start to end: which rules it follows, and whether they still held when it had its numbers.

use std::sync::Arc;
use std::time::Instant;

use super::aim::{Aim, Follows, Order, is_gapless};
use super::draw::Engine;
use super::follow::{Known, Need, defined};
use super::opening::outdated;
use crate::format::{Reach, Versions};
use crate::store::Kind;
use crate::store::gaps::Cause;
use crate::{Error, ErrorKind, Result, deadline, tuning};

/// What a try at an order came to, and the view under which it was made.
struct Tried {
    known: Known,
    era: u64,
    /// The first number drawn, and the clock's reading.
    outcome: Result<(i64, i64)>,
}

impl Engine {
    /// Draws the order's numbers, and gives `show` the first of them.
    #[inline]
    pub(crate) async fn draw<T>(
        self: &Arc<Self>,
        order: &Order<'_>,
        show: impl FnOnce(&Aim<'_>, i64) -> T,
    ) -> Result<T> {
        let (now, watch, mut tried) = (self.clock.now_millis(), &self.follower.watch, None);
        let era = watch.era();
        if watch.is_fresh(now)
            && let Some(known) = self.follower.known(order.name)
        {
            match self.aim(order, &known, now) {
                Ok(aim) if lacks(&aim, &known, 0).is_some() => {}
                Ok(aim) => match self.numbers(order, &aim, now).await {
                    Ok(first)
                        if watch.is_clear()
                            && watch.era() == era
                            && lacks(&aim, &known, aim.last(first, order.count)).is_none() =>
                    {
                        watch.keep_fresh(now, aim.spec.prefetch && order.kind == Kind::Value, self.background());
                        return Ok(show(&aim, first));
                    }
                    drawn => tried = Some(Tried { outcome: drawn.map(|first| (first, now)), known, era }),
                },
                Err(refusal) => tried = Some(Tried { outcome: Err(refusal), known, era }),
            }
        }
        // Boxed, so that a caller in a batch holds little memory.
        Box::pin(self.draw_and_follow(order, tried, show)).await
    }

    /// The same for a call that must also ask the store about the module's definition.
    async fn draw_and_follow<T>(
        self: &Arc<Self>,
        order: &Order<'_>,
        mut tried: Option<Tried>,
        show: impl FnOnce(&Aim<'_>, i64) -> T,
    ) -> Result<T> {
        let (name, until) = (order.name, deadline::after(self.timeout()));
        let mut known = match self.follower.known(name) {
            Some(known) => known,
            None => self.settle(name, Need::default(), until).await?,
        };
        loop {
            let Tried { known: before, era, outcome } = match tried.take() {
                Some(tried) => tried,
                None => self.try_order(order, known, until).await?,
            };
            let (first, now) = match outcome {
                Ok(drawn) => drawn,
                Err(refusal) if !self.may_be_outdated(&refusal) => return Err(refusal),
                Err(refusal) => {
                    known = self.settle(name, Need { read_since: Some(Instant::now()), reach: None }, until).await?;
                    if version_in(&known) == version_in(&before) {
                        return Err(refusal);
                    }
                    continue;
                }
            };
            let aim = self.aim(order, &before, now)?;
            let last = aim.last(first, order.count);
            let skip = || self.gaps.skipped(&aim.id.key(), first..=last, Cause::Abandoned);
            let need = Need { reach: lacks(&aim, &before, last), read_since: None };
            let watch = &self.follower.watch;
            known = self
                .settle(name, need, until)
                .await
                .and_then(|it| watch.check().and(Ok(it)))
                .inspect_err(|_| skip())?;
            // The store's limits have changed. A number serves only if its counter has been opened under the new ones.
            if watch.era() != era && (aim.spec.prefetch || self.with_counter(&aim, |it| it.is_open()) != Some(true)) {
                skip();
                continue;
            }
            if version_in(&known) == version_in(&before) {
                return Ok(show(&aim, first));
            }
            // The module has changed meanwhile. Its numbers serve if the new version could have drawn them just now.
            let serves = |new: Aim<'_>| {
                (new.id.period, new.id.step, aim.spec.prefetch) == (aim.id.period, aim.id.step, false)
                    && (new.id.floor < first && last <= new.id.limit)
            };
            match self.aim(order, &known, now).is_ok_and(serves) {
                true => tried = Some(Tried { known: known.clone(), era, outcome: Ok((first, now)) }),
                false => skip(),
            }
        }
    }

    async fn try_order(self: &Arc<Self>, order: &Order<'_>, mut known: Known, until: Instant) -> Result<Tried> {
        let (name, now) = (order.name, self.clock.now_millis());
        let aim = self.aim(order, &known, now).ok();
        let reach = aim.and_then(|aim| lacks(&aim, &known, 0));
        // A counter's opening reads the watch in any case.
        let is_open = aim.is_some_and(|aim| self.with_counter(&aim, |counter| counter.is_open()) == Some(true));
        let watch = &self.follower.watch;
        let must_ask = is_open && !watch.is_fresh(now);
        if reach.is_some() || watch.is_stopped() || must_ask && !self.store().overlaps_draws() {
            known = self.settle(name, Need { reach, read_since: None }, until).await?;
            watch.check()?;
        } else if must_ask {
            // Beside the draw, it costs no round trip. On other stores it would cost a connection.
            self.background().spawn(self.clone().settle_in_background(name.to_owned(), Need::default(), until));
        }
        let era = watch.era();
        // A little after the batch's own deadline, whose error knows more of the cause.
        let time_up = self.background().sleep_until(until + tuning::margin(self.timeout()) / 2);
        let outcome = tokio::select! {
            biased;
            first = async { self.numbers(order, &self.aim(order, &known, now)?, now).await } => first,
            () = time_up => Err(deadline::missed(self.timeout())),
        };
        Ok(Tried { known, era, outcome: outcome.map(|first| (first, now)) })
    }

    #[inline]
    fn aim<'a>(&'a self, order: &Order<'a>, known: &'a Known, now: i64) -> Result<Aim<'a>> {
        let follows = self.follows(order, defined(known).map(|defined| &defined.versions))?;
        let aim = order.aim(follows, &self.specs.zone, now)?;
        // A number drawn here is spent even if the caller never uses it.
        if aim.spec.gapless { Err(is_gapless(order.name)) } else { Ok(aim) }
    }

    /// A definition beats a series, and that beats the settings.
    #[inline]
    pub(crate) fn follows<'a>(&'a self, order: &Order<'a>, defined: Option<&'a Versions>) -> Result<Follows<'a>> {
        match (defined, order.series) {
            (Some(versions), _) => Ok(Follows::Definition(versions)),
            (None, Some(series)) => Ok(Follows::Settings(series)),
            (None, None) => self.spec(order.name).map(Follows::Settings),
        }
    }

    /// Whether the module is gapless, by what this process last read of it.
    pub(crate) fn is_gapless(&self, order: &Order<'_>) -> bool {
        let by_definition = self.follower.last_read(order.name, |versions| versions.newest().gapless);
        by_definition.unwrap_or_else(|| order.series.unwrap_or_else(|| self.specs.of(order.name)).gapless)
    }

    /// Brings what this process knows of the module up to date.
    pub(crate) async fn catch_up(self: &Arc<Self>, name: &str) -> Result<()> {
        self.settle(name, Need::default(), deadline::after(self.timeout())).await.map(drop)
    }

    /// Records that a raise takes `version` of a defined module as far as `reach`.
    pub(crate) async fn widen(self: &Arc<Self>, name: &str, version: u32, reach: Reach) -> Result<()> {
        let need = Need { reach: Some((version, reach)), read_since: None };
        let known = self.follower.settle(name, need, deadline::after(self.timeout()), self.timeout()).await?;
        if version_in(&known) == Some(version) { Ok(()) } else { Err(outdated(name)) }
    }

    /// Whether the call might succeed under a definition that this process has not read.
    fn may_be_outdated(&self, refusal: &Error) -> bool {
        use ErrorKind::{ClockSkew, Config, Exhausted, InvalidInput};
        let may_be_defined = self.follower.has_definitions() || !self.is_settled(Need::default());
        may_be_defined && matches!(refusal.kind(), Config | InvalidInput | Exhausted | ClockSkew)
    }

    fn is_settled(&self, need: Need) -> bool {
        need.reach.is_none() && need.read_since.is_none() && self.follower.watch.is_fresh(self.clock.now_millis())
    }

    async fn settle(self: &Arc<Self>, name: &str, need: Need, until: Instant) -> Result<Known> {
        match self.follower.known(name).filter(|_| self.is_settled(need)) {
            Some(known) => Ok(known),
            None => self.background().run(self.clone().settle_in_background(name.to_owned(), need, until)).await,
        }
    }

    async fn settle_in_background(self: Arc<Self>, name: String, need: Need, until: Instant) -> Result<Known> {
        self.follower.settle(&name, need, until, self.timeout()).await
    }
}

/// What the store must record before `aim` may print `number`, unless it is known to have that.
#[inline]
fn lacks(aim: &Aim<'_>, known: &Known, number: i64) -> Option<(u32, Reach)> {
    let defined = defined(known)?;
    let is_known = defined.is_confirmed && defined.versions.reaches(aim.at.date(), number);
    if is_known { None } else { Some((aim.spec.version, aim.reach(&defined.versions, number)?)) }
}

fn version_in(known: &Known) -> Option<u32> {
    defined(known).map(|defined| defined.versions.newest().version)
}

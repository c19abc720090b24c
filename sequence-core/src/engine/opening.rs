//! What a process checks before it first draws from a counter, so that doing so repeats nothing.
//!
//! Everything is read at once, in one round trip. What a new module must have recorded is written
//! while its first numbers are drawn, and nobody gets those numbers unless the writes succeed.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture, Shared, join};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::request::{Job, Requests};
use crate::format::Rule;
use crate::setup::IdentityWatch;
use crate::setup::modules::Configured;
use crate::store::RuleRecord;
use crate::store::gaps::{self, Cause};
use crate::store::rule;
use crate::store::spelling::Spellings;
use crate::{Result, Store, deadline};

/// More counters than this wait their turn, so that under overload the first ones finish in time.
const AT_ONCE: usize = 3072;

/// One [check](IdentityWatch::check) of the store's identity, for all the counters that open together.
pub(super) type IdentityCheck = Shared<BoxFuture<'static, Result<i64>>>;

pub(crate) struct Opener {
    pub(crate) identity: IdentityWatch,
    pub(crate) configured: Arc<Configured>,
    turns: Semaphore,
}

/// What the store has recorded of a module.
pub(crate) struct Module<'a> {
    name: &'a str,
    rule: Option<RuleRecord>,
    /// Only for a module with settings of its own.
    spellings: Option<Spellings>,
}

impl Opener {
    pub(super) fn new(identity: IdentityWatch, configured: Arc<Configured>) -> Arc<Self> {
        Arc::new(Self { identity, configured, turns: Semaphore::new(AT_ONCE) })
    }

    /// It begins when it is first awaited.
    pub(super) fn identity_check(self: &Arc<Self>, store: &Arc<dyn Store>) -> IdentityCheck {
        let (this, store) = (self.clone(), store.clone());
        async move { this.identity.check(&*store).await }.boxed().shared()
    }

    /// Opens the job's counter, and draws its batch.
    pub(super) async fn first_draw(&self, requests: &Requests, job: &Job, identity: IdentityCheck) -> Result<i64> {
        let turn = self.turns.acquire().await;
        if !job.batch.is_awaited() {
            return Err(deadline::missed(requests.timeout));
        }
        // Boxed, so that a job that waits its turn holds little memory.
        let mut first = Box::pin(self.check_and_draw(requests, job, identity));
        let step = requests.timeout / 20;
        loop {
            let busy_before = time_busy();
            match timeout(step, &mut first).await {
                Ok(first) => return first,
                // It is only waiting for a disk or a lock, which is no load.
                Err(_) if time_busy() - busy_before < step / 2 => break,
                Err(_) => {}
            }
        }
        drop(turn);
        first.await
    }

    async fn check_and_draw(&self, requests: &Requests, job: &Job, identity: IdentityCheck) -> Result<i64> {
        let (store, counter, ask) = (&*requests.store, &job.counter, job.batch.ask);
        let module = OptionFuture::from(counter.rule.as_ref().map(|_| self.read_module(store, counter.key.name())));
        let (since, module) = join(identity, module).await;
        // A period from before the store's records began may have been counted elsewhere.
        if let Err(refusal) = requests.draw_of(job, ask).check_new(since?) {
            store.get(&counter.key).await?.ok_or(refusal)?;
        }
        let Some((rule, module)) = counter.rule.as_ref().zip(module.transpose()?) else {
            return requests.draw(job, ask).await;
        };

        let floor_under = |recorded: &RuleRecord| rule.floor_of(counter.period, module.name, recorded);
        if let Some(recorded) = &module.rule {
            counter.stay_above(floor_under(recorded)?);
        }
        let (recorded, drawn) = join(module.record(store, rule), requests.draw_unchecked(job, ask)).await;
        let abandon = || {
            if let Ok((_, first)) = drawn {
                gaps::skipped(&counter.key, first..=first.saturating_add(ask.count - 1), Cause::Abandoned);
            }
        };
        let floor = recorded.and_then(|recorded| floor_under(&recorded)).inspect_err(|_| abandon())?;
        counter.stay_above(floor);
        match drawn.clone()? {
            (expected, first) if first > floor || module.rule.is_some() => counter.accept(expected, first),
            // Another process recorded the module and changed its rule while we drew.
            _ => {
                abandon();
                requests.draw(job, ask).await
            }
        }
    }

    /// Refuses a second spelling, and writes nothing.
    pub(crate) async fn read_module<'a>(&self, store: &dyn Store, name: &'a str) -> Result<Module<'a>> {
        let spellings = OptionFuture::from(self.configured.contains(name).then(|| Spellings::read(store, name)));
        let (rule, spellings) = join(rule::read(store, name), spellings).await;
        let module = Module { name, rule: rule?, spellings: spellings.transpose()? };
        if let (None, Some(spellings)) = (&module.rule, &module.spellings) {
            spellings.check_new(name)?;
        }
        Ok(module)
    }
}

/// How long the background thread has worked so far.
fn time_busy() -> Duration {
    Handle::current().metrics().worker_total_busy_duration(0)
}

impl Module<'_> {
    pub(crate) fn rule(&self) -> Option<&RuleRecord> {
        self.rule.as_ref()
    }

    pub(crate) fn has_counted(&self) -> bool {
        self.rule.is_some()
    }

    /// Records the spelling and `rule` where there are none, and answers the rule that stands.
    pub(crate) async fn record(&self, store: &dyn Store, rule: &Rule) -> Result<RuleRecord> {
        // The spelling comes first, since a rule record lets any spelling go on.
        if let Some(spellings) = &self.spellings {
            spellings.record(store, self.name, !self.has_counted()).await?;
        }
        match &self.rule {
            Some(recorded) => {
                rule.note_series(store, self.name, recorded).await;
                Ok(recorded.clone())
            }
            None => rule.record_if_first(store, self.name).await,
        }
    }
}

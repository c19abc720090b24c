//! What a process checks before it first draws from a counter, so that doing so repeats nothing.
//!
//! Everything is read at once, in one round trip. What a new module lacks is then recorded, before any number is drawn.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

use futures_util::future::{OptionFuture, join};

use super::aim::today;
use super::counter::CounterState;
use super::follow::Follower;
use super::request::{Job, Requests};
use crate::error::error;
use crate::format::{Spec, Specs};
use crate::setup::IdentityWatch;
use crate::setup::modules::Configured;
use crate::store::spelling::Spellings;
use crate::store::{CounterRecord, Identity, RuleRecord, rule};
use crate::{Clock, Error, Result, Store};

pub(crate) struct Opener {
    pub(crate) identity: Arc<IdentityWatch>,
    pub(crate) configured: Arc<Configured>,
    pub(super) specs: Arc<Specs>,
    pub(super) follower: Arc<Follower>,
    pub(super) clock: Clock,
}

/// What the store has recorded of a module.
pub(crate) struct Module<'a> {
    name: &'a str,
    rule: Option<RuleRecord>,
    /// Only for a module with settings of its own.
    spellings: Option<Spellings>,
}

impl Opener {
    /// The one check of the store that a request shares. The watch is read with it, which costs no round trip.
    pub(super) async fn check_store(&self, requests: &Requests) -> Result<Identity> {
        let watch = &self.follower.watch;
        let (identity, watched) = join(self.identity.check(&*requests.store), watch.read(requests.timeout)).await;
        let identity = identity?;
        if watch.looks_for_restores {
            watched.and_then(|()| watch.check())?;
        }
        Ok(identity)
    }

    /// Makes the checks for the job's counter. `identity` is from [`check_store`](Self::check_store).
    pub(super) async fn open(
        &self,
        requests: &Requests,
        job: &Job,
        identity: impl Future<Output = Result<Identity>>,
    ) -> Result<()> {
        let (store, counter) = (&*requests.store, &job.counter);
        let just_read =
            counter.spec.as_ref().and_then(|it| self.follower.identity_read_with(counter.key.name(), it.version));
        let module = OptionFuture::from(counter.spec.as_ref().map(|_| self.read_module(store, counter.key.name())));
        let (identity, module) = match just_read.filter(|it| it.limits == self.follower.watch.limits()) {
            Some(identity) => (identity, None),
            None => {
                let (identity, module) = join(identity, module).await;
                (identity?, module)
            }
        };
        identity.limits.check_not_pruned(&counter.key)?;
        // A period from before the store's records began may have been counted elsewhere.
        if let Err(refusal) = identity.check_new(&requests.draw_of(job, job.batch.ask)) {
            store.get(&counter.key).await?.ok_or(refusal)?;
        }
        if let Some((spec, module)) = counter.spec.as_ref().zip(module.transpose()?) {
            self.open_module(requests, counter, spec, module).await?;
        }
        if identity.limits.are_set() {
            let draw = requests.draw_of(job, job.batch.ask);
            if let Some(start) = identity.start_after_a_restore(store, &draw).await? {
                store.compare_and_swap(&draw.key, None, &CounterRecord::at(start)).await?;
            }
        }
        counter.must_open_again.store(identity.limits != self.follower.watch.limits(), Release);
        Ok(())
    }

    async fn open_module(
        &self,
        requests: &Requests,
        counter: &CounterState,
        spec: &Spec,
        module: Module<'_>,
    ) -> Result<()> {
        let store = &*requests.store;
        let (name, rule) = (module.name, &spec.rule);
        if spec.version > 0 {
            return self.check_version(spec, name, module.rule());
        }
        let today = today(spec, self.clock.now_millis())?;
        let first = match &module.rule {
            Some(recorded) => {
                self.check_version(spec, name, Some(recorded))?;
                rule.check_never_gapless(store, name, recorded, module.spellings.is_some(), requests.timeout).await?;
                rule.first_record()
            }
            None => rule.first_record().noting(name, spec, &self.specs, today, -1)?,
        };
        let mut recorded = module.record(store, first).await?;
        loop {
            self.check_version(spec, name, Some(&recorded))?;
            counter.stay_above(rule.floor_of(counter.period, name, &recorded)?);
            recorded.check_period(name, spec, &self.specs, counter.period)?;
            if recorded.has_noted(name, spec)? {
                return Ok(());
            }
            let high = if recorded.history.is_empty() { None } else { store.get(&counter.key).await? };
            let noted = recorded.noting(name, spec, &self.specs, today, high.map_or(-1, |record| record.high))?;
            if rule::swap(store, name, &recorded, &noted).await? {
                return Ok(());
            }
            recorded = rule::read(store, name).await?.ok_or_else(|| outdated(name))?;
        }
    }

    /// Refuses rules that are not those of the module's definition. The caller then reads that, and tries again.
    fn check_version(&self, spec: &Spec, name: &str, recorded: Option<&RuleRecord>) -> Result<()> {
        recorded.map_or(Ok(()), |recorded| recorded.check_not_retired(name))?;
        let (version, is_changing) = recorded.map_or((0, false), |recorded| (recorded.version, recorded.changing));
        if version > 0 {
            self.follower.watch.found_a_definition();
        }
        if version == spec.version && !(version > 0 && is_changing) { Ok(()) } else { Err(outdated(name)) }
    }

    /// Refuses a second spelling, and writes nothing.
    pub(crate) async fn read_module<'a>(&self, store: &dyn Store, name: &'a str) -> Result<Module<'a>> {
        Module::read(store, name, self.configured.contains(name)).await
    }
}

pub(super) fn outdated(module: &str) -> Error {
    error!(Config, "the store's record of module {module:?} has changed during this call; try again")
}

impl<'a> Module<'a> {
    /// If it `has_one_spelling`, this refuses a second. It writes nothing.
    pub(crate) async fn read(store: &dyn Store, name: &'a str, has_one_spelling: bool) -> Result<Self> {
        let spellings = OptionFuture::from(has_one_spelling.then(|| Spellings::read(store, name)));
        let (rule, spellings) = join(rule::read(store, name), spellings).await;
        let module = Module { name, rule: rule?, spellings: spellings.transpose()? };
        if let (None, Some(spellings)) = (&module.rule, &module.spellings) {
            spellings.check_new(name)?;
        }
        Ok(module)
    }

    pub(crate) fn rule(&self) -> Option<&RuleRecord> {
        self.rule.as_ref()
    }

    pub(crate) fn has_counted(&self) -> bool {
        self.rule.is_some()
    }

    /// It comes before the rule, since a rule's record lets any spelling go on.
    pub(crate) async fn record_spelling(&self, store: &dyn Store) -> Result<()> {
        match &self.spellings {
            Some(spellings) => spellings.record(store, self.name, !self.has_counted()).await,
            None => Ok(()),
        }
    }

    /// Records the spelling and the `first` rule where there are none, and answers the rule that stands.
    pub(crate) async fn record(&self, store: &dyn Store, first: RuleRecord) -> Result<RuleRecord> {
        self.record_spelling(store).await?;
        match &self.rule {
            Some(recorded) => Ok(rule::note_series(store, self.name, recorded, first).await),
            None => rule::record_if_first(store, self.name, first).await,
        }
    }
}

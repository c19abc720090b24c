//! What a process checks before it first draws from a counter, so that doing so repeats nothing.
//!
//! Everything is read at once, in one round trip. What a new module lacks is then recorded, before any number is drawn.

use std::sync::Arc;

use futures_util::future::{OptionFuture, join};

use super::request::{Job, Requests};
use crate::format::Rule;
use crate::setup::IdentityWatch;
use crate::setup::modules::Configured;
use crate::store::spelling::Spellings;
use crate::store::{Identity, RuleRecord, rule};
use crate::{Result, Store};

pub(crate) struct Opener {
    pub(crate) identity: IdentityWatch,
    pub(crate) configured: Arc<Configured>,
}

/// What the store has recorded of a module.
pub(crate) struct Module<'a> {
    name: &'a str,
    rule: Option<RuleRecord>,
    /// Only for a module with settings of its own.
    spellings: Option<Spellings>,
}

impl Opener {
    /// Makes the checks for the job's counter. `identity` is the one check of the store that its request shares.
    pub(super) async fn open(
        &self,
        requests: &Requests,
        job: &Job,
        identity: impl Future<Output = Result<Identity>>,
    ) -> Result<()> {
        let (store, counter) = (&*requests.store, &job.counter);
        let module = OptionFuture::from(counter.rule.as_ref().map(|_| self.read_module(store, counter.key.name())));
        let (identity, module) = join(identity, module).await;
        // A period from before the store's records began may have been counted elsewhere.
        if let Err(refusal) = identity?.check_new(&requests.draw_of(job, job.batch.ask)) {
            store.get(&counter.key).await?.ok_or(refusal)?;
        }
        if let Some((rule, module)) = counter.rule.as_ref().zip(module.transpose()?) {
            if let Some(recorded) = &module.rule {
                let is_configured = module.spellings.is_some();
                rule.check_never_gapless(store, module.name, recorded, is_configured, requests.timeout).await?;
            }
            counter.stay_above(rule.floor_of(counter.period, module.name, &module.record(store, rule).await?)?);
        }
        Ok(())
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

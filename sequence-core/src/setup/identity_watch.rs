//! Whether the store is still the one that was opened.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::error;
use crate::report::Finding;
use crate::store::{Identity, TO_END_AN_IMPORT};
use crate::{Context, Result, Store};

#[derive(Debug)]
pub(crate) struct IdentityWatch {
    pinned: bool,
    opened: Identity,
    /// The id last found, or 0 for none, so that each change is logged once.
    last_found: AtomicI64,
}

impl IdentityWatch {
    pub(crate) async fn open(store: &dyn Store, context: &Context) -> Result<Self> {
        let opened = Identity::open(store, context).await?;
        Ok(Self { pinned: context.store_id().is_some(), opened, last_found: AtomicI64::new(opened.id) })
    }

    pub(crate) fn opened_id(&self) -> i64 {
        self.opened.id
    }

    pub(crate) fn pin(&self) -> Option<i64> {
        self.pinned.then_some(self.opened.id)
    }

    /// Reads the identity for a draw, and writes nothing. A counter with no record must pass [`Identity::check_new`] too.
    pub(crate) async fn check(&self, store: &dyn Store) -> Result<Identity> {
        let identity = self.read(store).await?;
        identity.check_may_open().map(|()| identity)
    }

    /// The same for a call that may go on beside an unfinished import.
    pub(crate) async fn read(&self, store: &dyn Store) -> Result<Identity> {
        let (opened, found) = (self.opened.id, Identity::read(store).await?);
        let id = found.map(|found| found.id);
        if self.pinned {
            Identity::check_pin(opened, id)?;
        } else if self.last_found.swap(id.unwrap_or(0), Relaxed) != id.unwrap_or(0) && id != Some(opened) {
            tracing::error!(
                opened,
                found = id,
                "the store has been emptied or replaced, so numbers may repeat; `raise` every counter, \
                 then run `init` and set sequence.store_id to have this refused"
            );
        }
        let found = found.unwrap_or(Identity { importing: None, ..self.opened });
        Ok(Identity { since: found.since.max(self.opened.since), ..found })
    }

    /// Refuses a store that is not the one opened, pinned or not.
    pub(crate) async fn check_unchanged(&self, store: &dyn Store) -> Result<()> {
        if Identity::read(store).await?.is_none_or(|found| found.id != self.opened.id) {
            return Err(error!(DataLost, "the store has been emptied or replaced since it was opened"));
        }
        Ok(())
    }

    pub(crate) async fn finding(&self, store: &dyn Store) -> Result<Finding> {
        const PIN: &str = "run `sequence init`, and set the sequence.store_id that it prints";
        let opened = self.opened.id;
        let found = Identity::read(store).await?;
        if found.is_some_and(|found| found.importing.is_some()) {
            let message = "an import is unfinished, so counters may be missing or too low";
            return Ok(Finding::danger("import", message, TO_END_AN_IMPORT));
        }
        Ok(match (found.map(|found| found.id), self.pinned) {
            (found, _) if found != Some(opened) => Finding::danger(
                "pin",
                format!("store {opened} has been emptied or replaced since it was opened"),
                format!("`raise` every counter, then {PIN}"),
            ),
            (_, true) => Finding::ok("pin", format!("store {opened} is pinned, so an empty or wrong one is refused")),
            (_, false) => Finding::warning(
                "pin",
                "the store is not pinned, so an empty or wrong one would count from the start",
                PIN,
            ),
        })
    }
}

//! Whether the store is still the one that was opened.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::error;
use crate::report::Finding;
use crate::store::Identity;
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

    /// Reads the identity, and writes nothing. Answers when the store's records begin, in Unix milliseconds.
    pub(crate) async fn check(&self, store: &dyn Store) -> Result<i64> {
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
        Ok(found.map_or(self.opened.since, |found| found.since.max(self.opened.since)))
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
        Ok(match (Identity::read(store).await?.map(|found| found.id), self.pinned) {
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

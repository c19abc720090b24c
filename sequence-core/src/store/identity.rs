use super::{Key, Kind, Record, Store};
use crate::error::error;
use crate::{Clock, Result};

/// The version of what core puts in records. It covers stores that have no version of their own.
const RECORD_FORMAT: i64 = 1;

/// Which store this is, and how far back it can vouch. Kept as the record `meta "store"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity {
    /// Random, above 0. A copy of the store has the same id.
    pub id: i64,
    /// Since when the store has seen every number of the namespace: its first use, unless it
    /// [took over](Self::take_over) later. In Unix milliseconds, by the store's clock.
    pub since: i64,
}

impl Identity {
    /// Reads the store's identity, giving it one on first use. A newer format is refused.
    pub async fn of(store: &(impl Store + ?Sized), clock: &Clock) -> Result<Identity> {
        let key = key();
        loop {
            match store.get(&key).await? {
                Some(found) if found.high > RECORD_FORMAT => {
                    return Err(error!(
                        Config,
                        "the store holds record format {}, and this release reads {RECORD_FORMAT}; upgrade it",
                        found.high
                    ));
                }
                Some(found) => return Ok(Identity { id: found.owner, since: found.base }),
                None => {}
            }
            let since = store.now_millis().await?.unwrap_or_else(|| clock.now_millis());
            let random = getrandom::u64().map_err(|cause| error!(Unexpected, "no random numbers: {cause}"))?;
            let id = (random >> 1).max(1) as i64;
            if store.compare_and_swap(&key, None, &Record::new(id, since, RECORD_FORMAT, "")).await? {
                return Ok(Identity { id, since });
            }
            tokio::task::yield_now().await;
        }
    }

    /// Records that numbers were issued elsewhere until now, so that the store stops vouching for
    /// earlier periods of which it has no record.
    pub async fn take_over(store: &(impl Store + ?Sized), clock: &Clock) -> Result<()> {
        let now = store.now_millis().await?.unwrap_or_else(|| clock.now_millis());
        while let Some(old) = store.get(&key()).await?.filter(|old| old.base < now) {
            if store.compare_and_swap(&key(), Some(&old), &Record { base: now, ..old.clone() }).await? {
                break;
            }
        }
        Ok(())
    }
}

fn key() -> Key {
    Key::new(Kind::Meta, "store", "")
}

//! Calls to the store that each end within `sequence.timeout`.
//!
//! Each call has its own limit, since a first claim makes several writes, and a Redis that
//! syncs once a second takes that long over each.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sequence_core::store::{Identity, Key, Record};
use sequence_core::{Context, Result, Store};

pub(super) struct TimedStore {
    pub(super) untimed: Arc<dyn Store>,
    limit: Duration,
    /// The records that all holders share, as the store last confirmed them to this process.
    confirmed: Mutex<HashMap<Key, Record>>,
}

impl TimedStore {
    pub(super) fn new(untimed: Arc<dyn Store>, limit: Duration) -> Self {
        Self { untimed, limit, confirmed: Mutex::default() }
    }

    pub(super) async fn get(&self, key: &Key) -> Result<Option<Record>> {
        within(self.limit, self.untimed.get(key)).await
    }

    pub(super) async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        within(self.limit, self.untimed.compare_and_swap(key, old, new)).await
    }

    /// A compare-and-swap of a shared record. One that is right already is written all the same, since it may be left
    /// from a write that failed. That is skipped only if this process has had the very record confirmed.
    pub(super) async fn confirm(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let known = self.confirmed().remove(key);
        let is_confirmed = (old == Some(new) && old == known.as_ref()) || self.compare_and_swap(key, old, new).await?;
        if is_confirmed {
            self.confirmed().insert(key.clone(), new.clone());
        }
        Ok(is_confirmed)
    }

    /// For when the store may have lost records, which others may since have written again.
    pub(super) fn forget_confirmed(&self) {
        self.confirmed().clear();
    }

    fn confirmed(&self) -> MutexGuard<'_, HashMap<Key, Record>> {
        self.confirmed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn check_ready(&self) -> Result<()> {
        within(self.limit, self.untimed.check_ready()).await
    }

    pub(super) async fn now_millis(&self) -> Result<Option<i64>> {
        within(self.limit, self.untimed.now_millis()).await
    }

    /// Refuses a fenced store. Checks the pin, or gives an unpinned store an id if it has none.
    pub(super) async fn open_identity(&self, context: &Context) -> Result<i64> {
        let identity = within(self.limit, Identity::open(&*self.untimed, context)).await?;
        identity.check_not_fenced().map(|()| identity.id)
    }

    /// The store's id, if it has one. It writes nothing.
    pub(super) async fn read_identity(&self) -> Result<Option<i64>> {
        Ok(within(self.limit, Identity::read(&*self.untimed)).await?.map(|identity| identity.id))
    }

    pub(super) fn is_durable(&self) -> bool {
        self.untimed.is_durable()
    }
}

pub(super) async fn within<T>(limit: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(limit, call).await.unwrap_or_else(|_| {
        Err(error!(
            Unavailable,
            "sequence.snowflake.store did not answer within sequence.timeout; check that it is up and reachable"
        ))
    })
}

//! A store whose every call ends within `sequence.timeout`.
//!
//! Each call has its own limit, since a first claim makes several writes, and a Redis that
//! syncs once a second takes that long over each.

use std::sync::Arc;
use std::time::Duration;

use sequence_core::store::{Key, Record};
use sequence_core::{Result, Store, async_trait};

pub(super) struct Bounded {
    pub(super) store: Arc<dyn Store>,
    pub(super) patience: Duration,
}

#[async_trait]
impl Store for Bounded {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        within(self.patience, self.store.get(key)).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        within(self.patience, self.store.compare_and_swap(key, old, new)).await
    }

    async fn now_millis(&self) -> Result<Option<i64>> {
        within(self.patience, self.store.now_millis()).await
    }

    fn is_durable(&self) -> bool {
        self.store.is_durable()
    }
}

pub(super) async fn within<T>(patience: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(patience, call).await.unwrap_or_else(|_| {
        Err(error!(
            Unavailable,
            "sequence.snowflake.store did not answer within sequence.timeout; check that it is up and reachable"
        ))
    })
}

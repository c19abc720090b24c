//! The lease records of one namespace, and the clocks that they are judged by.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use sequence_core::store::{Key, Kind, Record};
use sequence_core::{Context, Result, Store};
use tokio::time::Instant;

use super::namespace;
use super::timed::TimedStore;
use crate::checked::CheckedConfig;

/// The `base` of a record whose writer has yet to read the store's clock. Reading it only after
/// the record exists keeps a writer that was paused from putting down a time long past.
pub(super) const PENDING: i64 = -1;

pub(super) struct Table {
    pub(super) store: TimedStore,
    pub(super) config: CheckedConfig,
    pub(super) context: Context,
    /// As last read; 0 before that.
    store_id: AtomicI64,
}

/// Readings of two clocks, in Unix milliseconds.
#[derive(Clone, Copy)]
pub(super) struct Now {
    /// This host's.
    pub(super) own: i64,
    /// The store's, or this host's if the store has none.
    pub(super) store: i64,
    /// When both had been read.
    pub(super) at: Instant,
}

impl Table {
    pub(super) fn new(store: Arc<dyn Store>, config: CheckedConfig, context: Context) -> Self {
        Self { store: TimedStore::new(store, config.timeout), config, context, store_id: AtomicI64::new(0) }
    }

    pub(super) async fn get(&self, node: u32) -> Result<Option<Record>> {
        self.store.get(&self.key(node)).await
    }

    pub(super) async fn compare_and_swap(&self, node: u32, old: Option<&Record>, new: &Record) -> Result<bool> {
        self.store.compare_and_swap(&self.key(node), old, new).await
    }

    /// Refuses a store that is not the pinned one, or whose ids have another layout.
    pub(super) async fn check_namespace(&self) -> Result<()> {
        let id = self.store.open_identity(&self.context).await?;
        let before = self.store_id.swap(id, Ordering::Relaxed);
        if before != 0 && before != id {
            tracing::error!(
                before,
                now = id,
                "the store of the Snowflake leases has a new id, so it was emptied or replaced; \
                 to refuse such a store, run `sequence init` and set sequence.store_id"
            );
        }
        namespace::check_layout(&self.store, &self.config.layout).await
    }

    /// This host's clock is read first, so that a slow answer never makes it look ahead.
    pub(super) async fn now(&self) -> Result<Now> {
        let own = self.context.clock().now_millis();
        let store = self.store.now_millis().await?.unwrap_or(own);
        Ok(Now { own, store, at: Instant::now() })
    }

    /// Where a lease should end that begins above `base`, for a process whose ids have reached `used`.
    pub(super) fn lease_end(&self, now: Now, base: i64, used: i64) -> Result<i64> {
        let durable = self.store.is_durable();
        let (ahead, limit) = (now.own - now.store, self.config.max_ahead_of_store(durable));
        if ahead > limit {
            return Err(error!(
                ClockSkew,
                "this host's clock is {ahead} ms ahead of the store's, and more than {limit} ms would spoil \
                 a Snowflake worker id for others; set the clocks right"
            ));
        }
        if !durable {
            // By the store's clock alone, so that one can tell when a lost lease must have ended.
            return Ok((now.store + self.config.lease_millis).max(base));
        }
        Ok(now.own.max(now.store).max(base).max(used).saturating_add(self.config.lease_millis))
    }

    fn key(&self, node: u32) -> Key {
        Key::new(Kind::Lease, &self.config.layout.node_name(node), "")
    }
}

/// A number above 0 that no other process has, for a record's `owner`.
pub(super) fn new_owner() -> Result<i64> {
    let random = getrandom::u64().map_err(|cause| error!(Unexpected, "no random numbers: {cause}"))?;
    Ok((random >> 1).max(1) as i64)
}

//! The counters, or the definitions, that a process has in use, found without a lock.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use papaya::Equivalent;

use super::counter::CounterState;
use crate::store::Key;
use crate::tuning::SWEEP_EVERY;

/// Its size follows the names in use, not the names ever seen.
pub(crate) struct Table<Id: Hash + Eq, Entry = CounterState> {
    map: papaya::HashMap<Id, Arc<Entry>, foldhash::fast::RandomState>,
    added: AtomicUsize,
}

pub(crate) trait Swept {
    /// Whether anyone has looked it up since the table was last swept.
    fn used(&self) -> &AtomicBool;
}

impl Swept for CounterState {
    #[inline]
    fn used(&self) -> &AtomicBool {
        &self.used
    }
}

impl<Id: Hash + Eq, Entry: Swept> Table<Id, Entry> {
    pub(crate) fn new() -> Self {
        Self { map: papaya::HashMap::default(), added: AtomicUsize::new(0) }
    }

    /// Lends the entry, since all cores would fight over the count of a cloned `Arc`.
    #[inline]
    pub(crate) fn with<Q, T>(&self, id: &Q, read: impl FnOnce(&Arc<Entry>) -> T) -> Option<T>
    where
        Q: Equivalent<Id> + Hash + ?Sized,
    {
        let map = self.map.pin();
        let entry = map.get(id)?;
        if !entry.used().load(Relaxed) {
            entry.used().store(true, Relaxed);
        }
        Some(read(entry))
    }

    /// Adds `entry`, unless another caller was first.
    pub(crate) fn add(&self, id: Id, entry: Entry) -> Arc<Entry> {
        let map = self.map.pin();
        let entry = map.get_or_insert(id, Arc::new(entry)).clone();
        if self.added.fetch_add(1, Relaxed) % SWEEP_EVERY == SWEEP_EVERY - 1 {
            map.retain(|_, entry| entry.used().swap(false, Relaxed) || Arc::strong_count(entry) > 1);
        }
        entry
    }

    pub(crate) fn replace(&self, id: Id, entry: Entry) -> Arc<Entry> {
        let entry = Arc::new(entry);
        self.map.pin().insert(id, entry.clone());
        entry
    }
}

impl<Id: Hash + Eq> Table<Id> {
    pub(crate) fn of_keys(&self, keys: &HashSet<&Key>) -> Vec<Arc<CounterState>> {
        self.map.pin().values().filter(|counter| keys.contains(&counter.key)).cloned().collect()
    }

    pub(crate) fn all(&self) -> Vec<Arc<CounterState>> {
        self.map.pin().values().cloned().collect()
    }
}

//! The counters that a process has in use, found without a lock.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use papaya::Equivalent;

use super::counter::CounterState;
use crate::store::Key;
use crate::tuning::SWEEP_EVERY;

/// Its size follows the names in use, not the names ever seen.
#[derive(Debug)]
pub(crate) struct Table<Id: Hash + Eq> {
    map: papaya::HashMap<Id, Arc<CounterState>, foldhash::fast::RandomState>,
    added: AtomicUsize,
}

impl<Id: Hash + Eq> Table<Id> {
    pub(crate) fn new() -> Self {
        Self { map: papaya::HashMap::default(), added: AtomicUsize::new(0) }
    }

    /// Lends the counter, since all cores would fight over the count of a cloned `Arc`.
    #[inline]
    pub(crate) fn with<Q, T>(&self, id: &Q, read: impl FnOnce(&Arc<CounterState>) -> T) -> Option<T>
    where
        Q: Equivalent<Id> + Hash + ?Sized,
    {
        let map = self.map.pin();
        let counter = map.get(id)?;
        if !counter.used.load(Relaxed) {
            counter.used.store(true, Relaxed);
        }
        Some(read(counter))
    }

    /// Adds `counter`, unless another caller was first.
    pub(crate) fn add(&self, id: Id, counter: CounterState) -> Arc<CounterState> {
        let map = self.map.pin();
        let counter = map.get_or_insert(id, Arc::new(counter)).clone();
        if self.added.fetch_add(1, Relaxed) % SWEEP_EVERY == SWEEP_EVERY - 1 {
            map.retain(|_, counter| counter.used.swap(false, Relaxed) || Arc::strong_count(counter) > 1);
        }
        counter
    }

    pub(crate) fn of_keys(&self, keys: &HashSet<&Key>) -> Vec<Arc<CounterState>> {
        self.map.pin().values().filter(|counter| keys.contains(&counter.key)).cloned().collect()
    }

    pub(crate) fn all(&self) -> Vec<Arc<CounterState>> {
        self.map.pin().values().cloned().collect()
    }
}

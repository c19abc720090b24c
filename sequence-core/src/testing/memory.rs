use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use crate::error::error;
use crate::report::{Finding, Query};
use crate::store::{Entry, Key, Kind, Page, Record, Store};
use crate::{Result, lock};

/// A store that lives as long as its last clone. Clones share their records, as processes
/// share a server. It is one namespace, and is not registered under any name.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<BTreeMap<Key, Record>>>);

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        Ok(lock(&self.0).get(key).cloned())
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let mut records = lock(&self.0);
        let unchanged = records.get(key) == old;
        if unchanged {
            records.insert(key.clone(), new.clone());
        }
        Ok(unchanged)
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        let read = |cursor: &str| {
            let (kind, rest) = cursor.split_once(' ')?;
            let (period, name) = rest.split_once(' ')?;
            Some(Key::new(Kind::parse(kind)?, name, period))
        };
        let foreign = || error!(InvalidInput, "the cursor is not one that this store gave");
        let from = query.cursor.as_deref().map(|cursor| read(cursor).ok_or_else(foreign)).transpose()?;
        let records = lock(&self.0);
        let range = records.range((from.map_or(Bound::Unbounded, Bound::Included), Bound::Unbounded));
        let mut found = range.filter(|(key, _)| key.name().starts_with(&query.prefix));
        let entries =
            found.by_ref().take(query.limit).map(|(key, record)| Entry::new(key.clone(), record.clone())).collect();
        Ok(Page {
            entries,
            next: found.next().map(|(key, _)| format!("{} {} {}", key.kind(), key.period(), key.name())),
        })
    }

    async fn delete(&self, keys: &[Key]) -> Result<()> {
        keys.iter().for_each(|key| _ = lock(&self.0).remove(key));
        Ok(())
    }

    async fn doctor(&self) -> Result<Vec<Finding>> {
        let message = "a MemoryStore forgets everything when the process ends, so the next one repeats numbers";
        Ok(vec![Finding::danger("durability", message, "outside tests, use sqlite, postgres or mysql")])
    }
}

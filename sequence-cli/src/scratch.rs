use std::collections::HashMap;

use sequence_core::store::{Key, Record};
use sequence_core::{Context, Open, Result, Store, async_trait};
use tokio::sync::Mutex;

/// A store in memory. `parse` needs the formats but no counter, and so opens this in place of a server.
#[derive(Default)]
pub(crate) struct Scratch(Mutex<HashMap<Key, Record>>);

impl Scratch {
    pub(crate) const NAME: &str = "scratch";
}

#[async_trait]
impl Open for Scratch {
    type Config = ();

    async fn open((): (), _: &Context) -> Result<Self> {
        Ok(Self::default())
    }
}

#[async_trait]
impl Store for Scratch {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        Ok(self.0.lock().await.get(key).cloned())
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let mut records = self.0.lock().await;
        let is_unchanged = records.get(key) == old;
        if is_unchanged {
            records.insert(key.clone(), new.clone());
        }
        Ok(is_unchanged)
    }
}

//! A store in one JSON file, which `sequence.impl = file` chooses.
//!
//! It is safe for the processes of one host, and slow: each write rewrites the whole file.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sequence_core::store::{Key, Record};
use sequence_core::{Context, Error, ErrorKind, Open, Result, Store, async_trait, register_store};
use serde::{Deserialize, Serialize};

/// Read from `sequence.file.*`.
#[derive(Debug, Deserialize)]
pub struct FileConfig {
    /// A folder that exists, on a local disk.
    pub folder: PathBuf,
}

#[derive(Debug)]
pub struct FileStore {
    folder: PathBuf,
    namespace: String,
}

#[async_trait]
impl Open for FileStore {
    type Config = FileConfig;

    async fn open(config: FileConfig, context: &Context) -> Result<Self> {
        let store = FileStore { folder: config.folder, namespace: context.namespace().to_owned() };
        store.locked(|_, _| Ok(())).await?;
        Ok(store)
    }
}

#[async_trait]
impl Store for FileStore {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        let address = self.address(key);
        self.locked(move |contents, _| Ok(contents.get(&address))).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let (address, old, new) = (self.address(key), old.cloned(), new.clone());
        let swap = move |mut contents: Contents, folder: &Path| {
            if contents.get(&address) != old {
                return Ok(false);
            }
            contents.records.insert(address, (new.owner, new.base, new.high, new.label));
            contents.save(folder)?;
            Ok(true)
        };
        self.locked(swap).await
    }
}

register_store!("file", FileStore);

impl FileStore {
    /// No part holds a control character, so tabs keep them apart.
    fn address(&self, key: &Key) -> String {
        [&self.namespace, key.kind().as_str(), key.name(), key.period()].join("\t")
    }

    /// Runs `work` under a lock that other processes respect, and to its end even if the caller leaves.
    async fn locked<T: Send + 'static>(
        &self,
        work: impl FnOnce(Contents, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.folder.clone();
        let task = tokio::task::spawn_blocking(move || {
            let lock = File::create(folder.join("lock"))?;
            lock.lock()?;
            work(Contents::load(&folder)?, &folder)
        });
        // A failed write may or may not have happened. Saying so costs a gap, never a duplicate.
        task.await.unwrap_or_else(|panic| Err(panic.into())).map_err(|cause| {
            Error::new(ErrorKind::Unavailable, format!("can't use the records in {:?}: {cause}", self.folder))
        })
    }
}

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    records: BTreeMap<String, (i64, i64, i64, String)>,
}

impl Contents {
    fn get(&self, address: &str) -> Option<Record> {
        self.records.get(address).map(|(owner, base, high, label)| Record::new(*owner, *base, *high, label))
    }

    /// Only a missing file counts as empty. Starting again on a damaged one would repeat numbers.
    fn load(folder: &Path) -> io::Result<Contents> {
        let contents: Contents = match fs::read(folder.join("records.json")) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Contents { version: VERSION, records: BTreeMap::new() }
            }
            bytes => serde_json::from_slice(&bytes?)?,
        };
        if contents.version > VERSION {
            return Err(io::Error::other("a newer release wrote them; upgrade this one"));
        }
        Ok(contents)
    }

    fn save(&self, folder: &Path) -> io::Result<()> {
        let mut draft = File::create(folder.join("records.new"))?;
        draft.write_all(&serde_json::to_vec(self)?)?;
        draft.sync_all()?;
        fs::rename(folder.join("records.new"), folder.join("records.json"))?;
        // The rename is durable only once the folder is.
        if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
    }
}

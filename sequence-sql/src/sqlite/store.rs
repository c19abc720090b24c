//! The public type.

use std::time::{Duration, Instant};

use sequence_core::report::{Finding, Query};
use sequence_core::store::{Draw, Key, Page, Plan, Record, Reply};
use sequence_core::{Context, Open, Result, Store, async_trait, register_store};

use super::config::SqliteConfig;
use super::connection::{Access, Database};
use super::worker::Worker;
use super::{doctor, files, schema};
use crate::common::{deadline, error};
use crate::paging::Window;
use crate::tables::IfMissing;

/// Keeps records in a SQLite file, synced to disk before a number is handed out.
///
/// ```
/// use sequence_core::{Context, Open, Sequence};
/// use sequence_sql::{SqliteConfig, SqliteStore};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// let context = Context::new();
/// let store = SqliteStore::open(SqliteConfig::new(folder.path().join("sequence.db")), &context).await?;
/// let sequence = Sequence::from_store(store, &context).await?;
/// assert_eq!(sequence.next_value("orders").await?, 0);
/// # Ok(sequence.shutdown().await?)
/// # }
/// ```
#[derive(Debug)]
pub struct SqliteStore {
    worker: Worker,
    timeout: Duration,
}

register_store!("sqlite", SqliteStore);

impl SqliteStore {
    /// The SQL that creates the table, for [`Gapless`](crate::Gapless) in an application's own file. It also sets the
    /// file's `application_id` and `user_version`, without which the store and the command refuse the file.
    pub const SCHEMA_SQL: &'static str = schema::SQL;

    /// The SQL that creates the [journal](sequence_core::journal)'s table in the same place.
    pub const JOURNAL_SQL: &'static str = super::journal::SQL;
}

#[async_trait]
impl Open for SqliteStore {
    type Config = SqliteConfig;

    async fn open(config: SqliteConfig, context: &Context) -> Result<Self> {
        let (path, timeout) = (files::locate(&config.path)?, context.timeout());
        let starting = Worker::start(path, context.namespace().to_owned(), IfMissing::of(context), timeout);
        // The wait has a timer, which must not be the caller's.
        Ok(Self { worker: context.background()?.run(starting).await?, timeout })
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        let key = key.clone();
        self.worker.call(Access::Read, deadline(self.timeout), move |database| database.get(&key)).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let (key, old, new) = (key.clone(), old.cloned(), new.clone());
        let swap = move |database: &mut Database| {
            let unchanged = database.get(&key)? == old;
            if unchanged && old.as_ref() == Some(&new) {
                database.force_write()?;
            } else if unchanged {
                database.put(&key, &new)?;
            }
            Ok(unchanged)
        };
        self.worker.call(Access::Write, deadline(self.timeout), swap).await
    }

    async fn reserve(&self, draws: Vec<(Draw, Reply)>) {
        let (draws, replies): (Vec<_>, Vec<_>) = draws.into_iter().unzip();
        let Some(last) = draws.iter().map(|draw| draw.deadline).max() else { return };
        let each = move |database: &mut Database| draws.iter().map(|draw| serve(database, draw)).collect();
        match self.worker.call::<Vec<_>>(Access::Write, last, each).await {
            Ok(answers) => replies.into_iter().zip(answers).for_each(|(reply, answer)| reply.send(answer)),
            Err(error) => replies.into_iter().for_each(|reply| reply.send(Err(error.clone()))),
        }
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        let window = Window::of(query)?;
        self.worker.call(Access::Read, deadline(self.timeout), move |database| database.scan(&window)).await
    }

    async fn delete(&self, keys: &[Key]) -> Result<()> {
        let keys = keys.to_vec();
        let delete = move |database: &mut Database| keys.iter().try_for_each(|key| database.delete(key));
        self.worker.call(Access::Write, deadline(self.timeout), delete).await
    }

    async fn check_ready(&self) -> Result<()> {
        self.worker.call(Access::Write, deadline(self.timeout), |database| database.force_write()).await
    }

    async fn doctor(&self) -> Result<Vec<Finding>> {
        self.worker.call(Access::Read, deadline(self.timeout), |database| doctor::examine(database)).await
    }

    async fn close(&self) -> Result<()> {
        self.worker.stop(deadline(self.timeout)).await
    }
}

fn serve(database: &Database, draw: &Draw) -> rusqlite::Result<Result<i64>> {
    if Instant::now() >= draw.deadline {
        return Ok(Err(error!(Unavailable, "the SQLite file was busy until sequence.timeout; try again")));
    }
    let Plan { write, answer, .. } = draw.plan(database.get(&draw.key)?.as_ref());
    if let Some(new) = write {
        database.put(&draw.key, &new)?;
    }
    Ok(answer)
}

//! `sequence.journal = sqlite`. Its work is a savepoint in the worker's transaction, so all that waits shares one sync.

use std::path::PathBuf;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use sequence_core::__private::{JournalRegistration, Table, inventory, settings_section};
use sequence_core::{Context, Result, async_trait};
use tokio::sync::OnceCell;

use super::config::SqliteConfig;
use super::connection::{Access, Database};
use super::failure::Failure;
use super::files;
use super::worker::Worker;
use crate::common::error;
use crate::failure::Attempt;
use crate::gapless::{self, Dialect, Executed, Value};
use crate::journal::{Home, Link, Scripts, SqlJournal, Work};
use crate::tables::IfMissing;

pub(super) const SQL: &str = include_str!("../../sql/journal-sqlite-1.sql");

inventory::submit! { JournalRegistration { name: "sqlite", open } }

struct File {
    path: PathBuf,
    namespace: String,
    timeout: Duration,
    worker: OnceCell<Worker>,
}

fn open(context: &Context) -> Result<Box<dyn Table>> {
    let config: SqliteConfig = settings_section(context, "sqlite")?;
    let (path, namespace) = (files::locate(&config.path)?, context.namespace().to_owned());
    let scripts =
        |_: &str| Scripts { begin: String::new(), commit: "", roll_back: "ROLLBACK TO work", create: SQL.to_owned() };
    SqlJournal::open(File { path, namespace, timeout: context.timeout(), worker: OnceCell::new() }, scripts, context)
}

#[async_trait]
impl Home for File {
    async fn prepare(&self, if_missing: IfMissing, _: Instant) -> Result<bool> {
        if if_missing == IfMissing::Refuse && self.path.try_exists().is_ok_and(|exists| !exists) {
            return Ok(false);
        }
        let start = || Worker::start(self.path.clone(), self.namespace.clone(), IfMissing::Create, self.timeout);
        self.worker.get_or_try_init(start).await.map(|_| true)
    }

    async fn run(&self, work: Arc<dyn Work>, deadline: Instant) -> Result<()> {
        let worker = self.worker.get().ok_or_else(|| error!(Unexpected, "its file is not open"))?;
        let access = if work.may_write() { Access::Write } else { Access::Read };
        worker.call(access, deadline, move |database| in_savepoint(database, &*work)).await?
    }

    async fn close(&self, deadline: Instant) -> Result<()> {
        let Some(worker) = self.worker.get() else { return Ok(()) };
        worker.stop(deadline).await
    }
}

fn in_savepoint(database: &mut Database, work: &dyn Work) -> rusqlite::Result<Result<()>> {
    database.connection.execute_batch("SAVEPOINT work")?;
    // It waits for nothing but this connection, which blocks.
    let outcome = match work.run(database).as_mut().poll(&mut std::task::Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome.map_err(|failure| failure.error),
        Poll::Pending => Err(error!(Unexpected, "its work has waited for something")),
    };
    database.connection.execute_batch(if outcome.is_ok() {
        "RELEASE work"
    } else {
        "ROLLBACK TO work; RELEASE work"
    })?;
    Ok(outcome)
}

#[async_trait]
impl Link for Database {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    async fn query(&mut self, sql: &str, values: &[Value<'_>]) -> Attempt<Vec<String>> {
        self.explained(gapless::rusqlite::query(&self.connection, sql, values))
    }

    async fn execute(&mut self, sql: &str, values: &[Value<'_>]) -> Attempt<Executed> {
        self.save_log_soon();
        self.explained(gapless::rusqlite::execute(&self.connection, sql, values))
    }

    async fn script(&mut self, sql: &str) -> Attempt<()> {
        self.explained(self.connection.execute_batch(sql))
    }
}

impl Database {
    fn explained<T>(&self, outcome: rusqlite::Result<T>) -> Attempt<T> {
        outcome.map_err(|cause| Failure::from(cause).explain(&self.path).into())
    }
}

//! The connection. Everything here blocks, and runs on the worker's thread.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, TransactionBehavior, params};
use sequence_core::store::{Key, Page, Record};

use super::failure::{Failure, unwritable};
use super::schema::{self, check_version, has_schema};
use super::sharing::{self, OpenFiles, Opened};
use super::{files, statements};
use crate::common::error;
use crate::paging::{Position, Window};
use crate::tables::{self, IfMissing};

/// How long to sleep on another process's lock. SQLite's own back-off grows to 100 ms,
/// which lets one busy process starve the rest.
pub(super) const LOCK_POLL: Duration = Duration::from_micros(500);

/// How long a record may be in the log alone, where deleting that file would lose it. Each copy costs three syncs.
const SAVE_LOG_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Read,
    Write,
}

#[derive(Debug)]
pub(super) struct Database {
    pub(super) connection: Connection,
    pub(super) path: PathBuf,
    namespace: String,
    files: OpenFiles,
    /// When to [save the log](Self::save_log); `None` if no record was written since the last time.
    pub(super) save_at: Cell<Option<Instant>>,
}

impl Database {
    pub(super) fn open(path: &Path, namespace: &str, if_missing: IfMissing) -> Result<Database, Failure> {
        files::check_place(path)?;
        sharing::check_before_opening(path)?;
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        if path.try_exists().is_ok_and(|exists| !exists) {
            if_missing.check(&format!("{path:?}"))?;
            flags |= OpenFlags::SQLITE_OPEN_CREATE;
        }
        let mut connection = Connection::open_with_flags(path, flags)?;
        let opened = Opened::at(path.to_owned());
        connection.busy_handler(Some(|tries: i32| {
            std::thread::sleep(LOCK_POLL);
            tries < 20
        }))?;
        if connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err(unwritable(path).into());
        }
        // Look before the first write, so that someone else's file stays as it is.
        let ready = has_schema(&connection.transaction()?, path)?;
        if !ready {
            if_missing.check(&format!("{path:?}"))?;
        }
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA trusted_schema = OFF")?;
        let mode: String = connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
        if mode != "wal" {
            return Err(error!(Config, "{path:?} can't have a write-ahead log; put it on a local disk").into());
        }
        let behavior = if ready { TransactionBehavior::Deferred } else { TransactionBehavior::Immediate };
        let transaction = connection.transaction_with_behavior(behavior)?;
        if !has_schema(&transaction, path)? {
            transaction.execute_batch(schema::SQL)?;
            tracing::info!(?path, "created the SQLite store");
        }
        transaction.commit()?;
        let (files, save_at) = (OpenFiles::new(opened), Cell::default());
        Ok(Database { connection, path: path.to_owned(), namespace: namespace.to_owned(), files, save_at })
    }

    /// On `Ok`, what `work` wrote is on disk, in the file that other processes see.
    pub(super) fn transact(
        &mut self,
        access: Access,
        work: impl FnOnce(&mut Self) -> rusqlite::Result<()>,
    ) -> Result<(), Failure> {
        self.check_files()?;
        self.connection.execute_batch(if access == Access::Write { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
        // A newer release may upgrade the file while this one runs.
        let outcome = check_version(&self.connection, &self.path).and_then(|()| {
            work(self)?;
            Ok(self.connection.execute_batch("COMMIT")?)
        });
        if !self.connection.is_autocommit() {
            self.connection.execute_batch("ROLLBACK")?;
        }
        outcome.and_then(|()| self.check_files())
    }

    fn check_files(&self) -> Result<(), Failure> {
        Ok(self.files.check().inspect_err(|_| self.save_log())?)
    }

    /// Copies the log into the database, as far as readers allow. After a failure, the log still has everything.
    pub(super) fn save_log(&self) {
        self.save_at.set(None);
        if self.files.may_save_log() {
            let _ = self.connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
        }
    }

    pub(super) fn save_log_soon(&self) {
        self.save_at.set(self.save_at.get().or_else(|| Some(Instant::now() + SAVE_LOG_AFTER)));
    }

    /// Makes the transaction write and sync, and changes nothing. SQLite skips a row that stays the same.
    pub(super) fn force_write(&self) -> rusqlite::Result<()> {
        self.connection.pragma_update(None, "user_version", tables::VERSION)
    }

    pub(super) fn get(&self, key: &Key) -> rusqlite::Result<Option<Record>> {
        let mut select = self.connection.prepare_cached(statements::GET)?;
        select.query_row(params![self.namespace, key.name(), key.kind().as_str(), key.period()], record).optional()
    }

    pub(super) fn put(&self, key: &Key, new: &Record) -> rusqlite::Result<()> {
        self.save_log_soon();
        let mut upsert = self.connection.prepare_cached(statements::PUT)?;
        let (name, kind, period) = (key.name(), key.kind().as_str(), key.period());
        upsert.execute(params![self.namespace, name, kind, period, new.owner, new.base, new.high, new.label]).map(drop)
    }

    pub(super) fn delete(&self, key: &Key) -> rusqlite::Result<()> {
        let mut delete = self.connection.prepare_cached(statements::DELETE)?;
        delete.execute(params![self.namespace, key.name(), key.kind().as_str(), key.period()]).map(drop)
    }

    pub(super) fn scan(&self, window: &Window) -> rusqlite::Result<Page> {
        let mut select = self.connection.prepare_cached(statements::SCAN)?;
        let Position { name, kind, period } = &window.after;
        let rows = select.query_map(params![self.namespace, name, kind, period, window.rows()], |row| {
            Ok((Position { name: row.get(4)?, kind: row.get(5)?, period: row.get(6)? }, record(row)?))
        })?;
        Ok(window.page(rows.collect::<rusqlite::Result<_>>()?))
    }
}

/// The last connection to close copies its log into the database, and deletes whatever has the log's name.
impl Drop for Database {
    fn drop(&mut self) {
        let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !self.files.may_save_log());
        self.files.unmark();
    }
}

fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    Ok(Record::new(row.get(0)?, row.get(1)?, row.get(2)?, row.get::<_, String>(3)?))
}

//! The connection and its SQL. Everything here blocks, and runs on the worker's thread.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Row, Transaction, TransactionBehavior, params};
use sequence_core::Error;
use sequence_core::store::{Key, Page, Record};

use super::files::{self, OpenFiles};
use crate::common::error;
use crate::paging::{Position, Window};

const SCHEMA: &str = include_str!("../../sql/sqlite-1.sql");
const VERSION: i64 = 1;
const APPLICATION_ID: i64 = i32::from_be_bytes(*b"SEQN") as i64;

/// How long to sleep on another process's lock. SQLite's own back-off grows to 100 ms,
/// which lets one busy process starve the rest.
pub(super) const LOCK_POLL: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Read,
    Write,
}

/// Why a transaction gave no answers.
#[derive(Debug)]
pub(super) enum Failure {
    Driver(rusqlite::Error),
    Refused(Error),
}

#[derive(Debug)]
pub(super) struct Database {
    pub(super) connection: Connection,
    pub(super) path: PathBuf,
    namespace: String,
    files: OpenFiles,
}

impl Database {
    pub(super) fn open(path: &Path, namespace: &str) -> Result<Database, Failure> {
        files::check_place(path)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(path, flags)?;
        let mut files = OpenFiles::default();
        files.add_database(path);
        connection.busy_handler(Some(|tries: i32| {
            std::thread::sleep(LOCK_POLL);
            tries < 20
        }))?;
        if connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err(unwritable(path).into());
        }
        // Look before the first write, so that someone else's file stays as it is.
        let ready = has_schema(&connection.transaction()?, path)?;
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA trusted_schema = OFF")?;
        let mode: String = connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
        if mode != "wal" {
            return Err(error!(Config, "{path:?} can't have a write-ahead log; put it on a local disk").into());
        }
        let behavior = if ready { TransactionBehavior::Deferred } else { TransactionBehavior::Immediate };
        let transaction = connection.transaction_with_behavior(behavior)?;
        if !has_schema(&transaction, path)? {
            transaction.execute_batch(SCHEMA)?;
            tracing::info!(?path, "created the SQLite store");
        }
        transaction.commit()?;
        files.add_log(path);
        Ok(Database { connection, path: path.to_owned(), namespace: namespace.to_owned(), files })
    }

    /// On `Ok`, what `work` wrote is on disk, in the file that other processes see.
    pub(super) fn transact(&self, access: Access, work: impl FnOnce() -> rusqlite::Result<()>) -> Result<(), Failure> {
        self.files.check()?;
        let behavior = match access {
            Access::Read => TransactionBehavior::Deferred,
            Access::Write => TransactionBehavior::Immediate,
        };
        let transaction = Transaction::new_unchecked(&self.connection, behavior)?;
        // A newer release may upgrade the file while this one runs.
        check_version(&transaction, &self.path)?;
        work()?;
        transaction.commit()?;
        Ok(self.files.check()?)
    }

    pub(super) fn get(&self, key: &Key) -> rusqlite::Result<Option<Record>> {
        let mut select = self.connection.prepare_cached(
            "SELECT owner, base, high, label FROM sequence_records
             WHERE namespace = ?1 AND name = ?2 AND kind = ?3 AND period = ?4",
        )?;
        select.query_row(params![self.namespace, key.name(), key.kind().as_str(), key.period()], record).optional()
    }

    pub(super) fn put(&self, key: &Key, new: &Record) -> rusqlite::Result<()> {
        let mut upsert = self.connection.prepare_cached(
            "INSERT INTO sequence_records (namespace, name, kind, period, owner, base, high, label)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
             ON CONFLICT DO UPDATE SET owner = ?5, base = ?6, high = ?7, label = ?8",
        )?;
        let (name, kind, period) = (key.name(), key.kind().as_str(), key.period());
        upsert.execute(params![self.namespace, name, kind, period, new.owner, new.base, new.high, new.label]).map(drop)
    }

    pub(super) fn scan(&self, window: &Window) -> rusqlite::Result<Page> {
        let mut select = self.connection.prepare_cached(
            "SELECT owner, base, high, label, name, kind, period FROM sequence_records
             WHERE namespace = ?1 AND (name, kind, period) > (?2, ?3, ?4)
             ORDER BY name, kind, period LIMIT ?5",
        )?;
        let Position { name, kind, period } = &window.after;
        let rows = select.query_map(params![self.namespace, name, kind, period, window.rows()], |row| {
            Ok((Position { name: row.get(4)?, kind: row.get(5)?, period: row.get(6)? }, record(row)?))
        })?;
        Ok(window.page(rows.collect::<rusqlite::Result<_>>()?))
    }
}

fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    Ok(Record::new(row.get(0)?, row.get(1)?, row.get(2)?, row.get::<_, String>(3)?))
}

fn integer(connection: &Connection, sql: &str) -> rusqlite::Result<i64> {
    connection.prepare_cached(sql)?.query_row([], |row| row.get(0))
}

/// `false` for an empty database; an error for one that this release must not touch.
fn has_schema(transaction: &Transaction<'_>, path: &Path) -> Result<bool, Failure> {
    match integer(transaction, "PRAGMA application_id")? {
        APPLICATION_ID => check_version(transaction, path).map(|()| true),
        0 if integer(transaction, "SELECT count(*) FROM sqlite_schema")? == 0 => Ok(false),
        _ => Err(error!(Config, "{path:?} is another program's database; give sequence.sqlite.path a file of its own")
            .into()),
    }
}

fn check_version(connection: &Connection, path: &Path) -> Result<(), Failure> {
    match integer(connection, "PRAGMA user_version")? {
        VERSION => Ok(()),
        found @ VERSION.. => {
            Err(error!(Config, "{path:?} has schema version {found}, and this release reads {VERSION}; upgrade it")
                .into())
        }
        _ => Err(damaged(path).into()),
    }
}

fn unwritable(path: &Path) -> Error {
    error!(Config, "{path:?} can't be opened for writing; let this user write to the file and its folder")
}

fn damaged(path: &Path) -> Error {
    error!(DataLost, "{path:?} is damaged; move it away, and `raise` each counter above its last number in a new file")
}

impl Failure {
    /// Whether another process held the lock. Nothing was written.
    pub(super) fn is_busy(&self) -> bool {
        use ErrorCode::{DatabaseBusy, FileLockingProtocolFailed};
        matches!(self, Failure::Driver(cause)
            if matches!(cause.sqlite_error_code(), Some(DatabaseBusy | FileLockingProtocolFailed)))
    }

    pub(super) fn explain(self, path: &Path) -> Error {
        let cause = match self {
            Failure::Refused(error) => return error,
            Failure::Driver(cause) => cause,
        };
        match cause.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => files::not_a_database(path),
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => unwritable(path),
            Some(ErrorCode::DatabaseCorrupt) => damaged(path),
            Some(ErrorCode::DiskFull) => error!(Unavailable, "the disk that holds {path:?} is full; free some space"),
            Some(ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => {
                error!(Unavailable, "{path:?} can't be read or written ({cause}); check the disk and its free space")
            }
            _ if matches!(cause, rusqlite::Error::NulError(_) | rusqlite::Error::InvalidPath(_)) => {
                error!(Config, "sequence.sqlite.path {path:?} is not a valid path; correct it")
            }
            _ => error!(Unexpected, "SQLite failed on {path:?}: {cause}"),
        }
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(cause: rusqlite::Error) -> Self {
        Failure::Driver(cause)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Refused(error)
    }
}

//! Sees to it that all who use a database have the same three files: the database, its log (`-wal`), and the log's
//! index (`-shm`), which is their shared memory. SQLite goes on using a file that was deleted, and makes a new one
//! for the next process. The two would then count apart.
//!
//! So a process that arrives makes no new file while another has the old one, and a process that has lost a file
//! draws no more. Only the log is ever opened here: closing a descriptor of the others would drop SQLite's locks.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use sequence_core::{Error, Result};

use super::failure::Failure;
use crate::common::error;

/// Refuses to open a database whose files are not all there, unless SQLite itself removed them.
pub(super) fn check_before_opening(database: &Path) -> Result<(), Failure> {
    let [log, index] = beside(database);
    // SQLite makes the database before its log, and would now delete the log.
    if length(&log) > 0 && length(database) == 0 {
        return Err(missing(database, &log).into());
    }
    // SQLite makes the log before the index, and removes it after. The index is looked at twice, in case of either.
    let index_stamp = || index.metadata().ok().map(|file| (identity(&index), file.modified().ok()));
    let before = index_stamp();
    if before.is_some() && !log.exists() && length(database) > 0 && index_stamp() == before {
        return Err(missing(&log, &index).into());
    }
    if length(database) == 0 {
        return Ok(());
    }
    let is_whole = || log.exists() && index.exists();
    match lock_out_others(database) {
        // Nobody has this database open, so whoever has its log has another.
        Ok(_alone) if File::open(&log).is_ok_and(|log| is_marked(&log)) => Err(displaced(database).into()),
        Err(failure) if failure.is_busy() && !is_whole() => Err(Failure::LogOrIndexMissing),
        // Opening will report anything else.
        _ => Ok(()),
    }
}

/// A connection that is busy unless it is the only one. It uses no index, and writes nothing.
fn lock_out_others(database: &Path) -> Result<Connection, Failure> {
    let connection = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(Duration::ZERO)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    connection.query_row("PRAGMA user_version", [], |_| Ok(()))?;
    Ok(connection)
}

/// The files that a connection has open.
#[derive(Debug)]
pub(super) struct OpenFiles {
    database: Opened,
    log: Opened,
    index: Opened,
    /// Holds a shared lock on the log, for [`is_marked`]. SQLite itself takes none there.
    mark: Option<File>,
}

impl OpenFiles {
    /// Call it once the connection has read through the log.
    pub(super) fn new(database: Opened) -> Self {
        let [log, index] = beside(&database.path).map(Opened::at);
        // On Windows the lock would keep SQLite from writing.
        let mark = File::open(&log.path).ok().filter(|log| cfg!(unix) && log.try_lock_shared().is_ok());
        Self { database, log, index, mark }
    }

    pub(super) fn check(&self) -> Result<()> {
        let gone = [&self.database, &self.log, &self.index].into_iter().find(|file| !file.is_in_place());
        gone.map_or(Ok(()), |file| Err(displaced(&file.path)))
    }

    /// Whether this connection may copy its log into the database. If the log was deleted, that saves its numbers.
    /// But with a stale index it would drop those that another program has added since.
    pub(super) fn may_save_log(&self) -> bool {
        let is_shared = self.log.is_in_place() && self.index.is_in_place();
        self.database.is_in_place() && (is_shared || length(&self.log.path) == 0)
    }

    /// Call it before the connection closes.
    pub(super) fn unmark(&self) {
        // A child process that is just being started has a copy of the descriptor, so closing ours may not unlock it.
        let _ = self.mark.as_ref().map(File::unlock);
    }
}

/// A file, and which one had its name when it was opened.
#[derive(Debug)]
pub(super) struct Opened {
    path: PathBuf,
    identity: Option<(u64, u64)>,
}

impl Opened {
    pub(super) fn at(path: PathBuf) -> Self {
        Self { identity: identity(&path), path }
    }

    fn is_in_place(&self) -> bool {
        self.identity.is_some() && identity(&self.path) == self.identity
    }
}

/// The log and its index. SQLite keeps them beside the file that any links lead to.
fn beside(database: &Path) -> [PathBuf; 2] {
    let real = database.canonicalize().unwrap_or_else(|_| database.to_owned());
    ["-wal", "-shm"].map(|suffix| {
        let mut path = real.clone().into_os_string();
        path.push(suffix);
        path.into()
    })
}

fn is_marked(log: &File) -> bool {
    matches!(log.try_lock().map(|()| log.unlock()), Err(std::fs::TryLockError::WouldBlock))
}

/// 0 for a file that is missing.
fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

fn displaced(path: &Path) -> Error {
    error!(
        DataLost,
        "{path:?} was deleted, moved or replaced while in use; move it back, or stop every process \
         that uses it and `raise` each counter above its last number before starting them again"
    )
}

fn missing(lost: &Path, left: &Path) -> Error {
    error!(
        DataLost,
        "{lost:?} is missing, though it is in use or was never closed; move it back, or stop every process that \
         uses it. If this error stays, delete {left:?} and `raise` each counter above its last number"
    )
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Windows lets nobody delete or replace a file that SQLite has open.
#[cfg(not(unix))]
fn identity(_: &Path) -> Option<(u64, u64)> {
    Some((0, 0))
}

//! Turns SQLite's errors into ours: whether trying again can help, and what to do if not.

use std::path::Path;

use rusqlite::ErrorCode;
use sequence_core::Error;

use crate::common::error;

/// Why a transaction gave no answers.
#[derive(Debug)]
pub(super) enum Failure {
    Driver(rusqlite::Error),
    Refused(Error),
    /// Another process has the database, which lacks a file. That passes if the process is just opening or closing it.
    LogOrIndexMissing,
}

pub(super) fn not_a_database(path: &Path) -> Error {
    error!(Config, "{path:?} is not a SQLite database; give sequence.sqlite.path a file of its own")
}

pub(super) fn unwritable(path: &Path) -> Error {
    error!(Config, "{path:?} can't be opened for writing; let this user write to the file and its folder")
}

pub(super) fn late(path: &Path) -> Error {
    error!(
        Unavailable,
        "{path:?} did not answer within sequence.timeout; look for a process that holds its lock, or a stalled disk"
    )
}

pub(super) fn damaged(path: &Path) -> Error {
    error!(DataLost, "{path:?} is damaged; move it away, and `raise` each counter above its last number in a new file")
}

impl Failure {
    /// Whether another process held the lock. Nothing was written.
    pub(super) fn is_busy(&self) -> bool {
        use ErrorCode::{DatabaseBusy, FileLockingProtocolFailed};
        match self {
            Failure::Driver(cause) => {
                matches!(cause.sqlite_error_code(), Some(DatabaseBusy | FileLockingProtocolFailed))
            }
            Failure::Refused(_) => false,
            Failure::LogOrIndexMissing => true,
        }
    }

    pub(super) fn explain(self, path: &Path) -> Error {
        let cause = match self {
            Failure::Refused(error) => return error,
            Failure::LogOrIndexMissing => {
                return error!(
                    Unavailable,
                    "{path:?} is in use by a process that holds its lock, or whose -wal or -shm file was deleted; \
                     stop that process with SIGTERM, so that it saves its numbers"
                );
            }
            Failure::Driver(cause) => cause,
        };
        match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed) => late(path),
            Some(ErrorCode::NotADatabase) => not_a_database(path),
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

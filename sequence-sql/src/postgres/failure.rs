//! Turns the driver's errors into ours: whether trying again can help, and what to do if not.

use std::error::Error as _;
use std::io;

use sequence_core::{Error, ErrorKind};
use tokio_postgres::error::SqlState;

use super::config::Server;
use crate::common::error;

#[derive(Debug)]
pub(super) enum Failure {
    /// Nothing was sent.
    Connect(tokio_postgres::Error),
    Statement(tokio_postgres::Error),
    /// Committed on the primary, but no standby confirmed it.
    Unreplicated,
    Refused(Error),
}

impl Failure {
    /// Whether it lost to another transaction, as it can where the default isolation is stricter.
    pub(super) fn is_conflict(&self) -> bool {
        matches!(self.code(), Some(&SqlState::T_R_SERIALIZATION_FAILURE | &SqlState::T_R_DEADLOCK_DETECTED))
    }

    /// Whether it surely had no effect.
    pub(super) fn is_undone(&self) -> bool {
        matches!(self, Failure::Connect(_))
            || self.is_conflict()
            || self.code() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION)
    }

    fn code(&self) -> Option<&SqlState> {
        match self {
            Failure::Connect(cause) | Failure::Statement(cause) => cause.code(),
            _ => None,
        }
    }

    pub(super) fn explain(self, server: &Server) -> Error {
        let (cause, connecting) = match self {
            Failure::Connect(cause) => (cause, true),
            Failure::Statement(cause) => (cause, false),
            Failure::Refused(error) => return error,
            Failure::Unreplicated => {
                let name = &server.name;
                return error!(Unavailable, "no standby of PostgreSQL at {name} confirmed the commit; check them");
            }
        };
        let (kind, way_out) = match cause.code() {
            Some(code) => by_code(code.code()),
            None if cause.is_closed() || is_network(&cause) => {
                (ErrorKind::Unavailable, "check that it is up, reachable and the primary")
            }
            None if connecting => (ErrorKind::Config, "check the url, password and ca_file under sequence.postgres"),
            None => (ErrorKind::Unexpected, "see the server's log"),
        };
        Error::new(kind, format!("PostgreSQL at {}: {}; {way_out}", server.name, describe(&cause)))
    }
}

fn by_code(code: &str) -> (ErrorKind, &'static str) {
    match (code.get(..2).unwrap_or_default(), code) {
        ("28" | "3D", _) => (ErrorKind::Config, "check sequence.postgres.url and sequence.postgres.password"),
        (_, "42501") => (
            ErrorKind::Config,
            "the role needs USAGE on the schema, SELECT on sequence_schema, and SELECT, INSERT and UPDATE on sequence_records",
        ),
        (_, "42P07") => (ErrorKind::Config, "that table is not sequence's own; set sequence.postgres.schema"),
        (_, "42P01" | "3F000") => {
            (ErrorKind::DataLost, "it was dropped, or renamed by a newer release; restore it, or upgrade this process")
        }
        (_, "25006") => (ErrorKind::Unavailable, "point sequence.postgres.url at the primary"),
        // Connection, rollback, resources, locks, shutdown and cancel, I/O.
        ("08" | "40" | "53" | "55" | "57" | "58", _) => (ErrorKind::Unavailable, "check the server, then try again"),
        _ => (ErrorKind::Unexpected, "see the server's log"),
    }
}

/// rustls reports a refused certificate or host name as invalid data or input.
fn is_network(cause: &tokio_postgres::Error) -> bool {
    let io = cause.source().and_then(|source| source.downcast_ref::<io::Error>());
    io.is_some_and(|io| !matches!(io.kind(), io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput))
}

/// The cause in one line. The driver's own text names only the step that failed.
pub(super) fn describe(cause: &tokio_postgres::Error) -> String {
    match (cause.as_db_error(), cause.source()) {
        (Some(refusal), _) => refusal.message().replace(char::is_control, " "),
        (None, Some(source)) => format!("{cause}: {source}"),
        (None, None) => cause.to_string(),
    }
}

pub(super) fn late(server: &Server) -> Error {
    error!(
        Unavailable,
        "PostgreSQL at {} did not answer within sequence.timeout; check the server, its locks and its synchronous standbys",
        server.name
    )
}

pub(super) fn standby(server: &Server) -> Error {
    error!(
        Unavailable,
        "PostgreSQL at {} answered from a standby; point sequence.postgres.url at the primary", server.name
    )
}

impl From<tokio_postgres::Error> for Failure {
    fn from(cause: tokio_postgres::Error) -> Self {
        Failure::Statement(cause)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Refused(error)
    }
}

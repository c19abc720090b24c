//! Turns the driver's errors into ours: whether trying again can help, and what to do if not.

use std::error::Error as _;
use std::io;

use sequence_core::{Error, ErrorKind, Result};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::FromSql;

use crate::common::error;
use crate::server::{Effect, Failure};

/// PgBouncer gives one code to all its own errors. These words mark the ones that no retry can mend.
const POOLER_REFUSALS: [&str; 10] = [
    "authentication failed",
    "no such database",
    "no such user",
    "no username supplied",
    "login rejected",
    "wrong password type",
    "SSL required",
    "TLS connection required",
    "certificate required",
    "unsupported startup parameter",
];

impl From<tokio_postgres::Error> for Failure {
    fn from(cause: tokio_postgres::Error) -> Self {
        let effect = match cause.code() {
            Some(&SqlState::T_R_SERIALIZATION_FAILURE | &SqlState::T_R_DEADLOCK_DETECTED) => Effect::Conflict,
            Some(&SqlState::LOCK_NOT_AVAILABLE) => Effect::LockTimeout,
            Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => Effect::Nothing,
            _ => Effect::Unknown,
        };
        Failure { error: explain(&cause, (ErrorKind::Unexpected, "see the server's log")), effect }
    }
}

pub(super) fn of_connecting(cause: &tokio_postgres::Error) -> Failure {
    let way_out = if describe(cause).contains("UnsupportedCertVersion") {
        "an X.509 version 1 certificate can't be checked; issue one with a subject alternative name"
    } else {
        "check the url, password and certificate files under sequence.postgres"
    };
    Failure { error: explain(cause, (ErrorKind::Config, way_out)), effect: Effect::Nothing }
}

/// Whether the server may take in plain text the connection that it failed or refused over TLS.
pub(super) fn is_about_tls(cause: &tokio_postgres::Error) -> bool {
    match cause.code() {
        Some(code) => *code == SqlState::INVALID_AUTHORIZATION_SPECIFICATION,
        None => cause.to_string().contains("TLS handshake"),
    }
}

/// `otherwise` is for an error that comes neither from the server nor from the network.
fn explain(cause: &tokio_postgres::Error, otherwise: (ErrorKind, &'static str)) -> Error {
    let message = describe(cause);
    let (kind, way_out) = match cause.code() {
        Some(&SqlState::PROTOCOL_VIOLATION) if POOLER_REFUSALS.iter().any(|words| message.contains(words)) => (
            ErrorKind::Config,
            "check sequence.postgres.url and sequence.postgres.password against the pooler's settings",
        ),
        Some(code) => by_code(code.code()),
        None if cause.is_closed() || is_network(cause) => {
            (ErrorKind::Unavailable, "check that it is up, reachable and the primary")
        }
        None => otherwise,
    };
    Error::new(kind, format!("{message}; {way_out}"))
}

fn by_code(code: &str) -> (ErrorKind, &'static str) {
    match (code.get(..2).unwrap_or_default(), code) {
        ("28" | "3D", _) => (ErrorKind::Config, "check sequence.postgres.url and sequence.postgres.password"),
        (_, "42501") => (
            ErrorKind::Config,
            "the role needs USAGE on the schema, SELECT on sequence_schema, and SELECT, INSERT and UPDATE on sequence_records; \
             sql/journal-postgres-1.sql has the journal's table and grants",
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

pub(super) fn standby() -> Failure {
    error!(Unavailable, "a standby answered; point sequence.postgres.url at the primary").into()
}

pub(super) fn only(rows: &[Row]) -> Result<&Row> {
    rows.first().ok_or_else(|| error!(Unexpected, "there is no row where one is due"))
}

pub(super) fn column<'a, T: FromSql<'a>>(row: &'a Row, index: usize) -> Result<T> {
    row.try_get(index)
        .map_err(|cause| error!(Unexpected, "the tables are not as sequence made them ({cause}); restore them"))
}

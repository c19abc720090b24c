//! Turns the driver's errors into ours: whether trying again can help, and what to do if not.

use std::io;

use mysql_async::prelude::FromValue;
use mysql_async::{DriverError, IoError, Row};
use sequence_core::{Error, ErrorKind, Result};

use crate::common::error;
use crate::server::{Effect, Failure};

const READ_ONLY: &str = "point sequence.mysql.url at the primary";
const CHECK_SETTINGS: &str = "check the url, username, password and certificate files under sequence.mysql";

impl From<mysql_async::Error> for Failure {
    fn from(cause: mysql_async::Error) -> Self {
        use mysql_async::Error::{Driver, Io, Server};
        let unreachable = (ErrorKind::Unavailable, Effect::Unknown, "check that it is up, reachable and the primary");
        let (kind, effect, way_out) = match &cause {
            Server(refusal) => by_code(refusal.code),
            // rustls reports a refused certificate or host name as invalid data.
            Io(IoError::Io(io)) if io.kind() != io::ErrorKind::InvalidData => unreachable,
            Driver(DriverError::ConnectionClosed | DriverError::PacketOutOfOrder) => unreachable,
            Driver(DriverError::PacketTooLarge) => by_code(1153),
            Driver(DriverError::UnknownAuthPlugin { .. } | DriverError::CleartextPluginDisabled) => {
                (ErrorKind::Config, Effect::Nothing, "give the user caching_sha2_password or mysql_native_password")
            }
            _ => (ErrorKind::Config, Effect::Unknown, CHECK_SETTINGS),
        };
        Failure { error: Error::new(kind, format!("{}; {way_out}", describe(&cause))), effect }
    }
}

fn by_code(code: u16) -> (ErrorKind, Effect, &'static str) {
    use ErrorKind::{Config, DataLost, Unavailable, Unexpected};
    match code {
        // A deadlock, a row that changed or appeared meanwhile, and a conflict within a cluster.
        1213 | 1020 | 1062 | 3101 => (Unavailable, Effect::Conflict, "try again"),
        1205 => (Unavailable, Effect::LockTimeout, "end the transaction that holds the lock"),
        1290 | 1792 | 1836 => (Unavailable, Effect::Nothing, READ_ONLY),
        // The user, its host, its password and its need of TLS; and the database.
        1044 | 1045 | 1130 | 1251 | 1698 | 1820 | 1862 | 3118 | 3159 | 4151 => {
            (Config, Effect::Nothing, CHECK_SETTINGS)
        }
        1049 | 1102 => (Config, Effect::Nothing, "create the database, or correct sequence.mysql.url"),
        1142 | 1143 => (
            Config,
            Effect::Nothing,
            "the user needs SELECT on sequence_schema, and SELECT, INSERT and UPDATE on sequence_records; \
             to make the tables, have an administrator run sql/mysql-1.sql from the sequence-sql crate, and \
             sql/journal-mysql-1.sql, with its grants, for the journal",
        ),
        1227 => (Config, Effect::Nothing, "grant the user that privilege"),
        // `offline_mode`; and a router or proxy that can't reach the server, or has lost it.
        3032 | 2002 | 2003 | 2006 | 2013 | 9001 => (Unavailable, Effect::Unknown, "check that it is up and online"),
        1153 => (Config, Effect::Nothing, "set max_allowed_packet to 8M or more"),
        1146 => (
            DataLost,
            Effect::Nothing,
            "it was dropped, or renamed by a newer release; restore it, or upgrade this process",
        ),
        // Out of disk, memory, threads or connections; not ready or shutting down; interrupted or disconnected.
        3
        | 1021
        | 1026
        | 1030
        | 1037
        | 1038
        | 1040
        | 1041
        | 1114
        | 1129
        | 1135
        | 1203
        | 1226
        | 1047
        | 1053
        | 1180
        | 1317
        | 1927
        | 1969
        | 3024
        | 4031
        | 1152
        | 1158..=1161 => (Unavailable, Effect::Unknown, "check the server, then try again"),
        _ => (Unexpected, Effect::Unknown, "see the server's log"),
    }
}

/// The cause in one line, without the driver's layers round it.
fn describe(cause: &mysql_async::Error) -> String {
    match cause {
        mysql_async::Error::Server(refusal) => refusal.message.replace(char::is_control, " "),
        mysql_async::Error::Io(IoError::Io(io)) => io.to_string(),
        mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer) => {
            "the server does not support TLS".to_owned()
        }
        mysql_async::Error::Driver(DriverError::UnexpectedPacket { .. }) => "the answer is not MySQL's".to_owned(),
        other => other.to_string(),
    }
}

/// A user with `SUPER` may write there all the same, so a write may have happened.
pub(super) fn read_only() -> Failure {
    error!(Unavailable, "the server is read-only; {READ_ONLY}").into()
}

pub(super) fn only(rows: &[Row]) -> Result<&Row> {
    rows.first().ok_or_else(|| error!(Unexpected, "there is no row where one is due"))
}

pub(super) fn column<T: FromValue>(row: &Row, index: usize) -> Result<T> {
    let value = row.get_opt(index).and_then(Result::ok);
    value.ok_or_else(|| error!(Unexpected, "the tables are not as sequence made them; restore them"))
}

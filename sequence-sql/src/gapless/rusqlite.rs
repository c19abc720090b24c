//! The transactions and savepoints of rusqlite.

use std::future::ready;

use rusqlite::{CachedStatement, Connection, Params, ToSql, ffi, params_from_iter};

use super::error::Error;
use super::transaction::{BlockingTransaction, Dialect, Executed, Transaction, Value};

macro_rules! implement {
    ($transaction:ty) => {
        impl BlockingTransaction for $transaction {}

        impl Transaction for $transaction {
            type Error = rusqlite::Error;

            fn dialect(&self) -> Dialect {
                Dialect::Sqlite
            }

            fn query_answers(
                &mut self,
                sql: &str,
                values: &[Value<'_>],
            ) -> impl Future<Output = rusqlite::Result<Vec<String>>> + Send {
                ready(query(self, sql, values))
            }

            fn execute_statement(
                &mut self,
                sql: &str,
                values: &[Value<'_>],
            ) -> impl Future<Output = rusqlite::Result<Executed>> + Send {
                ready(execute(self, sql, values))
            }

            fn is_missing_table(error: &rusqlite::Error) -> bool {
                // SQLite has no code for it.
                error.to_string().starts_with("no such table: main.sequence_records")
            }
        }
    };
}

implement!(rusqlite::Transaction<'_>);
implement!(rusqlite::Savepoint<'_>);

/// A refusal becomes `ToSqlConversionFailure`, the one variant that always holds any error.
impl From<Error<rusqlite::Error>> for rusqlite::Error {
    fn from(error: Error<rusqlite::Error>) -> Self {
        match error {
            Error::Driver(cause) => cause,
            Error::Sequence(refusal) => Self::ToSqlConversionFailure(Box::new(refusal)),
        }
    }
}

pub(crate) fn query(connection: &Connection, sql: &str, values: &[Value<'_>]) -> rusqlite::Result<Vec<String>> {
    prepare(connection, sql)?.query_map(params(values), |row| row.get(0))?.collect()
}

pub(crate) fn execute(connection: &Connection, sql: &str, values: &[Value<'_>]) -> rusqlite::Result<Executed> {
    Ok(Executed::rows(prepare(connection, sql)?.execute(params(values))? as u64))
}

fn prepare<'c>(connection: &'c Connection, sql: &str) -> rusqlite::Result<CachedStatement<'c>> {
    // After some errors SQLite rolls back by itself, and would then commit each statement.
    if connection.is_autocommit() {
        let message = "the transaction has ended, so a number drawn now could not be given back; begin another";
        return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_MISUSE), Some(message.to_owned())));
    }
    connection.prepare_cached(sql)
}

fn params(values: &[Value<'_>]) -> impl Params {
    params_from_iter(values.iter().map(|value| match value {
        Value::Integer(integer) => integer as &dyn ToSql,
        Value::Text(text) => text,
    }))
}

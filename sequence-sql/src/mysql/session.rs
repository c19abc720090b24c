//! A connection whose session is set up, and which gives no answer from a read-only server.

use std::time::{Duration, Instant};

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Row};
use sequence_core::ErrorKind;

use super::failure::{self, column, only};
use crate::common::error;
use crate::server::Attempt;
use crate::tuning::{self, MYSQL_LOCK_WAIT_SECONDS};

/// Undoes every default that would change what our statements do. `/*M! … */` is for MariaDB alone.
const SET_UP: &str = "
    SET NAMES utf8mb4, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1,
        completion_type = 'NO_CHAIN', unique_checks = 1, sql_safe_updates = 0, sql_big_selects = 1,
        sql_select_limit = 18446744073709551615 /*M! , in_predicate_conversion_threshold = 0 */;
    SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ;
    SELECT VERSION(), LEAST(@@wait_timeout, @@global.wait_timeout), @@log_bin AND @@binlog_format = 'STATEMENT',
        CONNECTION_ID();
    SHOW VARIABLES LIKE 'wsrep_on'";

/// Ends every request. A demoted primary keeps its connections, and would answer reads from old rows.
const LAST_STATEMENT: &str = "SELECT @@read_only, @@innodb_read_only, ROW_COUNT(), CAST(LAST_INSERT_ID() AS SIGNED)";

pub(super) struct Session {
    connection: Conn,
    /// The server's number for this session.
    pub(super) id: u64,
    /// As the server gives it. A proxy greets with a version of its own.
    pub(super) version: String,
    pub(super) is_galera: bool,
    /// Whether the binary log holds statements, which rules out the weaker isolation levels.
    pub(super) logs_statements: bool,
    /// The server closes a connection that is idle for this long.
    wait_timeout: Duration,
    last_request: Instant,
}

/// What the statements of one request gave.
pub(super) struct Response {
    /// The rows of each statement that is a query.
    queries: Vec<Vec<Row>>,
    /// How many rows the last statement changed; or found, if a proxy has asked for `CLIENT_FOUND_ROWS`.
    pub(super) changed: i64,
    /// The latest value given to `LAST_INSERT_ID`.
    pub(super) noted: i64,
}

impl Response {
    /// The rows of the query at this index.
    pub(super) fn rows(&self, query: usize) -> &[Row] {
        self.queries.get(query).map_or(&[], Vec::as_slice)
    }
}

impl Session {
    pub(super) async fn start(connection: Conn, timeout: Duration) -> Attempt<Session> {
        let mut session = Session {
            connection,
            id: 0,
            version: String::new(),
            is_galera: false,
            logs_statements: false,
            wait_timeout: timeout,
            last_request: Instant::now(),
        };
        let patience = tuning::server_patience_seconds(timeout);
        let waits = format!("SET lock_wait_timeout = {patience}, innodb_lock_wait_timeout = {MYSQL_LOCK_WAIT_SECONDS}");
        let response = session.run(format!("{waits}; {SET_UP}")).await?;
        let row = only(response.rows(0))?;
        (session.version, session.wait_timeout) = (column(row, 0)?, Duration::from_secs(column(row, 1)?));
        (session.logs_statements, session.id) = (column(row, 2)?, column(row, 3)?);
        // They brought SKIP LOCKED.
        if session.version_number() < if session.is_mariadb() { [10, 6, 0] } else { [8, 0, 0] } {
            let version = session.version;
            return Err(
                error!(Config, "its version is {version}; upgrade it to MySQL 8.0, MariaDB 10.6 or later").into()
            );
        }
        if let [row] = response.rows(1)
            && column::<String>(row, 1)? == "ON"
        {
            // Each read, update and insert first waits for what the other nodes have committed.
            session.run("SET wsrep_sync_wait = 7".to_owned()).await?;
            session.is_galera = true;
        }
        Ok(session)
    }

    pub(super) fn is_mariadb(&self) -> bool {
        self.version.contains("MariaDB")
    }

    pub(super) fn version_number(&self) -> [u16; 3] {
        let mut parts = self.version.split(|letter: char| !letter.is_ascii_digit());
        [(); 3].map(|()| parts.next().and_then(|part| part.parse().ok()).unwrap_or(0))
    }

    /// Whether the greeting had another version than the server has.
    pub(super) fn is_behind_proxy(&self) -> bool {
        <[u16; 3]>::from(self.connection.server_version()) != self.version_number()
    }

    /// `None` if the user lacks a privilege.
    pub(super) async fn run_if_permitted(&mut self, statements: &str) -> Attempt<Option<Response>> {
        match self.run(statements.to_owned()).await {
            Err(failure) if failure.error.kind() == ErrorKind::Config => Ok(None),
            response => response.map(Some),
        }
    }

    /// Runs statements in one round trip, or on Galera in one each. It stops at the first that fails.
    /// A semicolon may stand only between statements.
    pub(super) async fn run(&mut self, statements: String) -> Attempt<Response> {
        self.last_request = Instant::now();
        let (statements, mut queries) = (statements + "; " + LAST_STATEMENT, Vec::new());
        // When another node's write aborts a transaction between two statements of one request, Galera reports
        // nothing, and a later COMMIT in that request succeeds with nothing to commit.
        for request in statements.splitn(if self.is_galera { usize::MAX } else { 1 }, ';') {
            let mut results = self.connection.query_iter(request).await?;
            while !results.is_empty() {
                let is_query = !results.columns_ref().is_empty();
                let rows: Vec<Row> = results.collect().await?;
                queries.extend(is_query.then_some(rows));
            }
            // The driver takes the error of a later statement for the end of the results, and reports it only here.
            results.drop_result().await?;
        }

        let last = queries.pop().unwrap_or_default();
        let row = only(&last)?;
        for flag in [column::<String>(row, 0)?, column(row, 1)?] {
            if flag != "0" && flag != "OFF" {
                return Err(failure::read_only());
            }
        }
        Ok(Response { queries, changed: column(row, 2)?, noted: column(row, 3)? })
    }

    /// Also true shortly before the server closes it.
    pub(super) fn is_closed(&self) -> bool {
        self.connection.is_disconnected() || self.last_request.elapsed() > tuning::longest_idle(self.wait_timeout)
    }
}

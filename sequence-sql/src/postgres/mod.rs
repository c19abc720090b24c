//! A store in PostgreSQL, for any number of hosts.
//!
//! Each call is one unnamed statement in a transaction of its own, and leaves nothing behind
//! in the session, so a transaction pooler may stand in between.

mod config;
mod connection;
mod doctor;
mod failure;
mod pool;
mod reserve;
mod schema;
mod statements;
#[cfg(feature = "tls")]
mod tls;

use std::fmt;
use std::time::Duration;

use sequence_core::report::{Finding, Query};
use sequence_core::store::{Draw, Key, Page, Record, Reply};
use sequence_core::{Context, Open, Result, Store, async_trait, register_store};
use tokio_postgres::Row;
use tokio_postgres::types::{FromSql, Type};

pub use self::config::PostgresConfig;
use self::config::Server;
use self::pool::{Param, Pool, Resend};
use self::statements::Statements;
use crate::common::{deadline, error};
use crate::paging::{Position, Window};

/// Keeps records in a PostgreSQL table, committed synchronously before a number is handed out.
///
/// ```no_run
/// use sequence_core::{Context, Open, Sequence};
/// use sequence_sql::{PostgresConfig, PostgresStore};
///
/// # async fn open() -> sequence_core::Result<()> {
/// let context = Context::new();
/// let store = PostgresStore::open(PostgresConfig::new("postgres://app@localhost/shop"), &context).await?;
/// let sequence = Sequence::from_store(store, &context).await?;
/// println!("{}", sequence.generate("APPLY", "GJJ").await?);
/// # Ok(())
/// # }
/// ```
pub struct PostgresStore {
    pool: Pool,
    sql: Statements,
    namespace: String,
    timeout: Duration,
}

register_store!("postgres", PostgresStore);

impl PostgresStore {
    /// The SQL that creates the tables in the first schema of `search_path`, for a migration
    /// tool to run when the application's role may not.
    pub const SCHEMA_SQL: &'static str = include_str!("../../sql/postgres-1.sql");

    /// Runs a statement whose first four parameters are the key, followed by each record's fields.
    async fn on_key(&self, sql: &str, key: &Key, records: &[&Record], resend: Resend) -> Result<Vec<Row>> {
        let address = [self.namespace.as_str(), key.name(), key.kind().as_str(), key.period()];
        let mut params: Vec<Param<'_>> = address.iter().map(|part| (part as _, Type::TEXT)).collect();
        for Record { owner, base, high, label, .. } in records {
            params.extend([owner, base, high].map(|number| (number as _, Type::INT8)));
            params.push((label, Type::TEXT));
        }
        self.pool.query(sql, &params, deadline(self.timeout), resend).await
    }

    /// The records in the rows of one of [`Statements`]' reads, unless a standby gave them.
    fn records<'a>(&self, rows: &'a [Row]) -> Result<Vec<(&'a Row, Record)>> {
        let mut records = Vec::with_capacity(rows.len());
        for row in rows {
            if column(row, 0)? {
                self.pool.drop_idle();
                return Err(failure::standby(self.pool.server()));
            }
            if let Some(owner) = column(row, 1)? {
                records.push((row, Record::new(owner, column(row, 2)?, column(row, 3)?, column::<String>(row, 4)?)));
            }
        }
        Ok(records)
    }
}

#[async_trait]
impl Open for PostgresStore {
    type Config = PostgresConfig;

    async fn open(config: PostgresConfig, context: &Context) -> Result<Self> {
        let timeout = context.timeout();
        let sql = Statements::new(&config.schema)?;
        let pool = Pool::new(Server::of(&config, timeout)?, config.pool_size)?;
        pool.set_up(deadline(timeout), async |client| schema::prepare(client, &config.schema, &sql).await).await?;
        Ok(Self { pool, sql, namespace: context.namespace().to_owned(), timeout })
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        let rows = self.on_key(&self.sql.get, key, &[], Resend::Always).await?;
        Ok(self.records(&rows)?.pop().map(|(_, record)| record))
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let written = match old {
            Some(old) => self.on_key(&self.sql.update, key, &[new, old], Resend::IfUndone).await?,
            None => self.on_key(&self.sql.insert, key, &[new], Resend::IfUndone).await?,
        };
        Ok(!written.is_empty())
    }

    async fn reserve(&self, draws: Vec<(Draw, Reply)>) {
        reserve::serve(self, draws).await;
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        let window = Window::of(query)?;
        let (Position { name, kind, period }, limit) = (&window.after, window.rows());
        let mut params: Vec<Param<'_>> =
            [&self.namespace, name, kind, period].map(|part| (part as _, Type::TEXT)).into();
        params.push((&limit, Type::INT8));
        let rows = self.pool.query(&self.sql.scan, &params, deadline(self.timeout), Resend::Always).await?;
        let place = |(row, record)| {
            Ok((Position { name: column(row, 5)?, kind: column(row, 6)?, period: column(row, 7)? }, record))
        };
        Ok(window.page(self.records(&rows)?.into_iter().map(place).collect::<Result<_>>()?))
    }

    async fn now_millis(&self) -> Result<Option<i64>> {
        let sql = "SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
        let rows = self.pool.query(sql, &[], deadline(self.timeout), Resend::Always).await?;
        column(only(&rows)?, 0).map(Some)
    }

    async fn doctor(&self) -> Result<Vec<Finding>> {
        doctor::examine(self).await
    }

    async fn close(&self) -> Result<()> {
        self.pool.close();
        Ok(())
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore")
            .field("server", &self.pool.server().name)
            .field("table", &self.sql.records)
            .field("namespace", &self.namespace)
            .finish_non_exhaustive()
    }
}

fn only(rows: &[Row]) -> Result<&Row> {
    rows.first().ok_or_else(|| error!(Unexpected, "PostgreSQL gave no row where one is due"))
}

fn column<'a, T: FromSql<'a>>(row: &'a Row, index: usize) -> Result<T> {
    row.try_get(index).map_err(|cause| {
        error!(Unexpected, "PostgreSQL's tables are not as sequence made them ({cause}); restore them")
    })
}

//! `sequence.journal = postgres`.

use sequence_core::__private::{JournalRegistration, Table, inventory, settings_section};
use sequence_core::{Context, Result, async_trait};
use tokio_postgres::types::Type;

use super::config::PostgresConfig;
use super::connection::{Param, PostgresConnection};
use super::driver::PostgresDriver;
use super::failure::column;
use super::schema::LOCK;
use super::statements::DURABLE;
use crate::gapless::{Dialect, Executed, Value};
use crate::journal::{Link, Scripts, SqlJournal};
use crate::server::{Attempt, ServerHome};
use crate::tuning;

pub(super) const SQL: &str = include_str!("../../sql/journal-postgres-1.sql");

inventory::submit! { JournalRegistration { name: "postgres", open } }

fn open(context: &Context) -> Result<Box<dyn Table>> {
    let config: PostgresConfig = settings_section(context, "postgres")?;
    let home = ServerHome::new("postgres", PostgresDriver::new(&config, context)?, config.pool_size, context)?;
    let (lock_wait, patience) =
        (tuning::lone_lock_wait(context.timeout()).as_millis(), tuning::server_patience_seconds(context.timeout()));
    // The last setting frees the counter's lock if this process is cut off.
    let begin = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT {DURABLE}, set_config('lock_timeout', '{lock_wait}', true), \
         set_config('idle_in_transaction_session_timeout', '{patience}s', true)"
    );
    let scripts = |schema: &str| Scripts {
        create: format!(
            "{begin}; SELECT pg_advisory_xact_lock({LOCK}); SET LOCAL search_path = {schema}; {SQL} COMMIT"
        ),
        begin,
        commit: "COMMIT",
        roll_back: "ROLLBACK",
    };
    SqlJournal::open(home, scripts, context)
}

#[async_trait]
impl Link for PostgresConnection {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    async fn query(&mut self, sql: &str, values: &[Value<'_>]) -> Attempt<Vec<String>> {
        self.client.query_typed(sql, &params(values)).await?.iter().map(|row| Ok(column(row, 0)?)).collect()
    }

    async fn execute(&mut self, sql: &str, values: &[Value<'_>]) -> Attempt<Executed> {
        Ok(Executed::rows(self.client.execute_typed(sql, &params(values)).await?))
    }

    async fn script(&mut self, sql: &str) -> Attempt<()> {
        self.client.batch_execute(sql).await?;
        self.check_standbys()
    }
}

fn params<'a>(values: &'a [Value<'_>]) -> Vec<Param<'a>> {
    let param = |value: &'a Value<'_>| match value {
        Value::Integer(integer) => (integer as _, Type::INT8),
        Value::Text(text) => (text as _, Type::TEXT),
    };
    values.iter().map(param).collect()
}

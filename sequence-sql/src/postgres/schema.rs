//! Finds the tables or creates them, however many processes start at once.

use tokio_postgres::types::Type;
use tokio_postgres::{Client, GenericClient, IsolationLevel, error::SqlState};

use super::failure::{column, only};
use super::statements::{DURABLE, Statements};
use crate::common::error;
use crate::server::{Attempt, Failure};
use crate::tables::{self, IfMissing};

pub(super) const SQL: &str = include_str!("../../sql/postgres-1.sql");
/// The advisory lock under which tables are created, in every release.
pub(super) const LOCK: i64 = i64::from_be_bytes(*b"sequence");

struct Found {
    schema: bool,
    tables: bool,
}

pub(super) async fn prepare(client: &mut Client, sql: &Statements, if_missing: IfMissing) -> Attempt<()> {
    let place = format!("schema {:?}", sql.schema_name);
    if !look(client, &sql.schema_name).await?.tables {
        if_missing.check(&place)?;
        create(client, sql).await?;
    }
    let rows =
        client.query_typed(&format!("SELECT max(version)::bigint FROM {}.sequence_schema", sql.schema), &[]).await?;
    match column(only(&rows)?, 0)? {
        Some(found @ tables::VERSION..) => Ok(tables::refuse_newer(found, &place)?),
        _ => Err(error!(
            Config,
            "sequence_schema in {place} holds no version; run the whole of sql/postgres-1.sql, or restore the table's row"
        )
        .into()),
    }
}

/// Reads the catalogue's tables, since its caches may not yet show what another process created.
async fn look(client: &impl GenericClient, schema: &str) -> Attempt<Found> {
    let sql = "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1),
                      EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'sequence_schema'),
                      current_setting('server_encoding')";
    let rows = client.query_typed(sql, &[(&schema, Type::TEXT)]).await?;
    let row = only(&rows)?;
    match column(row, 2)? {
        "UTF8" | "SQL_ASCII" => Ok(Found { schema: column(row, 0)?, tables: column(row, 1)? }),
        other => {
            Err(error!(Config, "the database's encoding is {other}, which can't hold every name; use a UTF8 one")
                .into())
        }
    }
}

async fn create(client: &mut Client, sql: &Statements) -> Attempt<()> {
    let schema = &sql.schema_name;
    let explain = |cause: tokio_postgres::Error| match cause.code() {
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => Failure::from(error!(
            Config,
            "schema {schema:?} has no sequence tables, and this role may not create them; have its owner run \
             sql/postgres-1.sql from the sequence-sql crate, or set sequence.postgres.schema"
        )),
        _ => cause.into(),
    };
    // A stricter level would keep the view from before the wait for the lock.
    let transaction = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await?;
    transaction.batch_execute(&format!("SELECT pg_advisory_xact_lock({LOCK}), {DURABLE}")).await?;
    let found = look(&transaction, schema).await?;
    if !found.schema {
        transaction.batch_execute(&format!("CREATE SCHEMA {}", sql.schema)).await.map_err(explain)?;
    }
    if !found.tables {
        // Without USAGE the schema would drop out of the path, and the error would not say why.
        let path = "SELECT to_regclass($1)::text, set_config('search_path', $2, true)";
        transaction
            .query_typed(path, &[(&sql.records, Type::TEXT), (&sql.schema, Type::TEXT)])
            .await
            .map_err(explain)?;
        transaction.batch_execute(SQL).await.map_err(explain)?;
        tracing::info!(schema, "creating the PostgreSQL tables");
    }
    Ok(transaction.commit().await?)
}

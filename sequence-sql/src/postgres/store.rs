//! The public type.

use sequence_core::{Context, Open, Result, async_trait, register_store};

use super::config::PostgresConfig;
use super::driver::PostgresDriver;
use super::schema;
use crate::server::{ServerStore, forward_store};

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
#[derive(Debug)]
pub struct PostgresStore(ServerStore);

register_store!("postgres", PostgresStore);
forward_store!(PostgresStore);

impl PostgresStore {
    /// The SQL that creates the tables in the first schema of `search_path`, for a migration
    /// tool to run when the application's role may not.
    pub const SCHEMA_SQL: &'static str = schema::SQL;

    /// The SQL that creates the [journal](sequence_core::journal)'s table in the same place.
    pub const JOURNAL_SQL: &'static str = super::journal::SQL;
}

#[async_trait]
impl Open for PostgresStore {
    type Config = PostgresConfig;

    async fn open(config: PostgresConfig, context: &Context) -> Result<Self> {
        let driver = PostgresDriver::new(&config, context)?;
        ServerStore::open("postgres", driver, config.pool_size, context).await.map(Self)
    }
}

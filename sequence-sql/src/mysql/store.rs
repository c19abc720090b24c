//! The public type.

use sequence_core::{Context, Open, Result, async_trait, register_store};

use super::config::MysqlConfig;
use super::driver::MysqlDriver;
use super::schema;
use crate::server::{ServerStore, forward_store};

/// Keeps records in an InnoDB table of MySQL 8.0, MariaDB 10.6 or later, committed before a number is handed out.
///
/// ```no_run
/// use sequence_core::{Context, Open, Sequence};
/// use sequence_sql::{MysqlConfig, MysqlStore};
///
/// # async fn open() -> sequence_core::Result<()> {
/// let context = Context::new();
/// let store = MysqlStore::open(MysqlConfig::new("mysql://app@localhost/shop"), &context).await?;
/// let sequence = Sequence::from_store(store, &context).await?;
/// println!("{}", sequence.generate("APPLY", "GJJ").await?);
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct MysqlStore(ServerStore);

register_store!("mysql", MysqlStore);
forward_store!(MysqlStore);

impl MysqlStore {
    /// The SQL that creates the tables in the current database, for a migration
    /// tool to run when the application's user may not.
    pub const SCHEMA_SQL: &'static str = schema::SQL;

    /// The SQL that creates the [journal](sequence_core::journal)'s table in the same place.
    pub const JOURNAL_SQL: &'static str = super::journal::SQL;
}

#[async_trait]
impl Open for MysqlStore {
    type Config = MysqlConfig;

    async fn open(config: MysqlConfig, context: &Context) -> Result<Self> {
        let driver = MysqlDriver::new(&config, context)?;
        ServerStore::open("mysql", driver, config.pool_size, context).await.map(Self)
    }
}

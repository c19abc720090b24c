//! `sequence.journal = mysql`.

use sequence_core::__private::{JournalRegistration, Table, inventory, settings_section};
use sequence_core::{Context, Result, async_trait};

use super::config::MysqlConfig;
use super::connection::MysqlConnection;
use super::driver::MysqlDriver;
use super::failure::column;
use super::statements::{Hex, ROLLBACK};
use crate::gapless::{Dialect, Executed, Value};
use crate::journal::{Link, Scripts, SqlJournal};
use crate::server::{Attempt, ServerHome};
use crate::tuning;

pub(super) const SQL: &str = include_str!("../../sql/journal-mysql-1.sql");

inventory::submit! { JournalRegistration { name: "mysql", open } }

fn open(context: &Context) -> Result<Box<dyn Table>> {
    let config: MysqlConfig = settings_section(context, "mysql")?;
    let home = ServerHome::new("mysql", MysqlDriver::new(&config, context)?, config.pool_size, context)?;
    let scripts = |_: &str| Scripts {
        // The short wait frees the counter's lock if this process is cut off.
        begin: format!("SET wait_timeout = {}; START TRANSACTION", tuning::server_patience_seconds(context.timeout())),
        commit: "COMMIT; SET wait_timeout = DEFAULT",
        roll_back: ROLLBACK,
        create: SQL.trim_end().trim_end_matches(';').to_owned(),
    };
    SqlJournal::open(home, scripts, context)
}

#[async_trait]
impl Link for MysqlConnection {
    fn dialect(&self) -> Dialect {
        Dialect::Mysql
    }

    async fn query(&mut self, sql: &str, values: &[Value<'_>]) -> Attempt<Vec<String>> {
        self.session.run(filled(sql, values)).await?.rows(0).iter().map(|row| Ok(column(row, 0)?)).collect()
    }

    async fn execute(&mut self, sql: &str, values: &[Value<'_>]) -> Attempt<Executed> {
        let response = self.session.run(filled(sql, values)).await?;
        Ok(Executed::rows(response.changed.max(0).cast_unsigned()).with_last_insert_id(response.noted.cast_unsigned()))
    }

    async fn script(&mut self, sql: &str) -> Attempt<()> {
        self.session.run(sql.to_owned()).await.map(drop)
    }
}

/// Writes each value in the place of its question mark.
fn filled(sql: &str, values: &[Value<'_>]) -> String {
    let mut literals = values.iter().map(|value| match value {
        Value::Integer(integer) => integer.to_string(),
        Value::Text(text) => Hex(text).to_string(),
    });
    sql.split('?').map(|text| text.to_owned() + &literals.next().unwrap_or_default()).collect()
}

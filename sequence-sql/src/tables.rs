//! What every store decides about its tables when it opens.

use sequence_core::{Context, Result};

use crate::common::error;

/// The version of the tables that this release reads and writes.
pub(crate) const VERSION: i64 = 1;
/// Where they are in PostgreSQL, unless the settings say otherwise.
pub(crate) const DEFAULT_SCHEMA: &str = "public";

/// What to do where the tables are not found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IfMissing {
    Create,
    Refuse,
}

impl IfMissing {
    /// A pinned store has been prepared already, so an empty one is the wrong one or has lost its data.
    pub(crate) fn of(context: &Context) -> Self {
        if context.store_id().is_some() { Self::Refuse } else { Self::Create }
    }

    /// Passes if tables may be created in `place`.
    pub(crate) fn check(self, place: &str) -> Result<()> {
        match self {
            Self::Create => Ok(()),
            Self::Refuse => Err(error!(
                DataLost,
                "sequence.store_id is set, but {place} is empty; name the store that has the counters, or if they \
                 are lost, unset sequence.store_id, `raise` each counter, and run `sequence init`"
            )),
        }
    }
}

/// Refuses the tables of a later release.
pub(crate) fn refuse_newer(found: i64, place: &str) -> Result<()> {
    if found > VERSION {
        return Err(error!(Config, "{place} has schema version {found}, and this release reads {VERSION}; upgrade it"));
    }
    Ok(())
}

/// `sequence.postgres.schema`, checked and quoted for SQL.
pub(crate) fn quoted_schema(schema: &str) -> Result<String> {
    // The server would cut a longer name short without an error.
    if !(1..=63).contains(&schema.len()) || schema.contains(char::is_control) || schema == "$user" {
        return Err(error!(Config, "sequence.postgres.schema is {schema:?}; give a name of 1 to 63 bytes"));
    }
    if schema.starts_with("pg_") {
        return Err(error!(Config, "sequence.postgres.schema is {schema:?}, but pg_ is reserved; choose another"));
    }
    Ok(format!("\"{}\"", schema.replace('"', "\"\"")))
}

/// Follows `SELECT`. A dump and restore gives the marked row another `xmin`, and a recovery or a promotion begins another
/// timeline. The row lies in the empty namespace, and nothing ever writes it again.
pub(crate) fn postgres_restore_mark(schema: &str) -> String {
    format!(
        "concat(' of ', (SELECT xmin FROM {schema}.sequence_records WHERE namespace = '' AND name = 'restore' AND \
         kind = 'probe' AND period = ''), ' ', substr(pg_walfile_name(pg_current_wal_lsn()), 1, 8), ' ', \
         (SELECT system_identifier FROM pg_control_system()))"
    )
}

/// Follows `SELECT`. Loading a dump creates the table anew.
pub(crate) const MYSQL_RESTORE_MARK: &str = "CONCAT(' of ', (SELECT COALESCE(FLOOR(UNIX_TIMESTAMP(create_time)), 0) \
    FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'sequence_records'))";

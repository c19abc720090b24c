//! The SQL of one schema. Tables are always named in full: with `search_path` deciding,
//! two roles could count in two tables.

use sequence_core::Result;

use crate::common::error;

/// Makes this transaction's commit wait for the disk and for synchronous standbys, whatever
/// the default, and warn us if that wait is cut short. It stands in `RETURNING`, so it runs
/// whenever a row is written.
pub(super) const DURABLE: &str = "(SELECT set_config('client_min_messages', 'warning', true) || set_config('synchronous_commit', \
    CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true))";

const KEY: &str = "namespace = $1 AND name = $2 AND kind = $3 AND period = $4";

pub(super) struct Statements {
    /// The schema, quoted.
    pub(super) schema: String,
    /// The table, quoted.
    pub(super) records: String,
    pub(super) get: String,
    pub(super) scan: String,
    pub(super) insert: String,
    pub(super) update: String,
    pub(super) reserve: String,
}

impl Statements {
    pub(super) fn new(schema: &str) -> Result<Statements> {
        // The server would cut a longer name short without an error.
        if !(1..=63).contains(&schema.len()) || schema.contains(char::is_control) || schema == "$user" {
            return Err(error!(Config, "sequence.postgres.schema is {schema:?}; give a name of 1 to 63 bytes"));
        }
        if schema.starts_with("pg_") {
            return Err(error!(Config, "sequence.postgres.schema is {schema:?}, but pg_ is reserved; choose another"));
        }
        let schema = format!("\"{}\"", schema.replace('"', "\"\""));
        let records = format!("{schema}.sequence_records");
        // At least one row, led by whether a standby gave it: a balancer may send any read there.
        let read = |select: String| {
            format!("SELECT pg_is_in_recovery(), r.* FROM (SELECT) AS one LEFT JOIN ({select}) AS r ON true")
        };
        Ok(Statements {
            get: read(format!("SELECT owner, base, high, label FROM {records} WHERE {KEY}")),
            scan: read(format!(
                "SELECT owner, base, high, label, name, kind, period FROM {records}
                 WHERE namespace = $1 AND (name, kind, period) > ($2, $3, $4) ORDER BY name, kind, period LIMIT $5"
            )) + " ORDER BY name, kind, period",
            insert: format!(
                "INSERT INTO {records} (namespace, name, kind, period, owner, base, high, label)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING {DURABLE}"
            ),
            update: format!(
                "UPDATE {records} SET owner = $5, base = $6, high = $7, label = $8
                 WHERE {KEY} AND owner = $9 AND base = $10 AND high = $11 AND label = $12 RETURNING {DURABLE}"
            ),
            reserve: include_str!("reserve.sql").replace("{durable}", DURABLE).replace("{records}", &records),
            schema,
            records,
        })
    }
}

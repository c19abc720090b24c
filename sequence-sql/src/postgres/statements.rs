//! The SQL of one schema. Tables are always named in full: with `search_path` deciding,
//! two roles could count in two tables.

use std::time::Duration;

use sequence_core::Result;

use crate::tables::{postgres_restore_mark, quoted_schema};
use crate::tuning::{self, BATCH_LOCK_WAIT};

/// Makes this transaction's commit wait for the disk and for synchronous standbys, whatever
/// the default, and warn us if that wait is cut short.
pub(super) const DURABLE: &str = "(SELECT set_config('client_min_messages', 'warning', true) || set_config('synchronous_commit', \
    CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true))";

const KEY: &str = "namespace = $1 AND name = $2 AND kind = $3 AND period = $4";

/// A statement on one row takes the key as `$1` to `$4`, and gives the new `high` if it wrote.
pub(super) struct Statements {
    pub(super) schema_name: String,
    /// The schema, quoted.
    pub(super) schema: String,
    /// The table, quoted.
    pub(super) records: String,
    pub(super) read: String,
    pub(super) scan: String,
    /// Takes the new record.
    pub(super) insert: String,
    /// Takes the new record, then the old one.
    pub(super) swap: String,
    /// Takes the floor, the count, and the least and most that `high` may be.
    pub(super) draw: String,
    /// The same, for a counter that may have no row yet.
    pub(super) first_draw: String,
    /// Takes the number.
    pub(super) raise: String,
    pub(super) write_many: String,
    /// Takes only the name of its row.
    pub(super) probe: String,
    /// Takes the namespace, and arrays of the names, kinds and periods.
    pub(super) delete: String,
    /// Answers the mark, and whether its row is there.
    pub(super) restore_mark: String,
    pub(super) add_restore_mark: String,
}

impl Statements {
    pub(super) fn new(schema: &str, timeout: Duration) -> Result<Statements> {
        let quoted = quoted_schema(schema)?;
        let records = format!("{quoted}.sequence_records");
        // At least one row, led by whether a standby gave it: a balancer may send any read there.
        let read = |select: String| {
            format!("SELECT pg_is_in_recovery(), r.* FROM (SELECT) AS one LEFT JOIN ({select}) AS r ON true")
        };
        let settings = settings_of_write(tuning::lone_lock_wait(timeout));
        let insert = format!("INSERT INTO {records} AS r (namespace, name, kind, period, owner, base, high, label)");
        let add = "SET owner = 0, base = 0, label = '', high = greatest(r.high, $5) + $6
                   WHERE r.owner >= 0 AND r.high BETWEEN $7 AND $8";
        Ok(Statements {
            // With LIMIT, each key is looked up in the index, whatever the planner believes of the table.
            read: read(format!(
                "SELECT r.*, w.place FROM unnest($2, $3, $4) WITH ORDINALITY AS w (name, kind, period, place), LATERAL (
                     SELECT owner, base, high, label FROM {records}
                     WHERE namespace = $1 AND name = w.name AND kind = w.kind AND period = w.period LIMIT 1
                 ) AS r"
            )),
            scan: read(format!(
                "SELECT owner, base, high, label, name, kind, period FROM {records}
                 WHERE namespace = $1 AND (name, kind, period) > ($2, $3, $4) ORDER BY name, kind, period LIMIT $5"
            )) + " ORDER BY name, kind, period",
            insert: format!(
                "{insert} SELECT $1, $2, $3, $4, $5, $6, $7, $8 WHERE {settings} ON CONFLICT DO NOTHING RETURNING high"
            ),
            swap: format!(
                "UPDATE {records} SET owner = $5, base = $6, high = $7, label = $8
                 WHERE {KEY} AND owner = $9 AND base = $10 AND high = $11 AND label = $12 AND {settings} RETURNING high"
            ),
            draw: format!("UPDATE {records} AS r {add} AND {KEY} AND {settings} RETURNING high"),
            first_draw: format!(
                "{insert} SELECT $1, $2, $3, $4, 0, 0, $5 + $6, '' WHERE {settings}
                 ON CONFLICT (namespace, name, kind, period) DO UPDATE {add} RETURNING high"
            ),
            raise: format!(
                "{insert} SELECT $1, $2, $3, $4, 0, 0, $5, '' WHERE {settings}
                 ON CONFLICT (namespace, name, kind, period) DO UPDATE SET high = greatest(r.high, $5),
                     owner = CASE WHEN r.high >= $5 THEN r.owner ELSE 0 END,
                     base = CASE WHEN r.high >= $5 THEN r.base ELSE 0 END,
                     label = CASE WHEN r.high >= $5 THEN r.label ELSE '' END
                 WHERE r.owner >= 0 RETURNING high"
            ),
            probe: format!(
                "{insert} SELECT '', $1, 'probe', '', 0, 0, 0, '' WHERE {settings}
                 ON CONFLICT (namespace, name, kind, period) DO UPDATE SET high = 1 - r.high"
            ),
            delete: format!(
                "DELETE FROM {records} WHERE {settings} AND ctid = ANY (ARRAY (
                     SELECT r.ctid FROM unnest($2, $3, $4) AS w (name, kind, period), LATERAL (
                         SELECT ctid FROM {records}
                         WHERE namespace = $1 AND name = w.name AND kind = w.kind AND period = w.period LIMIT 1
                     ) AS r
                 ))"
            ),
            restore_mark: format!(
                "SELECT {}, EXISTS (SELECT FROM {records} WHERE namespace = '' AND name = 'restore')",
                postgres_restore_mark(&quoted)
            ),
            add_restore_mark: format!(
                "{insert} SELECT '', 'restore', 'probe', '', 0, 0, 0, '' WHERE {settings} ON CONFLICT DO NOTHING"
            ),
            write_many: include_str!("write_many.sql")
                .replace("{settings}", &settings_of_write(BATCH_LOCK_WAIT))
                .replace("{records}", &records),
            schema_name: schema.to_owned(),
            schema: quoted,
            records,
        })
    }
}

/// A condition that always holds. It depends on no row, so the server works it out before it touches any.
fn settings_of_write(lock_wait: Duration) -> String {
    format!("({DURABLE} || (SELECT set_config('lock_timeout', '{}', true))) IS NOT NULL", lock_wait.as_millis())
}

//! The SQL of one namespace.
//!
//! Values are written into the text, so that a request of any size is one round trip and prepares nothing. Text
//! always goes through [`Hex`], which no character set, `sql_mode` or quote can turn into anything but bytes.

use std::fmt::{self, Display, Write};
use std::time::Duration;

use sequence_core::store::{Draw, Key, Record};

use crate::paging::{Position, Window};
use crate::tuning;

const COLUMNS: &str = "name, kind, period, owner, base, high, label";
const INSERT: &str = "INSERT INTO sequence_records (namespace, name, kind, period, owner, base, high, label) VALUES";
/// Leaves `high` as it is, and gives -1 to `LAST_INSERT_ID`. The count of rows can't tell an upsert's refusal from its
/// insert, since a proxy may ask for the rows found in place of those changed.
const REFUSE: &str = "IF(LAST_INSERT_ID(-1), high, high)";

pub(super) const ENGINE: &str =
    "SELECT engine FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'sequence_records'";
pub(super) const NOW_MILLIS: &str = "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000";
pub(super) const ROLLBACK: &str = "ROLLBACK; SET wait_timeout = DEFAULT";

pub(super) struct Statements {
    /// As a literal.
    namespace: String,
    /// How many seconds the server waits for the rest of a transaction, before it frees the locks of a lost client.
    patience: u64,
}

impl Statements {
    pub(super) fn new(namespace: &str, timeout: Duration) -> Self {
        Self { namespace: Hex(namespace).to_string(), patience: tuning::server_patience_seconds(timeout) }
    }

    pub(super) fn read(&self, keys: &[&Key]) -> String {
        format!("SELECT {COLUMNS} {}", self.rows_of(keys))
    }

    pub(super) fn scan(&self, window: &Window) -> String {
        let Position { name, kind, period } = &window.after;
        let (namespace, name, kind, period) = (&self.namespace, Hex(name), Hex(kind), Hex(period));
        // The index serves no comparison of whole rows, so the name is also compared by itself.
        format!(
            "SELECT {COLUMNS} FROM sequence_records FORCE INDEX (PRIMARY)
             WHERE namespace = {namespace} AND name >= {name} AND (name, kind, period) > ({name}, {kind}, {period})
             ORDER BY name, kind, period LIMIT {}",
            window.rows()
        )
    }

    /// Gives the new `high` to `LAST_INSERT_ID`. To refuse, it finds no row, or does as [`REFUSE`] says.
    pub(super) fn draw(&self, draw: &Draw, may_create: bool) -> String {
        let Draw { key, floor, count, .. } = draw;
        let fits = format!("owner >= 0 AND high BETWEEN {} AND {}", draw.seen.unwrap_or(i64::MIN), draw.limit - count);
        let high = format!("LAST_INSERT_ID(GREATEST(high, {floor}) + {count})");
        if !may_create {
            let row = self.row_of(key);
            return format!(
                "UPDATE sequence_records SET owner = 0, base = 0, label = '', high = {high} WHERE {row} AND {fits}"
            );
        }
        // Each assignment sees those before it. Only the last can change whether the draw fits.
        format!(
            "{INSERT} ({}, {}, 0, 0, LAST_INSERT_ID({}), '') ON DUPLICATE KEY UPDATE
             owner = IF({fits}, 0, owner), base = IF({fits}, 0, base), label = IF({fits}, '', label),
             high = IF({fits}, {high}, {REFUSE})",
            self.namespace,
            address(key),
            floor + count
        )
    }

    /// Refuses as [`draw`](Self::draw) does. `new` must differ from `old`.
    pub(super) fn swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> String {
        let Some(old) = old else {
            return format!(
                "DO LAST_INSERT_ID(0); {} ON DUPLICATE KEY UPDATE high = {REFUSE}",
                self.insert(&[(key, new.clone())])
            );
        };
        let Record { owner, base, high, label, .. } = new;
        format!(
            "DO LAST_INSERT_ID(0); UPDATE sequence_records SET owner = {owner}, base = {base}, high = {high}, label = {}
             WHERE {} AND (owner, base, high, label) = ({})",
            Hex(label),
            self.row_of(key),
            fields(old)
        )
    }

    /// A join, since a `DELETE` of one table takes no index hint, and might scan and lock it.
    pub(super) fn delete(&self, keys: &[Key]) -> String {
        match keys {
            [] => "DELETE FROM sequence_records WHERE FALSE".to_owned(),
            _ => format!("DELETE sequence_records {}", self.rows_of(&Vec::from_iter(keys))),
        }
    }

    pub(super) fn probe(row: u64) -> String {
        format!("{INSERT} (X'', '{row}', 'probe', X'', 0, 0, 0, X'') ON DUPLICATE KEY UPDATE high = 1 - high")
    }

    /// Begins a transaction, with three queries: the rows that it could lock, the keys of all that exist, and [`ENGINE`].
    ///
    /// Reading uncommitted rows shows those that others are inserting, so that no insert of ours waits for them.
    /// Nothing is ever computed from a row that is not locked.
    pub(super) fn lock(&self, keys: &[&Key], may_read_uncommitted: bool, waits: bool) -> String {
        let (rows, patience) = (self.rows_of(keys), self.patience);
        let level = if may_read_uncommitted { "READ UNCOMMITTED" } else { "REPEATABLE READ" };
        let if_locked = if waits { "" } else { "SKIP LOCKED" };
        format!(
            "SET wait_timeout = {patience}; SET TRANSACTION ISOLATION LEVEL {level}; START TRANSACTION;
             SELECT {COLUMNS} {rows} FOR UPDATE {if_locked}; SELECT name, kind, period {rows}; {ENGINE}"
        )
    }

    /// Ends the transaction of [`lock`](Self::lock). It fails if one of the `new` rows has appeared since.
    /// A locked row that is named twice is written twice, in order.
    pub(super) fn commit(&self, locked: &[(&Key, Record)], new: &[(&Key, Record)]) -> String {
        let mut sql = String::new();
        if !new.is_empty() {
            // MySQL can't wait for less than a second.
            sql += &format!("/*M! SET STATEMENT innodb_lock_wait_timeout = 0 FOR */ {}; ", self.insert(new));
        }
        if !locked.is_empty() {
            sql += &self.insert(locked);
            sql += " ON DUPLICATE KEY UPDATE
                     owner = VALUES(owner), base = VALUES(base), high = VALUES(high), label = VALUES(label); ";
        }
        sql + "COMMIT; SET wait_timeout = DEFAULT"
    }

    fn insert(&self, rows: &[(&Key, Record)]) -> String {
        let row =
            |(key, record): &(&Key, Record)| format!("({}, {}, {})", self.namespace, address(key), fields(record));
        format!("{INSERT} {}", rows.iter().map(row).collect::<Vec<_>>().join(", "))
    }

    /// Column by column: given a comparison of whole rows, an `UPDATE` in MariaDB scans and locks the table.
    fn row_of(&self, key: &Key) -> String {
        let (name, kind, period) = (Hex(key.name()), Hex(key.kind().as_str()), Hex(key.period()));
        format!("namespace = {} AND name = {name} AND kind = {kind} AND period = {period}", self.namespace)
    }

    fn rows_of(&self, keys: &[&Key]) -> String {
        format!(
            "FROM sequence_records FORCE INDEX (PRIMARY) WHERE namespace = {} AND (name, kind, period) IN (({}))",
            self.namespace,
            keys.iter().map(|key| address(key)).collect::<Vec<_>>().join("), (")
        )
    }
}

fn address(key: &Key) -> String {
    format!("{}, {}, {}", Hex(key.name()), Hex(key.kind().as_str()), Hex(key.period()))
}

fn fields(Record { owner, base, high, label, .. }: &Record) -> String {
    format!("{owner}, {base}, {high}, {}", Hex(label))
}

/// Text as a literal of its bytes.
pub(super) struct Hex<'a>(pub(super) &'a str);

impl Display for Hex<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("X'")?;
        for byte in self.0.bytes() {
            write!(f, "{byte:02x}")?;
        }
        f.write_char('\'')
    }
}

//! The SQL. Each statement takes its values in the same order in every dialect.

use super::transaction::Dialect;
use crate::tables::{MYSQL_RESTORE_MARK, postgres_restore_mark};

const KEY: &str = "namespace = ? AND name = ? AND kind = ? AND period = ?";
const NEW_ROW: &str = "(namespace, name, kind, period, owner, base, high, label) VALUES (?, ?, ?, ?, ?, ?, ?, ?)";

/// Answers what this connection's last `advance` left in `high`. The row itself would say so only while it is locked.
pub(super) const MYSQL_ADVANCED_TO: &str = "SELECT CAST(LAST_INSERT_ID() AS CHAR) AS answer";

/// A record is answered as `owner base high label`.
pub(super) struct Statements {
    /// Takes the count, the key, the label, and the least and most that `high` may be. Answers the new `high`, which
    /// MySQL gives as the insert id.
    pub(super) advance: String,
    /// The same, where the label must end in the store's restore mark.
    pub(super) advance_unless_restored: String,
    /// Answers that mark.
    pub(super) restore_mark: Option<String>,
    /// Takes the key. It locks nothing.
    pub(super) read: String,
    /// Takes the key and a record. Inserts that if there is none, and locks the row. Answers it, except in MySQL.
    pub(super) claim: String,
    /// For MySQL, where `read` shows the transaction's snapshot: the record as it is now.
    pub(super) read_claimed: Option<String>,
    /// Takes the new record, the key, and the record that must still be there.
    pub(super) write: String,
    /// Answers the version of the tables.
    pub(super) version: String,
    /// Answers the server's clock, in Unix milliseconds.
    pub(super) now: Option<&'static str>,
}

impl Statements {
    /// `schema` is PostgreSQL's, quoted.
    pub(super) fn new(dialect: Dialect, schema: &str) -> Self {
        let (table, record) = match dialect {
            Dialect::Postgres => (format!("{schema}.sequence_records"), "concat_ws(' ', owner, base, high, label)"),
            Dialect::Mysql => {
                ("sequence_records".to_owned(), "CONVERT(CONCAT_WS(' ', owner, base, high, label) USING utf8mb4)")
            }
            // A transaction over attached files is not always atomic.
            Dialect::Sqlite => {
                ("main.sequence_records".to_owned(), "owner || ' ' || base || ' ' || high || ' ' || label")
            }
        };
        // The table goes in last, since a schema's name may hold a question mark.
        let finish = |sql: String| placeholders(dialect, &sql).replace("<table>", &table);
        let marked = format!("{KEY} AND owner = 0 AND label = ? AND high BETWEEN ? AND ?");
        let read = finish(format!("SELECT {record} AS answer FROM <table> WHERE {KEY}"));
        let write = finish(format!(
            "UPDATE <table> SET owner = ?, base = ?, high = ?, label = ? \
             WHERE {KEY} AND owner = ? AND base = ? AND high = ? AND label = ?"
        ));
        let (advance, claim) = match dialect {
            Dialect::Mysql => (
                format!("UPDATE <table> SET high = LAST_INSERT_ID(high + ?) WHERE {marked}"),
                format!("INSERT INTO <table> {NEW_ROW} ON DUPLICATE KEY UPDATE high = high"),
            ),
            Dialect::Postgres | Dialect::Sqlite => (
                format!("UPDATE <table> SET high = high + ? WHERE {marked} RETURNING CAST(high AS text) AS answer"),
                format!(
                    "INSERT INTO <table> AS r {NEW_ROW} ON CONFLICT (namespace, name, kind, period) \
                     DO UPDATE SET high = r.high RETURNING {record} AS answer"
                ),
            ),
        };
        let mark = match dialect {
            Dialect::Postgres => Some(postgres_restore_mark(schema)),
            Dialect::Mysql => Some(MYSQL_RESTORE_MARK.to_owned()),
            Dialect::Sqlite => None,
        };
        let advance_unless_restored = match &mark {
            Some(mark) => finish(advance.replace("label = ?", "label = CONCAT(?, <mark>)")).replace("<mark>", mark),
            None => finish(advance.clone()),
        };
        Self {
            advance: finish(advance),
            advance_unless_restored,
            restore_mark: mark.map(|mark| format!("SELECT {mark} AS answer")),
            claim: finish(claim),
            read_claimed: (dialect == Dialect::Mysql).then(|| format!("{read} FOR UPDATE")),
            read,
            write,
            version: version(dialect, schema),
            now: now(dialect),
        }
    }

    /// Has MariaDB lock our rows as they are now, whatever the transaction's snapshot. Nothing read from that
    /// snapshot decides a number, and the caller's own statements keep their setting.
    pub(super) fn without_snapshot_isolation(mut self) -> Self {
        let locking = [&mut self.advance, &mut self.advance_unless_restored, &mut self.claim, &mut self.write];
        // Under SERIALIZABLE, a plain read locks too.
        for sql in locking.into_iter().chain(&mut self.read_claimed).chain([&mut self.read]) {
            sql.insert_str(0, "/*M! SET STATEMENT innodb_snapshot_isolation = OFF FOR */ ");
        }
        self
    }
}

fn version(dialect: Dialect, schema: &str) -> String {
    match dialect {
        Dialect::Postgres => format!("SELECT coalesce(max(version), 0)::text AS answer FROM {schema}.sequence_schema"),
        Dialect::Mysql => "SELECT CAST(COALESCE(MAX(version), 0) AS CHAR) AS answer FROM sequence_schema".to_owned(),
        // In a file that is not marked as ours, `user_version` is the application's.
        Dialect::Sqlite => "SELECT CAST(CASE application_id WHEN 1397051726 THEN user_version ELSE 1 END AS text) \
                            AS answer FROM pragma_application_id(), pragma_user_version()"
            .to_owned(),
    }
}

fn now(dialect: Dialect) -> Option<&'static str> {
    match dialect {
        Dialect::Postgres => Some("SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint::text AS answer"),
        Dialect::Mysql => {
            Some("SELECT CAST(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000 AS CHAR) AS answer")
        }
        Dialect::Sqlite => None,
    }
}

/// Numbers each `?` where the dialect wants that.
pub(super) fn placeholders(dialect: Dialect, sql: &str) -> String {
    if dialect != Dialect::Postgres {
        return sql.to_owned();
    }
    let numbered = |(place, text)| if place == 0 { String::from(text) } else { format!("${place}{text}") };
    sql.split('?').enumerate().map(numbered).collect()
}

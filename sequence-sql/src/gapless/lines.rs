//! The journal's table, reached through a transaction: the caller's own, or the journal's.

use std::collections::BTreeMap;

use sequence_core::__private::{Line, Request, Select};
use sequence_core::journal::Event;

use super::error::Error;
use super::statements::placeholders;
use super::transaction::Value::{self, Integer, Text};
use super::transaction::{Dialect, Transaction};
use crate::common::error;

/// The version of the table that this release reads and writes.
const VERSION: i64 = 1;
/// As a row is answered, with tabs between them. Only the last may hold a tab.
const COLUMNS: &str = "event, name, kind, period, first_number, id, last_number, part, at_millis, request_id, detail, \
                       serials, actor, reason";
/// Rows in one statement. Full ones fit in the packet of a default MySQL.
const ROWS: usize = 256;

type Result<T, E> = std::result::Result<T, Error<E>>;

pub(crate) struct Lines<'a, T> {
    pub(crate) transaction: &'a mut T,
    /// PostgreSQL's, quoted.
    pub(crate) schema: &'a str,
    pub(crate) namespace: &'a str,
}

impl<T: Transaction> Lines<'_, T> {
    /// Whether the table is there and whole. A newer one is refused.
    pub(crate) async fn is_ready(&mut self) -> Result<bool, T::Error> {
        if !self.has_table("sequence_journal_schema").await? {
            return Ok(false);
        }
        let version = self.query("SELECT <answer version> FROM <schema>sequence_journal_schema", &[]).await?;
        match version.iter().map(|version| version.parse().unwrap_or(i64::MAX)).max() {
            Some(found) if found > VERSION => {
                Err(error!(Config, "the journal has version {found}, and this release reads {VERSION}; upgrade it")
                    .into())
            }
            found => Ok(found.is_some()),
        }
    }

    /// The id of the store whose records are in this database.
    pub(crate) async fn store_id(&mut self) -> Result<Option<i64>, T::Error> {
        if !self.has_table("sequence_records").await? {
            return Ok(None);
        }
        let sql = "SELECT <answer owner> FROM <schema>sequence_records \
                   WHERE namespace = ? AND name = 'store' AND kind = 'meta' AND period = ''";
        Ok(self.query(sql, &[Text(self.namespace)]).await?.pop().and_then(|id| id.parse().ok()))
    }

    /// It asks the catalogue, since a statement that fails would end a PostgreSQL transaction.
    async fn has_table(&mut self, name: &str) -> Result<bool, T::Error> {
        let schema = unquoted(self.schema);
        let (tables, values) = match self.transaction.dialect() {
            Dialect::Postgres => ("pg_tables WHERE tablename = ? AND schemaname = ?", vec![Text(name), Text(&schema)]),
            Dialect::Mysql => {
                ("information_schema.tables WHERE table_name = ? AND table_schema = DATABASE()", vec![Text(name)])
            }
            Dialect::Sqlite => ("main.sqlite_schema WHERE name = ?", vec![Text(name)]),
        };
        Ok(!self.query(&format!("SELECT <answer 1> FROM {tables}"), &values).await?.is_empty())
    }

    /// The lines of these requests' ids. With `is_current`, MySQL reads past the transaction's snapshot.
    pub(crate) async fn find(&mut self, requests: &[&Request], is_current: bool) -> Result<Vec<Line>, T::Error> {
        let mut ids = BTreeMap::<_, Vec<_>>::new();
        requests.iter().for_each(|it| ids.entry((&it.name, it.kind.as_str())).or_default().push(Text(&it.id)));
        let (mut selects, mut values) = (Vec::new(), Vec::new());
        for ((name, kind), ids) in ids {
            selects.push(format!(
                "SELECT <line> FROM <schema>sequence_journal \
                 WHERE namespace = ? AND name = ? AND kind = ? AND request_id IN ({})",
                vec!["?"; ids.len()].join(", ")
            ));
            values.extend([Text(self.namespace), Text(name), Text(kind)].into_iter().chain(ids));
        }
        let lock = if is_current && self.transaction.dialect() == Dialect::Mysql { " LOCK IN SHARE MODE" } else { "" };
        self.lines(&(selects.join(" UNION ALL ") + lock), &values).await
    }

    pub(crate) async fn select(&mut self, select: &Select, limit: usize) -> Result<Vec<Line>, T::Error> {
        const COUNTER: &str = "name = ? AND kind = ? AND period = ?";
        let (Select::After(line) | Select::UpTo(line) | Select::AllAfter(line)) = select;
        let key = [Text(&line.name), Text(&line.kind), Text(&line.period), Integer(line.first), Integer(line.id)];
        let [name, kind, period, first, id] = key;
        let (condition, values) = match select {
            Select::After(_) => (
                format!("{COUNTER} AND first_number >= ? AND (first_number > ? OR id > ?) ORDER BY first_number, id"),
                vec![name, kind, period, first, first, id],
            ),
            Select::UpTo(_) => {
                (format!("{COUNTER} AND first_number <= ? ORDER BY first_number DESC, id DESC"), key[..4].to_vec())
            }
            // Its index serves no comparison of whole rows.
            Select::AllAfter(_) if self.transaction.dialect() == Dialect::Mysql => (
                "(name > ? OR name = ? AND (kind > ? OR kind = ? AND (period > ? OR period = ? AND \
                 (first_number > ? OR first_number = ? AND id > ?)))) ORDER BY name, kind, period, first_number, id"
                    .to_owned(),
                vec![name, name, kind, kind, period, period, first, first, id],
            ),
            Select::AllAfter(_) => (
                "(name, kind, period, first_number, id) > (?, ?, ?, ?, ?) ORDER BY name, kind, period, first_number, id"
                    .to_owned(),
                key.to_vec(),
            ),
        };
        let sql = format!(
            "SELECT <line> FROM <schema>sequence_journal WHERE event = ? AND namespace = ? AND {condition} LIMIT {limit}"
        );
        self.lines(&sql, &[vec![Text(line.event.as_str()), Text(self.namespace)], values].concat()).await
    }

    /// The issued lines that may share a number with one of these. A counter that has gone back gives such numbers.
    async fn around(&mut self, lines: &[&Line]) -> Result<Vec<Line>, T::Error> {
        const COUNTER: &str = "FROM <schema>sequence_journal \
                               WHERE event = 'issued' AND namespace = ? AND name = ? AND kind = ? AND period = ?";
        let mut ranges = BTreeMap::new();
        for line in lines.iter().filter(|line| is_counted(line)) {
            let range =
                ranges.entry([self.namespace, &line.name, &line.kind, &line.period]).or_insert((line.first, line.last));
            *range = (line.first.min(range.0), line.last.max(range.1));
        }
        if ranges.is_empty() {
            return Ok(Vec::new());
        }
        // No MAX, for which a planner that lacks statistics reads every line of the counter.
        let select = format!(
            "SELECT * FROM (SELECT <line> {COUNTER} AND first_number BETWEEN ? AND ? UNION ALL SELECT * FROM \
             (SELECT <line> {COUNTER} AND first_number < ? ORDER BY first_number DESC LIMIT 1) AS lower_one) AS near"
        );
        let values = |(counter, (first, last)): (&[_; 4], &(i64, i64))| {
            [&counter.map(Text)[..], &[Integer(*first), Integer(*last)], &counter.map(Text), &[Integer(*first)]]
                .concat()
        };
        self.lines(&vec![select; ranges.len()].join(" UNION ALL "), &Vec::from_iter(ranges.iter().flat_map(values)))
            .await
    }

    /// Adds the lines whose keys, request ids and numbers are free, and answers how many those were.
    pub(crate) async fn add(&mut self, lines: &[&Line]) -> Result<usize, T::Error> {
        let (insert, or_nothing) = match self.transaction.dialect() {
            Dialect::Mysql => ("INSERT IGNORE", ""),
            Dialect::Postgres | Dialect::Sqlite => ("INSERT", "ON CONFLICT DO NOTHING"),
        };
        let mut added = 0;
        for lines in lines.chunks(ROWS) {
            let issued = self.around(lines).await?;
            let lines = Vec::from_iter(lines.iter().filter(|line| !issued.iter().any(|other| overlap(line, other))));
            if lines.is_empty() {
                continue;
            }
            let serials = Vec::from_iter(lines.iter().map(|line| serde_json::json!(line.serials).to_string()));
            let (mut rows, mut values) = (Vec::new(), Vec::new());
            for (line, serials) in lines.iter().zip(&serials) {
                let request_id = if line.request_id.is_some() { "?" } else { "NULL" };
                rows.push(format!("(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {request_id}, ?, ?, ?, ?)"));
                values.extend([self.namespace, line.event.as_str(), &line.name, &line.kind, &line.period].map(Text));
                values.extend([line.first, line.id, line.last, line.part, line.at].map(Integer));
                values.extend(line.request_id.as_deref().map(Text));
                values.extend([&line.detail, serials, &line.actor, &line.reason].map(|text| Text(text)));
            }
            let rows = rows.join(", ");
            let sql =
                format!("{insert} INTO <schema>sequence_journal (namespace, {COLUMNS}) VALUES {rows} {or_nothing}");
            added += self.execute(&sql, &values).await? as usize;
        }
        Ok(added)
    }

    /// See [`Table::delete`](sequence_core::__private::Table::delete).
    pub(crate) async fn delete(&mut self, lines: &[Line]) -> Result<(), T::Error> {
        for alike in lines.chunk_by(|one, other| (&one.name, &one.kind) == (&other.name, &other.kind)) {
            let mut periods = Vec::from_iter(alike.iter().map(|line| Text(&line.period)));
            periods.dedup();
            let sql = format!(
                "DELETE FROM <schema>sequence_journal WHERE event = ? AND namespace = ? AND name = ? AND kind = ? \
                 AND period IN ({}) AND (period < ? OR first_number < ? OR first_number = ? AND id <= ?)",
                vec!["?"; periods.len()].join(", ")
            );
            let Line { event, name, kind, period, first, id, .. } = &alike[alike.len() - 1];
            let counter = [event.as_str(), self.namespace, name, kind].map(Text).to_vec();
            self.execute(
                &sql,
                &[counter, periods, vec![Text(period), Integer(*first), Integer(*first), Integer(*id)]].concat(),
            )
            .await?;
        }
        Ok(())
    }

    /// Makes the transaction write, so that its commit waits until all that it has read is durable.
    pub(crate) async fn confirm(&mut self) -> Result<(), T::Error> {
        match self.execute("UPDATE <schema>sequence_journal_schema SET confirmed = 1 - confirmed", &[]).await? {
            0 => Err(error!(Config, "sequence_journal_schema has lost its row; run `sequence init`").into()),
            _ => Ok(()),
        }
    }

    async fn lines(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<Line>, T::Error> {
        let unreadable = || error!(Unexpected, "the journal's table is not as sequence made it; restore it").into();
        self.query(sql, values).await?.iter().map(|answer| line(answer).ok_or_else(unreadable)).collect()
    }

    async fn query(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<String>, T::Error> {
        let sql = self.in_dialect(sql);
        self.transaction.query_answers(&sql, values).await.map_err(Error::Driver)
    }

    pub(super) async fn execute(&mut self, sql: &str, values: &[Value<'_>]) -> Result<u64, T::Error> {
        let sql = self.in_dialect(sql);
        Ok(self.transaction.execute_statement(&sql, values).await.map_err(Error::Driver)?.rows)
    }

    /// Fills in `<line>`, `<answer N>` for a number as text, and `<schema>`.
    fn in_dialect(&self, sql: &str) -> String {
        let (dialect, columns) = (self.transaction.dialect(), COLUMNS.replace("request_id", "COALESCE(request_id,'')"));
        let (line, text, schema) = match dialect {
            Dialect::Postgres => (format!("concat_ws(chr(9), {columns})"), "text", format!("{}.", self.schema)),
            Dialect::Mysql => (format!("CONVERT(CONCAT_WS(X'09', {columns}) USING utf8mb4)"), "CHAR", String::new()),
            Dialect::Sqlite => (columns.replace(", ", " || char(9) || "), "text", "main.".to_owned()),
        };
        let sql = match sql.strip_prefix("SELECT <answer ").and_then(|rest| rest.split_once('>')) {
            Some((number, rest)) => format!("SELECT CAST({number} AS {text}) AS answer{rest}"),
            None => sql.replace("<line>", &format!("{line} AS answer")),
        };
        // The schema goes in last, since its name may hold a question mark.
        placeholders(dialect, &sql).replace("<schema>", &schema)
    }
}

/// Whether it was issued from a counter, whose numbers are in a row and given once.
fn is_counted(line: &Line) -> bool {
    line.event == Event::Issued && line.id == 0
}

fn overlap(one: &Line, other: &Line) -> bool {
    (one.first <= other.last && other.first <= one.last && is_counted(one) && is_counted(other))
        && (&one.name, &one.kind, &one.period) == (&other.name, &other.kind, &other.period)
}

fn unquoted(schema: &str) -> String {
    schema[1..schema.len() - 1].replace("\"\"", "\"")
}

fn line(answer: &str) -> Option<Line> {
    let columns: [&str; 14] = Vec::from_iter(answer.splitn(14, '\t')).try_into().ok()?;
    let [event, name, kind, period, first, id, last, part, at, request_id, detail, serials, actor, reason] = columns;
    Some(Line {
        event: serde_json::from_value::<Event>(event.into()).ok()?,
        name: name.into(),
        kind: kind.into(),
        period: period.into(),
        first: first.parse().ok()?,
        id: id.parse().ok()?,
        last: last.parse().ok()?,
        request_id: (!request_id.is_empty()).then(|| request_id.into()),
        part: part.parse().ok()?,
        detail: detail.into(),
        serials: serde_json::from_str(serials).ok()?,
        at: at.parse().ok()?,
        actor: actor.into(),
        reason: reason.into(),
    })
}

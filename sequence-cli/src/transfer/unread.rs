//! Columns that are not read may still change what a line means. This finds those that seem to.

use rusqlite::{Connection, OptionalExtension};
use sequence_core::__private::Row;

use super::scratch::{no_room, scratch};
use crate::failure::Failure;

/// Were a column with one of these in its header passed over, all its periods would be taken for the current one.
const PERIOD_PARTS: [&str; 5] = ["year", "quarter", "month", "week", "period"];
/// These count only as whole words, since "updated" holds one.
const PERIOD_WORDS: [&str; 4] = ["day", "hour", "fy", "date"];
/// A header that starts with one of these words asks a question, as `use_date_range` does.
const QUESTIONS: [&str; 3] = ["use", "is", "has"];
const NOES: [&str; 8] = ["", "0", "f", "false", "n", "no", "null", "\\n"];
/// Stands between a line's cells.
pub(super) const SEPARATOR: &str = "\0";

pub(super) fn holds_periods(header: &str) -> bool {
    is_about_periods(header) && !is_a_question(header)
}

fn is_about_periods(header: &str) -> bool {
    PERIOD_PARTS.iter().any(|part| header.contains(part)) || words(header).any(|word| PERIOD_WORDS.contains(&word))
}

fn is_a_question(header: &str) -> bool {
    words(header).next().is_some_and(|word| QUESTIONS.contains(&word))
}

fn words(header: &str) -> impl Iterator<Item = &str> {
    header.split(|c: char| !c.is_alphabetic())
}

/// Remembers the unread cells of each counter's first line.
pub(super) struct Unread {
    headers: Vec<String>,
    first_lines: Connection,
}

impl Unread {
    pub(super) fn under(columns: &[(usize, String)]) -> Result<Self, Failure> {
        let schema = "CREATE TABLE lines (name, kind, period, line, cells, PRIMARY KEY (name, kind, period))";
        Ok(Self { headers: columns.iter().map(|(_, header)| header.clone()).collect(), first_lines: scratch(schema)? })
    }

    /// Why the line, which raises `period`, may not mean what it is taken for.
    pub(super) fn caution(&self, line: u64, row: &Row, period: &str, cells: &str) -> Result<Option<String>, Failure> {
        let (Row::Raise { target, period: named, .. }, false) = (row, self.headers.is_empty()) else { return Ok(None) };
        let (name, ours) = (&target.name, || self.headers.iter().zip(cells.split(SEPARATOR)));
        let mut cautions = Vec::new();
        if let Some((first, theirs)) =
            self.first_line([name, target.kind.as_str(), period], line, cells).map_err(no_room)?
        {
            let differing = ours().zip(theirs.split(SEPARATOR)).filter(|((_, ours), theirs)| ours != theirs);
            let columns = Vec::from_iter(differing.map(|((header, _), _)| format!("`{header}`"))).join(", ");
            cautions.extend((!columns.is_empty()).then(|| {
                format!(
                    "{name:?} is in line {first} too, with another {columns}; both lines raise one counter, and the \
                     higher stands; if they are two counters, give each a name of its own"
                )
            }));
        }
        let is_yes = |cell: &str| !NOES.iter().any(|no| cell.eq_ignore_ascii_case(no));
        if named.is_none()
            && target.date.is_none()
            && let Some((header, _)) =
                ours().find(|(it, cell)| is_a_question(it) && is_about_periods(it) && is_yes(cell))
        {
            cautions.push(format!(
                "{name:?} has `{header}` set, so the old system may keep its numbers by period, in another table; \
                 import those too, with a `period` or `date`"
            ));
        }
        Ok((!cautions.is_empty()).then(|| cautions.join(". Also, ")))
    }

    /// An earlier line of the counter, and its cells. If there is none, this one is remembered.
    fn first_line(&self, counter: [&str; 3], line: u64, cells: &str) -> rusqlite::Result<Option<(i64, String)>> {
        let [name, kind, period] = counter;
        let mut insert = self.first_lines.prepare_cached("INSERT OR IGNORE INTO lines VALUES (?, ?, ?, ?, ?)")?;
        if insert.execute((name, kind, period, line as i64, cells))? == 1 {
            return Ok(None);
        }
        let select = "SELECT line, cells FROM lines WHERE name = ? AND kind = ? AND period = ?";
        self.first_lines.prepare_cached(select)?.query_row(counter, |first| first.try_into()).optional()
    }
}

//! The file to import, with all that is needed to read any one of its lines.

use clap::ValueEnum;
use rusqlite::Connection;

use super::columns::{Chosen, Column};
use super::date::Order;
use super::spool::Spool;
use super::table::Table;
use crate::args::Import;
use crate::failure::Failure;
use crate::output::note;

pub(super) struct Source {
    pub(super) spool: Spool,
    pub(super) columns: Chosen,
    /// What `--kind` says, for the lines that give none; else empty.
    pub(super) kind: String,
    pub(super) order_of_periods: Order,
    pub(super) order_of_dates: Order,
}

impl Source {
    /// Reads the whole file once, for what only a whole column can tell, and says how the file will be read.
    pub(super) fn of(what: &Import) -> Result<Self, Failure> {
        let columns = Chosen::of(&what.column)?;
        let kind = what.kind.and_then(|kind| kind.to_possible_value()).map(|kind| kind.get_name().to_owned());
        let (mut order_of_periods, mut order_of_dates, mut lacks_kind) = (Order::default(), Order::default(), false);
        let spool = Spool::of(&what.file)?;
        let source = Self { spool, columns, kind: kind.unwrap_or_default(), order_of_periods, order_of_dates };
        let mut table = Table::open(&source)?;
        if !table.unread.is_empty() {
            let headers = Vec::from_iter(table.unread.iter().map(|(_, header)| header.as_str()));
            note(format_args!("note: these columns are not read: {}", headers.join(", ")));
        }
        // The check reports what is wrong.
        while let Ok(Some(line)) = table.advance() {
            let cell = |column| table.cell(column).map_or("", str::trim);
            order_of_periods.learn(cell(Column::Period), line);
            order_of_dates.learn(cell(Column::Date), line);
            lacks_kind |= cell(Column::Kind).is_empty();
        }
        if lacks_kind {
            note(
                "note: a line with no kind raises the `serial` counter, which `generate` draws from; for the counter \
                 of `next`, pass --kind value or --kind daily",
            );
        }
        Ok(Self { order_of_periods, order_of_dates, ..source })
    }
}

/// A private database in the temporary folder, for what must be remembered of a file of any size.
pub(super) fn scratch(schema: &str) -> Result<Connection, Failure> {
    let database = Connection::open("").map_err(no_room)?;
    database.execute_batch(&format!("PRAGMA journal_mode = OFF; {schema}; BEGIN")).map_err(no_room)?;
    Ok(database)
}

pub(super) fn no_room(cause: rusqlite::Error) -> Failure {
    Failure::Failed(format!("can't keep notes on the file: {cause}; set TMPDIR to a folder with room"))
}

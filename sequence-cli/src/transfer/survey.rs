//! Reads the whole file once, for what only a whole column can tell, and says how the file will be read.

use clap::ValueEnum;

use super::columns::{Chosen, Column};
use super::date::Order;
use super::source::Source;
use super::spool::Spool;
use super::table::Table;
use crate::args::Import;
use crate::failure::Failure;
use crate::output::note;

pub(super) fn survey(what: &Import) -> Result<Source, Failure> {
    let columns = Chosen::of(&what.column)?;
    let kind = what.kind.and_then(|kind| kind.to_possible_value()).map(|kind| kind.get_name().to_owned());
    let (mut order_of_periods, mut order_of_dates, mut lacks_kind) = (Order::default(), Order::default(), false);
    let spool = Spool::of(&what.file)?;
    let source = Source { spool, columns, kind: kind.unwrap_or_default(), order_of_periods, order_of_dates };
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
    Ok(Source { order_of_periods, order_of_dates, ..source })
}

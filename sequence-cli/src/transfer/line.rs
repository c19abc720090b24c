//! What one line of an import means.

use sequence_core::__private::{self, Exported, Row};
use sequence_core::Target;
use sequence_core::store::{Key, Kind};

use super::cell;
use super::columns::{Column, Fault};
use super::stored::{self, Cells, FIRST_KIND, JOURNAL_KIND, LAST_KIND, VERSION};
use super::table::Table;
use crate::output::from_text;

pub(super) enum Line {
    Row(Row),
    Journal(Box<__private::Line>),
    /// An export begins.
    First(Exported),
    /// An export of this later version begins, so no other line can be trusted to mean what it seems.
    Newer(i64),
    Last,
}

pub(super) fn read(table: &Table<'_>) -> Result<Line, Fault> {
    let cell = |column| table.cell(column).map(str::trim);
    let kind = cell(Column::Kind)?.to_ascii_lowercase();
    if let Some(version) = cell(Column::Last)?.parse().ok().filter(|version| kind == FIRST_KIND && *version > VERSION) {
        return Ok(Line::Newer(version));
    }
    table.check_shape()?;
    if !cell(Column::Checksum)?.is_empty() {
        return exported(table, &kind);
    }
    let name = cell::name(from_text(cell(Column::Name)?)).map_err(|why| Column::Name.fault(why))?;
    let mut target = match kind.as_str() {
        "" | "serial" => Target::serial(name),
        "value" => Target::value(name),
        "daily" => Target::daily_value(name),
        _ if Kind::parse(&kind).is_some() || [FIRST_KIND, JOURNAL_KIND, LAST_KIND].contains(&&*kind) => {
            return Err(Column::Kind.fault("this line of an export has lost its checksum; import the file as it was"));
        }
        _ => return Err(Column::Kind.fault(format_args!("{kind:?} is no kind; write serial, value or daily"))),
    };
    if !cell(Column::Record)?.is_empty() {
        return Err(Column::Record.fault("the counter was blocked; to open it at this number, empty this cell too"));
    }
    let number = table.last()?;
    let mut period = None;
    match cell(Column::Period)? {
        "" => {
            let date = Some(cell(Column::Date)?).filter(|date| !date.is_empty());
            target.date = date
                .map(|date| cell::date(date, table.source.order_of_dates))
                .transpose()
                .map_err(|why| Column::Date.fault(why))?;
        }
        named => {
            period = Some(cell::period(named, table.source.order_of_periods).map_err(|why| Column::Period.fault(why))?)
        }
    }
    Ok(Line::Row(Row::Raise { target, period, number, exported_rule: None }))
}

fn exported(table: &Table<'_>, kind: &str) -> Result<Line, Fault> {
    let (name, rest) = (table.cell(Column::Name)?, table.cell(Column::Record)?);
    let (period, last) = (table.cell(Column::Period)?.trim(), table.cell(Column::Last)?.trim());
    let checksum = table.cell(Column::Checksum)?.trim();
    // Spaces may be part of a name, or padding. The checksum tells which.
    let mut readings =
        [(name, rest), (name.trim(), rest.trim())].into_iter().map(|(name, rest)| (from_text(name), rest));
    let Some((name, rest)) =
        readings.find(|(name, rest)| Cells([kind, name, period, last, rest]).checksum() == checksum)
    else {
        return Err(Column::Checksum.fault(format_args!(
            "the line has changed since it was exported, and now says {name:?}, {period:?}, {last:?}; a spreadsheet does \
             that to names, periods and long numbers; import the file as it was, or empty this cell if you meant it"
        )));
    };
    Ok(match kind {
        FIRST_KIND => Line::First(stored::read_exported(rest).ok_or_else(|| Column::Record.fault("it can't be read"))?),
        LAST_KIND => Line::Last,
        JOURNAL_KIND => {
            Line::Journal(serde_json::from_str(rest).map_err(|_| Column::Record.fault("it can't be read"))?)
        }
        _ => {
            let kind =
                Kind::parse(kind).ok_or_else(|| Column::Kind.fault("a newer release wrote it; upgrade this one"))?;
            let record = stored::read_record(last, rest).ok_or_else(|| Column::Record.fault("it can't be read"))?;
            Line::Row(Row::Copy(Key::new(kind, name, period), record))
        }
    })
}

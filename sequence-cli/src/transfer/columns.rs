//! Which of a file's columns holds which field: the one with the field's name, or the one that `--column` gives it.

use std::fmt::Display;

use crate::failure::Failure;

/// The fields that `--column` takes. `next` is read as `last`, less one.
const FIELDS: [(&str, Column); 6] = [
    ("name", Column::Name),
    ("last", Column::Last),
    (NEXT, Column::Last),
    ("kind", Column::Kind),
    ("period", Column::Period),
    ("date", Column::Date),
];
const NEXT: &str = "next";

/// The columns that are read. The last two are an exported file's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Column {
    Kind,
    Name,
    Period,
    Date,
    Last,
    Record,
    Checksum,
}

/// What is wrong with a line, and in which cell.
pub(super) struct Fault {
    pub(super) column: Option<Column>,
    pub(super) message: String,
}

impl Column {
    const ALL: [Column; 7] =
        [Self::Kind, Self::Name, Self::Period, Self::Date, Self::Last, Self::Record, Self::Checksum];

    pub(super) fn name(self) -> &'static str {
        ["kind", "name", "period", "date", "last", "record", "checksum"][self as usize]
    }

    pub(super) fn fault(self, message: impl Display) -> Fault {
        Fault { column: Some(self), message: message.to_string() }
    }
}

/// What `--column` says.
#[derive(Default)]
pub(super) struct Chosen {
    /// By [`Column`], in lower case. An empty header says that the file has no such column.
    headers: [Option<String>; 7],
    is_next: bool,
}

/// Where a header has each field.
pub(super) struct Places {
    places: [Option<usize>; 7],
    /// Whether the number's column holds the next number to issue, and not the last.
    pub(super) is_next: bool,
}

impl Chosen {
    pub(super) fn of(flags: &[String]) -> Result<Self, Failure> {
        let mut chosen = Self::default();
        for flag in flags {
            let refuse = |why: &str| Failure::Usage(format!("--column {flag}: {why}"));
            let ((field, column), header) = flag
                .split_once('=')
                .and_then(|(field, header)| {
                    Some((FIELDS.into_iter().find(|(known, _)| field.trim().eq_ignore_ascii_case(known))?, header))
                })
                .ok_or_else(|| refuse("write FIELD=HEADER, where FIELD is name, last, next, kind, period or date"))?;
            let header = header.trim().to_lowercase();
            if header.is_empty() && [Column::Name, Column::Last].contains(&column) {
                return Err(refuse("give the column's header after the `=`"));
            }
            if !header.is_empty() && chosen.claims(&header) {
                return Err(refuse("that column is given to two fields"));
            }
            if chosen.headers[column as usize].replace(header).is_some() {
                return Err(refuse("give each field once, and only one of last and next"));
            }
            chosen.is_next |= field == NEXT;
        }
        Ok(chosen)
    }

    pub(super) fn has(&self, column: Column) -> bool {
        self.headers[column as usize].is_some()
    }

    fn claims(&self, header: &str) -> bool {
        self.headers.iter().flatten().any(|chosen| chosen == header)
    }

    /// The header under which `column` is looked for.
    pub(super) fn header(&self, column: Column) -> &str {
        self.headers[column as usize].as_deref().unwrap_or(column.name())
    }

    /// `None` unless `cells`, which are in lower case, are a header with both a name and a number.
    pub(super) fn find(&self, cells: &[String]) -> Option<Result<Places, String>> {
        let place = |header: &str| cells.iter().position(|cell| cell == header && !cell.is_empty());
        let unclaimed = |header: &str| place(header).filter(|_| !self.claims(header));
        let places = Column::ALL.map(|it| if self.has(it) { place(self.header(it)) } else { unclaimed(it.name()) });
        let mut found = Places { places, is_next: self.is_next };
        if found.of(Column::Last).is_none() && !self.has(Column::Last) {
            (found.places[Column::Last as usize], found.is_next) = (unclaimed(NEXT), true);
        }
        found.of(Column::Name).and(found.of(Column::Last))?;
        for column in Column::ALL {
            let header = found.of(column).map_or(self.header(column), |at| &cells[at]);
            match found.of(column) {
                Some(at) if cells[at + 1..].iter().any(|cell| cell == header) => {
                    return Some(Err(format!("two columns are called `{header}`; rename one")));
                }
                None if self.has(column) && !header.is_empty() => {
                    return Some(Err(format!("--column names `{header}`, but the header has no such column")));
                }
                _ => {}
            }
        }
        if found.of(Column::Record).and(found.of(Column::Checksum)).is_none() {
            found.places[Column::Record as usize..].fill(None);
        }
        Some(Ok(found))
    }
}

impl Places {
    pub(super) fn of(&self, column: Column) -> Option<usize> {
        self.places[column as usize]
    }

    pub(super) fn is_read(&self, place: usize) -> bool {
        self.places.contains(&Some(place))
    }
}

//! Finds the header among a file's first lines, and gives the cells below it by column.

use super::columns::{Chosen, Column, Fault, Places};
use super::rows::Rows;
use super::source::Source;
use super::{cell, unread};
use crate::failure::Failure;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows of title may stand above the header.
const MAX_TITLE: usize = 100;

pub(super) struct Table<'a> {
    pub(super) source: &'a Source,
    rows: Rows<'a>,
    places: Places,
    width: usize,
    /// The places and headers of the columns that are not read.
    pub(super) unread: Vec<(usize, String)>,
    /// Whether a row so far has had fewer cells than the header.
    has_short_row: bool,
    /// The first line whose number may go on in a column that is not read.
    split_number: Option<u64>,
}

impl<'a> Table<'a> {
    pub(super) fn open(source: &'a Source) -> Result<Self, Failure> {
        let mut first_failure = None;
        for delimiter in DELIMITERS {
            let mut rows = Rows::new(&source.spool, delimiter)?;
            match find_header(&mut rows, &source.columns) {
                Ok(Some(Header { cells, places, titles })) => {
                    return Self::under(source, cells, places, rows)?.without(&titles);
                }
                Ok(None) => {}
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
        Err(first_failure.unwrap_or_else(|| {
            let [name, last] = [Column::Name, Column::Last].map(|column| source.columns.header(column));
            Failure::Usage(format!(
                "the file has no header with the columns `{name}` and `{last}`; it must be CSV; if its columns have \
                 other headers, pass --column name=HEADER, and --column last=HEADER or --column next=HEADER"
            ))
        }))
    }

    fn under(source: &'a Source, header: Vec<String>, places: Places, rows: Rows<'a>) -> Result<Self, Failure> {
        let width = header.len();
        let unread = Vec::from_iter(
            header.into_iter().enumerate().filter(|(at, cell)| !cell.is_empty() && !places.is_read(*at)),
        );
        if ![Column::Period, Column::Date].into_iter().any(|it| places.of(it).is_some() || source.columns.has(it))
            && let Some((_, header)) = unread.iter().find(|(_, header)| unread::holds_periods(header))
        {
            return Err(Failure::Usage(format!(
                "line {}: the column `{header}` is not read, so every number would go to the current period; call it \
                 `period` or `date`, or name it with --column; if the current period is right, pass --column period=",
                rows.line
            )));
        }
        Ok(Self { source, rows, places, width, unread, has_short_row: false, split_number: None })
    }

    /// Refuses to pass over a title that is a counter's row, as when the header was sorted in among them.
    fn without(self, titles: &[Title]) -> Result<Self, Failure> {
        for (line, cells) in titles {
            let cell = |column: Column| self.places.of(column).and_then(|at| cells.get(at));
            if cell(Column::Name).is_some_and(|name| !name.is_empty())
                && cell(Column::Last).is_some_and(|last| cell::is_like_a_number(last))
            {
                return Err(Failure::Usage(format!(
                    "line {line} looks like a counter, but stands above the header in line {}; move the header to the \
                     top, or remove the line if it is a title",
                    self.rows.line
                )));
            }
        }
        Ok(self)
    }

    /// Whether it has the columns of an exported file.
    pub(super) fn is_exported(&self) -> bool {
        self.places.of(Column::Checksum).is_some()
    }

    /// Moves on to the next row that is not empty, and answers the line on which it begins.
    pub(super) fn advance(&mut self) -> Result<Option<u64>, Failure> {
        while self.rows.advance()? {
            if self.rows.cells.iter().any(|cell| !cell.trim_ascii().is_empty()) {
                self.check_split_number()?;
                return Ok(Some(self.rows.line));
            }
        }
        Ok(None)
    }

    /// Where rows leave their last cells out, the header's width can't tell `1,200` from 1 and a note.
    fn check_split_number(&mut self) -> Result<(), Failure> {
        let next = self.places.of(Column::Last).map_or(0, |at| at + 1);
        self.has_short_row |= self.rows.cells.len() < self.width;
        let may_go_on =
            self.rows.delimiter == b',' && matches!((self.digits_at(0), self.digits_at(1)), (Some(1..=3), Some(3)));
        if self.rows.cells.len() <= self.width && !self.places.is_read(next) && may_go_on {
            self.split_number.get_or_insert(self.rows.line);
        }
        match self.split_number.filter(|_| self.has_short_row) {
            Some(line) => Err(Failure::Usage(format!(
                "line {line}: the number may go on in the next cell, as in 1,200, since the rows differ in length; \
                 write plain digits, and give every row all its cells"
            ))),
            None => Ok(()),
        }
    }

    /// How many digits the cell `offset` places after the number has, if it has nothing else.
    fn digits_at(&self, offset: usize) -> Option<usize> {
        let cell = self.rows.cells.get(self.places.of(Column::Last)? + offset)?.trim_ascii();
        cell.iter().all(u8::is_ascii_digit).then_some(cell.len())
    }

    /// Empty if the file or the row lacks it, but for a kind that `--kind` gives.
    pub(super) fn cell(&self, column: Column) -> Result<&str, Fault> {
        let bytes = self.places.of(column).and_then(|at| self.rows.cells.get(at)).unwrap_or_default();
        if column == Column::Kind && bytes.trim_ascii().is_empty() {
            return Ok(&self.source.kind);
        }
        str::from_utf8(bytes).map_err(|_| {
            column.fault(format_args!("{:?} is not UTF-8; save the file as CSV UTF-8", String::from_utf8_lossy(bytes)))
        })
    }

    /// The last number issued. Before a next number of 0 there is none, and a counter can stand no lower than 0.
    pub(super) fn last(&self) -> Result<i64, Fault> {
        let number = cell::number(self.cell(Column::Last)?.trim()).map_err(|why| Column::Last.fault(why))?;
        Ok((number - i64::from(self.places.is_next)).max(0))
    }

    /// The row's cells in the columns that are not read.
    pub(super) fn unread_cells(&self) -> String {
        let cell = |at| String::from_utf8_lossy(self.rows.cells.get(at).unwrap_or_default().trim_ascii());
        Vec::from_iter(self.unread.iter().map(|(at, _)| cell(*at))).join(unread::SEPARATOR)
    }

    /// Refuses a row whose cells may have slipped, or that may have swallowed the rows below it.
    pub(super) fn check_shape(&self) -> Result<(), Fault> {
        let (cells, delimiter) = (&self.rows.cells, self.rows.delimiter);
        let refuse = |message: String| Err(Fault { column: None, message });
        let is_like_a_row = |line: &[u8]| line.iter().filter(|byte| **byte == delimiter).count() + 1 >= self.needed();
        if cells.as_slice().contains(&b'\n')
            && cells.iter().any(|cell| cell.split(|byte| *byte == b'\n').skip(1).any(is_like_a_row))
        {
            return refuse("a quoted cell runs on into what looks like another row; close or remove the quote".into());
        }
        if cells.len() > self.width
            && (self.digits_at(1) == Some(3) || cells.iter().skip(self.width).any(|cell| !cell.trim_ascii().is_empty()))
        {
            let (found, width, delimiter) = (cells.len(), self.width, char::from(delimiter));
            return refuse(format!(
                "it has {found} cells, and the header {width}; a name or number with {delimiter:?} in it needs quotes"
            ));
        }
        Ok(())
    }

    /// How many cells a row needs to reach both its name and its number.
    fn needed(&self) -> usize {
        self.places.of(Column::Name).max(self.places.of(Column::Last)).map_or(0, |at| at + 1)
    }
}

/// A row above the header, by its line.
type Title = (u64, Vec<String>);

struct Header {
    /// In lower case.
    cells: Vec<String>,
    places: Places,
    titles: Vec<Title>,
}

fn find_header(rows: &mut Rows<'_>, columns: &Chosen) -> Result<Option<Header>, Failure> {
    let mut titles = Vec::new();
    while titles.len() <= MAX_TITLE && rows.advance()? {
        let cells = Vec::from_iter(rows.cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_lowercase()));
        if let Some(places) = columns.find(&cells) {
            let places = places.map_err(|why| Failure::Usage(format!("line {}: {why}", rows.line)))?;
            return Ok(Some(Header { cells, places, titles }));
        }
        titles.push((rows.line, cells));
    }
    Ok(None)
}

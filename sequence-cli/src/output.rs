//! Results on stdout and notes on stderr. Neither panics when its reader is gone.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::failure::Failure;

/// Whether the results have begun. After that, a failure can't be a document of its own.
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

pub(crate) struct Output {
    stdout: BufWriter<Stdout>,
    json: bool,
}

impl Output {
    pub(crate) fn new(json: bool) -> Self {
        Self { stdout: BufWriter::with_capacity(64 << 10, io::stdout()), json }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.json
    }

    pub(crate) fn json(&mut self, document: &serde_json::Value) -> Result<(), Failure> {
        writeln!(self, "{document}")?;
        Ok(self.flush()?)
    }

    /// Through memory, so that an error of the output keeps its kind.
    pub(crate) fn csv(&mut self, rows: impl FnOnce(&mut csv::Writer<Vec<u8>>) -> csv::Result<()>) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        rows(&mut csv)?;
        csv.flush()?;
        self.write_all(csv.get_ref())
    }

    /// Rows in columns. A cell stays on its line, whatever a store or a file put in it.
    pub(crate) fn table<const N: usize>(&mut self, rows: impl IntoIterator<Item = [String; N]>) -> Result<(), Failure> {
        // One long cell must not push the whole column away.
        const WIDEST: usize = 48;
        let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| printable(&cell))).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).filter(|n| *n <= WIDEST).max();
        let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
        for row in &rows {
            let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            writeln!(self, "{}", cells.join("  ").trim_end())?;
        }
        Ok(self.flush()?)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        HAS_BEGUN.store(true, Ordering::Relaxed);
        self.stdout.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }
}

/// Makes `failure` the document on stdout, unless there is one already.
pub(crate) fn failure_as_json(failure: &Failure) {
    if !HAS_BEGUN.load(Ordering::Relaxed) {
        let _ = Output::new(true).json(&serde_json::json!({ "error": failure.to_json() }));
    }
}

/// One line on stderr.
pub(crate) fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&message.to_string()));
}

/// Control characters would break the line, or drive the terminal. Those that set the direction would disguise the text.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|c| {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
    });
    shown
}

/// With an apostrophe in front, if a spreadsheet would run it as a formula.
pub(crate) fn as_text(name: &str) -> Cow<'_, str> {
    if is_like_a_formula(name) { format!("'{name}").into() } else { name.into() }
}

/// Undoes [`as_text`].
pub(crate) fn from_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|name| is_like_a_formula(name)).unwrap_or(cell)
}

/// Apostrophes of its own don't count, so that every name has one spelling in the file and reads back.
fn is_like_a_formula(name: &str) -> bool {
    name.trim_start_matches(|c: char| c == '\'' || c.is_whitespace()).starts_with(['=', '+', '-', '@'])
}

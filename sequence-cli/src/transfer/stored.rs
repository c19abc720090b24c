//! The exported file. It is a stored form: later releases read it as it is.
//!
//! The first row, of kind `export`, has the form's version as `last`; every version keeps it so. The last, of kind `end`,
//! shows that the file is whole. Each row has a checksum, since a spreadsheet that opens the file may change a name, a
//! period or a number without a word.

use sequence_core::__private::{Exported, Limits, Line};
use sequence_core::store::{Key, Record};

use crate::output::as_text;

/// That of a file with a journal, or of a store that has been fenced, pruned or retired from. Any other stays at 1, which earlier releases read.
pub(super) const VERSION: i64 = 2;
pub(super) const JOURNAL_KIND: &str = "journal";
pub(super) const HEADER: [&str; 6] = ["kind", "name", "period", "last", "record", "checksum"];
pub(super) const FIRST_KIND: &str = "export";
pub(super) const LAST_KIND: &str = "end";
/// In the first row's `record`, before the time of the export.
const TIME: &str = "time=";
/// After that time, if the store had dropped no period. A file that doesn't say so may lack some.
const EVERY_PERIOD: &str = " periods=all";

/// The first row's `record`.
pub(super) fn write_exported(Exported { time, has_every_period, limits }: Exported) -> String {
    let periods = if has_every_period { EVERY_PERIOD } else { "" };
    [vec![format!("{TIME}{time:.0}{periods}")], limits.words()].concat().join(" ")
}

pub(super) fn read_exported(cell: &str) -> Option<Exported> {
    let time = cell.strip_prefix(TIME)?.split(' ').next()?.parse().ok()?;
    Some(Exported { time, has_every_period: cell.contains(EVERY_PERIOD), limits: Limits::read(cell) })
}

/// A row's cells but the checksum, with the name as the store has it.
pub(super) struct Cells<'a>(pub(super) [&'a str; 5]);

impl Cells<'_> {
    /// FNV-1a of the cells, each ended by a line feed. The letter in front keeps it text in a spreadsheet.
    pub(super) fn checksum(&self) -> String {
        let bytes = self.0.iter().flat_map(|cell| cell.bytes().chain([b'\n']));
        format!("x{:08x}", bytes.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)))
    }

    pub(super) fn write(&self, csv: &mut csv::Writer<Vec<u8>>) -> csv::Result<()> {
        let [kind, name, period, last, record] = self.0;
        csv.write_record([kind, &as_text(name), period, last, record, &self.checksum()])
    }
}

pub(super) fn write_record(csv: &mut csv::Writer<Vec<u8>>, key: &Key, record: &Record) -> csv::Result<()> {
    let rest = match record {
        Record { owner: 0, base: 0, label, .. } if label.is_empty() => String::new(),
        Record { owner, base, label, .. } => format!("owner={owner} base={base} label={label}"),
    };
    Cells([key.kind().as_str(), key.name(), key.period(), &record.high.to_string(), &rest]).write(csv)
}

/// Reads the cells `last` and `record` that [`write_record`] wrote.
pub(super) fn read_record(last: &str, rest: &str) -> Option<Record> {
    let high = last.parse().ok()?;
    if rest.is_empty() {
        return Some(Record::new(0, 0, high, ""));
    }
    let (owner, rest) = rest.strip_prefix("owner=")?.split_once(" base=")?;
    let (base, label) = rest.split_once(" label=")?;
    Some(Record::new(owner.parse().ok()?, base.parse().ok()?, high, label))
}

/// A line of the journal. Its `record` has the whole of it, as JSON.
pub(super) fn write_line(csv: &mut csv::Writer<Vec<u8>>, line: &Line) -> csv::Result<()> {
    Cells([JOURNAL_KIND, &line.name, &line.period, &line.last.to_string(), &serde_json::json!(line).to_string()])
        .write(csv)
}

//! `explain`, `void` and `history`: what became of the numbers.

use std::io::Write;

use sequence_core::journal::{Entry, Explanation, HistoryQuery, Totals};
use sequence_core::{ErrorKind, Sequence, store};
use serde_json::json;

use crate::args::{Explain, History, Kind, Void};
use crate::failure::Failure;
use crate::output::{Output, as_text, note, printable};

const COLUMNS: [&str; 9] = ["event", "first", "last", "serial", "request_id", "time", "actor", "reason", "detail"];

pub(crate) async fn explain(
    sequence: &Sequence,
    Explain { serial, module }: Explain,
    out: Output,
) -> Result<(), Failure> {
    let found = sequence.explain(&serial, module.as_deref()).await.map_err(|error| match error.kind() {
        // A wrong serial is the answer to the question, not bad usage.
        ErrorKind::InvalidInput => Failure::Failed(error.to_string()),
        _ => error.into(),
    })?;
    show(found, out)
}

pub(crate) async fn void(sequence: &Sequence, what: Void, out: Output) -> Result<(), Failure> {
    show(sequence.void(&what.module, &what.serial, &what.reason).await?, out)
}

fn show(found: Explanation, mut out: Output) -> Result<(), Failure> {
    if out.is_json() {
        return out.json(&json!(found));
    }
    let Explanation { module, number, period, state, entries, also, .. } = found;
    let facts = [("module", module), ("number", number.to_string()), ("period", period), ("state", state.to_string())];
    let others = also.into_iter().map(|other| ("also in", format!("{}, as {}", other.module, other.state)));
    out.table(
        facts.into_iter().chain(others).filter(|(_, text)| !text.is_empty()).map(|(name, text)| [name.into(), text]),
    )?;
    if !entries.is_empty() {
        writeln!(out)?;
        out.table([COLUMNS.map(str::to_uppercase)].into_iter().chain(entries.into_iter().map(cells)))?;
    }
    Ok(())
}

/// A page at a time, in constant memory.
pub(crate) async fn history(sequence: &Sequence, what: History, mut out: Output) -> Result<(), Failure> {
    let mut query = HistoryQuery::default();
    query.period = what.period;
    query.kind = what.kind.map(|kind| match kind {
        Kind::Serial => store::Kind::Serial,
        Kind::Value => store::Kind::Value,
        Kind::Daily => store::Kind::DailyValue,
    });
    loop {
        let (page, is_first) = (sequence.history(&what.name, &query).await?, query.cursor.is_none());
        if is_first && page.entries.is_empty() && page.totals == Some(Totals::default()) {
            note(format_args!(
                "note: {:?} has no numbers in this period; check the name, its letter case and --period",
                what.name
            ));
        }
        if out.is_json() {
            if is_first {
                write!(out, r#"{{"kind":{},"period":{},"entries":["#, json!(page.kind), json!(page.period))?;
            }
            for (place, entry) in page.entries.iter().enumerate() {
                write!(out, "{}{}", if is_first && place == 0 { "" } else { "," }, json!(entry))?;
            }
            page.totals.iter().try_for_each(|totals| writeln!(out, r#"],"totals":{}}}"#, json!(totals)))?;
        } else if what.csv {
            let (heading, entries) = (is_first.then(|| COLUMNS.map(String::from)), page.entries.into_iter().map(cells));
            let total = |[name, sum]: [String; 2]| {
                let mut row = COLUMNS.map(|_| String::new());
                (row[0], row[8]) = (format!("total {name}"), sum);
                row
            };
            let rows = heading.into_iter().chain(entries).chain(page.totals.into_iter().flat_map(sums).map(total));
            out.csv(|csv| {
                rows.map(|row| row.map(|cell| for_a_spreadsheet(&cell))).try_for_each(|row| csv.write_record(row))
            })?;
        } else {
            let heading = (is_first && !page.entries.is_empty()).then(|| COLUMNS.map(str::to_uppercase));
            out.table(heading.into_iter().chain(page.entries.into_iter().map(cells)))?;
            if let Some(totals) = page.totals {
                writeln!(out)?;
                let period = (!page.period.is_empty()).then(|| ["period".to_owned(), page.period]);
                out.table(period.into_iter().chain(sums(totals)))?;
            }
        }
        query.cursor = page.next;
        if query.cursor.is_none() {
            return Ok(out.flush()?);
        }
    }
}

fn cells(Entry { event, first, last, serial, request_id, detail, time, actor, reason, .. }: Entry) -> [String; 9] {
    let [first, last] = [first, last].map(|number| number.map(|number| number.to_string()).unwrap_or_default());
    let [serial, request_id] = [serial, request_id].map(Option::unwrap_or_default);
    [event.as_str().into(), first, last, serial, request_id, format!("{time:.0}"), actor, reason, detail]
}

fn sums(Totals { issued, voided, skipped, unrecorded, .. }: Totals) -> [[String; 2]; 4] {
    [("issued", issued), ("voided", voided), ("skipped", skipped), ("unrecorded", unrecorded)]
        .map(|(name, sum)| [name.to_owned(), sum.to_string()])
}

/// It keeps its lines, and is safe on a terminal too.
fn for_a_spreadsheet(cell: &str) -> String {
    Vec::from_iter(as_text(cell).split('\n').map(printable)).join("\n")
}

//! Reads the file twice: to check all of it, and then to write.

use std::error::Error as _;

use sequence_core::__private::{self, Exported, Field, Pass, Row, WAVE};
use sequence_core::{Error, ErrorKind, Raised, Sequence};

use super::columns::{Column, Fault};
use super::edited::ExportedRules;
use super::line::{self, Line};
use super::report::Report;
use super::source::Source;
use super::stored::VERSION;
use super::survey::survey;
use super::table::Table;
use super::unread::Unread;
use crate::args::Import;
use crate::choose::Choice;
use crate::failure::Failure;
use crate::output::{Output, note};
use crate::progress::Progress;
use crate::{confirm, session};

pub(crate) fn import(choice: Choice, what: Import, out: Output) -> Result<(), Failure> {
    if what.call_off {
        return session::run(choice, async move |sequence| call_off(sequence, out).await);
    }
    let source = survey(&what)?;
    let rules = ExportedRules::of(&source)?;
    session::run(choice, async move |sequence| {
        let mut report = Report::new(out, what.dry_run);
        let outcome = Importer { import: sequence.import(what.margin), source, rules, what }.run(&mut report).await;
        report.finish(outcome)
    })
}

async fn call_off(sequence: &Sequence, mut out: Output) -> Result<(), Failure> {
    let called_off = sequence.call_off_imports().await?;
    if out.is_json() {
        return out.json(&serde_json::json!({ "called_off": called_off }));
    }
    out.table([[if called_off { "the import is called off" } else { "no import was unfinished" }.to_owned()]])
}

struct Importer {
    import: __private::Import,
    source: Source,
    rules: ExportedRules,
    what: Import,
}

/// What the file shows of having been exported. Several exports may have been joined.
#[derive(Default)]
struct Exports {
    begun: Vec<Exported>,
    ended: usize,
    has_rows: bool,
    /// Whether it is an export's header, and nothing else.
    is_bare_header: bool,
}

impl Importer {
    async fn run(&self, report: &mut Report) -> Result<(), Failure> {
        let exports = self.read(Pass::Check, report).await?;
        report.check_all_lines_are_good()?;
        if exports.begun.len() != exports.ended || (exports.has_rows && exports.ended == 0) || exports.is_bare_header {
            return Err(Failure::Usage(
                "the export is not whole: it lacks its line of kind `export` or `end`; nothing was imported; export again"
                    .to_owned(),
            ));
        }
        if let Some(time) = exports.begun.iter().map(|export| export.time).min() {
            note(format_args!(
                "note: the file was exported at {time}; numbers drawn since then would repeat, unless --margin or \
                 `raise` covers them"
            ));
        }
        let pass = if self.what.dry_run { Pass::Preview } else { Pass::Write };
        if pass == Pass::Write && report.has_cautions() && !self.what.yes && confirm::is_possible() {
            confirm::ask("Import it all the same?")?;
        }
        self.import.begin(&exports.begun, pass).await.map_err(|error| stopped(pass, "at its start", error))?;
        self.read(pass, report).await?;
        report.aftermath(self.import.finish().await.map_err(|error| stopped(pass, "at its end", error))?);
        Ok(())
    }

    async fn read(&self, pass: Pass, report: &mut Report) -> Result<Exports, Failure> {
        let doing = if pass == Pass::Write { "importing line " } else { "checking line " };
        let mut progress = Progress::of_steps(doing, self.source.spool.lines);
        let mut table = Table::open(&self.source)?;
        let mut exports = Exports { is_bare_header: table.is_exported(), ..Exports::default() };
        let unread = Unread::under(&table.unread)?;
        loop {
            // Each line's number, and its row or its fault, so that they are reported in order.
            let (mut wave, mut numbers, mut entries) = (Vec::new(), Vec::new(), Vec::new());
            while wave.len() + entries.len() < WAVE
                && let Some(number) = table.advance()?
            {
                exports.is_bare_header = false;
                match line::read(&table) {
                    Ok(Line::Row(mut row)) => {
                        self.rules.add_to(&mut row)?;
                        exports.has_rows |= matches!(row, Row::Copy(..));
                        wave.push((number, Ok((row, table.unread_cells()))));
                    }
                    Ok(Line::Journal(entry)) => {
                        exports.has_rows = true;
                        numbers.push(number);
                        entries.push(*entry);
                    }
                    Ok(Line::First(export)) => exports.begun.push(export),
                    Ok(Line::Last) => exports.ended += 1,
                    Ok(Line::Newer(version)) => {
                        return Err(Failure::Usage(format!(
                            "the file is an export of version {version}, and this release reads {VERSION}; upgrade it"
                        )));
                    }
                    Err(fault) => wave.push((number, Err(fault))),
                }
            }
            let Some(&first) = numbers.first().or(wave.first().map(|(number, _)| number)) else { return Ok(exports) };
            let stopped = |error| stopped(pass, &format!("near line {first}"), error);
            for (number, answer) in numbers.into_iter().zip(self.import.lines(&entries, pass).await.map_err(stopped)?) {
                match answer.map_err(|error| Fault { column: None, message: error.to_string() }) {
                    Ok(()) => report.entered(pass),
                    Err(fault) if pass == Pass::Check => report.bad_line(number, fault, &mut progress),
                    Err(fault) => report.refused(number, fault, &mut progress),
                }
            }
            progress.reach(first);
            let rows = wave.iter().filter_map(|(_, row)| Some(row.as_ref().ok()?.0.clone())).collect();
            let mut answers = self.import.rows(rows, pass).await.map_err(stopped)?.into_iter();
            for (number, row) in wave {
                match row {
                    Ok((row, cells)) => {
                        let answer = answers.next().expect("each row is answered");
                        if let (Pass::Check, Ok(raised)) = (pass, &answer)
                            && let Some(caution) = unread.caution(number, &row, &raised.period, &cells)?
                        {
                            report.caution(number, &caution, &mut progress);
                        }
                        settle(pass, number, &row, answer, report, &mut progress)?;
                    }
                    Err(fault) => report.bad_line(number, fault, &mut progress),
                }
            }
        }
    }
}

fn stopped(pass: Pass, place: &str, error: Error) -> Error {
    match pass {
        Pass::Write => error.context(format_args!(
            "stopped {place}; it is safe to run the same again, and until then the store refuses counters that may be missing"
        )),
        _ => error,
    }
}

fn settle(
    pass: Pass,
    number: u64,
    row: &Row,
    answer: sequence_core::Result<Raised>,
    report: &mut Report,
    progress: &mut Progress,
) -> Result<(), Failure> {
    match (pass, answer) {
        (Pass::Check, Ok(Raised { caution: Some(caution), .. })) => report.caution(number, &caution, progress),
        (Pass::Check, Err(error)) if error.kind() == ErrorKind::InvalidInput => {
            report.bad_line(number, fault(row, &error), progress);
        }
        (Pass::Check, Ok(_)) if is_a_sum(row) => {
            report.caution(number, "it looks like a spreadsheet's sum, and would become a counter", progress);
        }
        (Pass::Check, Ok(_)) if matches!(row, Row::Raise { target, .. } if target.name.ends_with('?')) => {
            report.caution(number, "the name's `?` may be what a code page left of a letter", progress);
        }
        // What the store objects to is no fault of the file, and is counted in the next pass.
        (Pass::Check, _) => {}
        (_, Ok(raised)) => report.done(number, row, &raised, progress)?,
        (_, Err(error)) => report.refused(number, fault(row, &error), progress),
    }
    Ok(())
}

fn is_a_sum(row: &Row) -> bool {
    let sums = ["total", "totals", "grand total", "subtotal", "sum"];
    matches!(row, Row::Raise { target, .. } if sums.iter().any(|sum| target.name.eq_ignore_ascii_case(sum)))
}

fn fault(row: &Row, error: &Error) -> Fault {
    let column = error.source().and_then(|source| source.downcast_ref()).map(|field| match (field, row) {
        (Field::Name, _) => Column::Name,
        (Field::Number, _) => Column::Last,
        (Field::Period, Row::Raise { target, .. }) if target.date.is_some() => Column::Date,
        (Field::Period, _) => Column::Period,
    });
    Fault { column, message: error.to_string() }
}

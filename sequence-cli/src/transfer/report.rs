//! What an import says: problems on stderr as they come, and the changes and counts on stdout.

use std::io::{self, IsTerminal, Write};

use sequence_core::__private::{Aftermath, Pass, Row};
use sequence_core::Raised;
use serde_json::{Value, json};

use super::columns::{Column, Fault};
use crate::failure::Failure;
use crate::output::{Output, note, printable};
use crate::progress::Progress;

/// More messages than this would scroll off a terminal. A file or pipe gets them all.
const MAX_ON_TERMINAL: u64 = 50;
const MAX_IN_JSON: usize = 1000;

pub(super) struct Report {
    out: Output,
    is_dry_run: bool,
    counts: Counts,
    /// The first bad or refused lines, for `--json`.
    problems: Vec<Value>,
    messages_left: u64,
}

/// Of lines.
#[derive(Default)]
struct Counts {
    raised: u64,
    unchanged: u64,
    refused: u64,
    /// Rules, leases and notes that were new here.
    copied: u64,
    /// Of the journal.
    entries: u64,
    bad: u64,
    cautions: u64,
    /// Past periods that the file lacks, and so blocks.
    outdated: usize,
}

impl Report {
    pub(super) fn new(out: Output, is_dry_run: bool) -> Self {
        let messages_left = if io::stderr().is_terminal() { MAX_ON_TERMINAL } else { u64::MAX };
        Self { out, is_dry_run, counts: Counts::default(), problems: Vec::new(), messages_left }
    }

    pub(super) fn bad_line(&mut self, line: u64, fault: Fault, progress: &mut Progress) {
        self.counts.bad += 1;
        self.problem("error", line, fault, progress);
    }

    pub(super) fn refused(&mut self, line: u64, fault: Fault, progress: &mut Progress) {
        self.counts.refused += 1;
        self.problem("refused", line, fault, progress);
    }

    pub(super) fn caution(&mut self, line: u64, caution: &str, progress: &mut Progress) {
        self.counts.cautions += 1;
        self.say(format!("warning: line {line}: {caution}"), progress);
    }

    pub(super) fn entered(&mut self, pass: Pass) {
        self.counts.entries += u64::from(pass != Pass::Check);
    }

    pub(super) fn has_cautions(&self) -> bool {
        self.counts.cautions > 0
    }

    pub(super) fn check_all_lines_are_good(&self) -> Result<(), Failure> {
        match self.counts.bad {
            0 => Ok(()),
            1 => Err(Failure::Usage("1 line is wrong, so nothing was imported".to_owned())),
            bad => Err(Failure::Usage(format!("{bad} lines are wrong, so nothing was imported"))),
        }
    }

    pub(super) fn done(&mut self, line: u64, row: &Row, raised: &Raised, progress: &mut Progress) -> io::Result<()> {
        let (kind, name) = match row {
            Row::Raise { target, .. } => (target.kind, target.name.as_str()),
            Row::Copy(key, _) => (key.kind(), key.name()),
        };
        match (kind.is_counter(), raised.changed) {
            (true, true) => self.counts.raised += 1,
            (true, false) => self.counts.unchanged += 1,
            (false, changed) => self.counts.copied += u64::from(changed),
        }
        if !(self.is_dry_run && raised.changed && kind.is_counter()) {
            return Ok(());
        }
        let (kind, period, from, to) =
            (kind.as_str(), &raised.period, raised.from.map(|n| n.to_string()), raised.stands_at);
        if self.out.is_json() {
            let before = if self.counts.raised == 1 { r#"{"changes":["# } else { "," };
            let change = json!({ "line": line, "kind": kind, "name": name, "period": period, "from": from, "to": to.to_string() });
            return write!(self.out, "{before}{change}");
        }
        progress.wipe();
        let of = if period.is_empty() { "" } else { " of " };
        writeln!(self.out, "{kind} {}{of}{period}: {} -> {to}", printable(name), from.as_deref().unwrap_or("new"))
    }

    pub(super) fn aftermath(&mut self, Aftermath { outdated, first_outdated, another_is_unfinished }: Aftermath) {
        self.counts.outdated = outdated;
        if outdated > 0 {
            let are = if self.is_dry_run { "would be" } else { "are" };
            let named = Vec::from_iter(first_outdated.iter().map(ToString::to_string)).join(", ");
            let more = if outdated > first_outdated.len() { ", …" } else { "" };
            note(format_args!(
                "warning: the file lacks {outdated} of this store's past periods, which may have gone on in the old \
                 store; they {are} blocked until you `raise` them: {named}{more}"
            ));
        }
        if another_is_unfinished {
            note(
                "warning: the import of another file is unfinished, so draws are still refused; finish it, or if this \
                 file takes its place, run `import --call-off`",
            );
        }
    }

    /// Prints the counts, which after a failure are those of the waves that were finished.
    pub(super) fn finish(mut self, outcome: Result<(), Failure>) -> Result<(), Failure> {
        let Counts { raised, unchanged, refused, copied, entries, .. } = self.counts;
        let is_through = outcome.is_ok();
        let outcome = outcome.and(match refused {
            0 => Ok(()),
            _ => Err(Failure::Failed(format!(
                "the store refused {refused} of the lines; those counters are blocked, or may repeat{}",
                if entries > 0 { ", and those request ids may get other serials" } else { "" }
            ))),
        });
        let written = if self.out.is_json() {
            let mut rest = json!({
                "dry_run": self.is_dry_run, "raised": raised, "unchanged": unchanged, "refused": refused,
                "copied": copied, "problems": self.problems,
            });
            if self.counts.outdated > 0 {
                rest["outdated"] = self.counts.outdated.into();
            }
            if entries > 0 {
                rest["entries"] = entries.into();
            }
            if let Err(failure) = &outcome {
                rest["error"] = failure.to_json();
            }
            let before = match (self.is_dry_run, raised) {
                (false, _) => "{",
                (true, 0) => r#"{"changes":[],"#,
                (true, _) => "],",
            };
            writeln!(self.out, "{before}{}", &rest.to_string()[1..])
        } else if is_through {
            let mode = if self.is_dry_run { "dry run: " } else { "" };
            let mut others = if copied > 0 { format!("; {copied} other records copied") } else { String::new() };
            others.extend((entries > 0).then(|| format!("; {entries} entries of the journal")));
            writeln!(self.out, "{mode}{raised} raised, {unchanged} unchanged, {refused} refused{others}")
        } else {
            Ok(())
        };
        outcome.and(written.and_then(|()| self.out.flush()).map_err(Failure::from))
    }

    fn problem(&mut self, label: &str, line: u64, Fault { column, message }: Fault, progress: &mut Progress) {
        let column = column.map(Column::name);
        let place = column.map(|column| format!(", column {column}")).unwrap_or_default();
        self.say(format!("{label}: line {line}{place}: {message}"), progress);
        if self.problems.len() < MAX_IN_JSON {
            self.problems.push(json!({ "line": line, "column": column, "message": message }));
        }
    }

    fn say(&mut self, message: String, progress: &mut Progress) {
        let Some(left) = self.messages_left.checked_sub(1) else { return };
        self.messages_left = left;
        progress.wipe();
        note(message);
        if left == 0 {
            note("note: no more are shown; to see them all, send stderr to a file");
        }
    }
}

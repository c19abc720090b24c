//! Prints a store as CSV, a page at a time.

use std::io::Write;

use sequence_core::Sequence;

use super::stored::{self, Cells, FIRST_KIND, HEADER, LAST_KIND, VERSION};
use crate::choose::Choice;
use crate::failure::Failure;
use crate::output::{Output, note};
use crate::session;

pub(crate) fn export(choice: Choice, out: Output) -> Result<(), Failure> {
    if out.is_json() {
        return Err(Failure::Usage(
            "export prints CSV, which import reads; leave --json out, or use status".to_owned(),
        ));
    }
    if choice.shares_java_keys() {
        note(
            "warning: the Java keys of values and daily values can't be listed, so this file lacks them and they \
             would repeat; add a line for each",
        );
    }
    session::run(choice, async move |sequence| print(sequence, out).await)
}

async fn print(sequence: &Sequence, mut out: Output) -> Result<(), Failure> {
    let exported = sequence.begin_export().await?;
    let began = stored::write_exported(exported);
    // Nothing is printed unless the store can be read.
    let (mut lines, mut page) = (sequence.export_lines(None).await?, sequence.export_page(None).await?);
    let (version, mut is_empty) =
        (if lines.is_empty() && exported.limits.words().is_empty() { 1 } else { VERSION }, true);
    let not_whole = |error: sequence_core::Error| error.context("the export is not whole");
    out.csv(|csv| {
        csv.write_record(HEADER)?;
        Cells([FIRST_KIND, "sequence", "", &version.to_string(), &began]).write(csv)
    })?;
    while !lines.is_empty() {
        out.csv(|csv| lines.iter().try_for_each(|line| stored::write_line(csv, line)))?;
        lines = sequence.export_lines(lines.pop()).await.map_err(not_whole)?;
    }
    // Each counter is read after the journal, so it has passed all the numbers of that.
    if version == VERSION {
        page = sequence.export_page(None).await.map_err(not_whole)?;
    }
    loop {
        is_empty &= page.entries.is_empty();
        out.csv(|csv| page.entries.iter().try_for_each(|it| stored::write_record(csv, &it.key, &it.record)))?;
        let Some(cursor) = page.next else { break };
        page = sequence.export_page(Some(cursor)).await.map_err(not_whole)?;
    }
    out.csv(|csv| Cells([LAST_KIND, "sequence", "", "0", ""]).write(csv))?;
    if is_empty {
        note("warning: the store has no counters or leases; check the server, database and namespace");
    }
    Ok(out.flush()?)
}

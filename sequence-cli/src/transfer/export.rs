//! Prints a store as CSV, a page at a time.

use std::io::{self, Write};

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
    let began = stored::write_exported(sequence.begin_export().await?);
    // Nothing is printed unless the store can be read.
    let mut page = sequence.export_page(None).await?;
    let mut is_empty = true;
    write(&mut out, |csv| {
        csv.write_record(HEADER)?;
        Cells([FIRST_KIND, "sequence", "", &VERSION.to_string(), &began]).write(csv)
    })?;
    loop {
        is_empty &= page.entries.is_empty();
        write(&mut out, |csv| page.entries.iter().try_for_each(|it| stored::write_record(csv, &it.key, &it.record)))?;
        let Some(cursor) = page.next else { break };
        page = sequence.export_page(Some(cursor)).await.map_err(|error| error.context("the export is not whole"))?;
    }
    write(&mut out, |csv| Cells([LAST_KIND, "sequence", "", "0", ""]).write(csv))?;
    if is_empty {
        note("warning: the store has no counters or leases; check the server, database and namespace");
    }
    Ok(out.flush()?)
}

/// Through memory, so that an error of the output keeps its kind.
fn write(out: &mut Output, rows: impl FnOnce(&mut csv::Writer<Vec<u8>>) -> csv::Result<()>) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    rows(&mut csv)?;
    csv.flush()?;
    out.write_all(csv.get_ref())
}

//! `parse`: by the settings, with no server; and if they can't read the serial, by the module's definition.

use std::time::Duration;

use sequence_core::{ErrorKind, Format, Parsed};
use serde_json::json;

use crate::args::{Parse, Sources};
use crate::choose::{Choice, Parser, Purpose};
use crate::failure::Failure;
use crate::output::{Output, note};
use crate::session;

/// A mistyped serial is not kept waiting for a store that is down.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) fn run(sources: &Sources, Parse { module, serial }: Parse, out: Output) -> Result<(), Failure> {
    let context = match Parser::new(sources)? {
        Parser::Formats(context) => context,
        Parser::Backend(choice) => return session::run(choice, async move |s| show(s.parse(&module, &serial), out)),
    };
    let by_settings = Format::new(&context, &module).and_then(|format| format.parse(&serial));
    let is_unread = by_settings.as_ref().is_err_and(|error| error.kind() == ErrorKind::InvalidInput);
    let Some(choice) = is_unread.then(|| Choice::new(sources, Purpose::Parse).ok()).flatten() else {
        return show(by_settings, out);
    };
    let by_definition = session::runtime()?.block_on(async {
        let sequence = choice.loader.context()?.with_timeout(PATIENCE.min(context.timeout()))?.open().await?;
        let parsed = sequence.definition(&module).await.map(|found| found.map(|_| sequence.parse(&module, &serial)));
        sequence.shutdown().await.and(parsed)
    });
    let unasked =
        |error: &_| note(format_args!("note: the store could not say whether the module is defined: {error}"));
    show(by_definition.inspect_err(unasked).ok().flatten().unwrap_or(by_settings), out)
}

fn show(parsed: sequence_core::Result<Parsed>, mut out: Output) -> Result<(), Failure> {
    let parsed = parsed.map_err(|error| match error.kind() {
        // A wrong serial is the answer to the question, not bad usage.
        ErrorKind::InvalidInput => Failure::Failed(error.to_string()),
        _ => error.into(),
    })?;
    let document = json!(parsed);
    if out.is_json() {
        return out.json(&document);
    }
    let row = |name: &str| {
        let value = document.get(name)?;
        Some([name.to_owned(), value.as_str().map_or_else(|| value.to_string(), str::to_owned)])
    };
    out.table(["prefix", "date", "number", "time", "datacenter", "worker", "sequence"].into_iter().filter_map(row))
}

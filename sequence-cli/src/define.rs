//! `define` and `modules`: the rules that the store keeps.

use std::io::Write;

use sequence_core::report::Query;
use sequence_core::{Change, Definition, Rules, Sequence};
use serde_json::{Value, json};

use crate::args::{Define, Modules};
use crate::failure::Failure;
use crate::output::{Output, note};

/// Before the store is opened, so that a typo is told at once.
pub(crate) fn change(what: &Define) -> Result<Change, Failure> {
    let mut change = Change::new().dry_run(what.dry_run);
    for rule in &what.rules {
        let (key, value) = rule.split_once('=').ok_or_else(|| {
            Failure::Usage(format!(
                "{rule:?} is no rule; give KEY=VALUE, such as reset=yearly, in quotes if it has a space"
            ))
        })?;
        change = change.set(key, value)?;
    }
    change = what.continue_after.into_iter().fold(change, Change::continue_after);
    Ok(what.if_version.into_iter().fold(change, Change::if_version))
}

pub(crate) async fn run(sequence: &Sequence, what: Define, change: Change, mut out: Output) -> Result<(), Failure> {
    let defined = sequence.define(&what.name, change).await?;
    if what.dry_run {
        note("note: this was a dry run, and nothing has changed");
    }
    if out.is_json() {
        return out.json(&json!(defined));
    }
    let next = defined.next.unwrap_or_else(|| "none can be shown; see `peek`".to_owned());
    let skipped = (defined.skipped > 0).then(|| ["skipped".to_owned(), defined.skipped.to_string()]);
    out.table(
        [["version".to_owned(), defined.version.to_string()], ["next".to_owned(), next]].into_iter().chain(skipped),
    )
}

pub(crate) async fn modules(sequence: &Sequence, what: Modules, mut out: Output) -> Result<(), Failure> {
    let Some(name) = what.name else { return list(sequence, what.prefix, out).await };
    let definition = sequence.definition(&name).await?.ok_or_else(|| {
        Failure::Failed(format!(
            "module {name:?} has no definition; `modules` lists those that have, and `define` makes one"
        ))
    })?;
    if definition.unfinished {
        note("warning: the change to this version is unfinished, and the module gives no serial; run `define` again");
    }
    if out.is_json() {
        return out.json(&json!(definition));
    }
    let rules = settings(&definition.rules).into_iter().map(|(key, value)| [key, value]);
    out.table([["version".to_owned(), definition.version.to_string()]].into_iter().chain(rules))?;
    for (earlier, later) in definition.earlier.iter().zip([&definition].into_iter().chain(&definition.earlier)) {
        let (ours, theirs) = (settings(&earlier.rules), settings(&later.rules));
        writeln!(out)?;
        let differing = ours.into_iter().filter(|rule| rule.0 == "format" || !theirs.contains(rule));
        let heading = ["earlier version".to_owned(), earlier.version.to_string()];
        out.table([heading].into_iter().chain(differing.map(|(key, value)| [key, value])))?;
    }
    Ok(())
}

async fn list(sequence: &Sequence, prefix: String, mut out: Output) -> Result<(), Failure> {
    let (mut query, mut modules) = (Query::default(), Vec::new());
    (query.prefix, query.limit) = (prefix, 10_000);
    loop {
        let page = sequence.definitions(&query).await?;
        modules.extend(page.modules);
        query.cursor = page.next;
        if query.cursor.is_none() {
            break;
        }
    }
    // Redis may list a key twice.
    modules.sort_by(|one, other| one.name.cmp(&other.name));
    modules.dedup_by(|one, other| one.name == other.name);
    if out.is_json() {
        return out.json(&json!({ "modules": modules }));
    }
    if modules.is_empty() {
        note("note: no defined modules found");
        return Ok(());
    }
    let row = |Definition { name, version, rules, .. }| {
        [
            name,
            version.to_string(),
            rules.reset.map(|it| it.to_string()).unwrap_or_default(),
            rules.format.unwrap_or_default(),
        ]
    };
    out.table(
        [["NAME", "VERSION", "RESET", "FORMAT"].map(str::to_owned)].into_iter().chain(modules.into_iter().map(row)),
    )
}

/// The rules that are set, as `define` takes them.
fn settings(rules: &Rules) -> Vec<(String, String)> {
    let Value::Object(rules) = json!(rules) else { return Vec::new() };
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    rules.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key, text(value))).collect()
}

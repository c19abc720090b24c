//! The commands that consume no number.

use std::io::Write;

use sequence_core::report::{CounterStatus, LeaseStatus, Query, Severity};
use sequence_core::{Origin, Sequence, Setting};
use serde_json::{Value, json};

use crate::args::Status;
use crate::choose::Choice;
use crate::failure::Failure;
use crate::output::{Output, note};
use crate::session;

pub(crate) fn init(choice: &Choice, mut out: Output) -> Result<(), Failure> {
    let id = session::init(choice)?;
    if out.is_json() {
        return out.json(&json!({ "store_id": id.to_string() }));
    }
    out.table([[format!("sequence.store_id={id}")]])
}

pub(crate) async fn status(sequence: &Sequence, what: Status, mut out: Output) -> Result<(), Failure> {
    let mut query = Query::default();
    (query.prefix, query.cursor, query.limit) = (what.prefix, what.cursor, what.limit.into());
    let mut page = sequence.status(&query).await?;
    page.counters.sort_by(|a, b| (&a.name, a.kind, &a.period).cmp(&(&b.name, b.kind, &b.period)));
    if out.is_json() {
        return out.json(&json!(page));
    }
    if !page.counters.is_empty() {
        let heading = ["KIND", "NAME", "PERIOD", "LAST", "RESERVED", "WIDTH", "STATE", "LEFT"].map(str::to_owned);
        let rows = [heading].into_iter().chain(page.counters.iter().map(counter_row));
        if page.counters.iter().any(|counter| counter.left.is_some()) {
            out.table(rows)?;
        } else {
            out.table(rows.map(|[without_left @ .., _]| without_left))?;
        }
    }
    if !page.leases.is_empty() {
        out.write_all(if page.counters.is_empty() { b"" } else { b"\n" })?;
        let heading = ["WORKER", "STATE", "UNTIL", "HOLDER"].map(str::to_owned);
        out.table([heading].into_iter().chain(page.leases.iter().map(lease_row)))?;
    }
    match page.next {
        Some(cursor) => {
            note(format_args!("note: there may be more; go on with --cursor '{}'", cursor.replace('\'', r"'\''")))
        }
        None if page.counters.is_empty() && page.leases.is_empty() => note("note: no counters or leases found"),
        None => {}
    }
    Ok(())
}

fn counter_row(counter: &CounterStatus) -> [String; 8] {
    [
        counter.kind.as_str().to_owned(),
        counter.name.clone(),
        if counter.period.is_empty() { "-".to_owned() } else { counter.period.clone() },
        counter.last.to_string(),
        counter.reserved.to_string(),
        counter.width_used.map_or_else(|| "-".to_owned(), |share| format!("{:.1}%", share * 100.0)),
        if counter.blocked { "blocked" } else { "ok" }.to_owned(),
        counter.left.map_or_else(|| "-".to_owned(), |left| left.to_string()),
    ]
}

fn lease_row(lease: &LeaseStatus) -> [String; 4] {
    let state = if lease.live { "live" } else { "free" };
    [lease.name.clone(), state.to_owned(), lease.until.to_string(), lease.holder.clone()]
}

pub(crate) async fn doctor(sequence: &Sequence, mut out: Output) -> Result<(), Failure> {
    let findings = sequence.doctor().await?;
    let has_danger = findings.iter().any(|finding| finding.severity == Severity::Danger);
    let is_safe = !has_danger && !findings.iter().any(|finding| finding.unknown);
    let written = if out.is_json() {
        out.json(&json!({ "safe": is_safe, "findings": findings }))
    } else {
        out.table(findings.iter().flat_map(|finding| {
            let fix = finding.fix.iter().map(|fix| [String::new(), String::new(), format!("fix: {fix}")]);
            [[finding.severity.to_string(), finding.check.clone(), finding.message.clone()]].into_iter().chain(fix)
        }))
    };
    // The verdict stands even if nobody read the findings.
    if has_danger {
        return Err(Failure::Failed("this set-up can repeat a number; see the dangers found".to_owned()));
    }
    if !is_safe {
        note("note: no danger was found, but some checks can't tell, so this set-up is not known to be safe");
    }
    written
}

pub(crate) fn config(choice: &Choice, mut out: Output) -> Result<(), Failure> {
    let origin = |setting: &Setting| match &setting.origin {
        _ if choice.filled_in(&setting.key) => "chosen by this command".to_owned(),
        Origin::Code => "--set".to_owned(),
        origin => origin.to_string(),
    };
    let settings = choice.loader.effective()?;
    if out.is_json() {
        let json = |setting: &Setting| json!({ "key": setting.key, "value": setting.value, "origin": origin(setting) });
        return out.json(&json!({ "settings": settings.iter().map(json).collect::<Value>() }));
    }
    let value = |setting: &Setting| setting.value.clone().unwrap_or_else(|| "(not set)".to_owned());
    out.table(settings.iter().map(|setting| [setting.key.clone(), value(setting), origin(setting)]))
}

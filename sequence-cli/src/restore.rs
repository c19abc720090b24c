//! `fence`, `resume`, `retire` and `prune`. All but the first ask on a terminal, since they can't be undone.

use sequence_core::{Deleted, Reached, Resumed, Sequence};
use serde_json::json;

use crate::args::{Care, Prune, Resume, Retire};
use crate::confirm;
use crate::failure::Failure;
use crate::output::{Output, note};

const KEEPS_RELEASES_OUT: &str = "note: if any process still runs the earlier release 0.1.0, stop it: it would go on \
                                  drawing. From now on, that release refuses to start on this store";

pub(crate) async fn fence(sequence: &Sequence, mut out: Output) -> Result<(), Failure> {
    note(KEEPS_RELEASES_OUT);
    sequence.fence().await?;
    if out.is_json() {
        return out.json(&json!({ "fenced": true }));
    }
    out.table([["the store is fenced; `resume --dry-run` helps to choose a margin".to_owned()]])
}

pub(crate) async fn resume(
    sequence: &Sequence,
    Resume { margin, care }: Resume,
    mut out: Output,
) -> Result<(), Failure> {
    if must_ask(&care) {
        let foreseen = sequence.resume(margin, true).await?;
        warn_of(&foreseen);
        confirm::ask(&match margin {
            0 => "A margin of 0 changes no counter, not even a gapless one. Are you sure that nothing was lost?"
                .to_owned(),
            _ => format!("Raise {} counters by {margin}, and lift the fence?", foreseen.raised),
        })?;
    }
    let resumed = sequence.resume(margin, care.dry_run).await?;
    warn_of(&resumed);
    if out.is_json() {
        return out.json(&json!(resumed));
    }
    if care.dry_run && !resumed.busiest.is_empty() {
        let row = |it: &Reached| [it.kind.to_string(), it.name.clone(), it.period.clone(), it.last.to_string()];
        out.table(
            [["KIND", "NAME", "PERIOD", "LAST"].map(str::to_owned)].into_iter().chain(resumed.busiest.iter().map(row)),
        )?;
    }
    out.table([[format!("{}{} raised by {margin}, {} blocked", mode(&care), resumed.raised, resumed.blocked)]])
}

fn warn_of(Resumed { past_max, blocked, .. }: &Resumed) {
    for Reached { name, period, last, .. } in past_max {
        note(format_args!("warning: {name:?} {period} stands at {last}, and the margin takes it past its max"));
    }
    if *blocked > 0 {
        note(format_args!(
            "warning: gapless counters stay blocked ({blocked} of them, which `doctor` names); `raise` each to its last number"
        ));
    }
}

pub(crate) async fn retire(sequence: &Sequence, Retire { name, care }: Retire, out: Output) -> Result<(), Failure> {
    delete(async |dry_run| sequence.retire(&name, dry_run).await, &care, out).await
}

pub(crate) async fn prune(sequence: &Sequence, Prune { before, care }: Prune, out: Output) -> Result<(), Failure> {
    delete(async |dry_run| sequence.prune(before, dry_run).await, &care, out).await
}

async fn delete(
    run: impl AsyncFn(bool) -> sequence_core::Result<Deleted>,
    care: &Care,
    mut out: Output,
) -> Result<(), Failure> {
    let told = |Deleted { counters, entries, .. }| format!("{counters} counters and {entries} entries of the journal");
    if !care.dry_run {
        note(KEEPS_RELEASES_OUT);
    }
    if must_ask(care) {
        confirm::ask(&format!("Delete {}? Those counters never draw again.", told(run(true).await?)))?;
    }
    let deleted = run(care.dry_run).await?;
    if out.is_json() {
        return out.json(&json!(deleted));
    }
    out.table([[format!("{}deleted {}", mode(care), told(deleted))]])
}

fn must_ask(care: &Care) -> bool {
    !care.dry_run && !care.yes && confirm::is_possible()
}

fn mode(care: &Care) -> &'static str {
    if care.dry_run { "dry run: " } else { "" }
}

//! Describes the documents that `sequence_core` serializes, so that core needs no OpenAPI crate.
//! `tests/http/contract.rs` holds real answers to these.

#![expect(dead_code, reason = "only their schemas are used")]

use std::collections::BTreeMap;

use serde_json::Value;
use utoipa::ToSchema;

#[derive(ToSchema)]
pub(super) struct DailyValue {
    /// The day whose counter gave it.
    #[schema(format = Date)]
    date: String,
    value: String,
}

#[derive(ToSchema)]
pub(super) struct Parsed {
    /// Empty if the format has none.
    prefix: String,
    /// The counter's number, or the whole Snowflake id.
    number: String,
    /// The date shown, or the first day of the week, month or year shown.
    #[schema(format = Date, nullable = false)]
    date: Option<String>,
    /// When a Snowflake id was made.
    #[schema(format = DateTime, nullable = false)]
    time: Option<String>,
    /// A Snowflake id's datacenter.
    #[schema(nullable = false)]
    datacenter: Option<u32>,
    /// A Snowflake id's worker.
    #[schema(nullable = false)]
    worker: Option<u32>,
    /// A Snowflake id's place within its millisecond.
    #[schema(nullable = false)]
    sequence: Option<u32>,
}

#[derive(ToSchema)]
pub(super) struct Status {
    counters: Vec<Counter>,
    leases: Vec<Lease>,
    /// The `cursor` of the next page; null on the last.
    #[schema(required)]
    next: Option<String>,
}

/// Where one counter stands in one period.
#[derive(ToSchema)]
struct Counter {
    /// `serial`, `value` or `daily`.
    kind: String,
    /// The module or key.
    name: String,
    /// Such as `2026-12-25`; empty if it never resets.
    period: String,
    /// The last number handed out.
    last: String,
    /// The highest number set aside. After a crash the counter goes on above it.
    reserved: String,
    /// `last` as a share of what the format's width holds; above 1 once it has widened.
    #[schema(required)]
    width_used: Option<f64>,
    /// How many numbers remain, if the counter has an end.
    #[schema(required)]
    left: Option<String>,
    /// Whether draws are refused: data was lost, or the module's reset rule changed.
    blocked: bool,
}

/// Who holds one Snowflake worker id.
#[derive(ToSchema)]
struct Lease {
    /// As `<datacenter>.<worker>`.
    name: String,
    /// The last process to claim it.
    holder: String,
    #[schema(format = DateTime)]
    until: String,
    /// Whether it is neither released nor run out.
    live: bool,
}

/// What a change came to, or would come to.
#[derive(ToSchema)]
pub(super) struct Defined {
    version: u32,
    /// Every rule, by the keys of the settings; null where it is unset.
    rules: BTreeMap<String, Value>,
    /// The serial that comes next, with no prefix; null if there is none.
    #[schema(required)]
    next: Option<String>,
    /// How many numbers the count passes over to get there.
    skipped: String,
}

/// One version of a module's definition.
#[derive(ToSchema)]
pub(super) struct Definition {
    name: String,
    /// From 1. Among the earlier ones, 0 is a format with which the module printed before it was defined.
    version: u32,
    /// Every rule, by the keys of the settings; null where it is unset.
    rules: BTreeMap<String, Value>,
    /// The versions before it, the newest first. A list of modules leaves them out.
    #[schema(no_recursion, nullable = false)]
    earlier: Option<Vec<Definition>>,
    /// Set if the change to it was cut short. The module gives no serial until that is made again.
    #[schema(nullable = false)]
    unfinished: Option<bool>,
}

#[derive(ToSchema)]
pub(super) struct Definitions {
    modules: Vec<Definition>,
    /// The `cursor` of the next page; null on the last.
    #[schema(required)]
    next: Option<String>,
}

/// One entry of the journal.
#[derive(ToSchema)]
struct Entry {
    /// `issued`, `voided` or `skipped`; or an operator's act, such as `raise`.
    event: String,
    /// The first of its numbers; null for an act.
    #[schema(required)]
    first: Option<String>,
    #[schema(required)]
    last: Option<String>,
    /// The text of the first, if it was issued or voided.
    #[schema(required)]
    serial: Option<String>,
    #[schema(required)]
    request_id: Option<String>,
    /// What the request asked for, what the act did, or why the numbers were skipped.
    detail: String,
    #[schema(format = DateTime)]
    time: String,
    actor: String,
    reason: String,
}

#[derive(ToSchema)]
pub(super) struct History {
    /// `serial`, `value` or `daily`.
    kind: String,
    period: String,
    /// Acts come first. The rest are in the order of their numbers.
    entries: Vec<Entry>,
    /// The `cursor` of the next page; null on the last.
    #[schema(required)]
    next: Option<String>,
    /// The sums of all pages; null before the last.
    #[schema(required)]
    totals: Option<Totals>,
}

/// Each number that the counter has passed is in exactly one.
#[derive(ToSchema)]
struct Totals {
    issued: String,
    voided: String,
    skipped: String,
    /// Drawn without a request id.
    unrecorded: String,
}

#[derive(ToSchema)]
pub(super) struct Explanation {
    module: String,
    number: String,
    period: String,
    /// `issued`, `voided`, `skipped`, `unrecorded` or `not_yet`.
    state: String,
    /// The journal's entries for it.
    entries: Vec<Entry>,
    /// The other modules that may have drawn the same text.
    #[schema(no_recursion, nullable = false)]
    also: Option<Vec<Explanation>>,
}

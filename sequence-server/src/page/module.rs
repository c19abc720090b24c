//! One module's own page: its definition, its periods and its history.

use std::cmp::Reverse;

use maud::{Markup, html};
use sequence_core::__private::{Listing, Names, Standing};
use sequence_core::journal::{Entry, History, HistoryQuery};
use sequence_core::store::Kind;
use sequence_core::{Definition, Rules};
use serde_json::Value;

use super::health::cause;
use super::query::{PageQuery, link};
use super::text::{grouped, visible, with_code};
use super::{attention, counters};
use crate::app::App;
use crate::limits::PAGE_SIZE;

pub(super) async fn sections(app: &App, query: &PageQuery) -> Markup {
    let (sequence, name) = (&app.sequence, query.name.as_str());
    let mut wanted = HistoryQuery::default();
    (wanted.kind, wanted.limit) = (Kind::parse(&query.kind).filter(|kind| kind.is_counter()), PAGE_SIZE);
    (wanted.period, wanted.cursor) = (query.period.clone(), query.cursor.clone());
    let names = Names { prefix: name.to_owned(), is_whole: true, ..Names::default() };
    let (defined, listing, entries) =
        tokio::join!(sequence.definition(name), sequence.listing(names), sequence.history(name, &wanted));
    let failed =
        |error| html! { p.message.warning { "This can't be read: " (with_code(&cause(app, error).detail)) "." } };
    html! {
        section #module {
            h2 { "Module " (visible(name)) }
            (defined.map_or_else(failed, |defined| definition(defined.as_ref())))
        }
        section #periods {
            h2 { "Periods" }
            (listing.map_or_else(failed, |listing| periods(query, &listing)))
        }
        section #history {
            h2 { "History" }
            @if sequence.has_journal() { (entries.map_or_else(failed, |entries| history(query, &entries))) }
            @else { p.note { "There is no history, since " code { "sequence.journal" } " is not set." } }
        }
    }
}

fn definition(defined: Option<&Definition>) -> Markup {
    let Some(defined) = defined else {
        return html! { p.note { "It has no definition in the store, so it follows the settings of each process." } };
    };
    html! {
        @if defined.unfinished {
            p.message.danger { "A change was cut short. It gives no serial until " code { "sequence define" } " is run again." }
        }
        p { "Definition, version " (defined.version) }
        (rules(&defined.rules))
        @for earlier in &defined.earlier { details { summary { "Version " (earlier.version) } (rules(&earlier.rules)) } }
    }
}

fn rules(rules: &Rules) -> Markup {
    let Ok(Value::Object(rules)) = serde_json::to_value(rules) else { return html! {} };
    html! {
        dl {
            @for (key, value) in rules.iter().filter(|(_, value)| !value.is_null()) {
                div { dt { (key) } dd { @if let Some(text) = value.as_str() { (visible(text)) } @else { (value) } } }
            }
        }
    }
}

fn periods(query: &PageQuery, listing: &Listing) -> Markup {
    let mut periods = Vec::from_iter(&listing.counters);
    periods.sort_by_key(|it| Reverse((it.when.is_eq(), it.first_day, &it.counter.period)));
    let (newest, older) = periods.split_at(periods.len().min(PAGE_SIZE));
    let to_history = |Standing { counter, .. }: &Standing| {
        let parameters = [("name", &*query.name), ("kind", counter.kind.as_str()), ("period", &counter.period)];
        html! { a href=(link(&parameters, "history")) { "History" } }
    };
    html! {
        ul {
            @for standing in &periods {
                @if standing.is_lost { (attention::blocked(standing)) }
                @if standing.is_near_limit() { (attention::near_limit(standing)) }
            }
        }
        @if !newest.is_empty() { (counters::table("", newest, to_history)) }
        @else if !listing.is_partial { p.note { "It has no counter. A counter appears with its first number." } }
        @if !older.is_empty() { details { summary { (older.len()) " older periods" } (counters::table("", older, to_history)) } }
        @if listing.is_partial { p.note { "The store is large, so some periods may be missing. " code { "sequence status" } " lists them all." } }
    }
}

fn history(query: &PageQuery, history: &History) -> Markup {
    let counter = [("name", &*query.name), ("kind", history.kind.as_str()), ("period", &history.period)];
    html! {
        @if !history.period.is_empty() { p { "Of " (history.period) } }
        @if history.entries.is_empty() { p.note { "The journal has no entry." } } @else { (entries(&history.entries)) }
        @if let Some(totals) = history.totals {
            dl {
                @for (state, count) in [("Issued", totals.issued), ("Voided", totals.voided), ("Skipped", totals.skipped), ("Unrecorded", totals.unrecorded)] {
                    div { dt { (state) } dd { (grouped(count)) } }
                }
            }
        }
        nav aria-label="Pages" {
            @if query.cursor.is_some() { a rel="first" href=(link(&counter, "history")) { "First page" } }
            @if let Some(next) = &history.next {
                a rel="next" href=(link(&[&counter[..], &[("cursor", next)]].concat(), "history")) { "Next page" }
            }
        }
    }
}

pub(super) fn entries(entries: &[Entry]) -> Markup {
    html! {
        table.entries {
            thead { tr { th { "Event" } th { "Numbers" } th { "Time" } th { "By" } th { "Details" } } }
            tbody {
                @for entry in entries {
                    tr {
                        th scope="row" { (entry.event.as_str()) }
                        td data-label="Numbers" {
                            @if let (Some(first), Some(last)) = (entry.first, entry.last) {
                                (grouped(first)) @if last > first { " to " (grouped(last)) }
                            }
                        }
                        td.period data-label="Time" { (entry.time.strftime("%F %T UTC").to_string()) }
                        td data-label="By" { @if !entry.actor.is_empty() { (visible(&entry.actor)) } }
                        td data-label="Details" { div {
                            @if let Some(serial) = &entry.serial { p { (visible(serial)) } }
                            @if let Some(id) = &entry.request_id { p { "for request " (visible(id)) } }
                            @else if !entry.detail.is_empty() { p { (visible(&entry.detail)) } }
                            @if !entry.reason.is_empty() { p { (visible(&entry.reason)) } }
                        } }
                    }
                }
            }
        }
    }
}

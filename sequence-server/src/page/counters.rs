//! One page of counters and leases.

use std::cmp::Reverse;

use maud::{Markup, html};
use sequence_core::report::{CounterStatus, LeaseStatus, Status};

use super::query::PageQuery;
use crate::limits::NEARLY_FULL;
use crate::problem::Problem;

pub(super) fn section(query: &PageQuery, status: &Result<Status, Problem>) -> Markup {
    let next = status.as_ref().ok().and_then(|status| status.next.as_deref());
    html! {
        section #counters {
            div.heading {
                h2 { "Counters" }
                form role="search" action="#counters" {
                    input type="search" name="prefix" value=(query.prefix) placeholder="Name starts with"
                        aria-label="Name starts with" autocapitalize="off" spellcheck="false";
                    button { "Search" }
                }
            }
            @match status {
                Err(problem) => p.message.danger { "They can't be listed: " (problem.detail) "." },
                Ok(status) if status.counters.is_empty() && status.leases.is_empty() => p.note { (why_empty(query, next)) },
                Ok(status) => {
                    @if !status.counters.is_empty() { (counters(&status.counters)) }
                    @if !status.leases.is_empty() { (leases(&status.leases)) }
                }
            }
            nav aria-label="Pages" {
                @if !query.cursor.is_empty() { a rel="first" href=(query.link_to("")) { "First page" } }
                @if let Some(next) = next { a rel="next" href=(query.link_to(next)) { "Next page" } }
            }
        }
    }
}

fn why_empty(query: &PageQuery, next: Option<&str>) -> &'static str {
    match () {
        () if next.is_some() => "None in this part of the store. Go on to the next page.",
        () if !query.cursor.is_empty() => "There are no more.",
        () if !query.prefix.is_empty() => "No name starts with that. Letter case matters.",
        () => "None yet. A counter appears with its first number.",
    }
}

fn counters(counters: &[CounterStatus]) -> Markup {
    let mut counters = Vec::from_iter(counters);
    counters.sort_by_key(|counter| (&counter.name, counter.kind, Reverse(&counter.period)));
    html! {
        table.counters {
            thead { tr { th { "Name" } th { "Kind" } th { "Period" } th.number { "Last" } th { "Limit" } } }
            tbody {
                @for counter in counters {
                    tr {
                        th.name scope="row" { bdi { (counter.name) } }
                        td.kind { (counter.kind.as_str()) }
                        td.period { (if counter.period.is_empty() { "never resets" } else { &counter.period }) }
                        td.number { (if counter.last < 0 { "none".to_owned() } else { grouped(counter.last) }) }
                        td.limit { (limit(counter)) }
                    }
                }
            }
        }
    }
}

fn limit(counter: &CounterStatus) -> Markup {
    let last = counter.last.max(0) as f64;
    let (share, level, text) = match (counter.left, counter.width_used) {
        _ if counter.blocked => {
            return html! { span.badge.danger { "Blocked" } " data was lost, or its rule changed" };
        }
        (Some(0), _) => (1.0, "danger", "Used up".to_owned()),
        (Some(left), _) => {
            let share = last / (last + left as f64);
            (share, if share >= NEARLY_FULL { "warning" } else { "" }, format!("{} left", grouped(left)))
        }
        (None, Some(share)) if share > 1.0 => (1.0, "warning", "Has outgrown its width".to_owned()),
        (None, Some(share)) => {
            let text = format!("{:.0}% of its width", (share * 100.0).floor());
            (share, if share >= NEARLY_FULL { "warning" } else { "" }, text)
        }
        (None, None) => return html! { span.note { "No limit" } },
    };
    html! { div.usage .(level) { progress value=(format!("{share:.3}")) aria-label="Share used" {} span { (text) } } }
}

fn leases(leases: &[LeaseStatus]) -> Markup {
    html! {
        table.leases {
            thead { tr { th { "Snowflake worker" } th { "State" } th { "Holder" } th { "Until" } } }
            tbody {
                @for lease in leases {
                    tr {
                        th.name scope="row" { bdi { (lease.name) } }
                        td { @if lease.live { span.badge.ok { "live" } } @else { span.note { "free" } } }
                        td { bdi { (lease.holder) } }
                        td { (lease.until.strftime("%F %T UTC").to_string()) }
                    }
                }
            }
        }
    }
}

/// With commas between the thousands.
fn grouped(number: i64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

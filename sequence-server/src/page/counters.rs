//! The search, and one page of counters and leases.

use std::cmp::Ordering;

use maud::{Markup, html};
use sequence_core::__private::{Listing, Names, Standing};
use sequence_core::report::LeaseStatus;

use super::health::cause;
use super::query::{PageQuery, link, module_link};
use super::text::{grouped, visible, with_code};
use crate::app::App;
use crate::scope::Scope;

pub(super) async fn section(app: &App, query: &PageQuery, scope: &Scope) -> Markup {
    let prefix = query.prefix.trim();
    let listing = match scope.names(prefix) {
        Some(names) => app.sequence.listing(Names { from: query.from.clone(), ..names }).await,
        None => Ok(Listing::default()),
    };
    html! {
        section #counters {
            div.heading {
                h2 { "Counters" }
                form role="search" action="#counters" {
                    input type="search" name="prefix" value=(prefix) placeholder="Name starts with"
                        aria-label="Name starts with" autocapitalize="off" spellcheck="false";
                    button { "Search" }
                }
            }
            @match listing {
                Err(error) => p.message.danger { "They can't be listed: " (with_code(&cause(app, error).detail)) "." },
                Ok(listing) => (page(&listing, prefix, scope)),
            }
        }
    }
}

fn page(listing: &Listing, prefix: &str, scope: &Scope) -> Markup {
    let is_alike = |a: &Standing, b: &Standing| (&a.counter.name, a.counter.kind) == (&b.counter.name, b.counter.kind);
    let present = Vec::from_iter(listing.counters.chunk_by(is_alike).filter_map(present));
    let has_leases = scope.is_all() && !listing.leases.is_empty();
    let link_to = |from| link(&[("prefix", prefix), ("from", from)], "counters");
    html! {
        @if !present.is_empty() {
            (table("Name", &present, |standing| module_link(&standing.counter.name)))
            p.note { "Follow a name for its other periods, its definition and its history." }
        } @else if !has_leases && !listing.is_partial {
            p.note {
                @if listing.previous.is_some() { "There are no more." }
                @else if prefix.is_empty() { "None yet. A counter appears with its first number." }
                @else { "No name starts with that. Letter case matters." }
            }
        }
        @if has_leases { (leases(&listing.leases)) }
        @if listing.is_partial {
            p.message.warning { "There are too many counters to list them all. Search for a whole name, or more of its start." }
        }
        nav aria-label="Pages" {
            @if let Some(from) = &listing.previous { a rel="prev" href=(link_to(from)) { "Previous page" } }
            @if let Some(from) = &listing.next { a rel="next" href=(link_to(from)) { "Next page" } }
        }
    }
}

/// The counter of the present period, or else of the latest that has ended.
fn present(periods: &[Standing]) -> Option<&Standing> {
    periods.iter().max_by_key(|it| (it.when.is_eq(), it.when.is_lt(), it.is_lost || !it.counter.blocked, it.first_day))
}

/// `head` gives each row's first cell.
pub(super) fn table(heading: &str, counters: &[&Standing], head: impl Fn(&Standing) -> Markup) -> Markup {
    html! {
        table.counters {
            thead { tr { th { (heading) } th { "Kind" } th { "Period" } th.number { "Last" } th { "Limit" } } }
            tbody {
                @for standing in counters {
                    @let counter = &standing.counter;
                    tr {
                        th.name scope="row" { (head(standing)) }
                        td.kind data-label="Kind" { (counter.kind.as_str()) }
                        td.period data-label="Period" { (if counter.period.is_empty() { "never resets" } else { &counter.period }) }
                        td.number data-label="Last" {
                            @if counter.last < 0 { "none" } @else {
                                @if standing.is_at_most { span.note { "at most " } }
                                (grouped(counter.last))
                            }
                        }
                        td.limit data-label="Limit" { (limit(standing)) }
                    }
                }
            }
        }
    }
}

fn limit(standing: &Standing) -> Markup {
    let text = match (standing.used, standing.counter.left) {
        _ if standing.is_lost => return html! { span.badge.danger { "Blocked" } },
        _ if standing.counter.blocked => return html! { span.note { "Closed by a change of rule" } },
        _ if standing.when == Ordering::Less => return html! { span.note { "The period has ended" } },
        (None, _) => return html! { span.note { "No limit" } },
        (_, Some(0)) => "Used up".to_owned(),
        (_, Some(left)) if !standing.may_widen => format!("{} left", grouped(left)),
        (Some(share), _) if share > 1.0 => "Has outgrown its width".to_owned(),
        (Some(share), _) => format!("{:.0}% of its width", (share * 100.0).floor()),
    };
    html! {
        div.usage.warning[standing.is_near_limit()].danger[standing.counter.left == Some(0)] {
            progress value=(format!("{:.3}", standing.used.unwrap_or_default())) aria-label="Share used" {}
            span { (text) }
        }
    }
}

fn leases(leases: &[LeaseStatus]) -> Markup {
    html! {
        table.leases {
            thead { tr { th { "Snowflake worker" } th { "State" } th { "Holder" } th { "Until" } } }
            tbody {
                @for lease in leases {
                    tr {
                        th.name scope="row" data-label="Worker" { (visible(&lease.name)) }
                        td data-label="State" { @if lease.live { span.badge.ok { "live" } } @else { span.note { "free" } } }
                        td data-label="Holder" { (visible(&lease.holder)) }
                        td data-label="Until" { (lease.until.strftime("%F %T UTC").to_string()) }
                    }
                }
            }
        }
    }
}

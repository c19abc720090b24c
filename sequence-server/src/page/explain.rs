//! The box that answers "was this serial issued?".

use maud::{Markup, html};
use sequence_core::journal::{Explanation, State};
use sequence_core::{ErrorKind, Parsed, Result, Sequence};

use super::health::cause;
use super::module::entries;
use super::query::{PageQuery, module_link};
use super::text::{visible, with_code};
use crate::app::App;
use crate::limits::MOST_NAMES;
use crate::scope::Scope;

/// Stands for any module that has no settings of its own.
const ANY_MODULE: &str = "(default)";

pub(super) async fn section(app: &App, query: &PageQuery, scope: &Scope) -> Markup {
    // A module's own page asks about that module.
    let module = [&*query.name, query.module.trim()].into_iter().find(|module| !module.is_empty());
    let answer = match query.serial.as_str() {
        "" => Ok(html! {}),
        serial => answer(&app.sequence, serial, module, scope).await,
    };
    html! {
        section #explain {
            h2 { "Explain a serial" }
            form action="#explain" {
                input.wide name="serial" value=(query.serial) placeholder="Paste a serial" aria-label="Serial" required
                    autocapitalize="off" autocomplete="off" spellcheck="false";
                @if query.name.is_empty() {
                    input name="module" value=(query.module) placeholder="Module (optional)" aria-label="Module"
                        autocapitalize="off" spellcheck="false";
                    input type="hidden" name="prefix" value=(query.prefix);
                } @else {
                    input type="hidden" name="name" value=(query.name);
                }
                button { "Explain" }
            }
            (answer.unwrap_or_else(|error| html! { p.message.danger { (with_code(&cause(app, error).detail)) } }))
        }
    }
}

async fn answer(sequence: &Sequence, serial: &str, module: Option<&str>, scope: &Scope) -> Result<Markup> {
    let found = match module {
        Some(_) => sequence.explain(serial, module).await,
        None => sequence.explain_among(serial, scope.all_names()).await,
    };
    let found = match found {
        Ok(mut best) => {
            let also = std::mem::take(&mut best.also);
            Vec::from_iter([best].into_iter().chain(also))
        }
        Err(error) if module.is_none() && error.kind() == ErrorKind::InvalidInput => Vec::new(),
        Err(error) => return Err(error),
    };
    if found.is_empty() {
        return nearest_miss(sequence, serial, scope).await;
    }
    Ok(html! {
        @for found in found.iter().take(MOST_NAMES) {
            (verdict(found))
            @if let Ok(parsed) = sequence.parse_defined(&found.module, serial).await { (fields(&parsed)) }
            @if !found.entries.is_empty() { (entries(&found.entries)) }
        }
        @if found.len() > MOST_NAMES { p.note { (found.len() - MOST_NAMES) " more modules may have drawn it. Name its module." } }
    })
}

async fn nearest_miss(sequence: &Sequence, serial: &str, scope: &Scope) -> Result<Markup> {
    let Some(module) = sequence.nearest_module(serial, scope.all_names()).await? else {
        // A Snowflake id has no module, and still tells when and where it was made.
        return Ok(match sequence.parse(ANY_MODULE, serial) {
            Ok(parsed) => {
                html! { p.message.warning { "Name its module to see whether it was drawn." } (fields(&parsed)) }
            }
            Err(_) => html! { p.message.danger { "It is like no module's serials. Name its module to see why." } },
        });
    };
    Ok(match sequence.parse_defined(&module, serial).await {
        Ok(_) => {
            html! { p.message.warning { "It has the format of " (module_link(&module)) ". Name its module to see whether it was drawn." } }
        }
        Err(miss) if miss.kind() == ErrorKind::InvalidInput => {
            html! { p.message.danger { "It fits no module. The nearest is " (module_link(&module)) ". " (miss) } }
        }
        Err(error) => return Err(error),
    })
}

fn verdict(found: &Explanation) -> Markup {
    let (level, verdict) = match found.state {
        State::Issued => ("ok", "It was issued."),
        State::Voided => ("warning", "It was drawn, and then voided."),
        State::Skipped => ("danger", "It was never issued: its number was skipped."),
        State::NotYet => ("danger", "No such serial has been drawn."),
        _ => ("warning", "It may have been issued: the counter may have passed its number, but no entry records it."),
    };
    html! { p.message .(level) { b { (verdict) } " Module: " (module_link(&found.module)) } }
}

fn fields(parsed: &Parsed) -> Markup {
    let text = |field: Option<u32>| field.map(|number| number.to_string());
    let fields = [
        ("Prefix", Some(parsed.prefix.clone())),
        ("Date, or start of its period", parsed.date.map(|date| date.to_string())),
        ("Number", Some(parsed.number.to_string())),
        ("Made at", parsed.time.map(|time| time.to_string())),
        ("Datacenter", text(parsed.datacenter)),
        ("Worker", text(parsed.worker)),
        ("Place in its millisecond", text(parsed.sequence)),
    ];
    html! {
        dl {
            @for (name, value) in fields {
                @if let Some(value) = value.filter(|value| !value.is_empty()) { div { dt { (name) } dd { (visible(&value)) } } }
            }
        }
    }
}

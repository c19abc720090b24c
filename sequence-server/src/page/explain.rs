//! The box that reads a pasted serial back.

use std::collections::BTreeSet;

use maud::{Markup, html};
use sequence_core::report::CounterStatus;
use sequence_core::store::Kind;
use sequence_core::{Parsed, Sequence};

use super::query::PageQuery;
use crate::limits::MOST_NAMES;
use crate::problem::Problem;

/// Stands for any module that has no settings of its own.
const ANY_MODULE: &str = "(default)";

pub(super) async fn section(sequence: &Sequence, query: &PageQuery, listed: &[CounterStatus]) -> Markup {
    let modules = listed.iter().filter(|counter| counter.kind == Kind::Serial).map(|counter| counter.name.as_str());
    let modules = BTreeSet::from_iter(modules);
    html! {
        section #explain {
            h2 { "Explain a serial" }
            form action="#explain" {
                input type="hidden" name="prefix" value=(query.prefix);
                input type="hidden" name="cursor" value=(query.cursor);
                input.wide name="serial" value=(query.serial) placeholder="Paste a serial" aria-label="Serial" required
                    autocapitalize="off" autocomplete="off" spellcheck="false";
                input name="module" value=(query.module) placeholder="Module (optional)" aria-label="Module"
                    list="modules" autocapitalize="off" spellcheck="false";
                datalist #modules { @for module in &modules { option value=(module) {} } }
                button { "Explain" }
            }
            @if !query.serial.is_empty() { (answer(sequence, query, &modules).await) (state(sequence, query).await) }
        }
    }
}

async fn answer(sequence: &Sequence, query: &PageQuery, listed: &BTreeSet<&str>) -> Markup {
    let (module, serial) = (query.module.trim(), query.serial.as_str());
    if !module.is_empty() {
        return match sequence.parse_defined(module, serial).await {
            Ok(parsed) => reading(&parsed, &[module]),
            Err(error) => html! { p.message.danger { (Problem::from(error).detail) } },
        };
    }
    let mut readings: Vec<(Parsed, Vec<&str>)> = Vec::new();
    for &module in listed {
        let Ok(parsed) = sequence.parse_defined(module, serial).await else { continue };
        match readings.iter_mut().find(|(known, _)| *known == parsed) {
            Some((_, modules)) => modules.push(module),
            None => readings.push((parsed, vec![module])),
        }
    }
    if readings.is_empty() {
        readings.extend(sequence.parse(ANY_MODULE, serial).map(|parsed| (parsed, Vec::new())));
    }
    html! {
        @for (parsed, modules) in &readings { (reading(parsed, modules)) }
        @if readings.is_empty() {
            p.message.danger { "It fits neither the default format nor a module listed above. Name its module to see why." }
        }
    }
}

async fn state(sequence: &Sequence, query: &PageQuery) -> Markup {
    let module = Some(query.module.trim()).filter(|module| !module.is_empty());
    html! {
        @if let Ok(found) = sequence.explain(&query.serial, module).await {
            p { "In " bdi { (found.module) } ", its state is " (found.state) "." }
            @for entry in &found.entries {
                p { (entry.event.as_str()) " by " bdi { (entry.actor) } ": " bdi { (entry.request_id.as_ref().unwrap_or(&entry.reason)) } }
            }
        }
    }
}

fn reading(parsed: &Parsed, modules: &[&str]) -> Markup {
    let mut fits = modules[..modules.len().min(MOST_NAMES)].join(", ");
    if modules.len() > MOST_NAMES {
        fits += &format!(" and {} more", modules.len() - MOST_NAMES);
    }
    let text = |field: Option<u32>| field.map(|number| number.to_string());
    let fields = [
        ("Prefix", Some(parsed.prefix.clone())),
        ("Date, or start of its period", parsed.date.map(|date| date.to_string())),
        ("Number", Some(parsed.number.to_string())),
        ("Made at", parsed.time.map(|time| time.to_string())),
        ("Datacenter", text(parsed.datacenter)),
        ("Worker", text(parsed.worker)),
        ("Place in its millisecond", text(parsed.sequence)),
        ("Fits the format of", Some(fits)),
    ];
    html! {
        dl {
            @for (name, value) in fields {
                @if let Some(value) = value.filter(|value| !value.is_empty()) { div { dt { (name) } dd { bdi { (value) } } } }
            }
        }
    }
}

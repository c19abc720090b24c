//! `doctor`'s verdict and findings.

use std::cmp::Reverse;

use maud::{Markup, html};
use sequence_core::Timestamp;
use sequence_core::report::{Finding, Severity};

use super::redact;
use crate::problem::Problem;

type Examined = Result<(Timestamp, Vec<Finding>), Problem>;

pub(super) fn tile(examined: &Examined) -> Markup {
    let findings = examined.as_ref().map_or(&[][..], |(_, findings)| findings);
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let (dangers, warnings) = (count(Severity::Danger), count(Severity::Warning));
    let (level, verdict) = match () {
        () if examined.is_err() => ("warning", "Not checked"),
        () if dangers > 0 => ("danger", "A number can repeat"),
        () if findings.iter().any(|finding| finding.unknown) => ("warning", "Not known to be safe"),
        () if warnings > 0 => ("warning", "No danger found"),
        () => ("ok", "No danger found"),
    };
    html! {
        section #verdict .tile .(level) {
            h2 { "Set-up" }
            strong { (verdict) }
            p { a href="#findings" {
                @if examined.is_ok() { (counted(dangers, "danger")) ", " (counted(warnings, "warning")) } @else { "See why" }
            } }
        }
    }
}

pub(super) fn section(examined: &Examined) -> Markup {
    html! {
        section #findings {
            div.heading {
                h2 { "Findings" }
                @if let Ok((at, _)) = examined { p.note { "Checked at " (at.strftime("%T UTC").to_string()) } }
            }
            @match examined {
                Ok((_, findings)) => (worst_first(findings)),
                Err(problem) => p.message.warning { "The checks could not run: " (problem.detail) "." },
            }
        }
    }
}

fn worst_first(findings: &[Finding]) -> Markup {
    let (passed, mut failed): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.severity == Severity::Ok);
    failed.sort_by_key(|finding| Reverse((finding.severity, finding.unknown)));
    html! {
        (list(&failed))
        @if !passed.is_empty() { details { summary { (counted(passed.len(), "check")) " passed" } (list(&passed)) } }
    }
}

fn list(findings: &[&Finding]) -> Markup {
    html! {
        ul {
            @for finding in findings {
                li {
                    span.badge .(finding.severity) { @if finding.unknown { "unknown" } @else { (finding.severity) } }
                    div {
                        p { b { (finding.check) } ": " (with_code(&redact::message(finding))) }
                        @if let Some(fix) = &finding.fix { p.note { "Fix: " (with_code(redact::without_address(fix))) } }
                    }
                }
            }
        }
    }
}

/// Findings put commands between backticks.
fn with_code(text: &str) -> Markup {
    html! { @for (place, part) in text.split('`').enumerate() { @if place % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

//! `doctor`'s verdict and findings.

use std::cmp::Reverse;

use maud::{Markup, html};
use sequence_core::Timestamp;
use sequence_core::report::{Finding, Severity};

use super::redact;
use super::text::with_code;
use crate::app::Surveyed;
use crate::problem::Problem;

/// The error says why there are no findings.
type Examined = Result<(Timestamp, Vec<Finding>), String>;

/// Adds what `doctor` would find in the store's records, if it had the time to read them all.
pub(super) fn with_survey(
    set_up: Result<Option<(Timestamp, Vec<Finding>)>, Problem>,
    surveyed: &Result<Option<Surveyed>, Problem>,
) -> Examined {
    let set_up = set_up.map_err(|problem| format!("The checks could not run: {}.", problem.detail))?;
    let (at, mut findings) = set_up.ok_or("The checks are still running.")?;
    match surveyed {
        Ok(Some((_, survey))) => findings.extend(survey.findings()),
        _ => findings.push(Finding::unknown("records", "the counters have not been read yet", "wait for the store")),
    }
    Ok((at, findings))
}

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
        section #findings data-live {
            div.heading {
                h2 { "Findings" }
                @if let Ok((at, _)) = examined { p.note { "Checked at " (at.strftime("%T UTC").to_string()) } }
            }
            @match examined {
                Ok((_, findings)) => (worst_first(findings)),
                Err(why) => p.message.warning { (with_code(why)) },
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

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

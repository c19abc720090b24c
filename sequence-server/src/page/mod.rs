//! The page for whoever is on call. It has no script, loads nothing, and its forms only read.
//!
//! `maud` escapes all that is not written out here, so names stay text.

mod counters;
mod explain;
mod findings;
mod query;
mod redact;

use std::sync::Arc;

use axum::extract::Request;
use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY};
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sequence_core::Timestamp;

use self::query::PageQuery;
use crate::api::input;
use crate::app::App;
use crate::problem::Problem;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";

/// Each part says what went wrong with it, since the page is needed most when the store is down.
pub(crate) async fn show(app: Arc<App>, request: Request) -> Result<Response, Problem> {
    let query: PageQuery = input::query(&request)?;
    let listing = query.listing();
    let (health, examined, status) = tokio::join!(app.health(), app.findings(), app.sequence.status(&listing));
    let logged = |error| {
        let problem = Problem::from(error);
        app.telemetry.log(&problem);
        problem
    };
    let (health, examined, status) = (health.map_err(logged), examined.map_err(logged), status.map_err(logged));
    let listed = status.as_ref().map_or(&[][..], |status| &status.counters);
    let explain = explain::section(&app.sequence, &query, listed).await;

    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "sequence: " (if health.is_ok() { "ready" } else { "not ready" }) }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    h1 { a href="?" { "sequence" } }
                    nav aria-label="Sections" {
                        a href="#counters" { "Counters" }
                        a href="#explain" { "Explain a serial" }
                        a href="#findings" { "Findings" }
                    }
                    p.note { (Timestamp::now().strftime("%F %T UTC").to_string()) }
                }
                main {
                    div.tiles {
                        (health_tile(app.backend_name.as_deref(), &health))
                        (findings::tile(&examined))
                    }
                    (counters::section(&query, &status))
                    (explain)
                    (findings::section(&examined))
                }
            }
        }
    };
    let headers = [(CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "no-referrer")];
    Ok((headers, Html(page.into_string())).into_response())
}

fn health_tile(backend: Option<&str>, health: &Result<(), Problem>) -> Markup {
    html! {
        section #health .tile .(if health.is_ok() { "ok" } else { "danger" }) {
            h2 { "Backend" @if let Some(backend) = backend { ": " (backend) } }
            @match health {
                Ok(()) => { strong { "Ready" } p { "It could draw a number now." } }
                Err(problem) => { strong { "Not ready" } p { (problem.kind) ": " (problem.detail) "." } }
            }
        }
    }
}

//! What is round every page: its head, its header and its HTTP headers.

use axum::body::Body;
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::{ACCEPT, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::text::with_code;
use crate::problem::Problem;

/// After a change of the script, get its hash from `openssl dgst -sha256 -binary refresh.js | base64`.
const POLICY: &str = "default-src 'none'; script-src 'sha256-agUtp0NPBbstG4qvnEZTxrGmlKySIRluIzMsVgYdiV8='; \
                      connect-src 'self'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";

/// A page that keeps itself up to date.
pub(super) fn live(title: &str, main: Markup) -> Response {
    let body = html! {
        header {
            h1 { a href="?" { "sequence" } }
            nav aria-label="Sections" {
                a href="?#counters" { "All counters" }
                a href="#explain" { "Explain a serial" }
            }
        }
        main { (main) }
        script { (PreEscaped(include_str!("refresh.js"))) }
    };
    fill(Response::default(), title, body)
}

/// Whether a browser asks. Any other caller gets its errors as JSON.
pub(crate) fn is_wanted(request: &Request) -> bool {
    request.headers().get(ACCEPT).and_then(|types| types.to_str().ok()).is_some_and(|types| types.contains("text/html"))
}

/// The problem as a page. It keeps the status and the headers, so that a browser still asks for the password.
pub(crate) fn refusal(problem: &Problem) -> Response {
    let title = problem.status.canonical_reason().unwrap_or_default();
    let body = html! {
        header { h1 { a href="?" { "sequence" } } }
        main { section #refusal {
            h2 { (title) }
            p.message.danger { (with_code(&problem.detail)) }
            @if problem.status == 401 { p { "Reload to sign in. Give any user name, and your token as the password." } }
        } }
    };
    fill(problem.clone().into_response(), title, body)
}

fn fill(mut response: Response, title: &str, body: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "sequence: " (title) }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) }
        }
    };
    *response.body_mut() = Body::from(page.into_string());
    for (name, value) in [
        (CONTENT_TYPE, "text/html; charset=utf-8"),
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "no-referrer"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

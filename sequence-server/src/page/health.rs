//! Whether the backend could draw, and why not.

use maud::{Markup, html};
use sequence_core::{Error, ErrorKind};

use super::text::with_code;
use crate::app::App;
use crate::limits::HEALTH_PATIENCE;
use crate::problem::Problem;

/// Words in an error's message, and what the page says for it. The message itself may name a server, and is not shown.
const CAUSES: [(&str, &str); 7] = [
    ("is fenced", "the store is fenced, so it gives no number"),
    (
        "no record to compare",
        "`sequence.on_restore` is set, but the store is not prepared for it. Run `sequence doctor` for the steps",
    ),
    (
        "this store is empty",
        "the pinned store is empty: it has lost all its data, or the settings name the wrong server, database or \
         namespace. Run `sequence doctor` for the steps",
    ),
    (
        "are not yours",
        "this is not the store that `sequence.store_id` pins. Correct the server, database and namespace",
    ),
    ("import is unfinished", "an import is unfinished. Run it again, or run `sequence import --call-off`"),
    ("refused the login", "the store refused the login. Correct the user name and password in the server's settings"),
    ("password", "the store refused the connection. Check the address and password in the server's settings"),
];

pub(super) async fn check(app: &App) -> Result<(), Problem> {
    let too_slow = |_| Err(Error::new(ErrorKind::Unavailable, format!("no answer within {HEALTH_PATIENCE:?}")));
    let health = tokio::time::timeout(HEALTH_PATIENCE, app.health()).await.unwrap_or_else(too_slow);
    health.map_err(|error| cause(app, error))
}

/// Logs an error of the store, and words it for the page. The API's words for these kinds are about a single draw.
pub(super) fn cause(app: &App, error: Error) -> Problem {
    let (kind, message, mut problem) = (error.kind(), error.to_string(), Problem::from(error));
    app.telemetry.log(&problem);
    if matches!(kind, ErrorKind::Config | ErrorKind::DataLost) {
        let known = CAUSES.iter().find(|(words, _)| message.contains(words)).map(|(_, cause)| *cause);
        problem.detail = known.unwrap_or("the store can't be used as it is. The server's log has the cause").into();
    }
    problem
}

pub(super) fn tile(backend: Option<&str>, health: &Result<(), Problem>) -> Markup {
    html! {
        section #health .tile .(if health.is_ok() { "ok" } else { "danger" }) {
            h2 { "Backend" @if let Some(backend) = backend { ": " (backend) } }
            @match health {
                Ok(()) => { strong { "Ready" } p { "It could draw a number now." } }
                Err(problem) => { strong { "Not ready" } p { (problem.kind) ": " (with_code(&problem.detail)) "." } }
            }
        }
    }
}

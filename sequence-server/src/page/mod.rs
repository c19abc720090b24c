//! The page for whoever is on call. It loads nothing from elsewhere, and its forms only read.
//!
//! `maud` escapes all that is not written out here, so names stay text. Each part says what went wrong with it, since
//! the page is needed most when the store is down.

mod attention;
mod counters;
mod explain;
mod findings;
mod frame;
mod health;
mod module;
mod query;
mod redact;
#[cfg(test)]
mod tests;
mod text;

use std::sync::Arc;

use axum::extract::Request;
use axum::response::Response;
use maud::html;

pub(crate) use self::frame::{is_wanted, refusal};
use self::query::PageQuery;
use crate::api::input;
use crate::app::App;
use crate::limits::HEALTH_PATIENCE;
use crate::problem::Problem;
use crate::tokens::Caller;
use crate::trouble;

pub(crate) async fn show(app: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let (app, query, scope): (_, PageQuery, _) = (&*app, input::query(&request)?, caller.scope.clone());
    if [&*query.name, query.module.trim()].iter().any(|name| !name.is_empty() && !scope.holds(name)) {
        return Err(Problem::forbidden("that module is outside your token's scope"));
    }
    let is_first_screen = query.name.is_empty();
    let body = async {
        match () {
            () if query.live => html! {},
            () if is_first_screen => counters::section(app, &query, &scope).await,
            () => module::sections(app, &query).await,
        }
    };
    let store = async {
        let fenced = tokio::time::timeout(HEALTH_PATIENCE, trouble::is_fenced(app));
        let parts = tokio::join!(health::check(app), fenced, body);
        // These checks come last, since SQLite answers nothing else while it checks its file.
        (parts, if scope.is_all() { Some(app.findings().await) } else { None })
    };
    let (((health, fenced, body), examined), surveyed, explain) =
        tokio::join!(store, trouble::survey(app), explain::section(app, &query, &scope));
    let surveyed = surveyed.map_err(|error| health::cause(app, error));
    let mut examined =
        examined.map(|it| findings::with_survey(it.map_err(|error| health::cause(app, error)), &surveyed));
    if let (Some(Ok((_, findings))), Ok(Ok(false))) = (&mut examined, &fenced) {
        // They may be a minute old.
        findings.retain(|finding| finding.check != "fence");
    }
    let attention = attention::Attention::of(matches!(fenced, Ok(Ok(true))), &surveyed, &scope);

    let title = match () {
        () if health.is_err() => "not ready",
        () if attention.count > 0 => "needs attention",
        () => "ready",
    };
    let main = html! {
        p #offline .message.danger role="alert" hidden { "This server does not answer. What you see below is out of date." }
        div #tiles .tiles data-live {
            (health::tile(app.backend_name.as_deref().filter(|_| scope.is_all()), &health))
            (attention.tile())
            @if let Some(examined) = &examined { (findings::tile(examined)) }
        }
        @if is_first_screen { (attention.section()) }
        (body)
        (explain)
        @if let Some(examined) = &examined { (findings::section(examined)) }
    };
    Ok(frame::live(title, main))
}

//! The table of routes, and the checks that come before every handler.
//!
//! The checks are a function round the handler and no tower layer, which would box and clone on every draw.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};

use crate::api::{draw, journal, modules, openapi, read, watch};
use crate::app::App;
use crate::page;
use crate::problem::Problem;

/// They keep an answer to a `GET` out of caches, and out of other sites' scripts and images.
const PRIVATE: [(&str, &str); 3] = [
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// What a call needs before its handler runs.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    /// It must be answered under overload too, and waits only briefly for the store.
    Token,
    TokenAndPlace,
    /// A place too. The server's own token is for drawing and reading, and never enough.
    StoredToken,
}

pub(crate) fn all(app: Arc<App>) -> Router {
    use Needs::{Nothing, StoredToken, Token, TokenAndPlace};
    let (get, post) = (MethodFilter::GET, MethodFilter::POST);
    Router::new()
        .merge(route(post, "/v1/serials", TokenAndPlace, draw::serials))
        .merge(route(post, "/v1/values", TokenAndPlace, draw::values))
        .merge(route(post, "/v1/voids", TokenAndPlace, journal::void))
        .merge(route(get, "/v1/history", TokenAndPlace, journal::history))
        .merge(route(get, "/v1/explain", TokenAndPlace, journal::explain))
        .merge(route(get, "/v1/peek", TokenAndPlace, read::peek))
        .merge(route(get, "/v1/parse", TokenAndPlace, read::parse))
        .merge(route(get, "/v1/status", TokenAndPlace, read::status))
        .merge(route(get, "/v1/modules", TokenAndPlace, modules::list_modules))
        .merge(route(get, "/v1/modules/{*name}", TokenAndPlace, modules::read_module))
        .merge(route(MethodFilter::PUT, "/v1/modules/{*name}", StoredToken, modules::define_module))
        .merge(route(get, "/", TokenAndPlace, page::show))
        .merge(route(get, "/metrics", Token, watch::metrics))
        .merge(route(get, "/openapi.json", Token, openapi::document))
        .merge(route(get, "/healthz", Nothing, watch::healthz))
        .merge(route(get, "/readyz", Nothing, watch::readyz))
        .method_not_allowed_fallback(wrong_method)
        .with_state(app)
}

fn route<Answer>(
    method: MethodFilter,
    path: &'static str,
    needs: Needs,
    handler: fn(Arc<App>, Request) -> Answer,
) -> Router<Arc<App>>
where
    Answer: Future<Output = Result<Response, Problem>> + Send + 'static,
{
    let checked = move |State(app): State<Arc<App>>, request: Request| async move {
        let is_read = request.method() != Method::POST;
        let refuse =
            if path == "/" && page::is_wanted(&request) { |it| page::refusal(&it) } else { Problem::into_response };
        let answer = async {
            app.access.check_host(&request)?;
            if needs != Needs::Nothing {
                app.access.check_token(&request)?;
            }
            if needs == Needs::StoredToken {
                let detail = "only a stored token may define a module; use the command `sequence define`";
                return Err(Problem::new(StatusCode::FORBIDDEN, "Forbidden", detail));
            }
            let _place = (needs == Needs::TokenAndPlace).then(|| app.take_place()).transpose()?;
            handler(app.clone(), request).await
        };
        let mut response = answer.await.inspect_err(|problem| app.telemetry.log(problem)).unwrap_or_else(refuse);
        if is_read {
            for (name, value) in PRIVATE {
                response.headers_mut().insert(name, HeaderValue::from_static(value));
            }
        }
        app.telemetry.count(path, response.status());
        response
    };
    Router::new().route(path, on(method, checked))
}

async fn wrong_method() -> Problem {
    let detail = "this route takes another method; draw with POST, and read with GET";
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "MethodNotAllowed", detail)
}

pub(crate) async fn not_found() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "NotFound", "there is no such route; /openapi.json lists them")
}

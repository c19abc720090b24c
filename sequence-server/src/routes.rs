//! The table of routes, and the checks that come before every handler.
//!
//! The checks are a function round the handler and no tower layer, which would box and clone on every draw.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};

use crate::api::{draw, journal, modules, openapi, read, tokens, watch};
use crate::app::App;
use crate::page;
use crate::problem::Problem;
use crate::tokens::{Caller, Right};

/// They keep an answer to a `GET` out of caches, and out of other sites' scripts and images.
const PRIVATE: [(&str, &str); 3] = [
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// What a call needs before its handler runs. The handler itself checks the scope, with [`Caller::on`].
#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    AnyToken,
    /// A place among the calls in flight too. But metrics must be answered under overload.
    The(Right),
}

pub(crate) fn all(app: Arc<App>) -> Router {
    use Needs::{AnyToken, Nothing, The};
    use Right::{Define, Draw, Grant, Metrics, Read};
    let (get, post, put, delete) = (MethodFilter::GET, MethodFilter::POST, MethodFilter::PUT, MethodFilter::DELETE);
    Router::new()
        .merge(route(post, "/v1/serials", The(Draw), draw::serials))
        .merge(route(post, "/v1/values", The(Draw), draw::values))
        .merge(route(post, "/v1/voids", The(Draw), journal::void))
        .merge(route(get, "/v1/history", The(Read), journal::history))
        .merge(route(get, "/v1/explain", The(Read), journal::explain))
        .merge(route(get, "/v1/peek", The(Read), read::peek))
        .merge(route(get, "/v1/parse", The(Read), read::parse))
        .merge(route(get, "/v1/status", The(Read), read::status))
        .merge(route(get, "/v1/modules", The(Read), modules::list_modules))
        .merge(route(get, "/v1/modules/{*name}", The(Read), modules::read_module))
        .merge(route(put, "/v1/modules/{*name}", The(Define), modules::define_module))
        .merge(route(post, "/v1/tokens", The(Grant), tokens::add))
        .merge(route(get, "/v1/tokens", The(Grant), tokens::list))
        .merge(route(delete, "/v1/tokens/{*name}", The(Grant), tokens::revoke))
        .merge(route(get, "/", The(Read), page::show))
        .merge(route(get, "/metrics", The(Metrics), watch::metrics))
        .merge(route(get, "/openapi.json", AnyToken, openapi::document))
        .merge(route(get, "/healthz", Nothing, watch::healthz))
        .merge(route(get, "/readyz", Nothing, watch::readyz))
        .method_not_allowed_fallback(wrong_method)
        .with_state(app)
}

fn route<Answer>(
    method: MethodFilter,
    path: &'static str,
    needs: Needs,
    handler: fn(Arc<App>, Arc<Caller>, Request) -> Answer,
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
            let caller = match needs {
                Needs::Nothing => app.plain.clone(),
                Needs::AnyToken => app.admit(request.headers(), None).await?,
                Needs::The(right) => app.admit(request.headers(), Some(right)).await?,
            };
            let takes_place = matches!(needs, Needs::The(right) if right != Right::Metrics);
            let _place = takes_place.then(|| app.take_place()).transpose()?;
            let tell = if caller.scope.is_all() { |problem| problem } else { Problem::without_suggestion };
            handler(app.clone(), caller, request).await.map_err(tell)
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

//! `/openapi.json`, made from the handlers and their types.

use std::sync::{Arc, LazyLock};

use axum::Json;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa::{Modify, OpenApi};

use super::{draw, journal, modules, read, tokens, watch};
use crate::app::App;
use crate::problem::{self, Problem, ProblemDocument};
use crate::tokens::Caller;

#[derive(OpenApi)]
#[openapi(
    info(title = "sequence", description = "Serial numbers: never the same twice; when in doubt, an error."),
    paths(draw::serials, draw::values, journal::void, journal::history, journal::explain, read::peek, read::parse, read::status, modules::list_modules, modules::read_module, modules::define_module, tokens::add, tokens::list, tokens::revoke, watch::healthz, watch::readyz, watch::metrics),
    components(schemas(ProblemDocument)),
    security(("bearer" = []), ("basic" = []), ()),
    modifiers(&Shared),
)]
struct Api;

/// Which routes can give a status.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Scope {
    All,
    WithToken,
    V1,
    Draws,
}

const PROBLEMS: [(&str, Scope, &str); 9] = [
    ("400", Scope::V1, "The input is wrong, or the backend does not offer this. No number was consumed"),
    ("401", Scope::WithToken, "The token is missing or wrong"),
    ("403", Scope::All, "The token may not do this; or the server has none, and Host is not a loopback name"),
    ("408", Scope::Draws, "The body came too slowly"),
    ("409", Scope::V1, "DataLost, Exhausted or Config: it needs an operator"),
    ("413", Scope::Draws, "The body is too long"),
    ("415", Scope::Draws, "The body is not application/json"),
    ("500", Scope::V1, "The store answered what it never should"),
    ("503", Scope::All, "It may pass: try again after Retry-After seconds"),
];

/// Adds what the routes have in common.
struct Shared;

impl Modify for Shared {
    fn modify(&self, api: &mut utoipa::openapi::OpenApi) {
        let components = api.components.get_or_insert_default();
        components.add_security_scheme("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
        components.add_security_scheme("basic", SecurityScheme::Http(Http::new(HttpAuthScheme::Basic)));
        for (path, item) in &mut api.paths.paths {
            item.post.iter_mut().chain(&mut item.put).for_each(|write| add_problems(write, Scope::Draws));
            for read in item.get.iter_mut().chain(&mut item.delete) {
                let scope = match read.security {
                    Some(_) => Scope::All,
                    None if path.starts_with("/v1/") => Scope::V1,
                    None => Scope::WithToken,
                };
                add_problems(read, scope);
            }
        }
    }
}

fn add_problems(operation: &mut Operation, scope: Scope) {
    // By default each is tagged with its Rust module, and generated clients would be split by those.
    operation.tags = None;
    for (status, _, meaning) in PROBLEMS.into_iter().filter(|(_, widest, _)| *widest <= scope) {
        let content = Content::new(Some(Ref::from_schema_name("Problem")));
        let response = ResponseBuilder::new().description(meaning).content(problem::MEDIA_TYPE, content);
        operation.responses.responses.insert(status.to_owned(), response.into());
    }
}

pub(crate) async fn document(_: Arc<App>, _: Arc<Caller>, _: Request) -> Result<Response, Problem> {
    static DOCUMENT: LazyLock<utoipa::openapi::OpenApi> = LazyLock::new(Api::openapi);
    Ok(Json(&*DOCUMENT).into_response())
}

//! The routes of modules' definitions.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequestParts, Path, Request};
use axum::http::header::{ETAG, IF_MATCH};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use sequence_core::{Change, ErrorKind};
use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::read::PageQuery;
use super::{input, schemas};
use crate::app::App;
use crate::problem::Problem;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DefineBody {
    /// The rules to set, by the keys of the settings. `null` unsets one, and those left out stay as they are.
    #[serde(default)]
    #[schema(example = json!({"format": "INV-{fy}-{seq:4}", "reset": "yearly"}))]
    rules: BTreeMap<String, Value>,
    /// The last number issued in the current period, as a number or a string.
    continue_after: Option<Value>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct DefineQuery {
    /// Answer as the change would, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

/// List the defined modules
#[utoipa::path(
    get, path = "/v1/modules", params(PageQuery),
    responses((status = 200, description = "One page", body = schemas::Definitions)),
)]
pub(crate) async fn list_modules(app: Arc<App>, request: Request) -> Result<Response, Problem> {
    Ok(Json(app.sequence.definitions(&PageQuery::of(&request)?).await?).into_response())
}

/// Read a module's definition, with its earlier versions
#[utoipa::path(
    get, path = "/v1/modules/{name}", params(("name" = String, Path, example = "invoice")),
    responses(
        (status = 200, description = "The definition. Its ETag is its version", body = schemas::Definition),
        (status = 404, description = "It has none", body = crate::problem::ProblemDocument, content_type = "application/problem+json"),
    ),
)]
pub(crate) async fn read_module(app: Arc<App>, request: Request) -> Result<Response, Problem> {
    let name = name(&mut request.into_parts().0).await?;
    let none = || Problem::new(StatusCode::NOT_FOUND, "NotFound", format!("module {name:?} has no definition"));
    let definition = app.sequence.definition(&name).await?.ok_or_else(none)?;
    Ok((tag(definition.version), Json(definition)).into_response())
}

/// Make or change a module's definition
///
/// It needs a stored token with the right `define`. A change that could print an earlier serial is a 400.
#[utoipa::path(
    put, path = "/v1/modules/{name}", request_body = DefineBody,
    params(
        ("name" = String, Path, example = "invoice"),
        ("If-Match" = Option<String>, Header, description = "The version that it must be at; 0 if it has none"),
        DefineQuery,
    ),
    responses(
        (status = 200, description = "What the change came to", body = schemas::Defined),
        (status = 412, description = "It is at another version", body = crate::problem::ProblemDocument, content_type = "application/problem+json"),
    ),
)]
pub(crate) async fn define_module(app: Arc<App>, request: Request) -> Result<Response, Problem> {
    let DefineQuery { dry_run } = input::query(&request)?;
    let (mut head, body) = request.into_parts();
    let (name, version) = (name(&mut head).await?, expected_version(&head)?);
    head.uri = Uri::default();
    let DefineBody { rules, continue_after } = input::json(Request::from_parts(head, body)).await?;
    let mut change = version.into_iter().fold(Change::new().dry_run(dry_run), Change::if_version);
    for (key, value) in &rules {
        change = change.set(key, &text(key, value)?)?;
    }
    if let Some(value) = continue_after {
        let number = text("continue_after", &value)?.parse();
        change =
            change.continue_after(number.map_err(|_| Problem::bad_input("continue_after must be a whole number"))?);
    }
    match app.sequence.define(&name, change).await {
        Ok(defined) => Ok((tag(defined.version), Json(defined)).into_response()),
        Err(error) if error.kind() == ErrorKind::Conflict && version.is_some() => {
            Err(Problem { status: StatusCode::PRECONDITION_FAILED, ..error.into() })
        }
        Err(error) => Err(error.into()),
    }
}

/// A name may have slashes, as they are or percent-encoded.
async fn name(head: &mut Parts) -> Result<String, Problem> {
    let path = Path::from_request_parts(head, &()).await;
    path.map(|Path(name)| name).map_err(|why| Problem::bad_input(why.body_text()))
}

fn tag(version: u32) -> [(axum::http::HeaderName, String); 1] {
    [(ETAG, format!("\"{version}\""))]
}

fn expected_version(head: &Parts) -> Result<Option<u32>, Problem> {
    let Some(given) = head.headers.get(IF_MATCH) else { return Ok(None) };
    let version = given.to_str().ok().and_then(|text| text.trim().trim_matches('"').parse().ok());
    version.map(Some).ok_or_else(|| Problem::bad_input("If-Match must be one version, such as \"3\""))
}

fn text(field: &str, value: &Value) -> Result<String, Problem> {
    match value {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text.clone()),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        _ => Err(Problem::bad_input(format!("{field:?} must be one value, not a list or an object"))),
    }
}

#[cfg(test)]
mod tests {
    use axum::Router;
    use axum::routing::put;
    use sequence_core::testing::MemoryStore;
    use sequence_core::{Context, Sequence};
    use sequence_tests::Http;

    use super::*;

    /// Its route lets no caller through, so this one has no check.
    #[test]
    fn a_put_defines() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let sequence =
            runtime.block_on(Sequence::from_store(MemoryStore::new(), &Context::new().with_time_zone("UTC")));
        let app = Arc::new(App::new(sequence.unwrap()));
        let routes = Router::new().route("/{*name}", put(move |request| define_module(app.clone(), request)));
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let http = Http::to(listener.local_addr().unwrap().port()).with("content-type", "application/json");
        runtime.spawn(crate::net::serve(listener, routes, crate::net::Limits::STATED, std::future::pending()));

        let first = r#"{"rules": {"format": "A1{seq}", "reset": "never", "max": 900}, "continue_after": "416"}"#;
        for path in ["/acme/invoice?dry_run=true", "/acme/invoice"] {
            let defined = http.with("if-match", "\"0\"").call("PUT", path, first).unwrap();
            assert_eq!((defined.header("etag"), &defined.json()["next"]), (Some("\"1\""), &"A1417".into()));
        }
        let change = |http: &Http, body| http.call("PUT", "/acme/invoice", body).unwrap();
        change(&http.with("if-match", "7"), r#"{"rules": {"max": null}}"#).assert_problem(412, "Conflict", "version 1");
        change(&http, r#"{"rules": {"format": "A{seq}"}}"#).assert_problem(400, "InvalidInput", "could print \"A11\"");
        change(&http, r#"{"rules": {"max": [1]}}"#).assert_problem(400, "InvalidInput", "one value");
        assert_eq!(change(&http, r#"{"rules": {"max": null}}"#).json()["rules"]["max"], Value::Null);
    }
}

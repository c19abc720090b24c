//! The routes of modules' definitions.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::Request;
use axum::http::header::{ETAG, IF_MATCH};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use sequence_core::{Change, ErrorKind};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::read::PageQuery;
use super::{input, schemas};
use crate::app::App;
use crate::problem::Problem;
use crate::tokens::Caller;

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
pub(crate) async fn list_modules(_: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let (query, sequence) = (PageQuery::of(&request)?, &caller.sequence);
    if caller.scope.is_all() {
        return Ok(Json(sequence.definitions(&query).await?).into_response());
    }
    let read = |query| async move { sequence.definitions(&query).await.map(|page| (page.modules, page.next)) };
    let (modules, next) = caller.scope.page(query, read, |it| (&it.name, String::new())).await?;
    Ok(Json(json!({ "modules": modules, "next": next })).into_response())
}

/// Read a module's definition, with its earlier versions
#[utoipa::path(
    get, path = "/v1/modules/{name}", params(("name" = String, Path, example = "invoice")),
    responses(
        (status = 200, description = "The definition. Its ETag is its version", body = schemas::Definition),
        (status = 404, description = "It has none", body = crate::problem::ProblemDocument, content_type = "application/problem+json"),
    ),
)]
pub(crate) async fn read_module(_: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let name = input::name(&mut request.into_parts().0).await?;
    let none = || Problem::new(StatusCode::NOT_FOUND, "NotFound", format!("module {name:?} has no definition"));
    let definition = caller.on(&name)?.definition(&name).await?.ok_or_else(none)?;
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
pub(crate) async fn define_module(_: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let DefineQuery { dry_run } = input::query(&request)?;
    let (mut head, body) = request.into_parts();
    let (name, version) = (input::name(&mut head).await?, expected_version(&head)?);
    let sequence = caller.on(&name)?;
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
    match sequence.define(&name, change).await {
        Ok(defined) => Ok((tag(defined.version), Json(defined)).into_response()),
        Err(error) if error.kind() == ErrorKind::Conflict && version.is_some() => {
            Err(Problem { status: StatusCode::PRECONDITION_FAILED, ..error.into() })
        }
        Err(error) => Err(error.into()),
    }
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

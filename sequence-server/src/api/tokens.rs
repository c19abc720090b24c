//! The routes with which a token makes, lists and revokes its descendants.

use std::sync::Arc;

use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::input;
use crate::app::App;
use crate::problem::{Problem, ProblemDocument};
use crate::tokens::{Caller, Grant, Holder, Right};

#[derive(Serialize, ToSchema)]
struct NewToken {
    /// The secret. It is shown only this once.
    token: String,
    name: String,
    allow: Vec<Right>,
    modules: Option<String>,
    #[schema(format = Date)]
    expires: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Tokens {
    tokens: Vec<Grant>,
}

/// Make a token
///
/// It needs the right `grant`. The new token has no more than yours, and ends when yours does.
#[utoipa::path(
    post, path = "/v1/tokens", operation_id = "addToken", request_body = Grant,
    responses((status = 201, description = "The new token", body = NewToken)),
)]
pub(crate) async fn add(_: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let (holder, wanted) = (holder(&caller)?, input::json(request).await?);
    if let Some(lack) = holder.grant().lacks(&wanted) {
        return Err(Problem::forbidden(lack));
    }
    let (token, Grant { name, allow, modules, expires }) = holder.add(wanted).await?;
    let (allow, expires) = (Vec::from_iter(allow), expires.map(|last| last.to_string()));
    let new = Json(NewToken { token, name, allow, modules, expires });
    Ok((StatusCode::CREATED, [(CACHE_CONTROL, "no-store")], new).into_response())
}

/// List the tokens that yours has made, and theirs
#[utoipa::path(
    get, path = "/v1/tokens", operation_id = "listTokens",
    responses((status = 200, description = "Those that work", body = Tokens)),
)]
pub(crate) async fn list(_: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    input::no_query(&request)?;
    Ok(Json(Tokens { tokens: holder(&caller)?.list().await? }).into_response())
}

/// Revoke a token, with those that it has made
#[utoipa::path(
    delete, path = "/v1/tokens/{name}", operation_id = "revokeToken",
    params(("name" = String, Path, example = "acme-web")),
    responses(
        (status = 204, description = "Every instance refuses it within 5 seconds"),
        (status = 404, description = "No such token works below yours", body = ProblemDocument, content_type = "application/problem+json"),
    ),
)]
pub(crate) async fn revoke(app: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    input::no_query(&request)?;
    let name = input::name(&mut request.into_parts().0).await?;
    // The name is left out, in case the token itself was given.
    let none = || Problem::new(StatusCode::NOT_FOUND, "NotFound", "no token of that name works below yours");
    app.known.forget(&holder(&caller)?.revoke(&name).await?.ok_or_else(none)?);
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn holder(caller: &Caller) -> Result<&Holder, Problem> {
    caller.holder.as_ref().ok_or_else(|| Problem::forbidden("this needs a stored token"))
}

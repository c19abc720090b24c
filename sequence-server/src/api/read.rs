//! The routes that consume no number.

use std::sync::Arc;

use axum::Json;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use sequence_core::report::{Query, Status};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{input, schemas};
use crate::app::App;
use crate::limits::COUNT;
use crate::problem::Problem;
use crate::tokens::Caller;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct PeekQuery {
    /// Whose counter to look at.
    #[param(min_length = 1, max_length = 512, pattern = r"^[^\x00-\x1F\x7F-\x9F]*$", example = "APPLY")]
    module: String,
    /// The label in front; may be empty.
    #[param(max_length = 512, pattern = r"^[^\x00-\x1F\x7F-\x9F]*$", example = "GJJ")]
    prefix: String,
}

#[derive(Serialize, ToSchema)]
struct Peeked {
    serial: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ParseQuery {
    /// The module whose format the serial has.
    #[param(min_length = 1, max_length = 512, pattern = r"^[^\x00-\x1F\x7F-\x9F]*$", example = "APPLY")]
    module: String,
    #[param(example = "GJJ_2026122500000001")]
    serial: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct PageQuery {
    /// Only names that start with this text.
    #[param(max_length = 512, pattern = r"^[^\x00-\x1F\x7F-\x9F]*$")]
    prefix: Option<String>,
    /// About how many records a page holds.
    #[param(minimum = 1, maximum = 1000, default = 100, format = Int32)]
    limit: Option<i64>,
    /// The `next` of the page before. Without it, or if it is empty, the first page.
    cursor: Option<String>,
}

impl PageQuery {
    pub(super) fn of(request: &Request) -> Result<Query, Problem> {
        let (Self { prefix, limit, cursor }, mut query) = (input::query(request)?, Query::default());
        (query.prefix, query.cursor) = (prefix.unwrap_or_default(), cursor.filter(|cursor| !cursor.is_empty()));
        if let Some(limit) = limit {
            query.limit = input::how_many("limit", limit, COUNT)?;
        }
        Ok(query)
    }
}

/// Show the serial that would come next
///
/// It reserves nothing, so another caller may take that number: never save it.
#[utoipa::path(
    get, path = "/v1/peek", params(PeekQuery),
    responses((status = 200, description = "A preview", body = Peeked)),
)]
pub(crate) async fn peek(_: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let PeekQuery { module, prefix } = input::query(&request)?;
    Ok(Json(Peeked { serial: caller.on(&module)?.peek(&module, &prefix).await? }).into_response())
}

/// Read a serial back
///
/// It checks the text alone, not whether the serial was issued. A wrong one is a 400 that says where.
#[utoipa::path(
    get, path = "/v1/parse", params(ParseQuery),
    responses((status = 200, description = "What the serial holds", body = schemas::Parsed)),
)]
pub(crate) async fn parse(_: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let ParseQuery { module, serial } = input::query(&request)?;
    Ok(Json(caller.on(&module)?.parse_defined(&module, &serial).await?).into_response())
}

/// List counters and worker leases
#[utoipa::path(
    get, path = "/v1/status", params(PageQuery),
    responses((status = 200, description = "One page", body = schemas::Status)),
)]
pub(crate) async fn status(_: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let (query, sequence, mut page) = (PageQuery::of(&request)?, &caller.sequence, Status::default());
    if caller.scope.is_all() {
        page = sequence.status(&query).await?;
    } else {
        let read = |query| async move { sequence.status(&query).await.map(|page| (page.counters, page.next)) };
        (page.counters, page.next) =
            caller.scope.page(query, read, |it| (&it.name, format!("{}:{}", it.kind, it.period))).await?;
    }
    page.counters.sort_by(|a, b| (&a.name, a.kind, &a.period).cmp(&(&b.name, b.kind, &b.period)));
    Ok(Json(page).into_response())
}

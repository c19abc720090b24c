//! The routes that account for numbers.

use std::sync::Arc;

use axum::Json;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use sequence_core::journal::HistoryQuery;
use sequence_core::store::Kind;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{input, schemas};
use crate::app::App;
use crate::limits::COUNT;
use crate::problem::Problem;
use crate::tokens::Caller;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct VoidRequest {
    /// The module that gave it.
    #[schema(min_length = 1, max_length = 512, examples("APPLY"))]
    module: String,
    #[schema(examples("GJJ_2026122500000001"))]
    serial: String,
    /// Why it went unused.
    #[schema(min_length = 1, max_length = 1000, examples("the order was cancelled"))]
    reason: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct HistoryParams {
    /// The module or key. It may also be given as `name`.
    #[serde(alias = "name")]
    #[param(min_length = 1, max_length = 512, example = "APPLY")]
    module: String,
    /// As `/v1/status` shows it. Without it, the current one.
    period: Option<String>,
    /// `serial`, `value` or `daily`, for a name that has several counters.
    kind: Option<String>,
    /// The most entries on a page.
    #[param(minimum = 1, maximum = 1000, default = 1000, format = Int32)]
    limit: Option<i64>,
    /// The `next` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ExplainParams {
    #[param(example = "GJJ_2026122500000001")]
    serial: String,
    /// The module whose serial it is. Without it, each one is tried.
    #[param(max_length = 512, example = "APPLY")]
    module: Option<String>,
}

/// Record that a serial went unused
///
/// It needs a journal. Voiding a serial again changes nothing.
#[utoipa::path(
    post, path = "/v1/voids", operation_id = "voidSerial", request_body = VoidRequest,
    responses((status = 200, description = "The serial, now voided", body = schemas::Explanation)),
)]
pub(crate) async fn void(_: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let VoidRequest { module, serial, reason } = input::json(request).await?;
    Ok(Json(caller.on(&module)?.void(&module, &serial, &reason).await?).into_response())
}

/// Account for every number of a period
///
/// It needs a journal. The last page has the totals.
#[utoipa::path(
    get, path = "/v1/history", params(HistoryParams),
    responses((status = 200, description = "One page", body = schemas::History)),
)]
pub(crate) async fn history(_: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let (HistoryParams { module, period, kind, limit, cursor }, mut query) =
        (input::query(&request)?, HistoryQuery::default());
    let known =
        |kind: String| Kind::parse(&kind).ok_or_else(|| Problem::bad_input("`kind` must be serial, value or daily"));
    (query.period, query.cursor) = (period, cursor.filter(|cursor| !cursor.is_empty()));
    (query.kind, query.limit) = (kind.map(known).transpose()?, input::how_many("limit", limit.unwrap_or(1000), COUNT)?);
    Ok(Json(caller.on(&module)?.history(&module, &query).await?).into_response())
}

/// Say what became of a serial
///
/// One that fits no format is a 400.
#[utoipa::path(
    get, path = "/v1/explain", params(ExplainParams),
    responses((status = 200, description = "Its module, number, period and state", body = schemas::Explanation)),
)]
pub(crate) async fn explain(_: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let ExplainParams { serial, module } = input::query(&request)?;
    let found = match module.filter(|name| !name.is_empty()) {
        Some(module) => caller.on(&module)?.explain(&serial, Some(&module)).await?,
        None => caller.sequence.explain_among(&serial, caller.scope.all_names()).await?,
    };
    Ok(Json(found).into_response())
}

//! The routes for a load balancer and for Prometheus.

use std::sync::Arc;

use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::App;
use crate::problem::Problem;
use crate::tokens::Caller;
use crate::trouble;

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
}

const OK: Health = Health { status: "ok" };

/// Whether the process is alive
#[utoipa::path(
    get, path = "/healthz", security(()),
    responses((status = 200, description = "It is, whatever the state of the store", body = Health)),
)]
pub(crate) async fn healthz(_: Arc<App>, _: Arc<Caller>, _: Request) -> Result<Response, Problem> {
    Ok(Json(OK).into_response())
}

/// Whether this instance could draw
#[utoipa::path(
    get, path = "/readyz", security(()),
    responses((status = 200, description = "A number could be drawn now", body = Health)),
)]
pub(crate) async fn readyz(app: Arc<App>, _: Arc<Caller>, _: Request) -> Result<Response, Problem> {
    app.health().await.map_err(|error| Problem { status: StatusCode::SERVICE_UNAVAILABLE, ..error.into() })?;
    Ok(Json(OK).into_response())
}

/// Metrics
#[utoipa::path(
    get, path = "/metrics",
    responses((status = 200, description = "Prometheus text", body = String, content_type = "text/plain")),
)]
pub(crate) async fn metrics(app: Arc<App>, caller: Arc<Caller>, _: Request) -> Result<Response, Problem> {
    let mut text = app.telemetry.prometheus_text(app.calls_in_flight());
    if caller.scope.is_all() {
        text += &trouble::gauges(&app).await;
    }
    text.extend(app.more_metrics.as_ref().map(|render| render()));
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

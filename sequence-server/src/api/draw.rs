//! The two routes that consume numbers.

use std::sync::Arc;

use axum::Json;
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::response::{IntoResponse, Response};
use sequence_core::Date;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::input;
use crate::app::App;
use crate::limits::{COUNT, COUNT_WITH_ID};
use crate::problem::{Problem, ProblemDocument};
use crate::tokens::Caller;

const IDEMPOTENCY_KEY: &str = "idempotency-key";

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SerialsRequest {
    /// Whose counter to draw from: up to 512 bytes of UTF-8.
    #[schema(min_length = 1, max_length = 512, pattern = r"^[^\x00-\x1F\x7F-\x9F]*$", examples("APPLY"))]
    module: String,
    /// The label in front; may be empty.
    #[schema(max_length = 512, pattern = r"^[^\x00-\x1F\x7F-\x9F]*$", examples("GJJ"))]
    prefix: String,
    /// How many to draw: up to 1,000, or with a request id 100,000.
    #[schema(minimum = 1, maximum = 100_000, default = 1, format = Int32)]
    count: Option<i64>,
    /// Number documents of this date instead of today's.
    #[schema(format = Date)]
    date: Option<String>,
    /// With it, the same request always gets the same answer. It belongs to the module, and needs a journal.
    #[schema(min_length = 1, max_length = 255, pattern = r"^[^\x00-\x1F\x7F-\x9F]*$")]
    request_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Serials {
    #[schema(examples(json!(["GJJ_2026122500000001"])))]
    serials: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ValuesRequest {
    /// Whose counter to draw from: up to 512 bytes of UTF-8.
    #[schema(min_length = 1, max_length = 512, pattern = r"^[^\x00-\x1F\x7F-\x9F]*$", examples("orders"))]
    key: String,
    /// Use the counter that starts again each day.
    #[schema(default = false)]
    daily: Option<bool>,
    /// How many to draw: up to 1,000, or with a request id 100,000.
    #[schema(minimum = 1, maximum = 100_000, default = 1, format = Int32)]
    count: Option<i64>,
    /// With it, the same request always gets the same answer. It belongs to the key, and needs a journal.
    #[schema(min_length = 1, max_length = 255, pattern = r"^[^\x00-\x1F\x7F-\x9F]*$")]
    request_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Values {
    values: Vec<PlainOrDaily>,
}

/// A number as a string, since JavaScript rounds above 2^53. A daily one is unique only with its date.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum PlainOrDaily {
    Plain(String),
    #[schema(value_type = super::schemas::DailyValue)]
    Daily(sequence_core::DailyValue),
}

/// Draw serials
///
/// None is ever given twice. A call that fails, or whose answer is lost, may leave a gap, and is safe to make again.
#[utoipa::path(
    post, path = "/v1/serials", operation_id = "drawSerials", request_body = SerialsRequest,
    params(("Idempotency-Key" = Option<String>, Header, description = "The same as `request_id`")),
    responses((status = 200, description = "The serials, in order", body = Serials), (status = 422, description = "The request id was used with other arguments", body = ProblemDocument, content_type = "application/problem+json")),
)]
pub(crate) async fn serials(app: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let key = request.headers().get(IDEMPOTENCY_KEY).cloned();
    let SerialsRequest { module, prefix, count, date, request_id } = input::json(request).await?;
    let (sequence, (id, count)) = (caller.on(&module)?, id_and_count(&app, key, request_id, count)?);
    let serials = match (id, date.as_deref().map(day).transpose()?) {
        // Boxed, so that the future of the common case stays small.
        (Some(id), date) => Box::pin(sequence.generate_many_once(&module, &prefix, &id, date, count)).await?,
        (None, Some(date)) => Box::pin(sequence.generate_many_on(&module, &prefix, date, count)).await?,
        (None, None) if count > 1 => Box::pin(sequence.generate_many(&module, &prefix, count)).await?,
        (None, None) => vec![sequence.generate(&module, &prefix).await?],
    };
    Ok(Json(Serials { serials }).into_response())
}

/// Draw plain numbers
///
/// On a store they are 0, 1, 2 and so on. None is ever given twice for one key, or with `daily` for one key and date.
#[utoipa::path(
    post, path = "/v1/values", operation_id = "drawValues", request_body = ValuesRequest,
    params(("Idempotency-Key" = Option<String>, Header, description = "The same as `request_id`")),
    responses((status = 200, description = "The numbers, in order", body = Values), (status = 422, description = "The request id was used with other arguments", body = ProblemDocument, content_type = "application/problem+json")),
)]
pub(crate) async fn values(app: Arc<App>, caller: Arc<Caller>, request: Request) -> Result<Response, Problem> {
    let header = request.headers().get(IDEMPOTENCY_KEY).cloned();
    let ValuesRequest { key, daily, count, request_id } = input::json(request).await?;
    let (sequence, (id, count)) = (caller.on(&key)?, id_and_count(&app, header, request_id, count)?);
    let by_day = |values: Vec<_>| values.into_iter().map(PlainOrDaily::Daily).collect();
    let plain = |values: Vec<i64>| values.iter().map(|value| PlainOrDaily::Plain(value.to_string())).collect();
    let values = match (id, daily == Some(true)) {
        (Some(id), true) => by_day(Box::pin(sequence.daily_next_values_once(&key, &id, count)).await?),
        (Some(id), false) => plain(Box::pin(sequence.next_values_once(&key, &id, count)).await?),
        (None, true) => by_day(sequence.daily_next_values(&key, count).await?),
        (None, false) => plain(sequence.next_values(&key, count).await?),
    };
    Ok(Json(Values { values }).into_response())
}

/// The request id from the body or the header, and the count, whose limit depends on it.
fn id_and_count(
    app: &App,
    header: Option<HeaderValue>,
    mut id: Option<String>,
    count: Option<i64>,
) -> Result<(Option<String>, usize), Problem> {
    match header {
        // Proxies and clients add it unasked, so it is no error.
        Some(_) if !app.sequence.has_journal() => app.warned_of_header.call_once(|| {
            tracing::warn!(
                "Idempotency-Key is ignored, so a retry gets a new number; set sequence.journal to honour it"
            );
        }),
        Some(header) => {
            let text =
                str::from_utf8(header.as_bytes()).map_err(|_| Problem::bad_input("Idempotency-Key must be UTF-8"))?;
            // The header's standard puts it in quotes, and most clients don't.
            let key = serde_json::from_str(text).unwrap_or_else(|_| text.to_owned());
            if *id.get_or_insert_with(|| key.clone()) != key {
                return Err(Problem::bad_input("`request_id` and Idempotency-Key differ; send one of them"));
            }
        }
        None => {}
    }
    let most = if id.is_some() { COUNT_WITH_ID } else { COUNT };
    Ok((id, input::how_many("count", count.unwrap_or(1), most)?))
}

/// Only a bare date. Of a timestamp, the parser would keep the day in the caller's zone, which may not be the module's.
fn day(text: &str) -> Result<Date, Problem> {
    let date = text.parse().ok().filter(|date: &Date| date.to_string() == text);
    date.ok_or_else(|| Problem::bad_input(format!("`date` is {text:?}; give a day of the calendar as YYYY-MM-DD")))
}

//! Reads a request's JSON or query string. Whatever is not understood is refused by name, never ignored.

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequestParts, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;

use crate::limits::{BODY_BYTES, TRANSFER};
use crate::problem::Problem;

pub(super) async fn json<T: DeserializeOwned>(request: Request) -> Result<T, Problem> {
    // A browser sends this type to another origin only after a preflight, which nothing here allows.
    let content_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if !content_type.split(';').next().unwrap_or_default().trim().eq_ignore_ascii_case("application/json") {
        let detail = "the body must be JSON; send it with `Content-Type: application/json`";
        return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "UnsupportedMediaType", detail));
    }
    no_query(&request)?;
    let body = body(request).await?;
    let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    // Serde would also take an array, as the fields in order.
    if !text.trim_ascii_start().starts_with(b"{") {
        return Err(Problem::bad_input("the body is no JSON object; send one, in UTF-8"));
    }
    serde_json::from_slice(text).map_err(|cause| {
        // Following the path to a fault costs time, so it is done only once there is one.
        let located = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(text));
        let cause = located.err().map_or_else(|| cause.to_string(), |located| located.to_string());
        Problem::bad_input(format!("the body is wrong: {cause}"))
    })
}

async fn body(request: Request) -> Result<Bytes, Problem> {
    let too_large = || {
        let detail = format!("the body is longer than {BODY_BYTES} bytes; send only the fields of one draw");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "TooLarge", detail)
    };
    if request.body().size_hint().lower() > BODY_BYTES as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(TRANSFER, Limited::new(request.into_body(), BODY_BYTES).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) => Err(Problem::bad_input("the body broke off; send it again")),
        Err(_) => {
            let detail = format!("the body did not arrive within {TRANSFER:?}; send it again");
            Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "TooSlow", detail))
        }
    }
}

pub(super) fn no_query(request: &Request) -> Result<(), Problem> {
    match request.uri().query() {
        None | Some("") => Ok(()),
        Some(_) => {
            Err(Problem::bad_input("this route takes no query parameters; a POST has its fields in the JSON body"))
        }
    }
}

pub(crate) fn query<T: DeserializeOwned>(request: &Request) -> Result<T, Problem> {
    let Query(parameters) = Query::try_from_uri(request.uri()).map_err(|why| Problem::bad_input(why.body_text()))?;
    Ok(parameters)
}

/// The name at the end of the path. It may have slashes, as they are or percent-encoded.
pub(super) async fn name(head: &mut Parts) -> Result<String, Problem> {
    let path = Path::from_request_parts(head, &()).await;
    path.map(|Path(name)| name).map_err(|why| Problem::bad_input(why.body_text()))
}

/// The value of `field`, which says how many to give.
pub(super) fn how_many(field: &str, given: i64, most: usize) -> Result<usize, Problem> {
    let in_range = usize::try_from(given).ok().filter(|count| (1..=most).contains(count));
    in_range.ok_or_else(|| Problem::bad_input(format!("`{field}` is {given}; ask for 1 to {most} at a time")))
}

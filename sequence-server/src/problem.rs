//! Errors, as `application/problem+json` (RFC 9457).

use std::borrow::Cow;
use std::error::Error as _;

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use sequence_core::__private::{Fenced, Reused};
use sequence_core::{Error, ErrorKind};
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// Why a call gave no answer.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub(crate) status: StatusCode,
    pub(crate) kind: Cow<'static, str>,
    pub(crate) detail: Cow<'static, str>,
    /// An error whose own words are for the log alone.
    pub(crate) withheld: Option<Error>,
}

/// Why a call gave no answer.
#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub(crate) struct ProblemDocument {
    /// The HTTP status, in words.
    title: String,
    /// The HTTP status.
    status: u16,
    /// For programs: such as `InvalidInput`, `Unavailable`, `DataLost`, `Exhausted` or `Config`.
    kind: String,
    /// For people: the cause and the way out.
    detail: String,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, kind: &'static str, detail: impl Into<Cow<'static, str>>) -> Self {
        Self { status, kind: kind.into(), detail: detail.into(), withheld: None }
    }

    pub(crate) fn forbidden(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Forbidden", detail)
    }

    /// For a caller who must not learn the name of another module.
    pub(crate) fn without_suggestion(self) -> Self {
        match self.detail.split_once("did you mean ").zip(self.detail.rsplit_once("? If not, ")) {
            Some(((before, _), (_, after))) => Self { detail: [before, after].concat().into(), ..self },
            None => self,
        }
    }

    pub(crate) fn bad_input(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "InvalidInput", detail)
    }
}

/// Only an error about the caller's own input keeps its message. Any other may quote a driver, and no filter could
/// be sure to find every host, user and path in that.
impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let kind = error.kind().to_string().into();
        let (status, what) = match error.kind() {
            ErrorKind::InvalidInput if error.source().is_some_and(|source| source.is::<Reused>()) => {
                return Self::new(StatusCode::UNPROCESSABLE_ENTITY, "InvalidInput", error.to_string());
            }
            ErrorKind::InvalidInput | ErrorKind::Unsupported => {
                return Self { kind, ..Self::bad_input(error.to_string()) };
            }
            ErrorKind::Conflict => return Self::new(StatusCode::CONFLICT, "Conflict", error.to_string()),
            ErrorKind::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "the store is down or too slow; try again"),
            ErrorKind::ClockSkew => (StatusCode::SERVICE_UNAVAILABLE, "a clock is too far off to go on; try again"),
            ErrorKind::Closed => (StatusCode::SERVICE_UNAVAILABLE, "the server is shutting down; try again"),
            ErrorKind::DataLost if error.source().is_some_and(|source| source.is::<Fenced>()) => {
                (StatusCode::CONFLICT, "the store is fenced, as after a restore; an operator must `resume` it")
            }
            ErrorKind::DataLost => {
                (StatusCode::CONFLICT, "the store can't tell how far this counter has got; an operator must `raise` it")
            }
            ErrorKind::Exhausted => (
                StatusCode::CONFLICT,
                "too few numbers are left; ask for fewer, or have an operator set a higher limit. A retired module and a pruned period have none",
            ),
            ErrorKind::Config | ErrorKind::Disabled => (
                StatusCode::CONFLICT,
                "if the module is gapless, send a request id. Otherwise an operator must correct the server's settings, such \
                 as the module's reset or the login to the store",
            ),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "the store gave an answer that is not valid; tell an operator"),
        };
        Self { status, kind, detail: format!("{what}. The server's log has the cause").into(), withheld: Some(error) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, kind, detail, .. } = self;
        let title = status.canonical_reason().unwrap_or_default().to_owned();
        let document = ProblemDocument { title, status: status.as_u16(), kind: kind.into(), detail: detail.into() };
        let mut response = (status, [(CONTENT_TYPE, MEDIA_TYPE)], Json(document)).into_response();
        let headers = response.headers_mut();
        if status == StatusCode::SERVICE_UNAVAILABLE {
            headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
        } else if status == StatusCode::UNAUTHORIZED {
            headers.append(WWW_AUTHENTICATE, HeaderValue::from_static(r#"Basic realm="sequence""#));
            headers.append(WWW_AUTHENTICATE, HeaderValue::from_static(r#"Bearer realm="sequence""#));
        }
        response
    }
}

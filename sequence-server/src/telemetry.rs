//! What the server tells its operator. No caller can add a metric, and an outage does not flood the log.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::Mutex;
use std::time::Instant;

use axum::http::StatusCode;
use sequence_core::Timestamp;

use crate::limits::{MOST_CAUSES, QUIET};
use crate::lock;
use crate::problem::Problem;

pub(crate) struct Telemetry {
    /// By route and status. A route is a `&'static str`, so no caller's text can be one.
    answers: Mutex<BTreeMap<(&'static str, u16), u64>>,
    logged: Mutex<HashMap<String, Instant>>,
}

/// A draw's errors start at 0, since Prometheus sees no increase in a counter whose first sample is already 1.
impl Default for Telemetry {
    fn default() -> Self {
        let errors = ["/v1/serials", "/v1/values"].map(|route| [409, 500, 503].map(|status| ((route, status), 0)));
        Self { answers: Mutex::new(errors.into_iter().flatten().collect()), logged: Mutex::default() }
    }
}

impl Telemetry {
    pub(crate) fn count(&self, route: &'static str, status: StatusCode) {
        *lock(&self.answers).entry((route, status.as_u16())).or_default() += 1;
    }

    /// Logs what the caller is not told.
    pub(crate) fn log(&self, problem: &Problem) {
        let Some(error) = &problem.withheld else { return };
        let mut logged = lock(&self.logged);
        logged.retain(|_, at| at.elapsed() < QUIET);
        let cause = error.to_string();
        if logged.len() < MOST_CAUSES && !logged.contains_key(&cause) {
            logged.insert(cause, Instant::now());
            drop(logged);
            tracing::error!(at = format_args!("{:.0}", Timestamp::now()), "{}: {error}", problem.kind);
        }
    }

    pub(crate) fn prometheus_text(&self, in_flight: usize) -> String {
        let mut text = format!(
            "# HELP sequence_http_calls_in_flight Calls that have been let in and not yet answered.\n\
             # TYPE sequence_http_calls_in_flight gauge\n\
             sequence_http_calls_in_flight {in_flight}\n\
             # HELP sequence_http_requests_total Requests answered.\n\
             # TYPE sequence_http_requests_total counter\n"
        );
        for ((route, status), count) in &*lock(&self.answers) {
            let _ = writeln!(text, r#"sequence_http_requests_total{{route="{route}",status="{status}"}} {count}"#);
        }
        text
    }
}

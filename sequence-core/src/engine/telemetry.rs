//! The `metrics` feature. Labels come from fixed sets; no module or key is ever one.

use crate::Result;

/// Makes each error counter exist. Prometheus sees no increase in a counter whose first sample is already 1.
pub(crate) fn start_at_zero() {
    #[cfg(feature = "metrics")]
    for call in ["generate", "next_value", "daily_next_value"] {
        use crate::ErrorKind::*;
        for kind in [Config, InvalidInput, Unsupported, Unavailable, DataLost, ClockSkew, Exhausted, Closed, Unexpected]
        {
            metrics::counter!("sequence_errors_total", "call" => call, "kind" => kind.to_string()).increment(0);
        }
    }
}

/// Counts a finished call that asked for `count` numbers.
#[inline]
pub(crate) fn counted<T>(call: &'static str, count: usize, result: Result<T>) -> Result<T> {
    #[cfg(feature = "metrics")]
    match &result {
        // A literal label makes a static key; any other would allocate on every call.
        Ok(_) => match call {
            "generate" => metrics::counter!("sequence_numbers_total", "call" => "generate"),
            "next_value" => metrics::counter!("sequence_numbers_total", "call" => "next_value"),
            _ => metrics::counter!("sequence_numbers_total", "call" => "daily_next_value"),
        }
        .increment(count as u64),
        Err(error) => {
            let kind = format!("{:?}", error.kind());
            metrics::counter!("sequence_errors_total", "call" => call, "kind" => kind).increment(1);
        }
    }
    let _ = (call, count);
    result
}

/// Times one request to the store.
pub(crate) async fn timed(request: impl Future<Output = ()>) {
    timed_if_some(async {
        request.await;
        Some(())
    })
    .await;
}

/// Times a request that answers `None` if it was not made.
pub(crate) async fn timed_if_some<T>(request: impl Future<Output = Option<T>>) -> Option<T> {
    #[cfg(feature = "metrics")]
    let started = std::time::Instant::now();
    let answer = request.await?;
    #[cfg(feature = "metrics")]
    metrics::histogram!("sequence_store_trip_seconds").record(started.elapsed());
    Some(answer)
}

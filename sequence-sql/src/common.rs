use std::time::{Duration, Instant};

/// When a call that starts now gives up: inside core's own timer, so that callers learn the cause.
pub(crate) fn deadline(timeout: Duration) -> Instant {
    Instant::now() + (timeout - timeout / 10)
}

/// `error!(Config, "…{name}")` builds an error from a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        sequence_core::Error::new(sequence_core::ErrorKind::$kind, format!($($message)+))
    };
}
pub(crate) use error;

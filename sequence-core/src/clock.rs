use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

/// Where a backend reads the time: the system's clock, or one that a test sets.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    pub(crate) manual: Option<Arc<AtomicI64>>,
}

impl Clock {
    /// The system's wall clock.
    pub fn system() -> Self {
        Self::default()
    }

    /// Milliseconds since 1970-01-01 UTC. It may step in either direction.
    #[inline]
    pub fn now_millis(&self) -> i64 {
        if let Some(manual) = &self.manual {
            return manual.load(Ordering::SeqCst);
        }
        match SystemTime::now().duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_millis() as i64,
            Err(before) => -(before.duration().as_millis() as i64),
        }
    }

    /// Whether this is the system's clock, so that a backend may cache its readings.
    pub fn is_system(&self) -> bool {
        self.manual.is_none()
    }
}

/// Clocks are equal when they are the same clock, not when they happen to agree.
impl PartialEq for Clock {
    fn eq(&self, other: &Self) -> bool {
        self.manual.as_ref().map(Arc::as_ptr) == other.manual.as_ref().map(Arc::as_ptr)
    }
}

impl Eq for Clock {}

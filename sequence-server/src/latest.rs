//! One look at the store for all who ask at once, so that probes and reloads can't load it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sequence_core::{Error, ErrorKind, Result};
use tokio::sync::Mutex;

use crate::lock;

/// How long the page and `/metrics` wait for a look, so that they answer within a second.
pub(crate) const PATIENCE: Duration = Duration::from_millis(400);
/// A look that was slow only because of an outage must not keep its answer for long.
const LONGEST_REST: Duration = Duration::from_secs(300);

pub(crate) struct Latest<T> {
    /// It stays locked while the next answer is fetched.
    last: Arc<Mutex<Option<Look<T>>>>,
    /// The last answer, for those who can't wait for that lock.
    meanwhile: Arc<std::sync::Mutex<Option<Result<T>>>>,
    pace: Pace,
}

/// How often the store is looked at. A caller who comes sooner gets the last answer.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    /// The time that a look with a good answer uses up.
    pub(crate) good: Duration,
    /// The time that a look which ends in an error uses up.
    pub(crate) failed: Duration,
    /// How far ahead of the present that time may be used.
    pub(crate) credit: Duration,
    /// A look with a good answer uses up this many times as long as it took, if that is more than `good`.
    pub(crate) rest: u32,
}

struct Look<T> {
    answer: Result<T>,
    came: Instant,
    used_until: Instant,
}

impl<T: Clone + Send + 'static> Latest<T> {
    pub(crate) fn new(pace: Pace) -> Self {
        Self { last: Arc::default(), meanwhile: Arc::default(), pace }
    }

    /// As [`get`](Self::get), but a slow look goes on alone, and the answer is the one before it, if there is one.
    pub(crate) async fn get_soon(&self, fetch: impl Future<Output = Result<T>> + Send + 'static) -> Result<Option<T>> {
        let fresh = tokio::time::timeout(PATIENCE, self.get(fetch)).await.ok();
        fresh.or_else(|| lock(&self.meanwhile).clone()).transpose()
    }

    /// The answer that came while this call waited, or the last if it is too soon for another, or else that of `fetch`.
    pub(crate) async fn get(&self, fetch: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        let (asked, pace) = (Instant::now(), self.pace);
        let mut last = self.last.clone().lock_owned().await;
        if let Some(look) = last.as_ref().filter(|look| look.came > asked || look.used_until > asked + pace.credit) {
            return look.answer.clone();
        }
        // It goes on if this caller leaves. Otherwise the next in line would begin again, and wait twice.
        let (meanwhile, began) = (self.meanwhile.clone(), Instant::now());
        let fetching = tokio::spawn(async move {
            let answer = fetch.await;
            *lock(&meanwhile) = Some(answer.clone());
            let came = Instant::now();
            let rest = LONGEST_REST.min((came - began) * pace.rest);
            let used = if answer.is_ok() { pace.good.max(rest) } else { pace.failed };
            let used_until = last.as_ref().map_or(came, |look| look.used_until.max(came)) + used;
            *last = Some(Look { answer: answer.clone(), came, used_until });
            answer
        });
        fetching.await.map_err(|cause| Error::new(ErrorKind::Unexpected, format!("a check did not end: {cause}")))?
    }
}

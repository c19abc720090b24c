//! What the store last said of one thing. Callers who need a newer answer share one reading.

use std::sync::Arc;

use sequence_core::{Error, ErrorKind, Result, Sequence};
use tokio::sync::RwLock;

use crate::limits::{TOKEN_GRACE_MILLIS, TOKEN_PAUSE_MILLIS};

pub(super) type Found<T> = Result<Option<T>, Outage<T>>;

/// The store could not be asked.
#[derive(Clone)]
pub(crate) struct Outage<T> {
    pub(crate) error: Error,
    /// Its last answer, if that came shortly before the outage.
    pub(crate) before: Option<T>,
}

/// An answer, and its time in Unix milliseconds.
pub(super) struct Recent<T>(Arc<RwLock<(Found<T>, i64)>>);

impl<T: Clone + Send + Sync + 'static> Recent<T> {
    pub(super) fn new() -> Self {
        Self(Arc::new(RwLock::new((Ok(None), i64::MIN))))
    }

    /// An answer from after the time `since`, or a failure of the last moment. `store` tells the time.
    pub(super) async fn get<Read>(&self, store: &Sequence, since: i64, read: impl FnOnce() -> Read) -> Found<T>
    where
        Read: Future<Output = Result<Option<T>>> + Send + 'static,
    {
        let if_recent = |(found, at): &(Found<T>, i64)| {
            let now = store.now_millis();
            let after = if found.is_ok() { since } else { now - TOKEN_PAUSE_MILLIS };
            (after < *at && *at <= now).then(|| found.clone())
        };
        if let Some(found) = if_recent(&*self.0.read().await) {
            return found;
        }
        let mut last = self.0.clone().write_owned().await;
        if let Some(found) = if_recent(&last) {
            return found;
        }
        // On a task of its own, or callers who hang up could have the store asked again and again.
        let (store, read) = (store.clone(), Box::pin(read()));
        let task = tokio::spawn(async move {
            let began = store.now_millis();
            let before = match &*last {
                (Ok(found), at) => found.clone().filter(|_| began - TOKEN_GRACE_MILLIS < *at),
                (Err(outage), _) => outage.before.clone(),
            };
            *last = match read.await {
                Ok(found) => (Ok(found), began),
                Err(error) => (Err(Outage { error, before }), store.now_millis()),
            };
            last.0.clone()
        });
        let ended = |cause: tokio::task::JoinError| Error::new(ErrorKind::Closed, cause.to_string());
        task.await.map_err(|cause| Outage { error: ended(cause), before: None })?
    }
}

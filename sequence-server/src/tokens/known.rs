//! The stored tokens that a server has met.
//!
//! Only a token with a good seal is looked up or remembered, so made-up ones cost one reading of the seal's key a second,
//! however many there are.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use sequence_core::{Error, ErrorKind, Result, Sequence};
use tokio::sync::RwLock;

use super::caller::Caller;
use super::stored::{Holder, seal_key};
use super::text::TokenText;
use crate::limits::{MOST_TOKENS, TOKEN_HOLDS_MILLIS, TOKEN_PAUSE_MILLIS};
use crate::lock;

pub(crate) struct Known {
    /// The handle on the store that keeps the tokens.
    pub(crate) store: Sequence,
    seal_key: Recent<String>,
    by_hash: Mutex<HashMap<[u8; 32], Arc<Met>>>,
}

struct Met {
    path: Vec<u8>,
    caller: Recent<Arc<Caller>>,
}

impl Known {
    pub(crate) fn new(store: Sequence) -> Self {
        Self { store, seal_key: Recent::new(), by_hash: Mutex::default() }
    }

    /// Whose token it is, if it works. With an error, the store could not be asked, and that is who it was last time.
    pub(crate) async fn caller(&self, token: TokenText, sequence: &Sequence) -> (Option<Arc<Caller>>, Option<Error>) {
        let (hash, now) = (token.hash(), self.store.now_millis());
        let met = lock(&self.by_hash).get(&hash).cloned();
        let met = match met {
            Some(met) => met,
            None => match Box::pin(self.meet(&token, now)).await {
                Ok(Some(met)) => met,
                Ok(None) => return (None, None),
                Err(error) => return (None, Some(error)),
            },
        };
        let look_up = || {
            let (store, sequence) = (self.store.clone(), sequence.clone());
            async move {
                let Some(holder) = Holder::of(store, &token).await? else { return Ok(None) };
                let (sequence, scope) = (sequence.with_actor(&holder.grant().name)?, holder.grant().scope());
                Ok(Some(Arc::new(Caller { sequence, scope, ends: holder.grant().ends(), holder: Some(holder) })))
            }
        };
        let (caller, error) = met.caller.get(&self.store, now - TOKEN_HOLDS_MILLIS, look_up).await;
        (caller.filter(|caller| now < caller.ends), error)
    }

    /// Has the tokens at and below `path` looked up again.
    pub(crate) fn forget(&self, path: &[u8]) {
        lock(&self.by_hash).retain(|_, met| !met.path.starts_with(path));
    }

    async fn meet(&self, token: &TokenText, now: i64) -> Result<Option<Arc<Met>>> {
        let read = || {
            let store = self.store.clone();
            async move { seal_key(&store).await }
        };
        let (key, error) = self.seal_key.get(&self.store, now - TOKEN_PAUSE_MILLIS, read).await;
        if !key.is_some_and(|key| token.is_sealed_with(&key)) {
            // A backend that is no store has no tokens.
            return error.filter(|error| error.kind() != ErrorKind::Unsupported).map_or(Ok(None), Err);
        }
        let mut by_hash = lock(&self.by_hash);
        if by_hash.len() >= MOST_TOKENS {
            by_hash.clear();
        }
        let new = || Arc::new(Met { path: token.path().to_vec(), caller: Recent::new() });
        Ok(Some(by_hash.entry(token.hash()).or_insert_with(new).clone()))
    }
}

/// What the store last said of something. Callers share one reading.
struct Recent<T>(Arc<RwLock<Reading<T>>>);

struct Reading<T> {
    /// When it began; or for one that failed, when it did.
    at: i64,
    /// From the last reading that did not fail.
    found: Option<T>,
    error: Option<Error>,
}

impl<T: Clone + Send + Sync + 'static> Recent<T> {
    fn new() -> Self {
        Self(Arc::new(RwLock::new(Reading { at: i64::MIN, found: None, error: None })))
    }

    /// A reading that began after `oldest`, or that has just failed.
    async fn get<Read>(&self, clock: &Sequence, oldest: i64, read: impl FnOnce() -> Read) -> (Option<T>, Option<Error>)
    where
        Read: Future<Output = Result<Option<T>>> + Send + 'static,
    {
        let answer = |reading: &Reading<T>| (reading.found.clone(), reading.error.clone());
        let if_recent = |reading: &Reading<T>| {
            let now = clock.now_millis();
            let oldest = if reading.error.is_some() { now - TOKEN_PAUSE_MILLIS } else { oldest };
            (oldest < reading.at && reading.at <= now).then(|| answer(reading))
        };
        if let Some(answer) = if_recent(&*self.0.read().await) {
            return answer;
        }
        let mut reading = self.0.clone().write_owned().await;
        if let Some(answer) = if_recent(&reading) {
            return answer;
        }
        // On a task of its own, or callers who hang up could have the store asked again and again.
        let (clock, read) = (clock.clone(), Box::pin(read()));
        let task = tokio::spawn(async move {
            let began = clock.now_millis();
            match read.await {
                Ok(found) => *reading = Reading { at: began, found, error: None },
                Err(error) => (reading.at, reading.error) = (clock.now_millis(), Some(error)),
            }
            answer(&reading)
        });
        task.await.unwrap_or_else(|cause| (None, Some(Error::new(ErrorKind::Closed, cause.to_string()))))
    }
}

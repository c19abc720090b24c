//! The stored tokens that a server has met.
//!
//! Only a token with a good seal is looked up or remembered, so made-up ones cost one reading of the seal's key a second,
//! however many there are.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use sequence_core::{ErrorKind, Result, Sequence};

use super::caller::Caller;
use super::recent::{Found, Outage, Recent};
use super::stored::{Holder, seal_key};
use super::text::TokenText;
use crate::limits::{MOST_TOKENS, TOKEN_HOLDS_MILLIS, TOKEN_PAUSE_MILLIS};
use crate::lock;

pub(crate) struct Known {
    /// The handle on the store that keeps the tokens. On Snowflake, it is not the one that draws.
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

    /// Whose token it is; `None` if it does not work. `sequence` is the handle that the caller draws from.
    pub(crate) async fn caller(&self, token: &[u8], sequence: &Sequence) -> Found<Arc<Caller>> {
        let Some(token) = TokenText::parse(token) else { return Ok(None) };
        let (met, now) = (lock(&self.by_hash).get(&token.hash()).cloned(), self.store.now_millis());
        let met = match met {
            Some(met) => met,
            None => match Box::pin(self.meet(&token, now)).await.map_err(|error| Outage { error, before: None })? {
                Some(met) => met,
                None => return Ok(None),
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
        match met.caller.get(&self.store, now - TOKEN_HOLDS_MILLIS, look_up).await {
            Ok(Some(caller)) | Err(Outage { before: Some(caller), .. }) if now >= caller.ends => Ok(None),
            found => found,
        }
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
        match self.seal_key.get(&self.store, now - TOKEN_PAUSE_MILLIS, read).await {
            Ok(Some(key)) if token.is_sealed_with(&key) => {}
            // A backend that is no store has no tokens.
            Err(Outage { error, .. }) if error.kind() != ErrorKind::Unsupported => return Err(error),
            _ => return Ok(None),
        }
        let mut by_hash = lock(&self.by_hash);
        if by_hash.len() >= MOST_TOKENS {
            by_hash.clear();
        }
        let new = || Arc::new(Met { path: token.path().to_vec(), caller: Recent::new() });
        Ok(Some(by_hash.entry(token.hash()).or_insert_with(new).clone()))
    }
}

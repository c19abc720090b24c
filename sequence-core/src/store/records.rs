//! Two ways of reading records that several operations share.

use std::time::Duration;

use super::contract::Store;
use super::key::{Key, Record};
use super::scan::{Entry, Query};
use crate::error::error;
use crate::{ErrorKind, Result, deadline, tuning};

/// Makes a record that was merely read as safe as a new write, and answers it as it then stands. The call that wrote it
/// may have failed before a disk or a replica had it.
pub(crate) async fn confirm(store: &dyn Store, key: &Key, mut found: Record) -> Result<Record> {
    while !store.compare_and_swap(key, Some(&found), &found).await? {
        let gone = || error!(Unavailable, "{key} has gone from the store since it was read; try again");
        found = store.get(key).await?.ok_or_else(gone)?;
        tokio::task::yield_now().await;
    }
    Ok(found)
}

/// The records whose name starts with a prefix. A store that can't list its records has none.
pub(crate) struct Pages<'a> {
    store: &'a dyn Store,
    /// For each page, since the whole takes as long as the store is large.
    timeout: Duration,
    /// `None` after the last page.
    query: Option<Query>,
}

impl<'a> Pages<'a> {
    pub(crate) fn of(store: &'a dyn Store, prefix: &str, timeout: Duration) -> Self {
        Self {
            store,
            timeout,
            query: Some(Query { prefix: prefix.to_owned(), limit: tuning::LARGEST_PAGE, ..Query::default() }),
        }
    }

    pub(crate) async fn next(&mut self) -> Result<Option<Vec<Entry>>> {
        let Some(query) = self.query.take() else { return Ok(None) };
        let page = match deadline::within(self.timeout, self.store.scan(&query)).await {
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(None),
            page => page?,
        };
        self.query = page.next.map(|cursor| Query { cursor: Some(cursor), ..query });
        Ok(Some(page.entries))
    }
}

//! The page's state, which is all in its query string. Links are relative, so the page works under any path.

use sequence_core::report::Query;
use serde::{Deserialize, Serialize};

use crate::limits::PAGE_SIZE;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct PageQuery {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) prefix: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) cursor: String,
    #[serde(skip_serializing)]
    pub(super) module: String,
    #[serde(skip_serializing)]
    pub(super) serial: String,
}

impl PageQuery {
    pub(super) fn listing(&self) -> Query {
        let mut query = Query::default();
        query.prefix = self.prefix.trim_start().to_owned();
        query.cursor = Some(self.cursor.clone()).filter(|cursor| !cursor.is_empty());
        query.limit = PAGE_SIZE;
        query
    }

    /// The same search, at another cursor.
    pub(super) fn link_to(&self, cursor: &str) -> String {
        let query = Self { prefix: self.prefix.clone(), cursor: cursor.to_owned(), ..Self::default() };
        format!("?{}#counters", serde_urlencoded::to_string(query).unwrap_or_default())
    }
}

//! Listing a store's records, a page at a time.

use super::key::{Key, Record};
use crate::error::{Result, error};
use crate::input::check_text;

/// Which records to list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Query {
    /// Only names that start with this text. It is no pattern.
    pub prefix: String,
    /// Where the page before left off.
    pub cursor: Option<String>,
    /// About how many records a page holds: 1 to 10,000. Default: 100.
    pub limit: usize,
    /// Whether an export asks. A store that continues above another program's counters then lists those too, under the
    /// period [`CURRENT`](Self::CURRENT). A key may come twice.
    #[doc(hidden)]
    pub for_export: bool,
}

impl Query {
    /// The period of a counter that belongs to whichever period is now.
    #[doc(hidden)]
    pub const CURRENT: &str = "current";

    pub(crate) fn check(&self) -> Result<()> {
        check_text("name prefix", &self.prefix)?;
        if !(1..=10_000).contains(&self.limit) {
            return Err(error!(InvalidInput, "a page of {} is out of range; give 1 to 10000", self.limit));
        }
        Ok(())
    }
}

impl Default for Query {
    fn default() -> Self {
        Self { prefix: String::new(), cursor: None, limit: 100, for_export: false }
    }
}

/// Part of a [`Store::scan`](crate::Store::scan). It may be short, or empty, and still have a page after it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page {
    /// The records found.
    pub entries: Vec<Entry>,
    /// The cursor of the next page; `None` on the last.
    pub next: Option<String>,
}

/// One record in a [`Page`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its address.
    pub key: Key,
    /// The record.
    pub record: Record,
    /// The last number handed out: `record.high`, unless the store serves from a block.
    pub last: i64,
}

impl Entry {
    /// An entry whose last number is the record's mark.
    pub fn new(key: Key, record: Record) -> Self {
        Self { last: record.high, key, record }
    }
}

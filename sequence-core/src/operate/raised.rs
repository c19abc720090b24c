use crate::store::Key;

/// What [`raise_many`](crate::Sequence::raise_many) did to one counter.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Raised {
    /// The counter's period, such as `2026-12`; empty if it never resets.
    pub period: String,
    /// Where the counter stood; `None` if it is new, or the backend can't tell.
    pub from: Option<i64>,
    /// Every later number is above this.
    pub stands_at: i64,
    /// Whether it was made, moved up or unblocked.
    pub changed: bool,
    /// Why the number may have been a mistake: it uses up the module's width or `max`, or looks like a whole serial.
    pub caution: Option<String>,
}

impl Raised {
    pub(crate) fn unchanged(key: &Key, stands_at: i64) -> Self {
        Self { changed: false, ..Self::moved(key, Some(stands_at), stands_at) }
    }

    pub(crate) fn moved(key: &Key, from: Option<i64>, stands_at: i64) -> Self {
        Self { period: key.period().to_owned(), from, stands_at, changed: true, caution: None }
    }
}

//! A write to one row, and how it ended.

use sequence_core::store::{Draw, Key, Record};

#[derive(Debug)]
pub(crate) enum Change {
    /// A draw that is a plain addition. It is refused if the counter is blocked, is behind what the caller has
    /// seen, or has no room. `floor + count` is within `limit`.
    Draw(Draw),
    /// It is refused unless the row equals `old`.
    Swap { key: Key, old: Option<Record>, new: Record },
    /// Lifts the counter to `number`. A row that stands there or higher is written as it is, which confirms it.
    /// It is refused if the counter is blocked.
    Raise { key: Key, number: i64 },
}

impl Change {
    pub(crate) fn key(&self) -> &Key {
        match self {
            Change::Draw(Draw { key, .. }) | Change::Swap { key, .. } | Change::Raise { key, .. } => key,
        }
    }

    /// Whether it makes the row if there is none.
    pub(crate) fn may_create(&self) -> bool {
        match self {
            Change::Draw(draw) => draw.seen.is_none_or(|seen| seen < 0),
            Change::Swap { old, .. } => old.is_none(),
            Change::Raise { .. } => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// Committed, and the row now has this `high`.
    Written { high: i64 },
    /// The row is not as the change needs it, and was left alone.
    Refused,
    /// Another transaction is writing the row. Nothing was written.
    Locked,
}

//! What the journal tells users.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::format::as_text;
use crate::store::Kind;

/// What an [`Entry`] is about: what became of some numbers, or what an operator did.
// History lists the events of one number in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A definition was made or changed.
    Define,
    /// Many counters were raised.
    Import,
    /// The store was fenced.
    Fence,
    /// The fence was lifted.
    Resume,
    /// Old periods were deleted.
    Prune,
    /// The module was retired.
    Retire,
    /// The counter was raised.
    Raise,
    /// They will never be handed out.
    Skipped,
    /// They were handed out for a request id.
    Issued,
    /// It was drawn, and declared unused.
    Voided,
}

impl Event {
    pub(crate) const ALL: [Event; 10] = [
        Self::Define,
        Self::Import,
        Self::Fence,
        Self::Resume,
        Self::Prune,
        Self::Retire,
        Self::Raise,
        Self::Skipped,
        Self::Issued,
        Self::Voided,
    ];

    /// The word in the table, and in JSON. It never changes.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Define => "define",
            Self::Import => "import",
            Self::Fence => "fence",
            Self::Resume => "resume",
            Self::Prune => "prune",
            Self::Retire => "retire",
            Self::Raise => "raise",
            Self::Skipped => "skipped",
            Self::Issued => "issued",
            Self::Voided => "voided",
        }
    }

    pub(super) fn is_act(self) -> bool {
        self < Self::Skipped
    }
}

/// One entry of the journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// What happened.
    pub event: Event,
    /// The first of its numbers; `None` for an operator's act.
    #[serde(serialize_with = "as_text::optional_number")]
    pub first: Option<i64>,
    /// The last of them.
    #[serde(serialize_with = "as_text::optional_number")]
    pub last: Option<i64>,
    /// The text of the first, if it was issued or voided.
    pub serial: Option<String>,
    /// The request that got them.
    pub request_id: Option<String>,
    /// What the request asked for, what the act did, or why the numbers were skipped.
    pub detail: String,
    /// When, by the clock of the process that entered it.
    pub time: Timestamp,
    /// Who called; may be empty.
    pub actor: String,
    /// Why, in that caller's words; may be empty.
    pub reason: String,
}

/// Which page of which counter's [`History`] to read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HistoryQuery {
    /// Such as `2026-12`, as `status` shows it; `None` for the current one.
    pub period: Option<String>,
    /// Which counter of the name. With `None` it is that of its serials, unless it has given only values.
    pub kind: Option<Kind>,
    /// The most entries on the page: 1 to 10,000. The default is 1,000.
    pub limit: usize,
    /// The [`next`](History::next) of the page before.
    pub cursor: Option<String>,
}

impl Default for HistoryQuery {
    fn default() -> Self {
        Self { period: None, kind: None, limit: 1000, cursor: None }
    }
}

/// One page of what happened to a counter in one period.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct History {
    /// Which counter of the name it is.
    pub kind: Kind,
    /// Empty if it never resets.
    pub period: String,
    /// Operators' acts come first. The rest are in the order of their numbers.
    pub entries: Vec<Entry>,
    /// The cursor of the next page; `None` on the last.
    pub next: Option<String>,
    /// The sums of all pages. Only the last page has them.
    pub totals: Option<Totals>,
}

/// How many of a period's numbers are in each state. Each number that its counter has passed is in exactly one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// Handed out for a request id, and not voided.
    #[serde(serialize_with = "as_text::number")]
    pub issued: i64,
    /// Declared unused.
    #[serde(serialize_with = "as_text::number")]
    pub voided: i64,
    /// Known never to have been handed out.
    #[serde(serialize_with = "as_text::number")]
    pub skipped: i64,
    /// Drawn without a request id, or lost in a way that no process could see.
    #[serde(serialize_with = "as_text::number")]
    pub unrecorded: i64,
}

/// What became of a serial.
// Of several readings of one serial, the first in this order is the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum State {
    /// It was handed out for a request id.
    Issued,
    /// It was drawn, and declared unused.
    Voided,
    /// The counter has passed its number, and the journal has no entry for it.
    Unrecorded,
    /// The counter has passed over its number.
    Skipped,
    /// No such serial has been drawn.
    NotYet,
}

/// The word in JSON, such as `not_yet`.
impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Issued => "issued",
            Self::Voided => "voided",
            Self::Unrecorded => "unrecorded",
            Self::Skipped => "skipped",
            Self::NotYet => "not_yet",
        })
    }
}

impl Serialize for State {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

/// What [`explain`](crate::Sequence::explain) says of a serial.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The module whose format it has.
    pub module: String,
    /// Its number.
    #[serde(serialize_with = "as_text::number")]
    pub number: i64,
    /// The period of its counter; empty if that never resets.
    pub period: String,
    /// What became of it.
    pub state: State,
    /// The journal's entries for it, the earliest first.
    pub entries: Vec<Entry>,
    /// The other modules that may have drawn the same text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Explanation>,
}

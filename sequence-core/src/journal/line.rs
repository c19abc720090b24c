//! A row of the journal, and who signs it.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::report::{Entry, Event};
use crate::store::Key;

/// One row of the table. It is a stored form, in an exported file too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    /// With the next five fields, it is the row's key.
    pub event: Event,
    /// The module or key; empty for an act on the whole store.
    pub name: String,
    /// The counter's kind; empty for an act on more than one counter.
    pub kind: String,
    /// The counter's period.
    pub period: String,
    /// The first number; -1 for an act.
    pub first: i64,
    /// 0 where a counter's number may have only one such line. For an act or a gap it rises with the time.
    pub id: i64,
    /// The last number.
    pub last: i64,
    /// With the name, the kind and the part, it is unique.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// A request for many serials has several lines, from part 0.
    pub part: i64,
    /// What a request asked for, what an act did, or why numbers were skipped.
    pub detail: String,
    /// The text that was handed out, so that no later change of format can alter it.
    pub serials: Vec<String>,
    /// In Unix milliseconds.
    pub at: i64,
    /// Who called.
    pub actor: String,
    /// Why. It is the only field that may hold control characters.
    pub reason: String,
}

impl Line {
    /// A line with no numbers, on the whole store.
    pub fn blank(event: Event) -> Self {
        let text = String::new;
        Self {
            event,
            name: text(),
            kind: text(),
            period: text(),
            first: -1,
            id: 0,
            last: -1,
            request_id: None,
            part: 0,
            detail: text(),
            serials: Vec::new(),
            at: 0,
            actor: text(),
            reason: text(),
        }
    }

    pub(crate) fn of(event: Event, key: &Key) -> Self {
        let (name, kind, period) = (key.name().into(), key.kind().as_str().into(), key.period().into());
        Self { name, kind, period, ..Self::blank(event) }
    }
}

impl From<Line> for Entry {
    fn from(Line { event, first, last, request_id, detail, serials, at, actor, reason, .. }: Line) -> Self {
        let [first, last] = [first, last].map(|number| (!event.is_act()).then_some(number));
        let (serial, time) = (serials.into_iter().next(), Timestamp::from_millisecond(at).unwrap_or_default());
        Self { event, first, last, serial, request_id, detail, time, actor, reason }
    }
}

/// Who makes a call, and why.
#[derive(Clone, Debug, Default)]
pub(crate) struct By {
    pub(crate) actor: Option<Arc<str>>,
    pub(crate) reason: Option<Arc<str>>,
}

impl By {
    pub(crate) fn sign(&self, line: Line) -> Line {
        let [actor, reason] = [&self.actor, &self.reason].map(|text| text.as_deref().unwrap_or_default().to_owned());
        Line { actor, reason, ..line }
    }
}

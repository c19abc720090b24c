//! What a database supplies to keep a journal.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::report::Event;
use super::request::Request;
use crate::engine::GaplessModule;
use crate::error::error;
use crate::store::Key;
use crate::{Context, Result};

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

/// Which lines to read, by their place in the order of keys. All have the event of the line given.
#[derive(Clone, Debug)]
pub enum Select {
    /// Those of this line's counter that come after it.
    After(Line),
    /// Those of this line's counter that begin at its first number or below, the nearest first.
    UpTo(Line),
    /// Those of any counter that come after this line.
    AllAfter(Line),
}

/// Where a request gets its numbers, if it has none yet.
#[derive(Clone, Debug)]
pub enum Source {
    /// Nowhere: the journal is only asked.
    None,
    /// They have been drawn, and these are their lines.
    Drawn(Vec<Line>),
    /// From this module, in the transaction that adds their lines.
    Gapless(Arc<GaplessModule>),
}

/// One namespace's lines. It connects when it is first used, and its futures run on any runtime.
#[async_trait]
pub trait Table: Send + Sync + 'static {
    /// Creates the table if it is missing, even for a pinned store.
    async fn init(&self) -> Result<()>;

    /// The id of the store whose counters are in the same database, if there is one.
    async fn store_id(&self) -> Result<Option<i64>>;

    /// The lines of the request's id, once they are durable. If it has none, it gets all those of `source` first.
    async fn issue(&self, request: Arc<Request>, source: Source) -> Result<Vec<Line>>;

    /// Adds the lines whose keys are free, durably.
    async fn add(&self, lines: Vec<Line>) -> Result<()>;

    /// Deletes these lines, which are all that their counters have up to the last of them, in the order of keys.
    async fn delete(&self, lines: Vec<Line>) -> Result<()>;

    /// At most `limit` lines.
    async fn select(&self, select: Select, limit: usize) -> Result<Vec<Line>>;

    /// Lets go of its connections.
    async fn close(&self) -> Result<()>;
}

/// What `sequence.journal` can name.
#[derive(Clone, Copy, Debug)]
pub struct JournalRegistration {
    /// That of the store whose settings it uses.
    pub name: &'static str,
    /// Checks those settings.
    pub open: fn(&Context) -> Result<Box<dyn Table>>,
}

inventory::collect!(JournalRegistration);

pub(super) fn open(name: &str, context: &Context) -> Result<Box<dyn Table>> {
    let linked = || inventory::iter::<JournalRegistration>.into_iter();
    let Some(entry) = linked().find(|entry| entry.name.eq_ignore_ascii_case(name.trim())) else {
        return Err(error!(
            Config,
            "sequence.journal is {name:?}; give postgres, mysql or sqlite, and turn on the Cargo feature of that name"
        ));
    };
    if !context.settings.is_enabled(entry.name)? {
        return Err(error!(Config, "sequence.journal names {name:?}, which is disabled; enable it or choose another"));
    }
    (entry.open)(context).map_err(|error| error.context("sequence.journal"))
}

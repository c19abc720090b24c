//! What a database supplies to keep a journal.

use std::sync::Arc;

use async_trait::async_trait;

use super::line::Line;
use super::request::Request;
use crate::engine::GaplessModule;
use crate::error::error;
use crate::{Context, Result};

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

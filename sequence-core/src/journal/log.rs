//! The open journal, and how acts and gaps get into it.
//!
//! An act is entered before it is done, so none is done unseen. A gap has happened already: it waits here, and is
//! entered in the background as soon as the table answers.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use super::line::{By, Line};
use super::report::Event;
use super::request::Request;
use super::table::{self, Select, Source, Table};
use crate::engine::GaplessModule;
use crate::error::error;
use crate::input::{check_reason, check_request_id, check_text};
use crate::store::gaps::{Cause, Gaps};
use crate::store::{Key, Kind};
use crate::{Background, Clock, Context, Error, Result, lock, tuning};

/// The low bits of an id, which tell apart the lines of one millisecond.
pub(super) const SERIAL_BITS: u32 = 20;

pub(crate) struct Journal {
    pub(super) table: Box<dyn Table>,
    pub(crate) clock: Clock,
    /// What has been learnt of the gapless modules in use.
    pub(super) gapless: Mutex<HashMap<String, Arc<GaplessModule>>>,
    background: Background,
    /// It starts at random, so that two processes give different ids.
    next_id: AtomicI64,
    gaps: Mutex<Vec<Line>>,
    /// Held while gaps are on their way to the table.
    entering_gaps: tokio::sync::Mutex<()>,
}

impl Journal {
    /// The one that `sequence.journal` names, if any. It connects to nothing yet.
    pub(crate) fn of(context: &Context) -> Result<Option<Arc<Journal>>> {
        let Some(name) = &context.journal else { return Ok(None) };
        Ok(Some(Arc::new(Journal {
            table: table::open(name, context)?,
            clock: context.clock().clone(),
            gapless: Mutex::default(),
            background: context.background()?,
            next_id: AtomicI64::new(getrandom::u32().unwrap_or_default().into()),
            gaps: Mutex::default(),
            entering_gaps: tokio::sync::Mutex::default(),
        })))
    }

    pub(crate) async fn init(&self) -> Result<()> {
        self.table.init().await?;
        self.table.close().await
    }

    pub(crate) async fn close(&self) -> Result<()> {
        let entered = self.enter_gaps().await;
        entered.map_err(|error| error.context("some skipped numbers have no entry")).and(self.table.close().await)
    }

    /// Whether the table can be read.
    pub(crate) async fn check(&self) -> Result<()> {
        self.table.select(Select::UpTo(Line::blank(Event::Issued)), 1).await.map(drop)
    }

    /// Enters an act. If this fails, the act must not be done.
    pub(crate) async fn enter(&self, act: Line, detail: String, by: &By) -> Result<()> {
        let entered = self.table.add(vec![self.stamp(by.sign(Line { detail, ..act }))]).await;
        entered.map_err(|error| error.context("nothing was changed, since that could not be recorded"))
    }

    fn stamp(&self, line: Line) -> Line {
        let at = self.clock.now_millis();
        Line { at, id: at << SERIAL_BITS | self.next_id.fetch_add(1, Relaxed) & ((1 << SERIAL_BITS) - 1), ..line }
    }

    /// What the engine tells its gaps to.
    pub(crate) fn listener(self: &Arc<Self>) -> Gaps {
        let journal = Arc::downgrade(self);
        Gaps::told_to(move |key, numbers, cause| {
            if let Some(journal) = journal.upgrade() {
                journal.note_gap(key, numbers, cause, &By::default());
            }
        })
    }

    pub(crate) fn note_gap(self: &Arc<Self>, key: &Key, numbers: RangeInclusive<i64>, cause: Cause, by: &By) {
        let mut gaps = lock(&self.gaps);
        if numbers.is_empty() || gaps.len() >= tuning::MOST_WAITING_GAPS {
            return;
        }
        let ((first, last), detail) = (numbers.into_inner(), cause.as_str().to_owned());
        gaps.push(self.stamp(by.sign(Line { first, last, detail, ..Line::of(Event::Skipped, key) })));
        if gaps.len() == 1 {
            self.background.spawn(keep_entering_gaps(Arc::downgrade(self)));
        }
    }

    /// Returns when every gap noted so far is in the table. They leave the list only then.
    pub(crate) async fn enter_gaps(&self) -> Result<()> {
        let _turn = self.entering_gaps.lock().await;
        loop {
            let lines = Vec::from_iter(lock(&self.gaps).iter().take(tuning::LINES_AT_ONCE).cloned());
            let count = lines.len();
            if count == 0 {
                return Ok(());
            }
            self.table.add(lines).await?;
            lock(&self.gaps).drain(..count);
        }
    }

    /// The lines that follow `after` in the whole table. There are none only at its end.
    pub(crate) async fn export(&self, after: Option<Line>) -> Result<Vec<Line>> {
        let begun = after.as_ref().map(|line| line.event);
        let starts = Event::ALL.into_iter().filter(|event| Some(*event) > begun);
        for after in after.into_iter().chain(starts.map(|event| Line { first: i64::MIN, ..Line::blank(event) })) {
            let lines = self.table.select(Select::AllAfter(after), tuning::LINES_AT_ONCE).await?;
            if !lines.is_empty() {
                return Ok(lines);
            }
        }
        Ok(Vec::new())
    }

    /// Deletes the lines of `name`, or of any, that `goes` picks by their event and counter. Answers how many they were.
    pub(crate) async fn delete(&self, name: Option<&str>, goes: impl Fn(&Line) -> bool, is_dry: bool) -> Result<u64> {
        let mut deleted = 0;
        for event in Event::ALL {
            let mut after = Some(Line { name: name.unwrap_or_default().into(), first: i64::MIN, ..Line::blank(event) });
            while let Some(place) = after {
                let mut lines = self.table.select(Select::AllAfter(place), tuning::LINES_AT_ONCE).await?;
                lines.retain(|line| name.is_none_or(|name| line.name == name));
                // The rest of a counter that stays need not be read.
                after = lines
                    .last()
                    .cloned()
                    .map(|last| if goes(&last) { last } else { Line { first: i64::MAX, id: i64::MAX, ..last } });
                lines.retain(&goes);
                deleted += lines.len() as u64;
                if !is_dry && !lines.is_empty() {
                    self.table.delete(lines).await?;
                }
            }
        }
        Ok(deleted)
    }

    /// Adds another journal's lines, and answers for each. One is refused if its request has another answer here.
    pub(crate) async fn import(&self, lines: &[Line]) -> Result<Vec<Result<()>>> {
        let check = async |line: &Line| {
            let Some(request) = Request::behind(line).map(Arc::new) else { return Ok(Ok(())) };
            Ok::<_, Error>(match self.table.issue(request.clone(), Source::None).await?.contains(line) {
                true => Ok(()),
                false => Err(error!(
                    Conflict,
                    "this journal has given the request id {:?} of {:?}, or its number, to another call, so a retry \
                     would not get {:?}; import into an empty namespace",
                    request.id,
                    request.name,
                    line.serials.first().map_or("", String::as_str)
                )),
            })
        };
        let mut answers = Vec::new();
        for lines in lines.chunks(tuning::LINES_AT_ONCE) {
            self.table.add(lines.to_vec()).await?;
            answers.extend(futures_util::future::try_join_all(lines.iter().map(check)).await?);
        }
        Ok(answers)
    }
}

impl Line {
    /// Refuses a line that no journal can have written.
    #[allow(clippy::missing_errors_doc)]
    pub fn check(&self) -> Result<()> {
        [&self.name, &self.actor].into_iter().try_for_each(|text| check_text("name or actor", text))?;
        self.request_id.as_deref().map_or(Ok(()), check_request_id)?;
        check_reason(&self.reason)?;
        let is_plain = |text: &str, most| text.len() <= most && !text.contains(char::is_control);
        let has_kind = self.kind.is_empty() || Kind::parse(&self.kind).is_some();
        let is_sound = has_kind && is_plain(&self.period, 64) && is_plain(&self.detail, 1024);
        if is_sound { Ok(()) } else { Err(error!(InvalidInput, "it is no entry of a journal")) }
    }
}

async fn keep_entering_gaps(journal: Weak<Journal>) {
    while let Some(open) = journal.upgrade()
        && open.enter_gaps().await.is_err_and(|error| error.kind() != crate::ErrorKind::Closed)
    {
        drop(open);
        tokio::time::sleep(tuning::PAUSE_BEFORE_GAPS).await;
    }
}

/// `what` needs a journal.
pub(crate) fn is_not_kept(what: &str) -> Error {
    error!(Unsupported, "{what} needs a journal; set sequence.journal to postgres, mysql or sqlite")
}

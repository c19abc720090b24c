//! What became of one number, and the act of voiding it.

use std::sync::Arc;

use super::line::{By, Line};
use super::log::Journal;
use super::once::id_of_text;
use super::report::{Event, Explanation, State};
use super::table::Select;
use crate::error::error;
use crate::store::Key;
use crate::{Parsed, Result, tuning};

type Parse = dyn Fn(&str) -> Option<Parsed> + Send + Sync;

/// One way to read a serial: under one format of one module.
#[derive(Clone)]
pub(crate) struct Reading {
    pub(crate) key: Key,
    pub(crate) parsed: Parsed,
    /// Whether the counter has passed the number, or may have.
    pub(crate) may_be_drawn: bool,
    /// Whether there is a counter, which gives each number to one serial only.
    pub(crate) is_counted: bool,
    /// Whether a process may hold the number in a prefetched block, and hand it out later.
    pub(crate) may_be_held: bool,
    /// Reads other text the same way. People add spaces to a serial, so two are compared by what they hold.
    pub(crate) parse: Arc<Parse>,
}

impl Reading {
    /// The line's serial that is this one, as it was printed.
    fn text_in(&self, line: &Line) -> Option<String> {
        line.serials.iter().find(|serial| (self.parse)(serial).as_ref() == Some(&self.parsed)).cloned()
    }

    pub(crate) async fn explain(&self, journal: Option<&Journal>) -> Result<Explanation> {
        let (mut state, mut lines) = (if self.may_be_drawn { State::Unrecorded } else { State::NotYet }, Vec::new());
        if let Some(journal) = journal {
            let covering = |event| journal.covering(event, self);
            let (issued, voided, skipped) =
                tokio::try_join!(covering(Event::Issued), covering(Event::Voided), covering(Event::Skipped))?;
            let ours = |line: &Line| Some(Line { serials: vec![self.text_in(line)?], ..line.clone() });
            lines.extend([&issued, &voided].into_iter().filter_map(|lines| lines.iter().find_map(ours)));
            state = match lines.last().map(|line| line.event) {
                Some(Event::Voided) => State::Voided,
                Some(_) => State::Issued,
                // The number went to a serial with other text.
                None if self.is_counted && !issued.is_empty() => State::NotYet,
                None if skipped.is_empty() => state,
                None => {
                    lines = skipped;
                    State::Skipped
                }
            };
        }
        let (module, period) = (self.key.name().to_owned(), self.key.period().to_owned());
        let entries = lines.into_iter().map(Into::into).collect();
        Ok(Explanation { module, number: self.parsed.number, period, state, entries, also: Vec::new() })
    }
}

impl Journal {
    async fn covering(&self, event: Event, Reading { key, parsed, .. }: &Reading) -> Result<Vec<Line>> {
        let nearest = Select::UpTo(Line { first: parsed.number, ..Line::of(event, key) });
        let mut lines = self.table.select(nearest, tuning::NEAREST_LINES).await?;
        lines.retain(|line| line.last >= parsed.number);
        Ok(lines)
    }

    /// `found` is what has become of the serial so far. One that is voided already keeps its first reason.
    pub(crate) async fn void(
        &self,
        reading: &Reading,
        found: Explanation,
        typed: &str,
        by: &By,
    ) -> Result<Explanation> {
        let Explanation { module, number, state, entries, .. } = found;
        let serial = entries.into_iter().find_map(|entry| entry.serial).unwrap_or_else(|| typed.trim().to_owned());
        if matches!(state, State::Skipped | State::NotYet) {
            return Err(error!(InvalidInput, "module {module:?} has not handed out {serial:?}, so it can't be voided"));
        }
        if state == State::Unrecorded && reading.may_be_held {
            return Err(error!(
                InvalidInput,
                "module {module:?} prefetches, so {serial:?} may yet be handed out; only a serial that was drawn with a \
                 request id can be voided there"
            ));
        }
        let id = if reading.is_counted { 0 } else { id_of_text(&serial) };
        let (at, serials) = (self.clock.now_millis(), vec![serial.clone()]);
        let line = Line { first: number, last: number, id, serials, at, ..Line::of(Event::Voided, &reading.key) };
        self.table.add(vec![by.sign(line)]).await?;
        let now = reading.explain(Some(self)).await?;
        match self.covering(Event::Voided, reading).await?.pop() {
            Some(Line { serials: first, .. }) if now.state != State::Voided => {
                Err(error!(InvalidInput, "number {number} of {module:?} is voided already, as {:?}", first.concat()))
            }
            _ => Ok(now),
        }
    }
}

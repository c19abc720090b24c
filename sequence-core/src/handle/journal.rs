//! The calls that read the journal or add to it, and draw nothing.

use std::sync::Arc;

use super::sequence::{Sequence, Source};
use crate::error::error;
use crate::input::{check_name, check_reason, check_text};
use crate::journal::{
    Account, By, Explanation, Given, History, HistoryQuery, Journal, Line, Reading, State, is_not_kept,
};
use crate::operate::Names;
use crate::store::{Key, Kind};
use crate::{Result, tuning};

impl Sequence {
    /// A handle on the same backend, whose entries in the journal name `actor` as the one who called.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if it is longer than 512 bytes, or has a control character.
    pub fn with_actor(&self, actor: &str) -> Result<Sequence> {
        check_text("actor", actor)?;
        Ok(Self(self.0.clone(), By { actor: Some(actor.into()), ..self.1.clone() }))
    }

    /// A handle on the same backend, whose entries in the journal give this `reason`, as for a raise.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if it is longer than 1,000 bytes, or has a NUL.
    pub fn with_reason(&self, reason: &str) -> Result<Sequence> {
        check_reason(reason)?;
        Ok(Self(self.0.clone(), By { reason: Some(reason.into()), ..self.1.clone() }))
    }

    /// Whether `sequence.journal` is set.
    pub fn has_journal(&self) -> bool {
        !matches!(self.0.journal, Ok(None))
    }

    /// Records that a serial was drawn and went unused. It is never handed out to another request.
    /// Voiding it again changes nothing.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the module has not handed it out, or the reason is empty.
    /// Otherwise as [`history`](Self::history).
    pub async fn void(&self, module: &str, serial: &str, reason: &str) -> Result<Explanation> {
        if reason.trim().is_empty() {
            return Err(error!(InvalidInput, "the reason is empty; say why the number went unused"));
        }
        let (by, journal) = (self.with_reason(reason)?.1, self.journal("void")?);
        let (reading, found) = self.explain_each(serial, Some(module), Names::default()).await?.swap_remove(0);
        self.bounded(journal.void(&reading, found, serial, &by)).await
    }

    /// What became of a serial. It reads a module's earlier formats too.
    ///
    /// With no `module`, it reads the whole store to try each one, and `sequence.timeout` bounds each step.
    /// Without a journal, the state is [`Unrecorded`](State::Unrecorded) or [`NotYet`](State::NotYet).
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if no format fits it, or over 100 modules may have drawn it.
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if the store or the journal doesn't answer.
    pub async fn explain(&self, serial: &str, module: Option<&str>) -> Result<Explanation> {
        self.explain_best(serial, module, Names::default()).await
    }

    pub(super) async fn explain_best(&self, serial: &str, module: Option<&str>, names: Names) -> Result<Explanation> {
        let mut found = self.explain_each(serial, module, names).await?.into_iter().map(|(_, found)| found);
        let mut best = found.next().ok_or_else(fits_nothing)?;
        for other in found.filter(|other| other.state < State::Skipped && other.module != best.module) {
            if best.also.iter().all(|known| known.module != other.module) {
                best.also.push(other);
            }
        }
        Ok(best)
    }

    /// One page of the entries of a module or key in one period. The last page has their sums.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for a bad period, limit or cursor.
    /// [`Unsupported`](crate::ErrorKind::Unsupported) without a journal.
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if the store or the journal doesn't answer.
    pub async fn history(&self, name: &str, query: &HistoryQuery) -> Result<History> {
        check_name("module or key", name)?;
        let (query, journal) = (query.checked()?, self.journal("history")?);
        let period = query.period.as_deref().unwrap_or_default();
        check_text("period", period)?;
        let account = match self.source()? {
            Source::Store(_, operator) => {
                self.in_background(operator.clone().account(name.into(), query.clone())).await?
            }
            Source::Backend(_) => {
                let key = Key::new(query.kind.unwrap_or(Kind::Serial), name, period);
                Account { key, given: Given::UNKNOWN, span: None }
            }
        };
        self.bounded(async { journal.enter_gaps().await.and(journal.history(account, &query).await) }).await
    }

    /// Each reading of the serial with what became of it, the likeliest first. There is at least one.
    async fn explain_each(
        &self,
        serial: &str,
        module: Option<&str>,
        names: Names,
    ) -> Result<Vec<(Reading, Explanation)>> {
        module.map_or(Ok(()), |module| check_name("module", module))?;
        let mut readings = match self.source()? {
            Source::Store(engine, operator) => {
                engine.background().run(operator.clone().readings(serial.into(), module.map(Into::into), names)).await?
            }
            Source::Backend(_) => vec![self.backend_reading(serial, module)?],
        };
        readings.sort_by_key(|reading| !reading.may_be_drawn);
        if readings.get(tuning::MOST_READINGS).is_some_and(|reading| reading.may_be_drawn) {
            return Err(error!(InvalidInput, "over 100 modules may have drawn that serial; name its module"));
        }
        readings.truncate(tuning::MOST_READINGS);
        let (journal, mut found) = (self.0.journal.clone()?, Vec::new());
        if let Some(journal) = &journal {
            self.bounded(journal.enter_gaps()).await?;
        }
        for reading in readings {
            let explanation = self.bounded(reading.explain(journal.as_deref())).await?;
            found.push((reading, explanation));
        }
        found.sort_by_key(|(_, explanation)| explanation.state);
        if found.is_empty() { Err(fits_nothing()) } else { Ok(found) }
    }

    fn backend_reading(&self, serial: &str, module: Option<&str>) -> Result<Reading> {
        let needs_module = || error!(InvalidInput, "this backend's serials don't show their module; name it");
        let (module, this) = (module.ok_or_else(needs_module)?.to_owned(), self.clone());
        let (parsed, key) = (self.parse(&module, serial)?, Key::new(Kind::Serial, &module, ""));
        let may_be_drawn = parsed.time.is_none_or(|made| made.as_millisecond() <= self.0.context.clock().now_millis());
        let parse = Arc::new(move |text: &str| this.parse(&module, text).ok());
        Ok(Reading { key, parsed, may_be_drawn, is_counted: false, may_be_held: false, parse })
    }

    /// The journal, for `what` needs one.
    pub(super) fn journal(&self, what: &str) -> Result<&Arc<Journal>> {
        self.source()?;
        self.0.journal.as_ref().map_err(Clone::clone)?.as_ref().ok_or_else(|| is_not_kept(what))
    }

    /// Enters an act, if there is a journal.
    pub(super) async fn enter(&self, act: Line, detail: String) -> Result<()> {
        let Some(journal) = self.0.journal.clone()? else { return Ok(()) };
        self.bounded(journal.enter(act, detail, &self.1)).await
    }
}

fn fits_nothing() -> crate::Error {
    error!(InvalidInput, "the serial fits the format of no module that is known here; name its module to see why")
}

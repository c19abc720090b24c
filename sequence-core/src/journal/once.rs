//! The draw that is made once for a request id.
//!
//! The table lets only one answer stand for an id. A gapless module draws in the transaction that adds the answer, so
//! a caller who loses a race takes no number. Any other draws first, and a loser's numbers are entered as skipped.

use std::sync::Arc;

use super::line::{By, Line};
use super::log::Journal;
use super::request::Request;
use super::table::Source;
use crate::engine::{Aim, Engine, Order};
use crate::error::error;
use crate::format::Spec;
use crate::store::gaps::{self, Cause};
use crate::store::{Key, Kind};
use crate::{ErrorKind, Result, lock, tuning};

/// Numbers that have no entry yet. Unless that comes to stand, they are reported as skipped, even by a dropped call.
pub(crate) struct Drawn {
    journal: Arc<Journal>,
    lines: Vec<Line>,
    /// The counter, and its numbers in a row. Other backends have none, and so no gaps.
    unused: Option<(Key, std::ops::RangeInclusive<i64>)>,
    cause: Cause,
}

impl Drop for Drawn {
    fn drop(&mut self) {
        if let Some((key, numbers)) = self.unused.take() {
            gaps::skipped(&key, numbers.clone(), self.cause);
            self.journal.note_gap(&key, numbers, self.cause, &By::default());
        }
    }
}

impl Journal {
    /// The lines of a request to a store.
    pub(crate) async fn draw_once(
        self: &Arc<Self>,
        engine: &Arc<Engine>,
        series: Option<&Arc<Spec>>,
        request: &Arc<Request>,
    ) -> Result<Vec<Line>> {
        let Request { kind, ref name, ref prefix, date, count, .. } = **request;
        let order = Order { series, prefix, date, ..Order::of(kind, name, count) };
        let is_gapless = || kind == Kind::Serial && engine.is_gapless(&order);
        let show = |aim: &Aim<'_>, first| {
            let (key, numbers) = (aim.id.key(), aim.numbers(first, order.count));
            let text = |number: i64| if kind == Kind::Serial { aim.serial(prefix, number) } else { number.to_string() };
            let lines = request.lines(numbers.map(|number| (key.period(), number, text(number))));
            let unused = Some((key, lines[0].first..=lines[lines.len() - 1].last));
            Drawn { journal: self.clone(), lines, unused, cause: Cause::Abandoned }
        };
        if !is_gapless() {
            match self.once(request, engine.draw(&order, show)).await {
                // The draw has just read the module's definition.
                Err(refusal) if refusal.kind() == ErrorKind::Config && is_gapless() => {}
                lines => return lines,
            }
        }
        if self.table.store_id().await? != Some(engine.opener().identity.opened_id()) {
            let elsewhere = error!(
                Config,
                "module {name:?} is gapless, so its number and its entry must commit together; have sequence.journal \
                 name the database that keeps the counters, or draw it with sequence_sql::Gapless"
            );
            return self.once(request, async { Err(elsewhere) }).await;
        }
        let module = {
            let mut known = lock(&self.gapless);
            if known.len() >= tuning::GAPLESS_MODULES_KEPT {
                known.clear();
            }
            let module = engine.gapless_module(name, series, known.get(name));
            known.insert(name.clone(), module.clone());
            module
        };
        request.answer(self.table.issue(request.clone(), Source::Gapless(module)).await?)
    }

    /// The lines that stand for the request. `draw` is run only if there are none.
    pub(crate) async fn once(
        &self,
        request: &Arc<Request>,
        draw: impl Future<Output = Result<Drawn>>,
    ) -> Result<Vec<Line>> {
        let mut stand = self.table.issue(request.clone(), Source::None).await?;
        if stand.is_empty() {
            let mut drawn = draw.await?;
            stand = self.table.issue(request.clone(), Source::Drawn(drawn.lines.clone())).await?;
            match stand.contains(&drawn.lines[0]) {
                true => drawn.unused = None,
                false => drawn.cause = Cause::LostRace,
            }
        }
        request.answer(stand)
    }

    /// What a backend with no counters gave. Its numbers may be anything, so their text tells its lines apart.
    pub(crate) fn drawn_by_backend(self: &Arc<Self>, request: &Request, given: Vec<(String, i64, String)>) -> Drawn {
        let mut lines = request.lines(given.iter().map(|(period, number, text)| (&**period, *number, text.clone())));
        lines.iter_mut().for_each(|line| line.id = id_of_text(&line.serials[0]));
        Drawn { journal: self.clone(), lines, unused: None, cause: Cause::Abandoned }
    }
}

pub(super) fn id_of_text(serial: &str) -> i64 {
    (std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), serial) >> 1) as i64
}

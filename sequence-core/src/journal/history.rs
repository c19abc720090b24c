//! One page of a counter's entries. The table keeps each event's lines in order, and this merges them.

use std::ops::Range;

use super::line::Line;
use super::log::{Journal, SERIAL_BITS};
use super::report::{Event, History, HistoryQuery, Totals};
use super::table::Select;
use super::totals::{Given, Sums};
use crate::error::error;
use crate::store::{Key, Kind};
use crate::{Result, tuning};

/// The counter to account for. It is read before the entries, so that no number drawn meanwhile seems to lack one.
pub(crate) struct Account {
    pub(crate) key: Key,
    pub(crate) given: Given,
    /// The period in Unix milliseconds. Acts on a whole module or store are listed if they fall within it.
    pub(crate) span: Option<Range<i64>>,
}

/// Where the page before has ended, and its sums so far.
struct Cursor {
    first: i64,
    event: Event,
    id: i64,
    sums: Sums,
}

impl HistoryQuery {
    /// The query with its cursor's counter filled in, so that the pages stay in one period when that ends.
    pub(crate) fn checked(&self) -> Result<Self> {
        if !(1..=tuning::LARGEST_PAGE).contains(&self.limit) || self.kind.is_some_and(|kind| !kind.is_counter()) {
            return Err(error!(InvalidInput, "give a limit from 1 to 10,000, and the kind serial, value or daily"));
        }
        let Some((kind, period, _)) = self.cursor.as_deref().map(Cursor::read).transpose()? else {
            return Ok(self.clone());
        };
        Ok(Self { kind: Some(kind), period: Some(period.to_owned()), ..self.clone() })
    }
}

impl Cursor {
    fn write(&self, key: &Key) -> String {
        let Self { first, event, id, sums: Sums { covered, used, totals } } = *self;
        let Totals { issued, voided, skipped, unrecorded } = totals;
        let numbers = [first, id, covered, used, issued, voided, skipped, unrecorded].map(|it| it.to_string());
        [key.kind().as_str(), key.period(), event.as_str(), &numbers.join("_")].join("_")
    }

    fn read(text: &str) -> Result<(Kind, &str, Self)> {
        let read = || {
            let mut parts = text.split('_');
            let (kind, period, event) = (Kind::parse(parts.next()?)?, parts.next()?, parts.next()?);
            let event = Event::ALL.into_iter().find(|known| known.as_str() == event)?;
            let numbers: Vec<i64> = parts.map(|part| part.parse().ok()).collect::<Option<_>>()?;
            let [first, id, covered, used, issued, voided, skipped, unrecorded] = numbers.try_into().ok()?;
            let sums = Sums { covered, used, totals: Totals { issued, voided, skipped, unrecorded } };
            kind.is_counter().then_some((kind, period, Self { first, event, id, sums }))
        };
        read().ok_or_else(|| error!(InvalidInput, "that is no cursor of a history; give the `next` of the page before"))
    }
}

impl Journal {
    pub(crate) async fn history(&self, account: Account, query: &HistoryQuery) -> Result<History> {
        let Account { key, given, span } = account;
        let mut cursor = match &query.cursor {
            Some(text) => Cursor::read(text)?.2,
            None => Cursor { first: i64::MIN, event: Event::Define, id: 0, sums: Sums::new() },
        };
        let mut lines = Vec::new();
        // Voids are read first, so that each one's issue is seen too.
        for event in Event::ALL.into_iter().rev().filter(|event| !event.is_act() || cursor.first < 0) {
            let id = match event.cmp(&cursor.event) {
                std::cmp::Ordering::Less => i64::MAX,
                std::cmp::Ordering::Equal => cursor.id,
                std::cmp::Ordering::Greater => i64::MIN,
            };
            let (stream, span) = match event {
                Event::Import | Event::Fence | Event::Resume | Event::Prune => (Line::blank(event), span.clone()),
                Event::Define => (Line { name: key.name().into(), ..Line::blank(event) }, span.clone()),
                Event::Retire => (Line { name: key.name().into(), ..Line::blank(event) }, None),
                _ => (Line::of(event, &key), None),
            };
            let from =
                span.as_ref().map_or((i64::MIN, 0), |span| (-1, span.start.saturating_mul(1 << SERIAL_BITS) - 1));
            let (first, id) = from.max((cursor.first, id));
            let found = self.table.select(Select::After(Line { first, id, ..stream }), query.limit + 1).await?;
            lines.extend(found.into_iter().filter(|line| span.as_ref().is_none_or(|span| line.at < span.end)));
        }
        lines.sort_by_key(|line| (line.first, line.event, line.id));
        let is_last = lines.len() <= query.limit;
        lines.truncate(query.limit);
        for line in &lines {
            (cursor.first, cursor.event, cursor.id) = (line.first, line.event, line.id);
            cursor.sums.add(line, &given);
        }
        Ok(History {
            kind: key.kind(),
            period: key.period().to_owned(),
            entries: lines.into_iter().map(Into::into).collect(),
            next: (!is_last).then(|| cursor.write(&key)),
            totals: is_last.then(|| cursor.sums.finish(&given)),
        })
    }
}

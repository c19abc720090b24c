//! What `fence`, `resume`, `retire` and `prune` have settled for a whole store. It is kept as words in the label of the
//! store's identity, and those are a stored format.

use std::ops::Range;

use jiff::civil::Date;

use super::draw::Draw;
use super::key::Key;
use super::view::Notes;
use crate::error::error;
use crate::format::Period;
use crate::{Error, Result};

/// Older ones are joined into one, which only makes a margin larger.
const MOST_RESUMES: usize = 4;
/// A period counts as begun a little early, since a process's clock may have been ahead.
const CLOCKS_APART: i64 = 60_000;

pub(crate) const TO_END_A_FENCE: &str = "run `sequence resume --margin N`, where N is more than any counter can have gone up \
    since the backup; if nothing was lost, as after a clean failover, OPTIMIZE TABLE or pg_upgrade, `resume --margin 0` ends it";

/// Times are in Unix milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// Since when every draw is refused.
    pub(crate) fenced: Option<i64>,
    /// The time and the margin of each `resume`, the newest first.
    resumes: [Option<(i64, i64)>; MOST_RESUMES],
    /// The periods that have ended by this day are gone.
    pub(crate) pruned: Option<Date>,
    /// When any of this last changed, or a module was retired. Processes then open their counters anew.
    pub(crate) changed: Option<i64>,
}

impl Limits {
    /// Reads its own words among those of `label`.
    pub fn read(label: &str) -> Self {
        let mut limits = Self::default();
        for (word, value) in label.split_whitespace().filter_map(|word| word.split_once(':')) {
            match word {
                "fenced" => limits.fenced = value.parse().ok(),
                "pruned" => limits.pruned = value.parse().ok(),
                "changed" => limits.changed = value.parse().ok(),
                "resumed" => {
                    let resume =
                        value.split_once(':').and_then(|(at, margin)| at.parse().ok().zip(margin.parse().ok()));
                    resume.into_iter().for_each(|(at, margin)| limits.add_resume(at, margin));
                }
                _ => {}
            }
        }
        limits
    }

    /// None, if none of those commands has ever run.
    pub fn words(&self) -> Vec<String> {
        let mut words =
            Vec::from_iter(self.resumes.iter().flatten().map(|(at, margin)| format!("resumed:{at}:{margin}")));
        words.extend(self.fenced.map(|at| format!("fenced:{at}")));
        words.extend(self.pruned.map(|day| format!("pruned:{day}")));
        words.extend(self.changed.map(|at| format!("changed:{at}")));
        words
    }

    pub(crate) fn are_set(&self) -> bool {
        self.changed.is_some()
    }

    pub(crate) fn add_resume(&mut self, at: i64, margin: i64) {
        let mut resumes = Vec::from_iter(self.resumes.into_iter().flatten());
        if margin > 0 && resumes.iter().all(|(known, _)| *known != at) {
            resumes.push((at, margin));
            resumes.sort_unstable_by(|one, other| other.cmp(one));
            if let Some(&(_, oldest)) = resumes.get(MOST_RESUMES) {
                resumes[MOST_RESUMES - 1].1 = resumes[MOST_RESUMES - 1].1.saturating_add(oldest);
            }
            self.resumes = std::array::from_fn(|place| resumes.get(place).copied());
        }
    }

    /// Takes on those of a store whose counters come here.
    pub(crate) fn join(&mut self, other: &Limits) {
        other.resumes.iter().flatten().for_each(|(at, margin)| self.add_resume(*at, *margin));
        (self.fenced, self.pruned) = (self.fenced.or(other.fenced), self.pruned.max(other.pruned));
    }

    pub(crate) fn check_not_fenced(&self) -> Result<()> {
        self.fenced.map_or(Ok(()), |_| Err(fenced("the store is fenced, as after a restore")))
    }

    pub(crate) fn check_not_pruned(&self, key: &Key) -> Result<()> {
        self.pruned.filter(|before| has_ended_by(key, *before)).map_or(Ok(()), |before| Err(pruned(key, before)))
    }

    /// For a gapless counter that has no record. It can't take a margin.
    pub(crate) fn check_gapless_may_start(&self, Draw { key, span, .. }: &Draw, module: Notes) -> Result<()> {
        if self.margin(span.as_ref(), module) > 0 {
            return Err(error!(
                DataLost,
                "the store has been restored from a backup that may have missed {key}, which is gapless; pass its \
                 highest number to `raise`, or 0 if it has none, with `gapless = true` in the module's settings, or the \
                 margin is added; give a new module `define --continue-after 0`"
            ));
        }
        Ok(())
    }

    /// How much higher a counter starts if it has no record, since a backup may have missed it. `span` is its period.
    pub(crate) fn margin(&self, span: Option<&Range<i64>>, module: Notes) -> i64 {
        let start = span.map_or(i64::MIN, |span| span.start.saturating_sub(CLOCKS_APART));
        let first_draw = module.ahead.map_or(start, |since| since.min(start)).max(module.new.unwrap_or(i64::MIN));
        self.resumes
            .iter()
            .flatten()
            .filter(|(at, _)| first_draw < *at)
            .fold(0, |sum, (_, margin)| sum.saturating_add(*margin))
    }
}

/// By the calendar alone, so that every process agrees, whatever its zone.
pub(crate) fn has_ended_by(key: &Key, day: Date) -> bool {
    Period::parse(key.period()).and_then(Period::bounds).is_some_and(|(_, end)| end <= day.into())
}

pub(crate) fn pruned(key: &Key, before: Date) -> Error {
    error!(Exhausted, "{key} is closed for good, since the periods before {before} have been pruned; give a later date")
}

pub(crate) fn fenced(why: &str) -> Error {
    error!(DataLost, "{why}, so its counters may be too low; {TO_END_A_FENCE}").with_source(Fenced)
}

/// The source of the error that a fence gives.
#[derive(Clone, Copy, Debug)]
pub struct Fenced;

impl std::fmt::Display for Fenced {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("fenced")
    }
}

impl std::error::Error for Fenced {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_resume_adds_its_margin_to_the_periods_that_had_begun() {
        let mut limits = Limits { changed: Some(1), pruned: Some(jiff::civil::date(2026, 1, 1)), ..Limits::default() };
        (1..=5).for_each(|day| limits.add_resume(day * 1_000_000, 10_i64.pow(day as u32)));
        assert_eq!(Limits::read(&format!("lacks-periods {}", limits.words().join(" "))), limits);
        let margin = |start: i64, notes| limits.margin(Some(&(start..i64::MAX)), notes);
        assert_eq!(
            [0, 1_500_000, 4_500_000, 5_500_000].map(|it| margin(it, Notes::default())),
            [111_110, 111_110, 100_000, 0]
        );
        assert_eq!(margin(9_000_000, Notes { ahead: Some(3_500_000), ..Notes::default() }), 110_000);
        assert_eq!(margin(0, Notes { new: Some(4_500_000), ..Notes::default() }), 100_000);
    }
}

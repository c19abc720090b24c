//! `retire` and `prune`. A counter with no record would start again, so each goes in this order:
//!
//! 1. A marker is written, which keeps those counters from being opened.
//! 2. It waits until every running process has heard of that.
//! 3. The records go, a page at a time, and then the journal's entries. A second run finishes a first that was cut short.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use jiff::civil::Date;
use serde::Serialize;

use super::Operator;
use crate::engine::today;
use crate::error::error;
use crate::journal::{Event, Line};
use crate::store::limits::has_ended_by;
use crate::store::{CounterRecord, Entry, Identity, Key, Kind, Notes, Pages, RuleRecord, definition, rule, spelling};
use crate::{Result, tuning};

/// What [`retire`](crate::Sequence::retire) or [`prune`](crate::Sequence::prune) deleted, or would delete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Deleted {
    /// One for each period of each module or key.
    pub counters: u64,
    /// Those of the journal.
    pub entries: u64,
}

impl Operator {
    pub(crate) async fn retire(self: Arc<Self>, name: String, is_dry: bool) -> Result<Deleted> {
        let (store, name) = (self.engine.store(), name.as_str());
        let goes = |key: &Key| key.kind().is_counter() && key.name() == name;
        let (mut found, mut recorded) = (self.count(name, goes).await?, self.step(rule::read(store, name)).await?);
        if found.counters == 0 && recorded.is_none() {
            return Err(error!(InvalidInput, "the store has nothing named {name:?}; `status` lists the names"));
        }
        if !is_dry {
            self.begin(Line { name: name.into(), ..Line::blank(Event::Retire) }, String::new()).await?;
            // First the format, which keeps earlier releases out. They would not read the marker of a key.
            self.step(Identity::change_limits(store, &self.engine.clock, |_| {})).await?;
            let (key, marker) = (rule::key(name), RuleRecord::retired().record());
            while !self.step(store.compare_and_swap(&key, recorded.map(|it| it.record()).as_ref(), &marker)).await? {
                recorded = self.step(rule::read(store, name)).await?;
            }
            if self.engine.follower.has_definitions() {
                self.step(definition::announce(store, self.engine.clock.now_millis())).await?;
            }
            self.announce_and_wait(name, goes, |_| {}).await?;
            found.counters = self.delete(name, goes, None).await?;
            // Other spellings look for the marker in lower case by themselves.
            if name == name.to_ascii_lowercase() {
                self.step(store.delete(&[spelling::key(name)])).await?;
            }
        }
        found.entries = self.delete_entries(Some(name), |line| line.event != Event::Retire, is_dry).await?;
        Ok(found)
    }

    pub(crate) async fn prune(self: Arc<Self>, before: Date, is_dry: bool) -> Result<Deleted> {
        let goes = |key: &Key| key.kind().is_counter() && has_ended_by(key, before);
        self.check_has_come(before).await?;
        let counters = if is_dry {
            self.count("", goes).await?.counters
        } else {
            self.begin(Line::blank(Event::Prune), format!("before {before}")).await?;
            self.announce_and_wait("", goes, |limits| limits.pruned = limits.pruned.max(Some(before))).await?;
            self.delete("", goes, Some(before)).await?
        };
        let has_ended = |line: &Line| has_ended_by(&Key::new(Kind::Serial, "", &line.period), before);
        Ok(Deleted { counters, entries: self.delete_entries(None, has_ended, is_dry).await? })
    }

    /// A module whose day is behind would lose the period in which it counts.
    async fn check_has_come(&self, day: Date) -> Result<()> {
        let (specs, now) = (&self.engine.specs, self.engine.clock.now_millis());
        let mut earliest = today(specs.of(""), now)?;
        for name in self.sections.keys() {
            earliest = earliest.min(today(specs.of(name), now)?);
        }
        // No zone and start of the day is two days behind another.
        let may_be_behind =
            self.engine.follower.has_definitions() && day.saturating_add(jiff::Span::new().days(2)) >= earliest;
        let mut pages = Pages::of(self.engine.store(), "", self.engine.timeout());
        while may_be_behind && let Some(entries) = pages.next().await? {
            for Entry { key, record, .. } in entries.into_iter().filter(|entry| entry.key.kind() == Kind::Rule) {
                if let Ok(Some(versions)) = RuleRecord::read(record).versions(key.name(), specs) {
                    earliest = earliest.min(today(versions.newest(), now)?);
                }
            }
        }
        if day > earliest {
            return Err(error!(
                InvalidInput,
                "{day} has not come for every module; give {earliest} or an earlier date"
            ));
        }
        Ok(())
    }

    /// The checks before the marker, and the act's entry.
    async fn begin(&self, act: Line, detail: String) -> Result<()> {
        let identity = self.step(self.engine.opener().identity.read(self.engine.store())).await?;
        identity.check_no_import().and_then(|()| identity.check_not_fenced())?;
        self.step(self.engine.store().delete(&[])).await?;
        self.enter(act, detail).await
    }

    async fn announce_and_wait(
        &self,
        prefix: &str,
        goes: impl Fn(&Key) -> bool,
        change: impl Fn(&mut crate::store::Limits),
    ) -> Result<()> {
        self.step(Identity::change_limits(self.engine.store(), &self.engine.clock, change)).await?;
        let announced = self.engine.clock.now_millis();
        self.hear_of_own_change().await;
        self.unmark_gapless(prefix, goes).await?;
        self.engine.until_all_have_heard(announced).await;
        Ok(())
    }

    async fn count(&self, prefix: &str, goes: impl Fn(&Key) -> bool) -> Result<Deleted> {
        let (mut pages, mut counters) = (Pages::of(self.engine.store(), prefix, self.engine.timeout()), 0);
        while let Some(entries) = pages.next().await? {
            counters += entries.iter().filter(|entry| goes(&entry.key)).count() as u64;
        }
        Ok(Deleted { counters, entries: 0 })
    }

    pub(super) async fn note_pruned(&self, module: &str, pruned: Option<(Date, i64)>) -> Result<()> {
        let notes = Notes { pruned, ..Notes::default() };
        rule::update(self.engine.store(), module, |it| it.notes.pruned = it.notes.joined(notes).pruned).await
    }

    /// For a prune, each module's highest number is noted first, as the floor for a change of rule.
    async fn delete(&self, prefix: &str, goes: impl Fn(&Key) -> bool, pruned_before: Option<Date>) -> Result<u64> {
        let store = self.engine.store();
        let (mut pages, mut deleted) = (Pages::of(store, prefix, self.engine.timeout()), 0);
        while let Some(mut entries) = pages.next().await? {
            entries.retain(|entry| goes(&entry.key));
            for entries in entries.chunks(tuning::LINES_AT_ONCE) {
                let mut highest = HashMap::new();
                for Entry { key, record, .. } in entries.iter().filter(|entry| entry.key.kind() == Kind::Serial) {
                    let most = highest.entry(key.name()).or_insert(-1);
                    *most = CounterRecord::read(Some(record)).highest_in_use().max(*most);
                }
                let note = |(name, most)| self.note_pruned(name, pruned_before.map(|day| (day, most)));
                self.step(try_join_all(highest.into_iter().map(note))).await?;
                self.step(store.delete(&Vec::from_iter(entries.iter().map(|entry| entry.key.clone())))).await?;
                deleted += entries.len() as u64;
            }
        }
        Ok(deleted)
    }

    async fn delete_entries(&self, name: Option<&str>, goes: impl Fn(&Line) -> bool, is_dry: bool) -> Result<u64> {
        let Some(journal) = &self.journal else { return Ok(0) };
        journal.delete(name, goes, is_dry).await
    }
}

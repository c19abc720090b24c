//! What comes before and after the rows of a file. It runs on the background thread.
//!
//! The store's identity notes the import until it has ended, so that nobody draws from a counter that is still to come.
//!
//! An export may lack past periods that its store has dropped. This store may have an older record of such a period,
//! from a rehearsal or from before an earlier move. So the past counters that the file does not list are blocked.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use futures_util::future::try_join_all;
use jiff::Timestamp;

use super::{Operator, Pass, transfer};
use crate::format::Period;
use crate::journal::{Event, Line};
use crate::store::{CounterRecord, Entry, Identity, Key, Kind, Limits, Pages, Record};
use crate::{Result, tuning};

/// How many of the counters that an import blocks are named.
const MAX_NAMED: usize = 10;

/// What an export says of itself.
#[derive(Clone, Copy, Debug)]
pub struct Exported {
    /// When it began.
    pub time: Timestamp,
    /// Whether its store has a record of every period in which a module has counted.
    pub has_every_period: bool,
    /// What is pruned there, and the margins of its restores.
    pub limits: Limits,
}

/// What an import leaves, besides its rows.
#[derive(Debug, Default)]
pub struct Aftermath {
    /// How many past counters it blocked, since the file lacks them.
    pub outdated: usize,
    /// The first of those counters.
    pub first_outdated: Vec<Key>,
    /// Whether the import of another file is unfinished.
    pub another_is_unfinished: bool,
}

/// A file whose rows have been checked.
#[derive(Debug, Default)]
pub(crate) struct File {
    /// Tells it from another file.
    fingerprint: u32,
    /// `None` for a list of numbers.
    exported: Option<Exported>,
    is_dry_run: bool,
    /// This store's past counters that no row has named yet. They are hashes, since there may be millions.
    unlisted: HashSet<u64>,
}

impl File {
    pub(crate) fn new(fingerprint: u32, exported: Option<Exported>, pass: Pass) -> Self {
        Self { fingerprint, exported, is_dry_run: pass != Pass::Write, unlisted: HashSet::new() }
    }

    pub(crate) fn lists(&mut self, module: &str, period: &str) {
        self.unlisted.remove(&hash((module, period)));
    }
}

/// The same in every process.
pub(crate) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl Operator {
    pub(crate) async fn begin_export(self: Arc<Self>) -> Result<Exported> {
        let store = self.engine.store();
        let identity = self.engine.opener().identity.read(store).await?;
        identity.check_no_import().and_then(|()| identity.check_not_fenced())?;
        let time = Timestamp::from_millisecond(self.engine.clock.now_millis()).unwrap_or(Timestamp::MAX);
        Ok(Exported { time, has_every_period: store.is_durable() && !identity.lacks_periods, limits: identity.limits })
    }

    pub(crate) async fn begin_import(self: Arc<Self>, mut file: File) -> Result<File> {
        let store = self.engine.store();
        let identity = self.step(self.engine.opener().identity.read(store)).await?;
        if !file.is_dry_run {
            let what =
                file.exported.map_or("a list of numbers".to_owned(), |it| format!("the export of {:.0}", it.time));
            self.enter(Line::blank(Event::Import), what).await?;
            self.step(Identity::begin_import(
                store,
                file.exported.map(|it| it.time.as_millisecond()),
                file.fingerprint,
            ))
            .await?;
        }
        let Some(Exported { time, has_every_period, .. }) = file.exported else { return Ok(file) };
        if !file.is_dry_run {
            self.step(Identity::count_from_now(store, &self.engine.clock, !has_every_period)).await?;
        }
        // An earlier file may have brought Java's keys, which no later one shows.
        let may_be_outdated = !has_every_period || identity.lacks_periods;
        let until = time.as_millisecond().min(self.engine.clock.now_millis());
        let mut pages = Pages::of(store, "", self.engine.timeout());
        while let Some(entries) = pages.next().await? {
            let past = entries.iter().filter(|entry| may_be_outdated && self.has_ended(&entry.key, until));
            file.unlisted.extend(past.map(|entry| hash((entry.key.name(), entry.key.period()))));
            // A counter that `Gapless` has marked skips every check, that for an unfinished import too.
            let unmarked = |Entry { key, record, .. }| Some((CounterRecord::unmarked(&record)?, key, record));
            for (new, key, old) in entries
                .into_iter()
                .filter(|entry| !file.is_dry_run && entry.key.kind() == Kind::Serial)
                .filter_map(unmarked)
            {
                // A swap that loses has met a process that is drawing, which a move must stop in any case.
                self.step(store.compare_and_swap(&key, Some(&old), &new)).await?;
            }
        }
        Ok(file)
    }

    pub(crate) async fn finish_import(self: Arc<Self>, file: File) -> Result<Aftermath> {
        let (store, mut aftermath) = (self.engine.store(), Aftermath::default());
        let mut pages = Pages::of(store, "", self.engine.timeout());
        while !file.unlisted.is_empty()
            && let Some(mut entries) = pages.next().await?
        {
            entries.retain(|Entry { key, record, .. }| {
                key.kind() == Kind::Serial
                    && matches!(CounterRecord::read(Some(record)), CounterRecord::Open { .. })
                    && file.unlisted.contains(&hash((key.name(), key.period())))
            });
            for wave in entries.chunks(tuning::SMALLEST_WAVE).filter(|_| !file.is_dry_run) {
                self.step(try_join_all(wave.iter().map(|entry| self.block(entry)))).await?;
            }
            aftermath.outdated += entries.len();
            aftermath.first_outdated.extend(entries.into_iter().map(|entry| entry.key));
            aftermath.first_outdated.truncate(MAX_NAMED);
        }
        if !file.is_dry_run {
            self.step(self.engine.opener().identity.check_unchanged(store)).await?;
            // Only now, since the file's counters have had its margins already.
            if let Some(Exported { limits, .. }) = file.exported.filter(|it| it.limits.are_set()) {
                self.step(Identity::change_limits(store, &self.engine.clock, |ours| ours.join(&limits))).await?;
            }
            let identity = self.step(Identity::end_import(store, Some(file.fingerprint))).await?;
            aftermath.another_is_unfinished = identity.is_some_and(|identity| identity.importing.is_some());
        }
        Ok(aftermath)
    }

    /// Whether any import was unfinished.
    pub(crate) async fn call_off_imports(self: Arc<Self>) -> Result<bool> {
        let identity = self.engine.opener().identity.read(self.engine.store()).await?;
        if identity.importing.is_some() {
            self.enter(Line::blank(Event::Import), "called off".to_owned()).await?;
        }
        Identity::end_import(self.engine.store(), None).await.map(|_| identity.importing.is_some())
    }

    fn has_ended(&self, key: &Key, until: i64) -> bool {
        let span = || self.engine.spec_for_reading(key.name()).span(Period::parse(key.period())?);
        key.kind() == Kind::Serial && span().is_some_and(|span| span.end <= until)
    }

    async fn block(&self, Entry { key, record, .. }: &Entry) -> Result<Record> {
        transfer::merge(self.engine.store(), key, &CounterRecord::outdated(record.high), true).await.map(|(new, _)| new)
    }
}

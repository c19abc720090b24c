use super::contract::Store;
use super::draw::Draw;
use super::key::{Key, Kind, Record};
use crate::error::error;
use crate::{Clock, Result};

/// The version of what core puts in records. It covers stores that have no version of their own.
const RECORD_FORMAT: i64 = 1;
/// Added to the format while an import is unfinished, so that releases which can't tell refuse the store.
const IMPORTING: i64 = 1000;
/// A word of the label. Each unfinished import has one too, such as `export=0a1b2c3d`, with its file's fingerprint.
const LACKS_PERIODS: &str = "lacks-periods";
/// Begins a word of the label, which ends in the time of the newest export that has been imported.
const AS_OF: &str = "as-of:";
/// The label is read at every opening, and must fit each store's column.
const MAX_WORDS: usize = 64;

pub(crate) const TO_END_AN_IMPORT: &str = "if it has stopped, run the same `import` again; or, if nothing is to go on from \
                                           that file's numbers, run `import --call-off`";

/// What is being imported, which decides the counters that may be missing meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// Numbers for some counters of a store that may be in use. Those that have a record go on.
    List,
    /// Another store's records. Any record here may be older, as after a rehearsal.
    Export,
}

impl FileKind {
    fn word(self) -> &'static str {
        match self {
            FileKind::List => "list=",
            FileKind::Export => "export=",
        }
    }

    fn unfinished(label: &str) -> Option<FileKind> {
        [FileKind::Export, FileKind::List].into_iter().find(|kind| label.contains(kind.word()))
    }
}

/// Which store this is, and how far back its records go. Kept as the record `meta "store"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity {
    /// Random, above 0. A copy of the store has the same id.
    pub id: i64,
    /// Since when the store has seen every number of the namespace: its first use, unless it
    /// [took over](Self::take_over) later. In Unix milliseconds, by the store's clock.
    pub since: i64,
    /// Whether modules have counted elsewhere, in periods of which this store may have no record.
    pub(crate) lacks_periods: bool,
    /// Set from the start of an import until it is finished or called off.
    pub(crate) importing: Option<FileKind>,
}

impl Identity {
    /// Reads the store's identity, and writes nothing. `None` is a store that is new, or has been emptied.
    ///
    /// # Errors
    ///
    /// The store's own, and [`Config`](crate::ErrorKind::Config) for records of a newer format.
    pub async fn read(store: &(impl Store + ?Sized)) -> Result<Option<Identity>> {
        Self::from_record(store.get(&Self::key()).await?)
    }

    pub(crate) fn key() -> Key {
        Key::new(Kind::Meta, "store", "")
    }

    /// The record of a store that is first used at `since`, with a new id.
    pub(crate) fn first_record(since: i64) -> Result<Record> {
        let random = getrandom::u64().map_err(|cause| error!(Unexpected, "no random numbers: {cause}"))?;
        Ok(Record::new((random >> 1).max(1) as i64, since, RECORD_FORMAT, ""))
    }

    pub(crate) fn from_record(record: Option<Record>) -> Result<Option<Identity>> {
        let Some(Record { owner: id, base: since, high, label }) = record else { return Ok(None) };
        let importing = FileKind::unfinished(&label);
        let format = if importing.is_some() { high.saturating_sub(IMPORTING) } else { high };
        if format > RECORD_FORMAT {
            return Err(error!(
                Config,
                "the store holds record format {format}, and this release reads {RECORD_FORMAT}; upgrade it"
            ));
        }
        Ok(Some(Identity { id, since, lacks_periods: label.contains(LACKS_PERIODS), importing }))
    }

    /// Whether any counter may be opened.
    pub(crate) fn check_may_open(&self) -> Result<()> {
        if self.importing == Some(FileKind::Export) { self.check_no_import() } else { Ok(()) }
    }

    /// Whether the draw's counter may be started, should the store have no record of it.
    pub(crate) fn check_new(&self, draw: &Draw) -> Result<()> {
        self.check_no_import().and_then(|()| draw.check_new(self.since))
    }

    /// Refuses a store whose counters may be missing, before it hands them over or starts one.
    ///
    /// # Errors
    ///
    /// [`DataLost`](crate::ErrorKind::DataLost) while an import is unfinished.
    pub fn check_no_import(&self) -> Result<()> {
        match self.importing {
            Some(_) => Err(error!(DataLost, "an import is unfinished, so counters may be missing; {TO_END_AN_IMPORT}")),
            None => Ok(()),
        }
    }

    /// Compares the id that a store has, if any, with the `sequence.store_id` that it should have.
    ///
    /// # Errors
    ///
    /// [`DataLost`](crate::ErrorKind::DataLost) if it has none, and [`Config`](crate::ErrorKind::Config) if it has another.
    pub fn check_pin(pin: i64, found: Option<i64>) -> Result<()> {
        match found {
            Some(id) if id == pin => Ok(()),
            Some(id) => Err(error!(
                Config,
                "sequence.store_id is {pin}, and this store is {id}, so its counters are not yours; correct the server, \
                 database and namespace. To move here, `export` the old store, `import` that file with the pin \
                 unset, then pin {id}"
            )),
            None => Err(error!(
                DataLost,
                "sequence.store_id is {pin}, and this store is empty; correct the server, database and namespace. If \
                 it has lost its data: with the pin unset, `raise` every counter, run `init`, and pin the new id"
            )),
        }
    }

    /// Reads the store's identity, giving it one on first use, and makes sure that it is durable. A newer format
    /// is refused.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read).
    pub async fn of(store: &(impl Store + ?Sized), clock: &Clock) -> Result<Identity> {
        let key = Self::key();
        loop {
            let old = store.get(&key).await?;
            let new = match &old {
                Some(found) => found.clone(),
                None => Self::first_record(store.now_millis().await?.unwrap_or_else(|| clock.now_millis()))?,
            };
            if let Some(identity) = Self::from_record(Some(new.clone()))?
                && store.compare_and_swap(&key, old.as_ref(), &new).await?
            {
                return Ok(identity);
            }
            tokio::task::yield_now().await;
        }
    }

    /// Records that numbers were issued elsewhere until now, so that the store refuses to start
    /// earlier periods of which it has no record, and a change of rule asks how high they went.
    ///
    /// # Errors
    ///
    /// The store's own.
    pub async fn take_over(store: &(impl Store + ?Sized), clock: &Clock) -> Result<()> {
        Self::count_from_now(store, clock, true).await
    }

    pub(crate) async fn count_from_now(
        store: &(impl Store + ?Sized),
        clock: &Clock,
        lacks_periods: bool,
    ) -> Result<()> {
        let now = store.now_millis().await?.unwrap_or_else(|| clock.now_millis());
        let change = |since: &mut i64, words: &mut Words| {
            *since = now.max(*since);
            words.extend(lacks_periods.then(|| LACKS_PERIODS.to_owned()));
            Ok(())
        };
        Self::update(store, change).await.map(drop)
    }

    /// `exported` is the time of an export, in Unix milliseconds.
    pub(crate) async fn begin_import(store: &dyn Store, exported: Option<i64>, fingerprint: u32) -> Result<()> {
        let kind = if exported.is_some() { FileKind::Export } else { FileKind::List };
        let change = |_: &mut i64, words: &mut Words| {
            let newest = words.iter().find_map(|word| word.strip_prefix(AS_OF)?.parse::<i64>().ok());
            if exported.is_some() && exported < newest && words.contains(LACKS_PERIODS) {
                return Err(error!(
                    DataLost,
                    "a newer export has been imported here, and this one could open a period that has gone on since; \
                     import the newest, and end an older one that is unfinished with `import --call-off`"
                ));
            }
            words.retain(|word| !word.starts_with(AS_OF));
            words.extend(exported.max(newest).map(|time| format!("{AS_OF}{time}")));
            if words.insert(format!("{}{fingerprint:08x}", kind.word())) && words.len() > MAX_WORDS {
                return Err(error!(
                    Config,
                    "too many imports are unfinished; let them end, or run `import --call-off`"
                ));
            }
            Ok(())
        };
        Self::update(store, change).await.map(drop)
    }

    /// Ends the import of one file, or else of all.
    pub(crate) async fn end_import(store: &dyn Store, fingerprint: Option<u32>) -> Result<Option<Identity>> {
        let file = fingerprint.map(|fingerprint| format!("={fingerprint:08x}")).unwrap_or_default();
        let change = |_: &mut i64, words: &mut Words| {
            words.retain(|word| FileKind::unfinished(word).is_none() || !word.ends_with(&file));
            Ok(())
        };
        Self::update(store, change).await
    }

    /// Changes `since` and the label, if the store has an identity. It writes even where nothing changes, to confirm it.
    async fn update(
        store: &(impl Store + ?Sized),
        change: impl Fn(&mut i64, &mut Words) -> Result<()>,
    ) -> Result<Option<Identity>> {
        while let Some(old) = store.get(&Self::key()).await? {
            Self::from_record(Some(old.clone()))?;
            let (mut since, mut words) = (old.base, old.label.split_whitespace().map(str::to_owned).collect());
            change(&mut since, &mut words)?;
            let label = Vec::from_iter(words).join(" ");
            let format = RECORD_FORMAT + FileKind::unfinished(&label).map_or(0, |_| IMPORTING);
            let new = Record::new(old.owner, since, format, label);
            if store.compare_and_swap(&Self::key(), Some(&old), &new).await? {
                return Self::from_record(Some(new));
            }
            tokio::task::yield_now().await;
        }
        Ok(None)
    }
}

type Words = std::collections::BTreeSet<String>;

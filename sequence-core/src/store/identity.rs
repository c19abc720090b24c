use super::contract::Store;
use super::draw::Draw;
use super::key::{Key, Kind, Record};
use super::limits::Limits;
use super::rule;
use crate::error::error;
use crate::{Clock, Result};

/// The version of what core puts in records. It covers stores that have no version of their own.
const RECORD_FORMAT: i64 = 1;
/// That of a store with [`Limits`], which earlier releases would ignore.
const FORMAT_WITH_LIMITS: i64 = 2;
/// Begins a word of the label, which lists the hashes of the store's [restore marks](Store::restore_marks).
const MARKS: &str = "marks:";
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
    pub(crate) limits: Limits,
}

/// The hashes of a store's [restore marks](Store::restore_marks).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Marks(Vec<String>);

impl Marks {
    /// They are stored, so the hash is FNV-1a, which never changes.
    pub(crate) fn of(marks: impl IntoIterator<Item = String>) -> Self {
        let hash = |mark: String| {
            mark.bytes().fold(0x811c_9dc5_u32, |hash, it| (hash ^ u32::from(it)).wrapping_mul(0x0100_0193))
        };
        Self(marks.into_iter().map(|mark| format!("{:08x}", hash(mark))).collect())
    }

    pub(crate) async fn read(store: &dyn Store) -> Result<Self> {
        Ok(Self::of(store.restore_marks().await?.unwrap_or_default()))
    }

    /// Whether one of these is not recorded in the identity's `label`; `None` if that has no record of them at all.
    pub(crate) fn are_new_to(&self, label: &str) -> Option<bool> {
        let recorded = label.split_whitespace().find_map(|word| word.strip_prefix(MARKS))?;
        Some(self.0.iter().any(|mark| !recorded.contains(mark)))
    }

    fn word(&self) -> String {
        [MARKS, &self.0.join(",")].concat()
    }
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
        if format > FORMAT_WITH_LIMITS {
            return Err(error!(
                Config,
                "the store holds record format {format}, and this release reads {FORMAT_WITH_LIMITS}; upgrade it"
            ));
        }
        Ok(Some(Identity {
            id,
            since,
            lacks_periods: label.contains(LACKS_PERIODS),
            importing,
            limits: Limits::read(&label),
        }))
    }

    /// Whether any counter may be opened.
    pub(crate) fn check_may_open(&self) -> Result<()> {
        self.check_not_fenced()?;
        if self.importing == Some(FileKind::Export) { self.check_no_import() } else { Ok(()) }
    }

    /// Whether the draw's counter may be started, should the store have no record of it.
    pub(crate) fn check_new(&self, draw: &Draw) -> Result<()> {
        self.check_no_import().and_then(|()| draw.check_new(self.since))
    }

    /// In a store with limits: refuses a retired name, and answers the number that the draw's counter must go on after
    /// if a backup may have missed it.
    pub(crate) async fn start_after_a_restore(&self, store: &dyn Store, draw: &Draw) -> Result<Option<i64>> {
        let name = draw.key.name();
        let (recorded, counter) = tokio::try_join!(rule::read(store, name), store.get(&draw.key))?;
        recorded.iter().try_for_each(|recorded| recorded.check_not_retired(name))?;
        let margin = self.limits.margin(draw.span.as_ref(), recorded.map(|it| it.notes).unwrap_or_default());
        Ok((counter.is_none() && margin > 0).then(|| draw.floor.saturating_add(margin)))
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

    /// Refuses a store that is [fenced](crate::Sequence::fence).
    ///
    /// # Errors
    ///
    /// [`DataLost`](crate::ErrorKind::DataLost) until it is resumed.
    pub fn check_not_fenced(&self) -> Result<()> {
        self.limits.check_not_fenced()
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

    /// Has a store that takes over this one's counters keep its fence, the margins of its restores, and what is pruned.
    ///
    /// # Errors
    ///
    /// The store's own.
    pub async fn hand_over(&self, to: &dyn Store, clock: &Clock) -> Result<()> {
        if self.limits.are_set() {
            Self::of(to, clock).await?;
            Self::change_limits(to, clock, |limits| limits.join(&self.limits)).await?;
        }
        Ok(())
    }

    /// It counts as a change whatever `change` does, and it raises the record format for good.
    pub(crate) async fn change_limits(
        store: &dyn Store,
        clock: &Clock,
        change: impl Fn(&mut Limits),
    ) -> Result<Limits> {
        let change = |_: &mut i64, words: &mut Words| {
            change_limits_in(words, clock, &change);
            Ok(())
        };
        let emptied = || error!(DataLost, "the store has been emptied since it was opened; open it again");
        Ok(Self::update(store, change).await?.ok_or_else(emptied)?.limits)
    }

    /// Fences the store, unless a `resume` has recorded these `marks` meanwhile.
    pub(crate) async fn fence_if_restored(store: &dyn Store, clock: &Clock, marks: &Marks) -> Result<Option<Identity>> {
        let change = |_: &mut i64, words: &mut Words| {
            if marks.are_new_to(&label_of(words)) == Some(true) {
                change_limits_in(words, clock, |limits| _ = limits.fenced.get_or_insert(clock.now_millis()));
            }
            Ok(())
        };
        Self::update(store, change).await
    }

    /// Records what later marks are compared with, unless that has been done.
    pub(crate) async fn record_marks(store: &dyn Store, marks: &Marks) -> Result<()> {
        let change = |_: &mut i64, words: &mut Words| {
            words.extend(marks.are_new_to(&label_of(words)).is_none().then(|| marks.word()));
            Ok(())
        };
        Self::update(store, change).await.map(drop)
    }

    /// Ends the fence of that time, and takes the store for what it now is.
    pub(crate) async fn resume(
        store: &dyn Store,
        clock: &Clock,
        fence: i64,
        margin: i64,
        marks: Option<&Marks>,
    ) -> Result<()> {
        let change = |_: &mut i64, words: &mut Words| {
            if Limits::read(&label_of(words)).fenced != Some(fence) {
                return Err(error!(
                    Conflict,
                    "another `resume` or `fence` has come between; see whether `doctor` finds a fence"
                ));
            }
            change_limits_in(words, clock, |limits| {
                limits.fenced = None;
                limits.add_resume(clock.now_millis(), margin);
            });
            words.retain(|word| !word.starts_with(MARKS));
            words.extend(marks.map(Marks::word));
            Ok(())
        };
        Self::update(store, change).await.map(drop)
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
                    "a newer export has been imported here, so this file's numbers may be too low; import the newest \
                     export instead. If the import of an older file is unfinished, end it with `import --call-off`"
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
            let label = label_of(&words);
            let format = if Limits::read(&label).are_set() { FORMAT_WITH_LIMITS } else { RECORD_FORMAT };
            let format = format + FileKind::unfinished(&label).map_or(0, |_| IMPORTING);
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

fn label_of(words: &Words) -> String {
    Vec::from_iter(words.iter().map(String::as_str)).join(" ")
}

fn change_limits_in(words: &mut Words, clock: &Clock, change: impl Fn(&mut Limits)) {
    let mut limits = Limits::read(&label_of(words));
    limits.words().iter().for_each(|word| _ = words.remove(word));
    change(&mut limits);
    limits.changed = Some(limits.changed.map_or(0, |before| before.saturating_add(1)).max(clock.now_millis()));
    words.extend(limits.words());
}

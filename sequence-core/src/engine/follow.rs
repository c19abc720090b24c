//! What this process knows of each module's definition. It reads only those that it uses.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::{OptionFuture, join};

use super::table::{Swept, Table};
use super::watch::Watch;
use crate::error::error;
use crate::format::{Reach, Specs, Versions};
use crate::setup::IdentityWatch;
use crate::setup::modules::Configured;
use crate::store::{Identity, RuleRecord, rule};
use crate::{Result, Store, deadline, lock, tuning};

pub(crate) struct Follower {
    pub(super) watch: Arc<Watch>,
    identity: Arc<IdentityWatch>,
    views: Table<Box<str>, View>,
    store: Arc<dyn Store>,
    specs: Arc<Specs>,
    configured: Arc<Configured>,
    /// The sections that have been found to be overruled.
    warned_of: Mutex<HashSet<String>>,
}

/// One reading of a module's record.
pub(crate) struct View {
    pub(super) defined: Option<Defined>,
    /// The watch's when it was read, and when that was. `None` until the first reading.
    read: Option<(i64, Instant)>,
    shared: Arc<Shared>,
    used: AtomicBool,
}

/// What a module's views have in common.
#[derive(Default)]
struct Shared {
    /// One call at a time reads or widens the record. The others then find that done.
    turn: tokio::sync::Mutex<()>,
    /// Read with the first view, so that the opening which follows need read nothing.
    identity: Mutex<Option<(Identity, Instant)>>,
}

#[derive(Clone)]
pub(super) struct Defined {
    pub(super) versions: Versions,
    record: RuleRecord,
    /// Whether this process has written the record. One that it has only read may not have reached a disk or a replica.
    pub(super) is_confirmed: bool,
}

/// What a caller needs of a view, besides that it is current.
#[derive(Clone, Copy, Default)]
pub(super) struct Need {
    /// It must have been read since this time.
    pub(super) read_since: Option<Instant>,
    /// If this is still the newest version, it must reach this far.
    pub(super) reach: Option<(u32, Reach)>,
}

/// `None` stands for any module of a store that has no definitions.
pub(super) type Known = Option<Arc<View>>;

#[inline]
pub(super) fn defined(known: &Known) -> Option<&Defined> {
    known.as_ref()?.defined.as_ref()
}

impl Follower {
    pub(super) fn new(
        watch: Arc<Watch>,
        identity: Arc<IdentityWatch>,
        store: Arc<dyn Store>,
        specs: Arc<Specs>,
        configured: Arc<Configured>,
    ) -> Self {
        Self { watch, identity, views: Table::new(), store, specs, configured, warned_of: Mutex::default() }
    }

    /// What is known of `name`, unless a definition may have changed since that was read.
    #[inline]
    pub(super) fn known(&self, name: &str) -> Option<Known> {
        if !self.watch.has_definitions() {
            return Some(None);
        }
        self.views.with(name, |view| self.is_current(view).then(|| Some(view.clone()))).flatten()
    }

    /// The definition as it was last read, however long ago.
    pub(crate) fn last_read<T>(&self, name: &str, read: impl FnOnce(&Versions) -> T) -> Option<T> {
        self.views.with(name, |view| Some(read(&view.defined.as_ref()?.versions))).flatten()
    }

    /// The store's identity, once, if it has just been read together with this `version` of the module.
    pub(super) fn identity_read_with(&self, name: &str, version: u32) -> Option<Identity> {
        let view = self.views.with(name, Arc::clone).filter(|_| !self.watch.looks_for_restores)?;
        let (identity, at) = lock(&view.shared.identity).take()?;
        (view.defined.as_ref()?.record.version == version && at.elapsed() < tuning::WATCH_EVERY).then_some(identity)
    }

    pub(crate) fn has_definitions(&self) -> bool {
        self.watch.has_definitions()
    }

    /// Takes in a record that another call has just read or written.
    pub(crate) fn learn(&self, name: &str, record: &RuleRecord, versions: &Versions) {
        self.watch.found_a_definition();
        let view = self.view_of(name);
        if view.defined.as_ref().is_none_or(|known| known.record != *record) {
            let defined = Defined { versions: versions.clone(), record: record.clone(), is_confirmed: false };
            self.install(name, &view, Some(defined), None);
        }
    }

    /// A current view that meets `need`. It runs on the background thread.
    pub(super) async fn settle(&self, name: &str, need: Need, until: Instant, timeout: Duration) -> Result<Known> {
        let mut unfinished = None;
        let settle = async {
            self.watch.refresh_if_older(tuning::WATCH_HOLDS).await?;
            if !self.watch.has_definitions() {
                return Ok(None);
            }
            let shared = self.view_of(name).shared.clone();
            let _turn = shared.turn.lock().await;
            let mut view = self.view_of(name);
            let mut must_read = !self.is_current(&view) || view.read.map(|(_, at)| at) < need.read_since;
            loop {
                if must_read {
                    view = self.read(name, &view, &mut unfinished).await?;
                }
                let Some((old, new)) = view.defined.as_ref().and_then(|old| Some((old, old.reaching(need)?))) else {
                    return Ok(Some(view));
                };
                if rule::swap(&*self.store, name, &old.record, &new.record).await? {
                    return Ok(Some(self.install(name, &view, Some(new), view.read)));
                }
                must_read = true;
            }
        };
        let settled = tokio::time::timeout_at(until.into(), settle).await;
        settled.unwrap_or_else(|_| Err(unfinished.unwrap_or_else(|| deadline::missed(timeout))))
    }

    /// Waits for a change of periods to end, and meanwhile keeps the error for one that doesn't.
    async fn read(&self, name: &str, old: &View, unfinished: &mut Option<crate::Error>) -> Result<Arc<View>> {
        let (read, record) = loop {
            let read = (self.watch.generation(), Instant::now());
            let identity = OptionFuture::from(old.read.is_none().then(|| self.identity.check(&*self.store)));
            let (identity, record) = join(identity, rule::read(&*self.store, name)).await;
            *lock(&old.shared.identity) = identity.and_then(Result::ok).map(|identity| (identity, read.1));
            let record = record?;
            record.iter().filter(|_| old.defined.is_some()).try_for_each(|record| record.check_not_retired(name))?;
            let record = record.filter(|record| record.version > 0);
            let refusal = record.as_ref().and_then(|record| record.check_settled(name).err());
            *unfinished = refusal.map(|why| error!(Unavailable, "{why}"));
            if unfinished.is_none() {
                break (read, record);
            }
            tokio::time::sleep(tuning::AWAIT_CHANGE_EVERY).await;
        };
        let defined = match (record, &old.defined) {
            (Some(record), Some(known)) if record == known.record => Some(known.clone()),
            (Some(record), _) => {
                let versions = record.versions(name, &self.specs)?;
                versions.map(|versions| Defined { versions, record, is_confirmed: false })
            }
            (None, Some(_)) => {
                return Err(error!(
                    DataLost,
                    "the store has lost the definition of module {name:?}; `define` it again, with --continue-after \
                     and the highest number issued"
                ));
            }
            (None, None) => None,
        };
        if let Some(Defined { versions, .. }) = &defined {
            self.store.check_rules(&versions.newest().rules)?;
            if self.configured.contains(name) && lock(&self.warned_of).insert(name.to_ascii_lowercase()) {
                tracing::warn!(
                    "module {name:?} is defined in the store, so its section is ignored; remove the section"
                );
            }
        }
        Ok(self.install(name, old, defined, Some(read)))
    }

    #[inline]
    fn is_current(&self, view: &View) -> bool {
        view.read.is_some_and(|(generation, _)| generation == self.watch.generation())
    }

    fn view_of(&self, name: &str) -> Arc<View> {
        let unread = || View { defined: None, read: None, shared: Arc::default(), used: AtomicBool::new(true) };
        self.views.with(name, Arc::clone).unwrap_or_else(|| self.views.add(name.into(), unread()))
    }

    fn install(&self, name: &str, old: &View, defined: Option<Defined>, read: Option<(i64, Instant)>) -> Arc<View> {
        self.views.replace(name.into(), View { defined, read, shared: old.shared.clone(), used: AtomicBool::new(true) })
    }
}

impl Defined {
    /// What must be written to meet `need`, if anything.
    fn reaching(&self, need: Need) -> Option<Defined> {
        let (_, reach) = need.reach.filter(|(version, _)| *version == self.record.version)?;
        let mut versions = self.versions.clone();
        let record = self.record.reaching(&mut versions, reach);
        (record != self.record || !self.is_confirmed).then_some(Defined { versions, record, is_confirmed: true })
    }
}

impl Swept for View {
    #[inline]
    fn used(&self) -> &AtomicBool {
        &self.used
    }
}

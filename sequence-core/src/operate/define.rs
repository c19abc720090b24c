//! Makes or changes a module's definition.
//!
//! 1. The new version is planned on what has been read, and shown to print no earlier serial (`plan`).
//! 2. One compare-and-swap writes it. That settles which of two changes wins, and fixes the reach of the version before.
//! 3. Counters are closed, opened again and raised, where the change needs that. The record is marked as changing
//!    meanwhile, so that nobody draws under the new version yet.
//! 4. Every process is told, and the mark is taken off.
//!
//! The record holds all that steps 3 and 4 need, and each may be done again. So any later `define` finishes them.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::try_join_all;

use super::plan::{Planned, keys_to_close, keys_to_open};
use super::{Change, Defined, Operator};
use crate::engine::{Aim, Follows, Module, Order};
use crate::error::error;
use crate::format::{Spec, Versions};
use crate::input::check_number;
use crate::journal::{Event, Line};
use crate::store::{CounterRecord, Entry, Key, Kind, Pages, RuleRecord, definition, rule};
use crate::{Error, ErrorKind, Result, Rules, Target, tuning};

impl Operator {
    pub(crate) async fn define(self: Arc<Self>, name: String, change: Change) -> Result<Defined> {
        change.continue_after.map_or(Ok(()), check_number)?;
        let (store, name, mut expected) = (self.engine.store(), name.as_str(), change.if_version);
        let mut is_entered = false;
        loop {
            let read =
                async { tokio::try_join!(self.engine.opener().identity.read(store), Module::read(store, name, true)) };
            let (identity, module) = self.step(read).await?;
            identity.check_no_import()?;
            if identity.limits != self.engine.limits() {
                self.hear_of_own_change().await;
            }
            let (version, is_unfinished) =
                module.rule().map_or((0, false), |it| (it.version, it.version > 0 && it.changing));
            let expected = *expected.get_or_insert(version - u32::from(is_unfinished));
            if let Some(unfinished) = module.rule().filter(|_| is_unfinished && !change.is_dry_run) {
                self.finish(name, unfinished).await?;
                continue;
            }
            module.rule().map_or(Ok(()), |recorded| recorded.check_settled(name))?;
            let current = self.definition_in(name, module.rule())?;
            let spec = self.compile(name, &change, module.rule(), current.as_ref())?;
            let unchanged = current.clone().filter(|current| current.newest().rules == spec.rules);
            // The same call may have made this very change before, and not have heard of it.
            if version != expected && !(unchanged.is_some() && version - 1 == expected) {
                return Err(error!(
                    Conflict,
                    "module {name:?} is at version {version}, and this change was meant for version {expected}; read \
                     its definition, and make the change again if it is still wanted"
                ));
            }
            if let Some((versions, recorded)) = unchanged.zip(module.rule()) {
                let stood = self.stands_at(name, Follows::Definition(&versions), &change).await?;
                if !change.is_dry_run {
                    self.finish(name, recorded).await?;
                    if let Some(number) = change.continue_after {
                        self.clone().raise(None, Target::serial(name), number).await?;
                    }
                }
                return self.answer(name, &versions, &change, stood).await;
            }
            if !module.has_counted() {
                self.check_first_spelling(name)?;
            }
            let Planned { record, mut versions, stood } =
                self.plan_version(name, &change, spec, module.rule(), current, &identity).await?;
            if !change.is_dry_run {
                if !std::mem::replace(&mut is_entered, true) {
                    let act = Line { name: name.to_owned(), ..Line::blank(Event::Define) };
                    self.enter(act, describe(versions.newest(), &change)).await?;
                }
                self.step(module.record_spelling(store)).await?;
                let old = module.rule().map(RuleRecord::record);
                if !self.step(store.compare_and_swap(&rule::key(name), old.as_ref(), &record.record())).await? {
                    continue;
                }
                versions = self.finish(name, &record).await?;
                self.pass_over(name, &versions, &change, stood).await?;
                tracing::info!(module = name, version = record.version, "defined");
            }
            return self.answer(name, &versions, &change, stood).await;
        }
    }

    /// The rules that the change leads to. What a first definition leaves out comes from the settings.
    fn compile(
        &self,
        name: &str,
        change: &Change,
        recorded: Option<&RuleRecord>,
        current: Option<&Versions>,
    ) -> Result<Spec> {
        let (store, own) = (self.engine.store(), self.engine.spec_for_reading(name));
        let has_no_section = !self.engine.opener().configured.contains(name);
        let gapless = Some(own.gapless || has_no_section && recorded.is_some_and(|recorded| recorded.gapless));
        let before = current.map_or_else(|| Rules { gapless, ..own.rules.clone() }, |it| it.newest().rules.clone());
        let spec = self.engine.specs.alone(&change.applied_to(&before)?);
        let spec = spec.and_then(|spec| store.check_rules(&spec.rules).map(|()| spec));
        let spec = spec.map_err(|cause| Error::new(ErrorKind::InvalidInput, cause.to_string()))?;
        if spec.rules.time_zone.is_none() {
            return Err(error!(InvalidInput, "this host's zone has no name; give a time_zone, such as Asia/Shanghai"));
        }
        if spec.gapless && !store.is_durable() {
            return Err(error!(InvalidInput, "gapless needs a SQL store; leave it out, or define the module there"));
        }
        Ok(spec)
    }

    /// Steps 3 and 4, for the newest version in `recorded`. Answers the definition as it then stands.
    async fn finish(&self, name: &str, recorded: &RuleRecord) -> Result<Versions> {
        let store = self.engine.store();
        let finish = async {
            let mut history = recorded.history(name)?;
            if recorded.changing {
                let versions = self.engine.specs.versions(history.clone())?;
                let floor = self.move_counters(name, &versions).await?;
                history.settle(floor);
            }
            if recorded.gapless {
                self.unmark_gapless(name, |key| key.name() == name).await?;
            }
            self.step(definition::announce(store, self.engine.clock.now_millis())).await?;
            let settled = RuleRecord { changing: false, history: history.text(), ..recorded.clone() };
            // If this loses, another call has finished it.
            if recorded.changing && !self.step(rule::swap(store, name, recorded, &settled)).await? {
                let found = self.step(rule::read(store, name)).await?;
                if found.is_some_and(|found| found.changing && found.version == recorded.version) {
                    return Err(error!(Unavailable, "its record has changed meanwhile"));
                }
            }
            let versions = self.engine.specs.versions(history)?;
            self.engine.follower.learn(name, &settled, &versions);
            Ok(versions)
        };
        finish.await.map_err(|error: Error| {
            error.context(format!("the change of module {name:?} is unfinished until you run the same `define` again"))
        })
    }

    /// Step 3. Answers the highest number in a counter that it has closed.
    async fn move_counters(&self, name: &str, versions: &Versions) -> Result<i64> {
        let (store, mut floor) = (self.engine.store(), versions.history.last_cut().floor);
        for keys in keys_to_close(name, versions).chunks(tuning::FULL_REQUEST) {
            let highs = self.step(try_join_all(keys.iter().map(|key| store.close_counter(key)))).await?;
            floor = highs.into_iter().fold(floor, i64::max);
        }
        // Another call may have finished this change, and a later one have closed those counters for good.
        let recorded = self.step(rule::read(store, name)).await?;
        if recorded.is_none_or(|it| !it.changing || it.version != versions.newest().version) {
            return Ok(floor);
        }
        let open_again = async |key: &Key| match CounterRecord::read(store.get(key).await?.as_ref()) {
            CounterRecord::Closed { high } => store.raise(key, high.max(floor)).await.map(drop),
            _ => Ok(()),
        };
        for keys in keys_to_open(name, versions).chunks(tuning::FULL_REQUEST) {
            self.step(try_join_all(keys.iter().map(open_again))).await?;
        }
        if let Some((period, number)) = versions.history.0.last().and_then(|newest| newest.raise.as_ref()) {
            let key = Key::new(Kind::Serial, name, period);
            // Below what this process has seen, its next draw would only sound the alarm.
            let held = self.held(HashSet::from([&key])).into_values().flatten();
            let number = held.filter_map(|counter| counter.seen()).fold(*number, i64::max);
            self.step(store.raise(&key, number)).await?;
        }
        Ok(floor)
    }

    /// A counter that `Gapless` has marked is drawn from with no look at the rules or the fence.
    pub(super) async fn unmark_gapless(&self, prefix: &str, is_meant: impl Fn(&Key) -> bool) -> Result<()> {
        let (store, mut pages) = (self.engine.store(), Pages::of(self.engine.store(), prefix, self.engine.timeout()));
        let unmark = async |Entry { key, record, .. }: &Entry| {
            let mut old = Some(record.clone());
            while let Some(new) = old.as_ref().and_then(CounterRecord::unmarked)
                && !store.compare_and_swap(key, old.as_ref(), &new).await?
            {
                old = store.get(key).await?;
            }
            Ok(())
        };
        while let Some(mut entries) = pages.next().await? {
            entries.retain(|entry| CounterRecord::unmarked(&entry.record).is_some() && is_meant(&entry.key));
            for entries in entries.chunks(tuning::FULL_REQUEST) {
                self.step(try_join_all(entries.iter().map(unmark))).await?;
            }
        }
        Ok(())
    }

    /// The number after which the present period goes on, whatever it had reached.
    async fn goes_on_after(&self, aim: &Aim<'_>, change: &Change) -> Result<i64> {
        // A gapless draw goes on from the record, and so passes over the rest of a block that Redis holds.
        let record = if aim.spec.gapless { self.step(self.engine.store().get(&aim.id.key())).await? } else { None };
        let block_end = record.filter(|record| record.owner > 0).map(|record| record.high);
        Ok(block_end.max(change.continue_after).unwrap_or(-1).max(aim.id.floor))
    }

    /// Enters the numbers of the present period that a change has passed over.
    async fn pass_over(&self, name: &str, versions: &Versions, change: &Change, stood: Option<i64>) -> Result<()> {
        let aim = self.aim(&Order::of(Kind::Serial, name, 1), Follows::Definition(versions))?;
        let passed = stood.unwrap_or(aim.id.floor).max(aim.spec.floor_left_by_cut(aim.id.period));
        let (key, after) = (aim.id.key(), self.goes_on_after(&aim, change).await?);
        if passed < after && self.journal.is_some() {
            // So that a process which is behind draws none of them.
            self.step(self.engine.store().raise(&key, after)).await?;
            self.note_gap(&key, passed + 1..=after);
            self.enter_gaps().await;
        }
        Ok(())
    }

    /// `stood` is the last number that the module gave before the change, if it has given any.
    async fn answer(&self, name: &str, versions: &Versions, change: &Change, stood: Option<i64>) -> Result<Defined> {
        let (order, now, follows) =
            (Order::of(Kind::Serial, name, 1), self.engine.clock.now_millis(), Follows::Definition(versions));
        let last = self.stands_at(name, follows, change).await?.max(change.continue_after).unwrap_or(-1);
        let aim = self.aim(&order, follows)?;
        // Numbers that others have drawn since the change are not skipped.
        let goes_on_after = self.goes_on_after(&aim, change).await?;
        let (last, newest) = (last.max(goes_on_after), versions.newest());
        let has_next = last <= aim.id.limit - aim.id.step && order.aim(follows, &self.engine.specs.zone, now).is_ok();
        Ok(Defined {
            version: newest.version,
            rules: newest.rules.clone(),
            next: has_next.then(|| aim.serial("", aim.first_given(last + 1))),
            skipped: stood.map_or(0, |stood| (goes_on_after - stood).max(0) / aim.id.step),
        })
    }
}

/// What the journal says of a change.
fn describe(spec: &Spec, change: &Change) -> String {
    let mut detail = format!("version {}, reset {}", spec.version, spec.reset);
    detail.extend(change.continue_after.map(|number| format!(", continue after {number}")));
    detail + ", format " + spec.rules.format.as_deref().unwrap_or_default()
}

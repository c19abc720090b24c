//! `fence`, and `resume`, which lifts every counter above what a restore may have lost.
//!
//! A lifted counter is labelled with its fence and its margin, so a second run lifts it no further.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::try_join_all;
use serde::Serialize;

use super::Operator;
use super::transfer::with_margin;
use crate::error::error;
use crate::format::{Period, Versions, as_text, wall_time};
use crate::journal::{Event, Line};
use crate::report::Query;
use crate::store::{CounterRecord, Entry, Identity, Key, Kind, Limits, Marks, Pages, Record, RuleRecord, rule};
use crate::{ErrorKind, Result, tuning};

const DAY: i64 = 86_400_000;
/// A period begins this much sooner in the first zone.
const AHEAD_OF_UTC: i64 = 14 * 3_600_000;

const TAKEN_BACK: &str = "a restore takes back definitions, request ids and revoked tokens too: while the store is fenced, \
    repeat each `define`, `raise`, `import`, and `token revoke` made since the backup; a retried request of that time gets a new number";

/// What [`resume`](crate::Sequence::resume) did, or would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resumed {
    /// How many counters go on above the margin.
    pub raised: u64,
    /// How many gapless counters are blocked until `raise` or `import` says where they stand.
    pub blocked: u64,
    /// The highest counters of recent periods, and of those that never reset. They help to choose a margin.
    pub busiest: Vec<Reached>,
    /// The first few counters, of periods that have not ended, which the margin leaves with no number.
    pub past_max: Vec<Reached>,
}

/// Where a counter stood before the margin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Reached {
    /// The module or key.
    pub name: String,
    /// Which call draws from it.
    pub kind: Kind,
    /// Empty if it never resets.
    pub period: String,
    /// The highest number that may have been in use.
    #[serde(serialize_with = "as_text::number")]
    pub last: i64,
}

/// What one run of `resume` goes by.
#[derive(Clone, Copy)]
struct Run {
    limits: Limits,
    margin: i64,
    now: i64,
    is_dry: bool,
}

impl Operator {
    pub(crate) async fn fence(self: Arc<Self>) -> Result<()> {
        let (store, clock) = (self.engine.store(), &self.engine.clock);
        // A fence that `resume` could not end would stay for good.
        self.step(store.scan(&Query { limit: 1, ..Query::default() })).await?;
        if let Err(error) = self.step(store.restore_marks()).await
            && error.kind() == ErrorKind::Unsupported
        {
            return Err(error);
        }
        self.step(self.engine.opener().identity.read(store)).await?;
        // A new time, so that `resume` lifts again whatever an earlier run has.
        self.step(Identity::change_limits(store, clock, |limits| limits.fenced = Some(clock.now_millis()))).await?;
        self.hear_of_own_change().await;
        self.unmark_gapless("", |_| true).await?;
        if let Err(error) = self.enter(Line::blank(Event::Fence), String::new()).await {
            tracing::warn!("the store is fenced, but the journal has no entry of that: {}", error.kind());
        }
        tracing::warn!("{TAKEN_BACK}");
        Ok(())
    }

    pub(crate) async fn resume(self: Arc<Self>, margin: i64, is_dry: bool) -> Result<Resumed> {
        let (store, clock) = (self.engine.store(), &self.engine.clock);
        let marks = self.step(Marks::read(store)).await;
        let marks = if marks.as_ref().is_err_and(|it| !it.is_temporary()) { None } else { Some(marks?) };
        if let Some(marks) = marks.as_ref().filter(|_| !is_dry) {
            self.step(Identity::fence_if_restored(store, clock, marks)).await?;
        }
        let limits = self.step(self.engine.opener().identity.read(store)).await?.limits;
        if is_dry {
            match limits.fenced {
                Some(_) => tracing::warn!("{TAKEN_BACK}"),
                None => tracing::warn!("the store is not fenced; run `fence` before the real `resume`"),
            }
            return self.lift_all(Run { limits, margin, now: clock.now_millis(), is_dry }).await;
        }
        let fence = limits.fenced.ok_or_else(|| {
            error!(InvalidInput, "the store is not fenced, so nothing was raised; after a restore, run `fence` first")
        })?;
        self.enter(Line::blank(Event::Resume), format!("margin {margin}")).await?;
        self.engine.until_all_have_heard(fence).await;
        store.give_up_blocks().await?;
        let resumed = self.lift_all(Run { limits, margin, now: clock.now_millis(), is_dry }).await;
        let resumed =
            resumed.map_err(|error| error.context("the store stays fenced until you run the same `resume` again"))?;
        self.step(Identity::resume(store, clock, fence, margin, marks.as_ref())).await?;
        self.hear_of_own_change().await;
        tracing::warn!("{TAKEN_BACK}");
        Ok(resumed)
    }

    /// So that this handle's next draw follows it. If the reading fails, the handle hears as any other does.
    pub(super) async fn hear_of_own_change(&self) {
        let _ = self.engine.check_for_a_restore().await;
    }

    async fn lift_all(&self, run: Run) -> Result<Resumed> {
        let (store, mut resumed) = (self.engine.store(), Resumed::default());
        let (mut pages, mut busiest) = (Pages::of(store, "", self.engine.timeout()), [Vec::new(), Vec::new()]);
        while let Some(entries) = pages.next().await? {
            for entries in entries.chunks(tuning::LINES_AT_ONCE) {
                let names: HashSet<_> =
                    entries.iter().filter(|it| it.key.kind().is_counter()).map(|it| it.key.name()).collect();
                let read = async |name| Result::<_>::Ok((name, rule::read(store, name).await?));
                let modules: HashMap<_, _> =
                    self.step(try_join_all(names.into_iter().map(read))).await?.into_iter().collect();
                let versions = |(name, recorded): (&&str, &Option<RuleRecord>)| {
                    Some((name.to_string(), recorded.as_ref()?.versions(name, &self.engine.specs).ok()??))
                };
                let definitions: HashMap<_, _> = modules.iter().filter_map(versions).collect();
                let mut lifts = Vec::new();
                for entry in entries {
                    let (name, recorded) = (entry.key.name(), modules.get(entry.key.name()).and_then(Option::as_ref));
                    let is_gone = run.limits.check_not_pruned(&entry.key).is_err()
                        || recorded.is_some_and(RuleRecord::is_retired);
                    let (is_gapless, first, limit) = self.rules_of(entry, recorded, definitions.get(name));
                    if entry.key.kind().is_counter() && !is_gone {
                        report(&mut resumed, &mut busiest, entry, run, is_gapless, limit);
                    }
                    if !run.is_dry && run.margin > 0 && !is_gone {
                        lifts.push(self.lift_one(entry, run, is_gapless, first));
                    }
                }
                self.step(try_join_all(lifts)).await?;
            }
        }
        resumed.busiest = busiest.concat();
        resumed.busiest.sort();
        Ok(resumed)
    }

    /// Whether the counter is gapless, and its first and last number.
    fn rules_of(&self, entry: &Entry, recorded: Option<&RuleRecord>, defined: Option<&Versions>) -> (bool, i64, i64) {
        let (name, is_serial) = (entry.key.name(), entry.key.kind() == Kind::Serial);
        let spec = defined.map_or_else(|| self.engine.spec_for_reading(name), Versions::newest);
        let extent =
            if is_serial && defined.is_none() { self.serial_extent(name, recorded) } else { spec.extent(is_serial) };
        let has_rules = defined.is_some() || self.engine.opener().configured.contains(name);
        let is_gapless = spec.gapless
            || CounterRecord::is_gapless(&entry.record)
            || !has_rules && recorded.is_some_and(|it| it.gapless);
        (is_serial && is_gapless, extent.first, extent.limit)
    }

    async fn lift_one(&self, Entry { key, record, .. }: &Entry, run: Run, is_gapless: bool, first: i64) -> Result<()> {
        let (store, mut old) = (self.engine.store(), record.clone());
        if key.kind() == Kind::Rule {
            let today = wall_time(&self.engine.specs.zone, run.now)?.date();
            let widen = |it: &mut RuleRecord| *it = RuleRecord::read(with_margin(key, &it.record(), run.margin, today));
            return if RuleRecord::read(old).version > 0 {
                rule::update(store, key.name(), widen).await
            } else {
                Ok(())
            };
        }
        // An earlier release does not note that it has drawn for a period to come.
        if key.kind() == Kind::Serial && span_in_utc(key).is_some_and(|span| span.start > run.now + AHEAD_OF_UTC) {
            rule::update(store, key.name(), |it| _ = it.notes.ahead.get_or_insert(run.now - 1)).await?;
        }
        while let Some(new) = lifted(&old, run, is_gapless, first).filter(|_| key.kind().is_counter())
            && !store.compare_and_swap(key, Some(&old), &new).await?
            && let Some(changed) = store.get(key).await?
        {
            old = changed;
        }
        Ok(())
    }
}

/// The record after `resume`; `None` if it stays as it is.
fn lifted(old: &Record, Run { limits, margin, .. }: Run, is_gapless: bool, first: i64) -> Option<Record> {
    let (state, label) = (CounterRecord::read(Some(old)), format!("resumed {} by ", limits.fenced.unwrap_or_default()));
    let so_far = old.label.strip_prefix(&label).and_then(|margin| margin.parse().ok()).unwrap_or(0);
    let highest = state.highest_in_use();
    match state {
        CounterRecord::Open { .. } if is_gapless => Some(CounterRecord::lost(highest, highest)),
        CounterRecord::Closed { .. } | CounterRecord::Unknown { .. } => None,
        _ if is_gapless || so_far >= margin || CounterRecord::is_outdated(old) => None,
        _ => {
            Some(Record::new(0, 0, highest.max(first - 1).saturating_add(margin - so_far), format!("{label}{margin}")))
        }
    }
}

/// `busiest` holds those with periods, and those without.
fn report(
    resumed: &mut Resumed,
    busiest: &mut [Vec<Reached>; 2],
    entry: &Entry,
    run: Run,
    is_gapless: bool,
    limit: i64,
) {
    let (key, state) = (&entry.key, CounterRecord::read(Some(&entry.record)));
    if matches!(state, CounterRecord::Closed { .. }) || CounterRecord::is_outdated(&entry.record) {
        return;
    }
    let (span, last) = (span_in_utc(key), state.highest_in_use());
    let standing = || Reached { name: key.name().into(), kind: key.kind(), period: key.period().into(), last };
    *(if is_gapless { &mut resumed.blocked } else { &mut resumed.raised }) += u64::from(run.margin > 0);
    let has_ended = span.as_ref().is_some_and(|span| span.end + DAY < run.now);
    let is_used_up = !is_gapless && !has_ended && last < limit && last.saturating_add(run.margin) >= limit;
    if is_used_up && resumed.past_max.len() < tuning::NAMED_BY_RESUME {
        resumed.past_max.push(standing());
    }
    let list = &mut busiest[usize::from(span.is_none())];
    let is_recent = span.is_none_or(|span| span.end + 3 * (span.end - span.start) > run.now);
    if is_recent && list.get(tuning::NAMED_BY_RESUME - 1).is_none_or(|lowest| lowest.last < last) {
        list.push(standing());
        list.sort_by_key(|it| Reverse(it.last));
        list.truncate(tuning::NAMED_BY_RESUME);
    }
}

fn span_in_utc(key: &Key) -> Option<std::ops::Range<i64>> {
    Period::parse(key.period())?.millis_in(&jiff::tz::TimeZone::UTC)
}

//! What a record carries from one store to another, and how it joins what is there.
//!
//! | Record | Carries | Where the other store has one |
//! |---|---|---|
//! | A counter | The highest number that may be in use, and whether it is blocked | The higher stands |
//! | An outdated counter | Nothing: like a period that was dropped, it is refused there | |
//! | A rule | All of it | The higher floor stands. Another rule is refused, and stops the module |
//! | A rule with a definition | All of it | The later stands, if it goes on from the other. Else it is refused, and stops the module |
//! | A lease | Its last millisecond, and no holder | The later stands |
//! | A note with no owner: a spelling, Snowflake's layout | All of it | It must be the same |
//! | A note with an owner, such as the identity | Nothing: it is about that store alone | |

use std::sync::Arc;

use futures_util::future::try_join_all;
use jiff::ToSpan;
use jiff::civil::Date;

use super::Operator;
use crate::error::error;
use crate::format::{Calendar, History, Reach};
use crate::input::check_text;
use crate::report::Query;
use crate::store::definition::{self, CONFLICT};
use crate::store::rule;
use crate::store::{CounterRecord, Entry, Identity, Key, Kind, Page, Record, RuleRecord};
use crate::{Error, Raised, Result, Store, tuning};

/// The label of an exported counter that was a key of the Java starter.
const JAVA: &str = "java";
/// The label that an import gives a counter whose module has no definition in the file.
const UNDEFINED: &str = "undefined";

impl Operator {
    pub(crate) async fn export(self: Arc<Self>, cursor: Option<String>) -> Result<Page> {
        let query = Query { cursor, limit: tuning::LARGEST_PAGE, for_export: true, ..Query::default() };
        let mut page = self.engine.store().scan(&query).await?;
        // After the scan, so that a store that was emptied meanwhile does not pass for one that has ended.
        self.engine.opener().identity.check_unchanged(self.engine.store()).await?;
        let (mut entries, mut current) = (Vec::with_capacity(page.entries.len()), Vec::new());
        for Entry { key, record, .. } in page.entries {
            if (key.kind() == Kind::Meta && record.owner != 0) || CounterRecord::is_outdated(&record) {
                continue;
            }
            check_known(&key, &record)?;
            let record = carried(&key, record);
            if key.period() == Query::CURRENT {
                current.push(self.java_key(key, record));
            } else {
                entries.push(Entry::new(key, record));
            }
        }
        entries.extend(try_join_all(current).await?.concat());
        page.entries = entries;
        Ok(page)
    }

    /// Java's key as the counter of the current period. A module that has no rule gets that of the settings, so that the
    /// other store refuses a rule under which Java's serials could come again.
    async fn java_key(&self, key: Key, record: Record) -> Result<Vec<Entry>> {
        let (name, spec) = (key.name(), self.engine.spec_for_reading(key.name()));
        let recorded = rule::read(self.engine.store(), name).await?;
        if !recorded.as_ref().map_or(spec.rule.is_decimal, RuleRecord::is_decimal) {
            return Err(error!(
                Config,
                "{}; stop Java and export once its key has expired, or if the module's text differs from Java's, set \
                 sequence.redis.adopt_java = false",
                not_decimal(name)
            ));
        }
        let calendar = recorded.as_ref().and_then(|recorded| Calendar::of_rule(recorded.code));
        let now = spec.time_shown_at(self.engine.clock.now_millis())?;
        let period = calendar.unwrap_or(spec.rule.calendar).period(now);
        let counter =
            Entry::new(Key::new(key.kind(), name, &period.to_string()), Record { label: JAVA.into(), ..record });
        let rule = recorded.is_none().then(|| Entry::new(rule::key(name), spec.rule.first_record().record()));
        Ok(rule.into_iter().chain([counter]).collect())
    }
}

pub(crate) fn is_from_java(record: &Record) -> bool {
    record.owner == 0 && record.label == JAVA
}

pub(crate) fn mark_undefined(record: &mut Record) {
    if record.owner == 0 && record.label.is_empty() {
        record.label = UNDEFINED.into();
    }
}

/// Whether the counter's store has recorded no reach for it.
pub(super) fn is_undefined(record: &Record) -> bool {
    is_from_java(record) || record.owner == 0 && record.label == UNDEFINED
}

/// A defined module's rule, with room for the numbers that `margin` stands for.
pub(super) fn with_margin(key: &Key, record: &Record, margin: i64, today: Date) -> Record {
    let recorded = RuleRecord::read(record.clone());
    match recorded.history(key.name()) {
        Ok(mut history) if key.kind() == Kind::Rule && recorded.version > 0 && margin > 0 => {
            history.add_margin(margin, today);
            RuleRecord { history: history.text(), ..recorded }.record()
        }
        _ => record.clone(),
    }
}

/// Has a defined module allow for what a store without the definition has `printed`. If it can't, it is stopped.
pub(super) async fn take_in(store: &dyn Store, module: &str, printed: Reach, now_millis: i64) -> Result<()> {
    while let Some(old) = rule::read(store, module).await?.filter(|recorded| recorded.version > 0) {
        let mut history = old.history(module)?;
        let is_taken = history.take_in(printed);
        let new =
            RuleRecord { history: [if is_taken { "" } else { CONFLICT }, &history.text()].concat(), ..old.clone() };
        if new == old || rule::swap(store, module, &old, &new).await? {
            return if is_taken {
                Ok(())
            } else {
                definition::announce(store, now_millis).await.and(Err(parted(module)))
            };
        }
    }
    Ok(())
}

fn parted(module: &str) -> Error {
    error!(
        Config,
        "rule {module:?} has gone on under other rules in this store than in the file, and the two could print the \
         same serial; the module gives no serial here, so import into an empty namespace, or start a new module"
    )
}

pub(super) fn not_decimal(module: &str) -> String {
    format!(
        "Java has counted module {module:?} in decimal, and it has another alphabet or is scrambled here, so going on \
         above Java's number could print Java's serials again"
    )
}

/// Refuses a record whose meaning this release does not know, or that is no other store's business.
pub(super) fn check_known(key: &Key, record: &Record) -> Result<()> {
    check_text("period", key.period())?;
    match key.kind() {
        Kind::Meta if record.owner != 0 || *key == Identity::key() => {
            Err(error!(InvalidInput, "{key} belongs to the store that it came from; remove it"))
        }
        kind if kind.is_counter() && matches!(CounterRecord::read(Some(record)), CounterRecord::Unknown { .. }) => {
            Err(error!(Config, "{key} was blocked by a newer release; upgrade this one"))
        }
        _ => Ok(()),
    }
}

fn carried(key: &Key, record: Record) -> Record {
    match key.kind() {
        Kind::Lease => Record::new(0, 0, record.high, record.label),
        Kind::Rule | Kind::Meta => record,
        _ => match CounterRecord::read(Some(&record)) {
            lost @ CounterRecord::Lost { .. } => CounterRecord::lost(lost.highest_in_use(), lost.highest_in_use()),
            CounterRecord::Closed { high } => CounterRecord::closed(high),
            open => CounterRecord::at(open.highest_in_use()),
        },
    }
}

/// Joins any record but an open counter's to the store's own. Answers the record that then stands.
pub(super) async fn merge(store: &dyn Store, key: &Key, theirs: &Record, write: bool) -> Result<(Record, Raised)> {
    loop {
        let ours = store.get(key).await?;
        let (new, refusal) = ours.as_ref().map_or_else(|| (theirs.clone(), None), |ours| joined(key, ours, theirs));
        let is_changed = ours.as_ref() != Some(&new);
        if write && is_changed && key.kind().is_counter() && ours.as_ref().is_some_and(|ours| ours.owner > 0) {
            // A cache would go on serving its block, whatever the record says.
            store.raise(key, new.high).await?;
        }
        // A record that is unchanged is written again, which confirms it.
        if !write || store.compare_and_swap(key, ours.as_ref(), &new).await? {
            let raised = Raised { changed: is_changed, ..Raised::moved(key, ours.map(|ours| ours.high), new.high) };
            return refusal.map_or(Ok((new, raised)), Err);
        }
        tokio::task::yield_now().await;
    }
}

/// A counter that a change of definition has closed here may have gone on in the store that a file comes from. The
/// counters that took its place then stay above that.
pub(super) async fn stay_above_closed(store: &dyn Store, module: &str, number: i64, now_millis: i64) -> Result<()> {
    while let Some(old) = rule::read(store, module).await?.filter(|recorded| recorded.version > 0) {
        let mut history = old.history(module)?;
        history.raise_floors(number);
        if rule::swap(store, module, &old, &RuleRecord { history: history.text(), ..old.clone() }).await? {
            return definition::announce(store, now_millis).await;
        }
    }
    Ok(())
}

/// The later definition stands, if it goes on from the other. If not, the module is stopped.
fn joined_definitions(key: &Key, ours: RuleRecord, theirs: RuleRecord) -> (Record, Option<Error>) {
    let (earlier, later) = if (ours.version, !ours.changing) < (theirs.version, !theirs.changing) {
        (&ours, &theirs)
    } else {
        (&theirs, &ours)
    };
    let histories = earlier.history(key.name()).ok().zip(later.history(key.name()).ok());
    let is_known =
        |(earlier_history, _): &(History, History)| !earlier_history.0.is_empty() || earlier.code == later.code;
    let mut joined = histories.filter(is_known).and_then(|(earlier, later)| later.joined(&earlier));
    // Without a definition, a counter that never resets notes the days to come that it has printed.
    if earlier.version == 0 && earlier.overlaps_until > 0 {
        let last_day = earlier.overlaps_until_day().saturating_sub(1.day());
        joined.take_if(|history| !history.take_in(Reach { highest: 0, ..Reach::of(last_day, 0) }));
    }
    match joined {
        Some(history) => {
            let gapless = ours.gapless || theirs.gapless;
            (RuleRecord { history: history.text(), gapless, ..later.clone() }.record(), None)
        }
        None => {
            let history = [CONFLICT, ours.history.trim_start_matches(CONFLICT)].concat();
            (RuleRecord { history, version: later.version, ..ours }.record(), Some(parted(key.name())))
        }
    }
}

/// The record to write, and why the line is refused all the same.
fn joined(key: &Key, ours: &Record, theirs: &Record) -> (Record, Option<Error>) {
    let differs = |here: &str, there: &str, or_else: &str| {
        error!(
            Config,
            "{key} is `{here}` in this store and `{there}` in the file, and the two could give the same number; \
             import into an empty namespace, or {or_else}"
        )
    };
    let record = match key.kind() {
        Kind::Rule => {
            let (ours, theirs) = (RuleRecord::read(ours.clone()), RuleRecord::read(theirs.clone()));
            if ours.is_retired() || theirs.is_retired() {
                return (RuleRecord::retired().record(), None);
            }
            let notes = ours.notes.joined(theirs.notes);
            let (ours, theirs) = (RuleRecord { notes, ..ours }, RuleRecord { notes, ..theirs });
            if ours.version > 0 || theirs.version > 0 {
                return joined_definitions(key, ours, theirs);
            }
            let way_out = "`raise` the module with --change-rule; it gives no serial here until then";
            let refusal = (ours.code != theirs.code).then(|| differs(&ours.label, &theirs.label, way_out));
            let joined = RuleRecord {
                changing: ours.changing || refusal.is_some(),
                overlaps_until: ours.overlaps_until.max(theirs.overlaps_until),
                floor: ours.floor.max(theirs.floor),
                gapless: ours.gapless || theirs.gapless,
                history: if refusal.is_none() && theirs.history.len() > ours.history.len() {
                    theirs.history
                } else {
                    ours.history
                },
                ..ours
            };
            return (joined.record(), refusal);
        }
        Kind::Meta if ours != theirs => {
            return (ours.clone(), Some(differs(&ours.label, &theirs.label, "take a newer export")));
        }
        Kind::Lease if theirs.high > ours.high => theirs.clone(),
        Kind::Meta | Kind::Lease => ours.clone(),
        _ => {
            let (here, there) = (CounterRecord::read(Some(ours)), CounterRecord::read(Some(theirs)));
            let (highest_here, highest_there) = (here.highest_in_use(), there.highest_in_use());
            match here {
                // Above the file's number, someone has raised it since.
                CounterRecord::Open { .. } if highest_here <= highest_there => theirs.clone(),
                _ if CounterRecord::is_outdated(ours) && highest_here <= highest_there => theirs.clone(),
                _ if highest_here < highest_there => Record { high: highest_there, ..ours.clone() },
                _ => ours.clone(),
            }
        }
    };
    (record, None)
}

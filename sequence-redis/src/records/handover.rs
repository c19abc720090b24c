//! Moves records from Redis to a ledger when it gets one, and back when that is released.

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use sequence_core::report::Query;
use sequence_core::store::{Entry, Identity, Key, Kind, Record};
use sequence_core::{ErrorKind, Result, Store};

use super::rows::{Rows, identity_key};
use crate::names::{earliest_expiry, latest_expiry};
use crate::net::{Checks, Request};
use crate::scripts::RELEASE;
use crate::{error, scan, tuning};

/// The `owner` of a counter that gives `DataLost` until it is raised.
const LOST: i64 = -1;
/// In the label of a defined module's rule.
const DEFINITION: &str = "; definition ";

/// Before Redis gets `ledger`: refuses what a copy can't carry over.
pub(super) async fn check_may_bind(rows: &Rows, ledger: &dyn Store) -> Result<()> {
    let (format, bound) = tokio::try_join!(rows.binding_field("format"), rows.binding_field("ledger"))?;
    if format.is_none() || bound.is_some() {
        return Ok(());
    }
    if rows.read(&identity_key()).await?.row.is_some() {
        check_no_import(rows).await.map_err(|error| error.context("without sequence.redis.ledger"))?;
    }
    let check_rule = |Entry { key, record, .. }| async move {
        let ours = if key.kind() == Kind::Rule { rows.read(&key).await?.row } else { None };
        // Without a definition, a label holds only notes.
        let rule = |it: &Record| (it.owner, it.base, it.high, it.label.contains(DEFINITION).then(|| it.label.clone()));
        if ours.is_some_and(|ours| rule(&ours) != rule(&record)) {
            return Err(error!(
                Config,
                "{key} has changed since this ledger was last used, and its old rule could repeat a serial; give \
                 Redis a new, empty ledger"
            ));
        }
        Ok(())
    };
    unless_unlisted(each_record(ledger, check_rule).await)
}

/// The note of an import stays with its store, and the next would take the missing counters for new ones.
async fn check_no_import(store: &dyn Store) -> Result<()> {
    Identity::read(store).await?.iter().try_for_each(Identity::check_no_import)
}

/// A ledger need not be able to list its records.
fn unless_unlisted(visited: Result<()>) -> Result<()> {
    visited.or_else(|error| if error.kind() == ErrorKind::Unsupported { Ok(()) } else { Err(error) })
}

/// Copies what Redis recorded by itself, so that the ledger covers idle counters too.
///
/// It has to scan all of Redis, other programs' keys included. So it notes its place after each
/// page, and a process that ends meanwhile leaves only the rest to the next.
pub(super) async fn copy_all(rows: &Rows, ledger: &dyn Store) -> Result<()> {
    let mut resume = rows.binding_field("copy_from").await?;
    if !scan::can_resume(&rows.router, resume.as_deref()).await? {
        resume = None;
    }
    if resume.is_none() && rows.read(&identity_key()).await?.row.is_some() {
        block_outdated_periods(rows, ledger).await?;
    }
    let mut query = whole_store(resume);
    let note = |field, value: &str| Request::new("HSET").arg(&rows.names.binding).arg(field).arg(value);
    while visit_page(rows, &mut query, |entry| copy(ledger, entry.key, entry.record)).await? {
        rows.on_binding(note("copy_from", query.cursor.as_deref().unwrap_or_default())).await?;
    }
    let identity = rows.names.of(&identity_key());
    rows.router.call(&identity, &Request::new("DEL").arg(&identity), rows.router.deadline()).await?;
    rows.on_binding(note("copied", "1")).await?;
    rows.on_binding(Request::new("HDEL").arg(&rows.names.binding).arg("copy_from")).await.map(drop)
}

/// A ledger that was used before Redis ran alone may have periods that Redis counted further and has since dropped.
async fn block_outdated_periods(rows: &Rows, ledger: &dyn Store) -> Result<()> {
    let now = rows.now_millis().await?.unwrap_or_default();
    let block = |Entry { key, record, .. }| async move {
        if key.kind().is_counter() && is_dropped(rows, &key, now).await? {
            let blocked =
                if record.owner < 0 { record.clone() } else { Record::new(LOST, record.high, record.high, "outdated") };
            // A swap that loses has met a `raise`.
            ledger.compare_and_swap(&key, Some(&record), &blocked).await?;
        }
        Ok(())
    };
    unless_unlisted(each_record(ledger, block).await)
}

/// Whether the period is old enough for Redis to have let it expire, and is not there.
async fn is_dropped(rows: &Rows, key: &Key, now: i64) -> Result<bool> {
    Ok(earliest_expiry(key).is_some_and(|expiry| expiry <= now) && rows.read(key).await?.row.is_none())
}

/// Copies one record ahead of the rest.
pub(super) async fn copy_one(rows: &Rows, ledger: &dyn Store, key: &Key) -> Result<()> {
    match rows.read(key).await?.mark() {
        Some(record) if *key != identity_key() => copy(ledger, key.clone(), record).await,
        _ => Ok(()),
    }
}

/// It never lowers a mark. Any other record that the ledger has is written again as it is, since it may be an
/// earlier try's that was never confirmed.
async fn copy(ledger: &dyn Store, key: Key, record: Record) -> Result<()> {
    let has_marks = key.kind().is_counter() || key.kind() == Kind::Lease;
    loop {
        let (old, ours) = (ledger.get(&key).await?, handed_over(key.kind(), &record));
        let new = match &old {
            Some(old) if !has_marks || old.high >= record.high => old.clone(),
            Some(blocked) if blocked.owner < 0 => Record::new(blocked.owner, blocked.base, ours.high, ours.label),
            _ => ours,
        };
        if ledger.compare_and_swap(&key, old.as_ref(), &new).await? {
            return Ok(());
        }
    }
}

/// Hands the namespace back from ledger `id` to Redis, with that ledger's rows if it is at hand.
pub(super) async fn release(rows: &Rows, id: &str, ledger: Option<&dyn Store>) -> Result<()> {
    let (key, bound) = (&rows.names.binding, rows.bind("").await?.ledger);
    let released = rows.binding_field("released").await?;
    // With no ledger recorded, Redis may have been flushed: the ledger's rows are needed all the more.
    let forgotten = bound.is_empty() && ledger.is_some() && released.as_deref() != Some(id);
    if bound != id && !forgotten {
        tracing::warn!(id, "sequence.redis.release_ledger names a ledger that Redis does not use; remove the setting");
        return Ok(());
    }
    if let Some(ledger) = ledger {
        check_no_import(ledger).await.map_err(|error| error.context("without sequence.redis.release_ledger"))?;
    }
    let restore = |Entry { key, record, .. }| async move {
        let (name, record) = (rows.names.of(&key), handed_over(key.kind(), &record));
        let request = RELEASE.on(&name).arg(latest_expiry(&key)).arg(record.owner).arg(record.base).arg(record.high);
        rows.router.write(&name, request.arg(&record.label), &Checks::default()).await?;
        Ok(())
    };
    each_record(rows, restore).await?;
    free_hashes_without_a_record(rows).await?;
    if let Some(ledger) = ledger {
        let now = rows.now_millis().await?.unwrap_or_default();
        let restore_unexpired = |entry: Entry| async move {
            if is_dropped(rows, &entry.key, now).await? { Ok(()) } else { restore(entry).await }
        };
        each_record(ledger, restore_unexpired).await?;
        tracing::warn!(
            id,
            "the ledger is released, and Redis runs alone; now start without sequence.redis.release_ledger"
        );
    } else {
        tracing::warn!(id, "the ledger is released unread; `raise` any counter that Redis itself had lost");
    }
    rows.on_binding(Request::new("HSET").arg(key).arg("released").arg(id)).await?;
    rows.on_binding(Request::new("HDEL").arg(key).arg("ledger").arg("copied")).await?;
    rows.confirm_binding().await
}

/// A draw that the ledger never answered leaves a hash with only the ledger's id, which would refuse every other.
async fn free_hashes_without_a_record(rows: &Rows) -> Result<()> {
    let free = |key: Key| async move {
        let name = rows.names.of(&key);
        rows.router.call(&name, &Request::new("HDEL").arg(&name).arg("ledger"), rows.router.deadline()).await
    };
    let mut query = whole_store(None);
    loop {
        let (keys, next) = rows.keys(&query).await?;
        try_join_all(keys.into_iter().map(free)).await?;
        query.cursor = next;
        if query.cursor.is_none() {
            return Ok(());
        }
    }
}

/// A record as its new home keeps it: no epoch owns a counter there, but a blocked one stays blocked.
fn handed_over(kind: Kind, record: &Record) -> Record {
    match record.owner {
        0.. if kind.is_counter() => Record::new(0, 0, record.high, ""),
        _ => record.clone(),
    }
}

fn whole_store(cursor: Option<String>) -> Query {
    let mut query = Query::default();
    (query.limit, query.cursor) = (tuning::HANDOVER_PAGE, cursor);
    query
}

async fn each_record<F: Future<Output = Result<()>>>(store: &dyn Store, visit: impl Fn(Entry) -> F) -> Result<()> {
    let mut query = whole_store(None);
    while visit_page(store, &mut query, &visit).await? {}
    Ok(())
}

/// Visits a page's records but for the identity, which stays with its store. Moves `query` on, and says whether more follow.
async fn visit_page<F>(store: &dyn Store, query: &mut Query, visit: impl Fn(Entry) -> F) -> Result<bool>
where
    F: Future<Output = Result<()>>,
{
    let (mut page, identity) = (store.scan(query).await?, identity_key());
    page.entries.retain(|entry| entry.key != identity);
    stream::iter(page.entries).map(Ok).try_for_each_concurrent(tuning::HANDOVER_AT_ONCE, visit).await?;
    query.cursor = page.next;
    Ok(query.cursor.is_some())
}

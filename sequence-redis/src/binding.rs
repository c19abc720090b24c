//! Which ledger a namespace uses. Two ledgers would each hand out the same blocks, so Redis
//! records the id of the first, and refuses processes that have another, or none.

use std::time::Instant;

use futures_util::{StreamExt, TryStreamExt, stream};
use sequence_core::report::Query;
use sequence_core::store::{Entry, Identity, Key, Kind, Record};
use sequence_core::{Clock, Error, Result, Store};

use crate::error;
use crate::names::{FORMAT, earliest_expiry, latest_expiry};
use crate::net::{Request, decode};
use crate::rows::Rows;
use crate::scripts::{BIND, RELEASE};

/// Checks that `ledger` (empty for none) is the namespace's, and records it if there is none, as
/// after a flush. Answers whether Redis's own rows have yet to be copied to it.
pub(crate) async fn check(rows: &Rows, ledger: &str, deadline: Instant) -> Result<bool> {
    let (bound, copied) = read(rows, ledger, deadline).await?;
    if bound != ledger {
        return Err(mismatch(&bound, ledger));
    }
    Ok(!ledger.is_empty() && !copied)
}

async fn read(rows: &Rows, ledger: &str, deadline: Instant) -> Result<(String, bool)> {
    let key = &rows.names.binding;
    let reply = rows.router.call(key, &BIND.on(key).arg(FORMAT).arg(ledger), deadline).await?;
    let (format, bound, copied): (String, String, String) = decode(reply)?;
    if format != FORMAT {
        return Err(error!(Config, "Redis holds key format {format:?}, and this release reads {FORMAT}; upgrade it"));
    }
    Ok((bound, copied == "1"))
}

pub(crate) fn mismatch(bound: &str, own: &str) -> Error {
    let own = if own.is_empty() { "has no ledger".to_owned() } else { format!("has ledger {own}") };
    let bound = bound.escape_debug();
    error!(
        Config,
        "these counters are recorded in ledger {bound}, and this process {own}; point sequence.redis.ledger at that \
         same file or database. To switch ledgers, stop every process and open once with sequence.redis.release_ledger = {bound}"
    )
}

/// Copies what Redis recorded by itself, so that the ledger covers idle counters too.
pub(crate) async fn copy_to(ledger: &dyn Store, rows: &Rows, clock: &Clock) -> Result<()> {
    let merge = |Entry { key, record, .. }| async move {
        loop {
            let old = ledger.get(&key).await?;
            let has_marks = key.kind().is_counter() || key.kind() == Kind::Lease;
            if old.as_ref().is_some_and(|old| !has_marks || old.high >= record.high) {
                return Ok(());
            }
            let mut new = handed_over(key.kind(), &record);
            if let Some(old) = old.as_ref().filter(|old| old.owner < 0) {
                (new.owner, new.base) = (old.owner, old.base);
            }
            if ledger.compare_and_swap(&key, old.as_ref(), &new).await? {
                return Ok(());
            }
        }
    };
    each_record(rows, merge).await?;
    // Redis has an identity only if it ran alone. Periods that it has dropped are in no ledger.
    let identity = Key::new(Kind::Meta, "store", "");
    if rows.get(&identity).await?.is_some() {
        Identity::take_over(ledger, clock).await?;
        let name = rows.names.of(&identity);
        rows.router.call(&name, &Request::new("DEL").arg(&name), rows.router.deadline()).await?;
    }
    let key = &rows.names.binding;
    rows.router.call(key, &Request::new("HSET").arg(key).arg("copied").arg(1), rows.router.deadline()).await?;
    Ok(())
}

/// Hands the namespace back from ledger `id` to Redis, with that ledger's rows if it is at hand.
pub(crate) async fn release(rows: &Rows, id: &str, ledger: Option<&dyn Store>) -> Result<()> {
    let (bound, _) = read(rows, "", rows.router.deadline()).await?;
    let (key, router) = (&rows.names.binding, &rows.router);
    let released = router.call(key, &Request::new("HGET").arg(key).arg("released"), router.deadline()).await?;
    // With no ledger recorded, Redis may have been flushed: the ledger's rows are needed all the more.
    let forgotten = bound.is_empty() && ledger.is_some() && decode::<Option<String>>(released)?.as_deref() != Some(id);
    if bound != id && !forgotten {
        tracing::warn!(id, "sequence.redis.release_ledger names a ledger that Redis does not use; remove the setting");
        return Ok(());
    }
    let restore = |Entry { key, record, .. }| async move {
        let (name, record) = (rows.names.of(&key), handed_over(key.kind(), &record));
        let request = RELEASE.on(&name).arg(latest_expiry(&key)).arg(record.owner).arg(record.base).arg(record.high);
        rows.router.write(&name, &request.arg(&record.label), rows.router.deadline()).await?;
        Ok(())
    };
    each_record(rows, restore).await?;
    if let Some(ledger) = ledger {
        let now = rows.now_millis().await?.unwrap_or_default();
        let restore_unexpired = |entry: Entry| async move {
            if earliest_expiry(&entry.key).is_some_and(|expiry| expiry <= now) && rows.get(&entry.key).await?.is_none()
            {
                return Ok(());
            }
            restore(entry).await
        };
        each_record(ledger, restore_unexpired).await?;
        tracing::warn!(
            id,
            "the ledger is released, and Redis runs alone; now start without sequence.redis.release_ledger"
        );
    } else {
        tracing::warn!(id, "the ledger is released unread; `raise` any counter that Redis itself had lost");
    }
    router.call(key, &Request::new("HSET").arg(key).arg("released").arg(id), router.deadline()).await?;
    router.call(key, &Request::new("HDEL").arg(key).arg("ledger").arg("copied"), router.deadline()).await?;
    Ok(())
}

/// A record as its new home keeps it: no epoch owns a counter there, but a blocked one stays blocked.
fn handed_over(kind: Kind, record: &Record) -> Record {
    match record.owner {
        0.. if kind.is_counter() => Record::new(0, 0, record.high, ""),
        _ => record.clone(),
    }
}

/// Visits every record but the store's identity, which stays with its store.
async fn each_record<F>(store: &(impl Store + ?Sized), visit: impl Fn(Entry) -> F) -> Result<()>
where
    F: Future<Output = Result<()>>,
{
    let mut query = Query::default();
    query.limit = 10_000;
    loop {
        let page = store.scan(&query).await?;
        let mut entries = page.entries;
        entries.retain(|entry| (entry.key.kind(), entry.key.name()) != (Kind::Meta, "store"));
        stream::iter(entries).map(Ok).try_for_each_concurrent(1000, &visit).await?;
        query.cursor = page.next;
        if query.cursor.is_none() {
            return Ok(());
        }
    }
}

//! Records kept in Redis itself: the ledger of a Redis that has none.

use futures_util::future::try_join_all;
use redis::Value;
use sequence_core::report::Query;
use sequence_core::store::{Entry, Key, Kind, Page, Record};
use sequence_core::{Result, Store, async_trait};

use crate::names::{Names, latest_expiry};
use crate::net::{Request, Router, decode};
use crate::scripts::SWAP;
use crate::{binding, scan};

#[derive(Clone)]
pub(crate) struct Rows {
    pub(crate) router: Router,
    pub(crate) names: Names,
}

/// One hash: its own row, and the block that it serves from.
pub(crate) struct Hash {
    /// Under a ledger: only the highest block ever installed.
    pub(crate) row: Option<Record>,
    pub(crate) epoch: Option<i64>,
    pub(crate) next: i64,
    pub(crate) end: i64,
}

impl Hash {
    /// The row, covering every number that this hash can have served.
    pub(crate) fn mark(self) -> Option<Record> {
        let mut mark = self.row.or_else(|| (self.end >= 0).then(|| Record::new(0, 0, -1, "")))?;
        mark.high = mark.high.max(self.end);
        Some(mark)
    }
}

impl Rows {
    pub(crate) async fn read(&self, key: &Key) -> Result<Hash> {
        type Number = Option<i64>;
        let name = self.names.of(key);
        let request = Request::new("HMGET").arg(&name).arg(&["owner", "base", "hi", "label", "epoch", "next", "end"]);
        let (owner, base, hi, label, epoch, next, end): (
            Number,
            Number,
            Number,
            Option<String>,
            Option<String>,
            Number,
            Number,
        ) = decode(self.router.call(&name, &request, self.router.deadline()).await?)?;
        let hi = hi.filter(|hi| owner.is_some() || *hi >= 0);
        Ok(Hash {
            row: hi.map(|hi| Record::new(owner.unwrap_or(0), base.unwrap_or(0), hi, label.unwrap_or_default())),
            epoch: epoch.as_deref().and_then(epoch_number),
            next: next.unwrap_or(-1),
            end: end.unwrap_or(-1),
        })
    }
}

/// An epoch as a ledger's owner. Its 16 hex digits begin with 1, so it is above 0.
pub(crate) fn epoch_number(epoch: &str) -> Option<i64> {
    i64::from_str_radix(epoch, 16).ok()
}

#[async_trait]
impl Store for Rows {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        Ok(self.read(key).await?.row)
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let (name, deadline) = (self.names.of(key), self.router.deadline());
        let mut request = SWAP.on(&name).arg(latest_expiry(key));
        for record in [new].into_iter().chain(old) {
            request = request.arg(record.owner).arg(record.base).arg(record.high).arg(&record.label);
        }
        // A module's first rule is followed at once by its first block, whose wait covers both.
        let reply = match (key.kind(), old) {
            (Kind::Rule, None) => self.router.call(&name, &request, deadline).await?,
            _ => self.router.write(&name, &request, deadline).await?,
        };
        match reply {
            Value::Int(0) => Ok(false),
            // Looking after the write: either a ledger's first copy finds the write, or we find the ledger.
            Value::Int(_) => binding::check(self, "", deadline).await.map(|_| true),
            ledger => Err(binding::mismatch(&decode::<String>(ledger)?, "")),
        }
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        let (names, next) = scan::page(&self.router, &self.names.pattern(&query.prefix), query).await?;
        let keys =
            names.iter().filter_map(|name| self.names.parse(name)).filter(|key| key.name().starts_with(&query.prefix));
        let entries = keys.map(|key| async move {
            Ok::<_, sequence_core::Error>(self.read(&key).await?.mark().map(|mark| Entry::new(key, mark)))
        });
        let mut page = Page::default();
        page.entries = try_join_all(entries).await?.into_iter().flatten().collect();
        page.next = next;
        Ok(page)
    }

    async fn now_millis(&self) -> Result<Option<i64>> {
        let reply = self.router.call(&self.names.binding, &Request::new("TIME"), self.router.deadline()).await?;
        let (seconds, micros): (i64, i64) = decode(reply)?;
        Ok(Some(seconds * 1000 + micros / 1000))
    }

    fn is_durable(&self) -> bool {
        false
    }
}

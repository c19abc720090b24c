//! Records kept in Redis itself: the ledger of a Redis that has none.

use std::sync::{Arc, Once};

use futures_util::future::{try_join, try_join_all};
use redis::Value;
use sequence_core::report::Query;
use sequence_core::store::{Entry, Identity, Key, Kind, Page, Record};
use sequence_core::{ErrorKind, Result, Store, async_trait};

use super::binding::{Binding, mismatch};
use crate::names::{FORMAT, Names, latest_expiry};
use crate::net::{Checks, Request, Router, decode};
use crate::scripts::SWAP;
use crate::{restore, scan};

#[derive(Clone)]
pub(crate) struct Rows {
    pub(crate) router: Router,
    pub(crate) names: Names,
    /// `sequence.store_id`, if it is these rows' and not a ledger's.
    pin: Option<i64>,
    /// What is read after each write: the binding, and the identity. Empty on a cluster, which may keep them elsewhere.
    checks: Checks,
    told_of_ledger: Arc<Once>,
}

/// One hash: its own row, and the block that it serves from.
pub(crate) struct Hash {
    /// Under a ledger: only the highest block ever installed.
    pub(crate) row: Option<Record>,
    pub(crate) epoch: Option<i64>,
    pub(crate) next: i64,
    end: i64,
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
    pub(super) fn new(router: Router, names: Names, pin: Option<i64>) -> Self {
        let checks = if router.is_cluster() {
            Checks::default()
        } else {
            [Binding::request(&names, ""), id_request(&names)].into()
        };
        Self { router, names, pin, checks, told_of_ledger: Arc::new(Once::new()) }
    }

    /// See [`Binding::request`].
    pub(super) async fn bind(&self, ledger: &str) -> Result<Binding> {
        Binding::read(self.on_binding(Binding::request(&self.names, ledger)).await?)
    }

    pub(super) async fn binding_field(&self, field: &str) -> Result<Option<String>> {
        decode(self.on_binding(Request::new("HGET").arg(&self.names.binding).arg(field)).await?)
    }

    pub(super) async fn on_binding(&self, request: Request) -> Result<Value> {
        Ok(self.router.call(&self.names.binding, &request, self.router.deadline()).await?)
    }

    /// Waits until the replicas and the disk have the binding as it stands, by writing its format again.
    pub(super) async fn confirm_binding(&self) -> Result<()> {
        let text = "return redis.call('HSET', KEYS[1], 'format', redis.call('HGET', KEYS[1], 'format') or ARGV[1]) + 1";
        let request = Request::new("EVAL").arg(text).arg(1).arg(&self.names.binding).arg(FORMAT);
        Ok(self.router.write(&self.names.binding, request, &Checks::default()).await.map(drop)?)
    }

    /// Refuses a namespace that has any ledger but `own`. It writes nothing.
    pub(crate) async fn check_ledger(&self, own: &str) -> Result<()> {
        self.binding_field("ledger")
            .await?
            .filter(|bound| bound != own)
            .map_or(Ok(()), |bound| Err(mismatch(&bound, own)))
    }

    /// Refuses a Redis that is not the one pinned. It writes nothing.
    pub(super) async fn check_pin(&self) -> Result<()> {
        let Some(pin) = self.pin else { return Ok(()) };
        let (name, request) = (self.names.of(&identity_key()), id_request(&self.names));
        let found = decode(self.router.call(&name, &request, self.router.deadline()).await?)?;
        match Identity::check_pin(pin, found) {
            // A Redis that has got a ledger has no identity of its own, and is not empty.
            Err(refusal) => self.check_ledger("").await.and(Err(refusal)),
            Ok(()) => Ok(()),
        }
    }

    /// Looking after the write, either a ledger's first copy finds the write, or we find the ledger.
    /// Likewise a flush either took the write with it, or shows in the pin.
    async fn check_after_write(&self, checks: &[Value]) -> Result<()> {
        if let [binding, id] = checks
            && Binding::read(binding.clone()).is_ok_and(|binding| binding.ledger.is_empty())
            && self.pin.is_none_or(|pin| decode::<i64>(id.clone()).is_ok_and(|id| id == pin))
        {
            return Ok(());
        }
        // On a cluster, or to learn what is wrong.
        try_join(self.bind(""), self.check_pin()).await?.0.require("").map(drop)
    }

    /// One page of hashes, those without a record too, and the cursor of the next.
    pub(crate) async fn keys(&self, query: &Query) -> Result<(Vec<Key>, Option<String>)> {
        let (names, next) = scan::page(&self.router, &self.names.pattern(&query.prefix), query).await?;
        let keys = names.iter().filter_map(|name| self.names.parse(name));
        Ok((keys.filter(|key| key.name().starts_with(&query.prefix)).collect(), next))
    }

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

pub(super) fn identity_key() -> Key {
    Key::new(Kind::Meta, "store", "")
}

fn id_request(names: &Names) -> Request {
    Request::new("HGET").arg(names.of(&identity_key())).arg("owner")
}

/// An epoch as a ledger's owner. Its 16 hex digits begin with 1, so it is above 0.
pub(crate) fn epoch_number(epoch: &str) -> Option<i64> {
    i64::from_str_radix(epoch, 16).ok()
}

#[async_trait]
impl Store for Rows {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        // Every write begins with a read.
        self.router.expect_write(&self.names.of(key));
        let row = self.read(key).await?.row;
        if row.is_none() && *key == identity_key() {
            // Redis gives its identity up when it gets a ledger. It has not been emptied.
            self.check_ledger("").await.inspect_err(|error| {
                if error.kind() == ErrorKind::Config {
                    self.told_of_ledger.call_once(|| tracing::error!(%error, "Redis has been given a ledger"));
                }
            })?;
        }
        Ok(row)
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let name = self.names.of(key);
        let mut request = SWAP.on(&name).arg(latest_expiry(key));
        for record in [Some(new), old] {
            request = match record {
                Some(record) => request.arg(record.owner).arg(record.base).arg(record.high).arg(&record.label),
                None => request.arg(&[""; 4]),
            };
        }
        let written = self.router.write(&name, request, &self.checks).await?;
        match written.answer {
            Value::Int(0) => Ok(false),
            Value::Int(_) => self.check_after_write(&written.checks).await.map(|()| true),
            ledger => Err(mismatch(&decode::<String>(ledger)?, "")),
        }
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        let (keys, next) = self.keys(query).await?;
        let entries = keys.into_iter().map(|key| async move {
            Ok::<_, sequence_core::Error>(self.read(&key).await?.mark().map(|mark| Entry::new(key, mark)))
        });
        let mut page = Page::default();
        page.entries = try_join_all(entries).await?.into_iter().flatten().collect();
        page.next = next;
        Ok(page)
    }

    /// A deletion that is lost brings back only a record that nothing reads.
    async fn delete(&self, keys: &[Key]) -> Result<()> {
        let delete = async |key| {
            let name = self.names.of(key);
            self.router.call(&name, &Request::new("DEL").arg(&name), self.router.deadline()).await
        };
        Ok(try_join_all(keys.iter().map(delete)).await.map(drop)?)
    }

    async fn restore_marks(&self) -> Result<Option<Vec<String>>> {
        restore::marks(&self.router).await
    }

    fn connections_made(&self) -> u64 {
        self.router.connections_made()
    }

    async fn now_millis(&self) -> Result<Option<i64>> {
        let (seconds, micros): (i64, i64) = decode(self.on_binding(Request::new("TIME")).await?)?;
        Ok(Some(seconds * 1000 + micros / 1000))
    }

    fn is_durable(&self) -> bool {
        false
    }
}

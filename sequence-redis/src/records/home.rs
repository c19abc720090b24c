//! [`Records`], and all that differs between its two cases.

use std::sync::Arc;

use futures_util::future::try_join;
use sequence_core::store::{Identity, Key, Kind};
use sequence_core::{Context, Error, Result, Store};

use super::handover;
use super::ledger::{self, Ledger};
use super::rows::Rows;
use crate::names::{self, Names};
use crate::net::{Router, SLOW_SYNCS};
use crate::{RedisConfig, error};

#[derive(Clone)]
pub(crate) enum Records {
    Ledger(Arc<Ledger>),
    Redis(Arc<Rows>),
}

impl Records {
    /// Settles where the namespace's records live, and refuses to differ from what Redis has noted.
    /// With a pin, nothing is written before it has been checked. Also gives Redis's own rows.
    pub(crate) async fn open(
        router: Router,
        store: Option<Arc<dyn Store>>,
        config: &RedisConfig,
        context: &Context,
    ) -> Result<(Records, Rows)> {
        if config.release_ledger.is_some() && context.store_id().is_some() {
            return Err(error!(
                Config,
                "sequence.redis.release_ledger changes the store's id; open once without sequence.store_id, then run `init`"
            ));
        }
        let rows = Rows::new(router, Names::new(context.namespace()), context.store_id().filter(|_| store.is_none()));
        rows.check_pin().await?;
        let mut ledger = match store {
            Some(store) => Some((ledger::identify(&*store, context).await?, store)),
            None => None,
        };
        if let Some(released) = config.release_ledger {
            let own = ledger.take_if(|(id, _)| *id == released).map(|(_, store)| store);
            handover::release(&rows, &released.to_string(), own.as_deref()).await?;
            if let Some(own) = own {
                if let Some(identity) = Identity::read(&*own).await? {
                    identity.hand_over(&rows, context.clock()).await?;
                }
                own.close().await?;
            }
        }
        let records = match ledger {
            Some((id, store)) => Records::Ledger(Ledger::open(store, id, rows.clone(), context).await?),
            None => rows.bind("").await?.require("").map(|_| Records::Redis(Arc::new(rows.clone())))?,
        };
        Ok((records, rows))
    }

    pub(crate) fn store(&self) -> &dyn Store {
        match self {
            Records::Ledger(ledger) => &**ledger,
            Records::Redis(rows) => &**rows,
        }
    }

    /// As the scripts take it: empty for none.
    pub(crate) fn ledger_id(&self) -> &str {
        match self {
            Records::Ledger(ledger) => &ledger.id,
            Records::Redis(_) => "",
        }
    }

    /// What a new block must stay above, given the highest that Redis has noted for its counter.
    pub(crate) fn floor_for(&self, mark_in_redis: i64) -> i64 {
        match self {
            // What Redis served before it had this ledger.
            Records::Ledger(_) => mark_in_redis,
            // The mark is the record itself.
            Records::Redis(_) => -1,
        }
    }

    /// Whether the record of a past period may have been dropped by `now`.
    pub(crate) fn may_have_expired(&self, key: &Key, now: i64) -> bool {
        matches!(self, Records::Redis(_)) && names::earliest_expiry(key).is_some_and(|expiry| expiry <= now)
    }

    /// Refuses, before anything is written to it, a Redis that may have been emptied or replaced.
    pub(crate) async fn check_pin(&self) -> Result<()> {
        match self {
            // A ledger makes up for whatever Redis loses.
            Records::Ledger(_) => Ok(()),
            Records::Redis(rows) => rows.check_pin().await,
        }
    }

    /// Must pass between the start of an epoch and the install of its block.
    pub(crate) async fn check_binding(&self) -> Result<()> {
        match self {
            Records::Ledger(ledger) => ledger.check_binding().await,
            // Each write checks by itself.
            Records::Redis(_) => Ok(()),
        }
    }

    /// Makes sure of a module's rule and spelling, before a block or a raise of its `counter` rests on them. They may
    /// be an earlier try's, which nothing confirmed. Only on a cluster is that not settled by the counter's own write.
    pub(crate) async fn confirm_module(&self, counter: &Key) -> Result<()> {
        let Records::Redis(rows) = self else { return Ok(()) };
        let confirm = async |key: Key| {
            while let Some(row) = rows.get(&key).await?
                && !rows.compare_and_swap(&key, Some(&row), &row).await?
            {}
            Ok::<_, Error>(())
        };
        if rows.router.is_cluster() && counter.kind() == Kind::Serial {
            let spelling = Key::new(Kind::Meta, &counter.name().to_ascii_lowercase(), "spelling");
            Box::pin(try_join(confirm(Key::new(Kind::Rule, counter.name(), "")), confirm(spelling))).await?;
        }
        Ok(())
    }

    /// The error for a block of `key` that did not come in time.
    pub(crate) fn too_late(&self, key: &Key) -> Error {
        let waited_for = match self {
            Records::Ledger(_) => "Redis or its ledger",
            Records::Redis(rows) => match rows.router.replica_trouble(&rows.names.of(key)) {
                Some(trouble) => return error!(Unavailable, "Redis is unavailable ({trouble})"),
                None if rows.router.syncs_each_second(&rows.names.of(key)) => {
                    return error!(Unavailable, "Redis did not answer within sequence.timeout: {SLOW_SYNCS}");
                }
                None => "Redis or its replicas",
            },
        };
        error!(Unavailable, "{waited_for} did not answer within sequence.timeout; check them, then try again")
    }
}

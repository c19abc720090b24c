//! [`RedisStore`]: opens the connections and sends each call to the part that serves it.

use std::fmt;
use std::sync::Arc;

use futures_util::future::join_all;
use sequence_core::report::{Finding, Query};
use sequence_core::store::{Draw, Key, Kind, Page, Record, Reply, needs_own_methods};
use sequence_core::{Background, Context, Error, Open, Result, Rules, Store, async_trait};

use crate::blocks::Blocks;
use crate::doctor::Doctor;
use crate::java::{self, SharedKeys};
use crate::net::Router;
use crate::records::{Records, Rows};
use crate::{KeyLayout, RedisConfig, error, ready};

/// Counters on Redis or Valkey 6.2 and later: one server, Sentinel or Cluster.
pub struct RedisStore {
    counters: Counters,
    records: Records,
    rows: Rows,
    doctor: Doctor,
    /// Whether a counter stays above its Java key.
    heeds_java: bool,
    /// The connections live there.
    _background: Background,
}

/// Where numbers come from: `sequence.redis.keys`.
enum Counters {
    Blocks(Arc<Blocks>),
    Java(SharedKeys),
}

enum LedgerChoice {
    None,
    Named(String),
    Given(Arc<dyn Store>),
}

impl RedisStore {
    /// Like [`Open::open`], with a ledger built in code in place of the one `config.ledger` names.
    ///
    /// # Errors
    ///
    /// Those of [`Open::open`], and [`Config`](sequence_core::ErrorKind::Config) for a ledger that
    /// is not durable, or is not the one that Redis has been using.
    pub async fn with_ledger(config: RedisConfig, ledger: impl Store, context: &Context) -> Result<Self> {
        context.background()?.run(Self::connect(config, LedgerChoice::Given(Arc::new(ledger)), context.clone())).await
    }

    fn blocks(&self) -> Result<&Blocks> {
        match &self.counters {
            Counters::Blocks(blocks) => Ok(blocks),
            Counters::Java(_) => Err(error!(
                Unsupported,
                "Java's keys can't be closed, fenced or deleted; set sequence.redis.keys = native"
            )),
        }
    }

    async fn connect(config: RedisConfig, ledger: LedgerChoice, context: Context) -> Result<Self> {
        java::check_config(&config, !matches!(ledger, LedgerChoice::None), &context)?;
        let ledger = async {
            match ledger {
                LedgerChoice::None => Ok(None),
                LedgerChoice::Named(name) => context.open_store("sequence.redis.ledger", &name).await.map(Some),
                LedgerChoice::Given(store) => Ok(Some(store)),
            }
        };
        let (router, ledger) = tokio::try_join!(Router::connect(&config, context.timeout()), ledger)?;
        let (records, rows) = Records::open(router, ledger, &config, &context).await?;
        let doctor = Doctor::new(rows.router.clone(), records.clone(), &config, &context);
        let counters = match context.time_zone().filter(|_| config.keys == KeyLayout::Java) {
            Some(zone) => {
                Counters::Java(SharedKeys { rows: rows.clone(), zone: zone.to_owned(), clock: context.clock().clone() })
            }
            None => Counters::Blocks(Blocks::new(rows.clone(), records.clone(), &config, &context)?),
        };
        let load_scripts = async {
            if let Counters::Blocks(blocks) = &counters {
                blocks.load_scripts().await;
            }
        };
        tokio::join!(doctor.warn_at_start_up(), load_scripts).0?;
        let heeds_java = config.adopt_java || config.keys == KeyLayout::Java;
        Ok(Self { counters, records, rows, doctor, heeds_java, _background: context.background()? })
    }
}

#[async_trait]
impl Open for RedisStore {
    type Config = RedisConfig;

    async fn open(config: RedisConfig, context: &Context) -> Result<Self> {
        let name = config.ledger.clone().filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("none"));
        let ledger = name.map_or(LedgerChoice::None, LedgerChoice::Named);
        context.background()?.run(Self::connect(config, ledger, context.clone())).await
    }
}

#[async_trait]
impl Store for RedisStore {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        match needs_own_methods(key, self.is_durable()) {
            Some(marker) => Ok(Some(marker)),
            None => self.records.store().get(key).await,
        }
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        if needs_own_methods(key, self.is_durable()).is_some() {
            // Only a wrapper's default `raise` comes here, and it would try for ever.
            return Ok(true);
        }
        self.records.store().compare_and_swap(key, old, new).await
    }

    async fn reserve(&self, mut draws: Vec<(Draw, Reply)>) {
        for (draw, reply) in draws.extract_if(.., |(draw, _)| draw.key.kind() == Kind::Meta) {
            reply.send(Err(no_counter(&draw.key)));
        }
        match &self.counters {
            Counters::Blocks(blocks) => blocks.serve(draws).await,
            Counters::Java(keys) => {
                let each = draws.into_iter().map(|(draw, reply)| async move { reply.send(keys.serve(&draw).await) });
                Box::pin(join_all(each)).await;
            }
        }
    }

    fn overlaps_draws(&self) -> bool {
        true
    }

    async fn try_draw(&self, draw: &Draw) -> Option<i64> {
        match &self.counters {
            Counters::Blocks(blocks) => blocks.try_draw(draw).await,
            Counters::Java(_) => None,
        }
    }

    async fn peek(&self, draw: &Draw) -> Result<i64> {
        match &self.counters {
            Counters::Blocks(blocks) => blocks.peek(draw).await,
            Counters::Java(keys) => keys.peek(draw).await,
        }
    }

    async fn raise(&self, key: &Key, number: i64) -> Result<i64> {
        match &self.counters {
            _ if key.kind() == Kind::Meta => Err(no_counter(key)),
            Counters::Blocks(blocks) => blocks.raise(key, number).await,
            Counters::Java(keys) => keys.raise(key, number).await,
        }
    }

    async fn close_counter(&self, key: &Key) -> Result<i64> {
        self.blocks()?.close_counter(key).await
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        match &self.counters {
            _ if query.for_export && self.heeds_java => {
                java::scan_with_java_keys(&self.rows.router, self.records.store(), query).await
            }
            Counters::Blocks(blocks) => blocks.scan(query).await,
            Counters::Java(keys) => keys.scan(query).await,
        }
    }

    async fn delete(&self, keys: &[Key]) -> Result<()> {
        self.blocks()?;
        if let Records::Ledger(ledger) = &self.records {
            ledger.delete(keys).await?;
        }
        self.rows.delete(keys).await
    }

    async fn restore_marks(&self) -> Result<Option<Vec<String>>> {
        self.blocks()?;
        self.records.store().restore_marks().await
    }

    fn connections_made(&self) -> u64 {
        self.records.store().connections_made()
    }

    async fn give_up_blocks(&self) -> Result<()> {
        self.blocks()?.give_up().await
    }

    async fn now_millis(&self) -> Result<Option<i64>> {
        self.rows.now_millis().await
    }

    async fn check_ready(&self) -> Result<()> {
        let waits = matches!((&self.records, &self.counters), (Records::Redis(_), Counters::Blocks(_)));
        let primaries = async { Ok(ready::check(&self.rows, waits).await?) };
        let binding = self.rows.check_ledger(self.records.ledger_id());
        tokio::try_join!(primaries, binding, self.records.store().check_ready()).map(drop)
    }

    fn is_durable(&self) -> bool {
        self.records.store().is_durable()
    }

    fn check_rules(&self, rules: &Rules) -> Result<()> {
        match &self.counters {
            Counters::Blocks(_) => Ok(()),
            Counters::Java(keys) => keys.check_rules(rules),
        }
    }

    async fn doctor(&self) -> Result<Vec<Finding>> {
        self.doctor.examine().await
    }

    async fn close(&self) -> Result<()> {
        self.rows.router.disconnect();
        self.records.store().close().await
    }
}

fn no_counter(key: &Key) -> Error {
    error!(InvalidInput, "{key} is no counter; name a module or a key")
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let primaries: Vec<_> = self.rows.router.primaries().iter().map(|node| node.name.clone()).collect();
        f.debug_struct("RedisStore")
            .field("primaries", &primaries)
            .field("ledger", &self.records.ledger_id())
            .finish_non_exhaustive()
    }
}

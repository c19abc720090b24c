//! [`RedisStore`]: opens the connections and sends each call to the part that serves it.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::{join_all, try_join_all};
use sequence_core::report::{Finding, Query};
use sequence_core::store::{Draw, Identity, Key, Page, Record, Reply};
use sequence_core::{Clock, Context, Error, Open, Result, Rules, Store, async_trait};

use crate::names::Names;
use crate::net::Router;
use crate::rows::Rows;
use crate::sizing::Pace;
use crate::{KeyLayout, RedisConfig, binding, error, java};

/// Counters on Redis or Valkey 6.2 and later: one server, Sentinel or Cluster.
pub struct RedisStore(Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) rows: Rows,
    pub(crate) ledger: Option<Arc<dyn Store>>,
    /// Empty without a ledger.
    pub(crate) ledger_id: String,
    pub(crate) clock: Clock,
    timeout: Duration,
    /// Makes this process's epochs its own.
    pub(crate) nonce: u64,
    /// When Redis was last found to deny `INFO`. Draws then go straight to the ledger.
    pub(crate) blind: Mutex<Option<Instant>>,
    pub(crate) copying: AtomicBool,
    pub(crate) pace: Mutex<Pace>,
    /// The Java nodes' zone, if their keys are shared.
    pub(crate) java_zone: Option<String>,
    pub(crate) adopts_java: bool,
    pub(crate) met_java: AtomicBool,
    pub(crate) watched: java::Watched,
}

impl Shared {
    /// Where the records live: the ledger, or else Redis.
    pub(crate) fn records(&self) -> &dyn Store {
        self.ledger.as_deref().unwrap_or(&self.rows)
    }

    /// Says so when an error of [`records`](Self::records) is the ledger's.
    pub(crate) fn blame(&self, error: Error) -> Error {
        if self.ledger.is_some() { error.context("Redis's ledger") } else { error }
    }
}

impl RedisStore {
    /// Like [`Open::open`], with a ledger built in code in place of the one `config.ledger` names.
    pub async fn with_ledger(config: RedisConfig, ledger: impl Store, context: &Context) -> Result<Self> {
        java::check_config(&config, true, context)?;
        let ledger: Arc<dyn Store> = Arc::new(ledger);
        Self::connect(&config, async { Ok(Some(ledger)) }, context).await
    }

    async fn connect(
        config: &RedisConfig,
        ledger: impl Future<Output = Result<Option<Arc<dyn Store>>>>,
        context: &Context,
    ) -> Result<Self> {
        let timeout = context.timeout();
        let (router, mut ledger) = tokio::try_join!(Router::connect(config, timeout), ledger)?;
        let rows = Rows { router, names: Names::new(context.namespace()) };
        let mut ledger_id = match &ledger {
            Some(ledger) => identify(&**ledger, context).await?.to_string(),
            None => String::new(),
        };
        if let Some(released) = config.release_ledger.map(|id| id.to_string()) {
            let own = ledger.take_if(|_| released == ledger_id);
            binding::release(&rows, &released, own.as_deref()).await?;
            if let Some(own) = own {
                ledger_id.clear();
                own.close().await?;
            }
        }
        if let (true, Some(ledger)) = (binding::check(&rows, &ledger_id, rows.router.deadline()).await?, &ledger) {
            binding::copy_to(&**ledger, &rows, context.clock()).await?;
        }
        let shared = Shared {
            rows,
            ledger,
            ledger_id,
            clock: context.clock().clone(),
            timeout,
            nonce: getrandom::u64().map_err(|cause| error!(Unexpected, "no random numbers: {cause}"))?,
            blind: Mutex::default(),
            copying: AtomicBool::new(false),
            pace: Mutex::default(),
            java_zone: context.time_zone().filter(|_| config.keys == KeyLayout::Java).map(str::to_owned),
            adopts_java: config.adopt_java,
            met_java: AtomicBool::new(false),
            watched: java::Watched::default(),
        };
        shared.warn_at_start_up(timeout / 4).await?;
        Ok(Self(Arc::new(shared)))
    }
}

async fn identify(ledger: &dyn Store, context: &Context) -> Result<i64> {
    if !ledger.is_durable() {
        return Err(error!(Config, "sequence.redis.ledger names a store that may forget; use sqlite or postgres"));
    }
    let identity = tokio::time::timeout(context.timeout(), Identity::of(ledger, context.clock())).await;
    let identity = identity.unwrap_or_else(|_| Err(error!(Unavailable, "no answer within sequence.timeout")));
    Ok(identity.map_err(|error| error.context("Redis's ledger"))?.id)
}

#[async_trait]
impl Open for RedisStore {
    type Config = RedisConfig;

    async fn open(config: RedisConfig, context: &Context) -> Result<Self> {
        let name = config.ledger.as_deref().filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("none"));
        java::check_config(&config, name.is_some(), context)?;
        let ledger = async {
            match name {
                Some(name) => context.open_store("sequence.redis.ledger", name).await.map(Some),
                None => Ok(None),
            }
        };
        Self::connect(&config, ledger, context).await
    }
}

#[async_trait]
impl Store for RedisStore {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.0.records().get(key).await.map_err(|error| self.0.blame(error))
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        self.0.records().compare_and_swap(key, old, new).await.map_err(|error| self.0.blame(error))
    }

    async fn reserve(&self, draws: Vec<(Draw, Reply)>) {
        if self.0.java_zone.is_none() {
            return self.0.serve(draws).await;
        }
        join_all(draws.into_iter().map(|(draw, reply)| async move { reply.send(self.0.serve_java(&draw).await) }))
            .await;
    }

    async fn raise(&self, key: &Key, number: i64) -> Result<i64> {
        match &self.0.java_zone {
            Some(zone) => self.0.raise_java(key, number, zone).await,
            None => self.0.raise(key, number).await,
        }
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        if self.0.java_zone.is_some() {
            return self.0.scan_java(query).await;
        }
        let mut page = self.0.records().scan(query).await?;
        let in_blocks = page.entries.iter_mut().filter(|entry| entry.key.kind().is_counter() && entry.record.owner > 0);
        try_join_all(in_blocks.map(|entry| async {
            let hash = self.0.rows.read(&entry.key).await?;
            if hash.epoch == Some(entry.record.owner) {
                entry.last = hash.next.max(entry.record.base);
            }
            Ok::<_, Error>(())
        }))
        .await?;
        Ok(page)
    }

    async fn now_millis(&self) -> Result<Option<i64>> {
        self.0.rows.now_millis().await
    }

    fn is_durable(&self) -> bool {
        self.0.ledger.is_some()
    }

    fn check_rules(&self, rules: &Rules) -> Result<()> {
        self.0.java_zone.as_deref().map_or(Ok(()), |zone| java::check_rules(rules, zone))
    }

    async fn doctor(&self) -> Result<Vec<Finding>> {
        self.0.doctor((self.0.timeout / 4).min(Duration::from_secs(1))).await
    }

    async fn close(&self) -> Result<()> {
        self.0.rows.router.disconnect();
        match &self.0.ledger {
            Some(ledger) => ledger.close().await,
            None => Ok(()),
        }
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let primaries: Vec<_> = self.0.rows.router.primaries().iter().map(|node| node.name.clone()).collect();
        f.debug_struct("RedisStore")
            .field("primaries", &primaries)
            .field("ledger", &self.0.ledger_id)
            .finish_non_exhaustive()
    }
}

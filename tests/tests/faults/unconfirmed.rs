//! A write has failed, and can be read all the same. A retry must not take it for a safe one.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use sequence_config::Loader;
use sequence_core::ErrorKind::Unavailable;
use sequence_core::store::{Draw, Key, Kind, Record, Reply};
use sequence_core::testing::MemoryStore;
use sequence_core::{Context, Error, Open, Result, Store, Target, async_trait};
use sequence_redis::{RedisConfig, RedisStore};
use sequence_tests::{Cluster, Proxy, Redis, eventually};

/// A ledger whose writes of counters can be read at once, and fail while its standby is away.
#[derive(Clone, Default)]
struct Standby {
    records: MemoryStore,
    is_away: Arc<AtomicBool>,
}

#[async_trait]
impl Store for Standby {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.records.get(key).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let wrote = self.records.compare_and_swap(key, old, new).await?;
        match wrote && key.kind().is_counter() && self.is_away.load(SeqCst) {
            true => Err(Error::new(Unavailable, "the standby is away")),
            false => Ok(wrote),
        }
    }
}

fn orders() -> Key {
    Key::new(Kind::Value, "orders", "")
}

async fn draw(store: &RedisStore) -> Result<i64> {
    let (mut draw, (reply, first)) = (Draw::new(orders(), 1), Reply::channel());
    draw.deadline -= Duration::from_millis(4500);
    store.reserve(vec![(draw, reply)]).await;
    first.await
}

#[track_caller]
fn assert_unconfirmed<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == Unavailable && error.to_string().contains(cause), "{error}");
}

#[tokio::test]
async fn neither_a_block_nor_a_raise_rests_on_a_ledgers_unconfirmed_record() {
    let (redis, ledger) = (Redis::start(), Standby::default());
    let store = RedisStore::with_ledger(RedisConfig::new(redis.url()), ledger.clone(), &Context::new()).await.unwrap();
    ledger.is_away.store(true, SeqCst);
    for _ in 0..2 {
        assert_unconfirmed(draw(&store).await, "");
    }
    for _ in 0..2 {
        assert_unconfirmed(store.raise(&orders(), 5000).await, "standby");
    }
    ledger.is_away.store(false, SeqCst);
    assert_eq!(store.raise(&orders(), 5000).await.unwrap(), 5000);
}

#[tokio::test]
async fn the_copy_to_a_first_ledger_does_not_end_on_an_unconfirmed_record() {
    let (redis, ledger) = (Redis::start(), Standby::default());
    let (config, context) =
        (RedisConfig::new(redis.url()), Context::new().with_timeout(Duration::from_secs(60)).unwrap());
    RedisStore::open(config.clone(), &context).await.unwrap().raise(&orders(), 5000).await.unwrap();
    for (is_away, copied) in [(true, "0"), (true, "0"), (false, "1")] {
        ledger.is_away.store(is_away, SeqCst);
        RedisStore::with_ledger(config.clone(), ledger.clone(), &context).await.unwrap();
        assert_eq!(redis.query::<String>(&["HGET", "sequence:store", "copied"]), copied);
    }
}

/// Were the replica promoted, it would know nothing of the record, the raise or the ledger.
#[tokio::test]
async fn every_kind_of_write_waits_for_a_silent_replica_each_time() {
    let (primary, dir) = (Redis::start(), tempfile::tempdir().unwrap());
    let link = Proxy::start(primary.port());
    let _replica = primary.replica_via(link.port());
    let settings = Loader::new().set("sequence.redis.url", primary.url()).set("sequence.time_zone", "UTC");
    let settings = settings.set("sequence.timeout", "2s");
    let java = settings.clone().set("sequence.redis.keys", "java").open().await.unwrap();
    let store = RedisStore::open(RedisConfig::new(primary.url()), &settings.clone().context().unwrap()).await.unwrap();
    store.raise(&orders(), 100).await.unwrap();
    let record = store.get(&orders()).await.unwrap().unwrap();

    link.black_hole();
    let (key, shared) = (orders(), Target::value("shared"));
    let (swap, raise, javas) = tokio::join!(
        store.compare_and_swap(&key, Some(&record), &record),
        store.raise(&key, 100),
        java.raise(shared, 9)
    );
    for outcome in [swap.map(drop), raise.map(drop), javas.map(drop)] {
        assert_unconfirmed(outcome, "is online but silent");
    }
    let ledger =
        settings.set("sequence.redis.ledger", "sqlite").set("sequence.sqlite.path", dir.path().join("db").display());
    for _ in 0..2 {
        assert_unconfirmed(ledger.clone().open().await, "");
    }
}

/// The rule and the counter are on different shards, so the block's wait does not cover the rule.
#[tokio::test]
async fn a_first_rule_is_confirmed_by_the_replica_of_its_own_shard() {
    let cluster = Cluster::start(2, 1);
    let settings = Loader::new().set("sequence.redis.cluster.nodes", cluster.nodes());
    let settings = settings.set("sequence.redis.min_replicas", 1).set("sequence.timeout", "2s");
    let settings = settings.set("sequence.defaults.reset", "never").set("sequence.defaults.format", "{seq}");
    let sequence = eventually("the cluster", async || settings.clone().open().await.ok()).await;
    let shard = |kind: &str, module: &str| cluster.primary_of(&format!("sequence:v1:{kind}:{module}:"));
    let module =
        (0..).map(|n| format!("M{n}")).find(|module| shard("rule", module) != shard("serial", module)).unwrap();
    let replica = &cluster.servers[shard("rule", &module) + 2];

    replica.unlink();
    for _ in 0..2 {
        assert_unconfirmed(sequence.generate(&module, "").await, "0 of 1 replicas confirmed");
    }
    assert_unconfirmed(sequence.raise(Target::serial(&module), 7).await, "0 of 1 replicas confirmed");
    replica.relink();
    eventually("a number", async || sequence.generate(&module, "").await.ok()).await;
}

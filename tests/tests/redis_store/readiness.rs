//! `health` fails whenever draws would.

use sequence_core::store::{Key, Record};
use sequence_core::testing::MemoryStore;
use sequence_core::{Context, Error, Store, async_trait};
use sequence_redis::{RedisConfig, RedisStore};
use sequence_tests::{Cluster, Events, Port, eventually, wait_until};

use super::*;

#[tokio::test]
async fn a_redis_that_takes_no_write_is_not_ready() {
    let (redis, dir, nowhere) = (Redis::start(), folder(), Port::reserve());
    let both = [open(alone(&redis)).await, open(with_ledger(alone(&redis), &dir).set("sequence.namespace", "b")).await];
    let demote = format!("REPLICAOF 127.0.0.1 {}", nowhere.number());
    let run = |line: &str| redis.run(&Vec::from_iter(line.split(' ')));
    let assert_not_ready_until = async |cause, cure| {
        for sequence in &both {
            refused(sequence.health().await, ErrorKind::Unavailable, cause);
        }
        run(cure);
        for sequence in &both {
            sequence.health().await.unwrap();
        }
    };
    for (fault, cause, cure) in [
        (&*demote, "READONLY", "REPLICAOF NO ONE"),
        ("CONFIG SET maxmemory 1", "OOM", "CONFIG SET maxmemory 0"),
        ("CONFIG SET min-replicas-to-write 1", "NOREPLICAS", "CONFIG SET min-replicas-to-write 0"),
    ] {
        run(fault);
        assert_not_ready_until(cause, cure).await;
    }

    run("CONFIG SET replica-read-only no");
    run(&demote);
    assert_not_ready_until("not a primary", "REPLICAOF NO ONE").await;

    std::fs::create_dir(redis.dir().join("dump.rdb")).unwrap();
    redis.run(&["CONFIG", "SET", "save", "3600 1"]);
    run("BGSAVE");
    wait_until("the save to fail", || redis.info("rdb_last_bgsave_status").unwrap() == "err");
    assert_not_ready_until("MISCONF", "CONFIG SET stop-writes-on-bgsave-error no").await;
}

#[tokio::test]
async fn redis_alone_is_not_ready_while_a_replica_is_silent_or_missing() {
    let redis = Redis::start();
    let mut replica = redis.replica();
    let sequence = open(alone(&redis).set("sequence.redis.min_replicas", 1).set("sequence.timeout", "2s")).await;
    let changes = redis.info("rdb_changes_since_last_save");
    sequence.health().await.unwrap();
    assert_eq!(redis.info("rdb_changes_since_last_save"), changes, "the probe wrote");

    let says = async |cause| sequence.health().await.err().filter(|error| error.to_string().contains(cause));
    replica.pause();
    eventually("the silence to show", async || says("silent").await).await;
    replica.kill();
    eventually("the lack to show", async || says("min_replicas").await).await;
}

#[tokio::test]
async fn every_primary_of_a_cluster_must_be_ready() {
    let cluster = Cluster::start(2, 0);
    let sequence = open(settings().set("sequence.redis.cluster.nodes", cluster.nodes())).await;
    for server in &cluster.servers {
        server.run(&["CONFIG", "SET", "maxmemory", "1"]);
        refused(sequence.health().await, ErrorKind::Unavailable, &server.address());
        server.run(&["CONFIG", "SET", "maxmemory", "0"]);
        sequence.health().await.unwrap();
    }
}

struct FullDisk(MemoryStore);

#[async_trait]
impl Store for FullDisk {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.0.get(key).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        self.0.compare_and_swap(key, old, new).await
    }

    async fn check_ready(&self) -> Result<()> {
        Err(Error::new(ErrorKind::Unavailable, "the disk is full"))
    }
}

#[tokio::test]
async fn the_ledger_must_be_ready_too() {
    let (redis, ledger) = (Redis::start(), FullDisk(MemoryStore::new()));
    let store = RedisStore::with_ledger(RedisConfig::new(redis.url()), ledger, &Context::new()).await.unwrap();
    refused(store.check_ready().await, ErrorKind::Unavailable, "the disk is full");
}

#[tokio::test]
async fn a_process_that_lacks_the_new_ledger_is_not_ready_and_logs_why() {
    let (redis, dir, events) = (Redis::start(), folder(), Events::capture());
    let old = open(alone(&redis)).await;
    open(with_ledger(alone(&redis), &dir)).await;
    refused(old.next_value("k").await, ErrorKind::Config, "has no ledger");
    refused(old.health().await, ErrorKind::Config, "has no ledger");
    let logged = events.errors().concat();
    assert!(logged.contains("has no ledger") && !logged.contains("emptied"), "{logged}");
}

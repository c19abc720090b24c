//! The shared behaviour suite on every deployment, and what is special to Redis's keys.

use sequence_core::testing::{ManualClock, Suite};
use sequence_core::{Context, Open, Target};
use sequence_redis::{RedisConfig, RedisStore};
use sequence_sql::{SqliteConfig, SqliteStore};
use sequence_tests::{Cluster, Sentinel};

use super::*;

async fn check(config: RedisConfig) {
    Suite::new().check_store(async |context: Context| RedisStore::open(config.clone(), &context).await).await.unwrap();
}

async fn check_with_ledger(config: RedisConfig) {
    let dir = folder();
    let open = async |context: Context| {
        let ledger = SqliteStore::open(SqliteConfig::new(dir.path().join("ledger.db")), &context).await?;
        RedisStore::with_ledger(config.clone(), ledger, &context).await
    };
    Suite::new().check_store(open).await.unwrap();
}

#[tokio::test]
async fn one_server_passes_the_suite() {
    let redis = Redis::start();
    check(RedisConfig::new(redis.url())).await;
}

#[tokio::test]
async fn one_server_with_a_ledger_passes_the_suite() {
    let redis = Redis::start();
    check_with_ledger(RedisConfig::new(redis.url())).await;
}

#[tokio::test]
async fn a_server_that_denies_info_and_wait_passes_the_suite() {
    let redis = Redis::with(&["user app on >pw ~* +@all -@dangerous -wait"]);
    let config = RedisConfig::new(format!("redis://app:pw@{}", redis.address()));
    check(config.clone()).await;
    check_with_ledger(config).await;
}

#[tokio::test]
async fn sentinel_passes_the_suite() {
    let group = Sentinel::start(1);
    let mut config = RedisConfig::default();
    config.sentinel.master = Some(Sentinel::MASTER.to_owned());
    config.sentinel.nodes = group.nodes().split(',').map(str::to_owned).collect();
    config.min_replicas = 1;
    check(config).await;
}

#[tokio::test]
async fn a_cluster_passes_the_suite_and_spreads_its_counters() {
    let cluster = Cluster::start(3, 0);
    let loader = settings().set("sequence.redis.cluster.nodes", cluster.nodes()).set("sequence.namespace", "{one}");
    let sequence = open(loader).await;
    for name in (0..60).map(|n| format!("key{n}")).chain(["{}", "}{", "{a}b", "a{b}{c}", "{", "订单"].map(String::from))
    {
        assert_eq!(sequence.next_values(&name, 2).await.unwrap(), [0, 1]);
        assert_eq!(sequence.next_value(&name).await.unwrap(), 2);
    }
    for server in &cluster.servers {
        assert!(server.query::<usize>(&["DBSIZE"]) > 5, "a shard has hardly any counter");
        assert_eq!(server.info("errorstat_MOVED"), None, "a key went to the wrong shard");
    }

    let mut config = RedisConfig::default();
    config.cluster.nodes = vec![cluster.servers[0].address()];
    check(config).await;
}

#[tokio::test]
async fn a_period_expires_two_days_after_it_ends_and_values_never_do() {
    let redis = Redis::start();
    let sequence = open(alone(&redis)).await;
    assert_eq!(apply(&sequence).await, serial(1));
    sequence.daily_next_value("tickets").await.unwrap();
    sequence.next_value("orders").await.unwrap();

    let end = today().tomorrow().unwrap().in_tz(&zone()).unwrap().timestamp().as_second();
    for name in ["serial:APPLY", "daily:tickets"] {
        let left: i64 = redis.query(&["TTL", &format!("sequence:v1:{name}:{}", today())]);
        assert!((Timestamp::now().as_second() + left - (end + 2 * 86_400)).abs() < 30, "{name} has {left} s left");
    }
    assert_eq!(redis.query::<i64>(&["TTL", "sequence:v1:value:orders:"]), -1);
}

#[tokio::test]
async fn a_clock_a_year_slow_gets_clock_skew() {
    let redis = Redis::start();
    let clock = ManualClock::new(Timestamp::now());
    clock.step(-365 * 86_400_000);
    let sequence = open(alone(&redis).clock(clock.clock())).await;
    refused(sequence.generate("APPLY", "GJJ").await, ErrorKind::ClockSkew, "correct the clock");
}

#[tokio::test]
async fn redis_alone_refuses_an_expired_period_until_it_is_raised() {
    let redis = Redis::start();
    open(alone(&redis)).await;
    // The store has been in use since 1970, so only expiry stands in the way.
    redis.run(&["HSET", "sequence:v1:meta:store:", "base", "0"]);
    let sequence = open(alone(&redis)).await;
    let yesterday = today().yesterday().unwrap();
    assert!(sequence.generate_on("APPLY", "GJJ", yesterday).await.unwrap().ends_with("00000001"));

    let old = today().first_of_month().yesterday().unwrap().first_of_month();
    refused(sequence.generate_on("APPLY", "GJJ", old).await, ErrorKind::DataLost, "has no record of");
    sequence.raise(Target::serial("APPLY").on(old), 416).await.unwrap();
    assert!(sequence.generate_on("APPLY", "GJJ", old).await.unwrap().ends_with("00000417"));
    assert!(redis.query::<i64>(&["TTL", &format!("sequence:v1:serial:APPLY:{old}")]) > 86_400);

    // After a flush, even a running process can no longer vouch for yesterday.
    redis.run(&["FLUSHALL"]);
    refused(sequence.generate_on("OTHER", "X", yesterday).await, ErrorKind::DataLost, "has no record of");
}

#[tokio::test]
async fn counters_cross_the_edge_of_luas_numbers_exactly() {
    let redis = Redis::start();
    let sequence = open(alone(&redis)).await;
    for edge in [1_000_000_000_000_000, 1 << 53, 2_000_000_000_000_000, 1_000_000_000_000_000_000, i64::MAX - 99] {
        let key = edge.to_string();
        sequence.raise(Target::value(&key), edge - 100).await.unwrap();
        for expected in edge - 99..=edge + 99 {
            assert_eq!(sequence.next_value(&key).await.unwrap(), expected);
        }
    }
    refused(sequence.next_value(&(i64::MAX - 99).to_string()).await, ErrorKind::Exhausted, "no room");
}

#[tokio::test]
async fn a_foreign_value_under_our_key_fails_only_its_own_counter() {
    let redis = Redis::start();
    let sequence = open(alone(&redis)).await;
    let draw_all = async || tokio::join!(sequence.next_value("a"), sequence.next_value("b"), sequence.next_value("c"));
    let _ = draw_all().await;
    redis.run(&["SET", "sequence:v1:value:b:", "text"]);
    let (a, b, c) = draw_all().await;
    assert_eq!((a.unwrap(), c.unwrap()), (1, 1));
    refused(b, ErrorKind::Config, "sequence.namespace");
    assert_eq!(redis.query::<String>(&["GET", "sequence:v1:value:b:"]), "text");
}

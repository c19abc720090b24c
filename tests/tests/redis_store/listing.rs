//! An export lists every counter or fails, and `status` answers in time.

use std::collections::HashSet;
use std::time::Duration;

use sequence_core::report::Query;
use sequence_core::store::{Key, Kind};
use sequence_core::{Context, Open, Store};
use sequence_redis::{RedisConfig, RedisStore};
use sequence_tests::{Cluster, Distance, Proxy};

use super::*;

const COUNTERS: usize = 40;

async fn filled(mut config: RedisConfig) -> RedisStore {
    config.adopt_java = false;
    let store = RedisStore::open(config, &Context::new().with_timeout(Duration::from_secs(20)).unwrap()).await.unwrap();
    for number in 0..COUNTERS {
        store.raise(&Key::new(Kind::Value, &format!("k{number}"), ""), 7).await.unwrap();
    }
    store
}

/// How many counters an export finds, with `event` after its first page.
async fn export(store: &RedisStore, event: impl FnOnce()) -> Result<usize> {
    let (mut query, mut found, mut event) = (Query::default(), HashSet::new(), Some(event));
    (query.limit, query.for_export) = (5, true);
    loop {
        let page = store.scan(&query).await?;
        found.extend(page.entries.into_iter().map(|entry| entry.key));
        let Some(next) = page.next else { return Ok(found.len()) };
        query.cursor = Some(next);
        event.take().into_iter().for_each(|event| event());
    }
}

async fn assert_noticed(store: &RedisStore, event: impl FnOnce()) {
    refused(export(store, event).await, ErrorKind::Unavailable, "start again");
    assert_eq!(export(store, || ()).await.unwrap(), COUNTERS);
}

#[tokio::test]
async fn an_export_fails_across_a_clean_restart() {
    for user in ["user default on nopass ~* +@all", "user default on nopass ~* +@all -info"] {
        let mut redis = Redis::with(&["save 3600 1", user]);
        let store = filled(RedisConfig::new(redis.url())).await;
        let restart = || {
            redis.stop();
            redis.restart();
        };
        assert_noticed(&store, restart).await;
    }
}

#[tokio::test]
async fn an_export_fails_across_a_failover() {
    let primary = Redis::start();
    let (front, replica) = (Proxy::start(primary.port()), primary.replica());
    let store = filled(RedisConfig::new(front.redis_url())).await;
    let fail_over = || {
        replica.promote();
        front.retarget(replica.port());
        front.cut();
    };
    assert_noticed(&store, fail_over).await;
}

#[tokio::test]
async fn an_export_fails_while_cluster_slots_move() {
    let (cluster, mut config) = (Cluster::start(2, 0), RedisConfig::default());
    config.cluster.nodes = vec![cluster.servers[0].address()];
    let store = filled(config).await;
    let key = cluster.servers[1].query::<Vec<String>>(&["KEYS", "*:value:*"]).remove(0);
    let there_and_back = || [0, 1].into_iter().for_each(|to| cluster.migrate(&key, to, || ()));
    assert_noticed(&store, there_and_back).await;
}

/// Distance stands in for more keys. Looking at all of them would take five seconds.
#[tokio::test]
async fn status_among_many_keys_of_other_programs_gives_a_short_page() {
    let (redis, mut distance) = (Redis::start(), Distance::new(Duration::from_millis(50)));
    redis.run(&["EVAL", "for i = 1, 100000 do redis.call('SET', 'other:' .. i, 1) end", "0"]);
    let url = format!("redis://127.0.0.1:{}", distance.to(redis.port()));
    let sequence = open(settings().set("sequence.redis.url", url).set("sequence.timeout", "4s")).await;
    assert!(sequence.status(&Query::default()).await.unwrap().next.is_some());
}

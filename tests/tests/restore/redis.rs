use std::collections::HashSet;

use sequence_core::ErrorKind;
use sequence_tests::{Postgres, Proxy, Redis, eventually};

use crate::{Shops, on, postgres};

#[tokio::test(flavor = "multi_thread")]
async fn a_start_from_a_snapshot_is_seen_whether_or_not_it_is_old() {
    let mut server = Redis::start();
    let mut shops = Shops::start(on("redis", &server.url())).await;
    server.run(&["SAVE"]);
    shops.go_on().await;
    server.restart();
    shops.assert_fenced_until_resumed(1000).await;

    server.run(&["SAVE"]);
    server.restart();
    shops.assert_fenced_until_resumed(0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_start_from_an_append_only_file_is_no_restore_even_if_that_is_old() {
    let mut server = Redis::with(&["appendonly yes", "appendfsync always"]);
    let mut shops = Shops::start(on("redis", &server.url())).await;
    server.restart();
    shops.assert_they_draw().await;

    let files =
        std::fs::read_dir(server.dir().join("appendonlydir")).or_else(|_| std::fs::read_dir(server.dir())).unwrap();
    let files = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "aof"));
    let backup = Vec::from_iter(files.map(|path| (std::fs::read(&path).unwrap(), path)));
    shops.go_on().await;
    server.kill();
    backup.iter().for_each(|(bytes, path)| std::fs::write(path, bytes).unwrap());
    server.restart();
    shops.fence_by_hand().await;
    shops.assert_fenced_until_resumed(1000).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failover_is_seen_unless_each_block_has_waited_for_the_replica() {
    for waits in [false, true] {
        let mut primary = Redis::start();
        let (replica, way) = (primary.replica(), Proxy::start(primary.port()));
        let loader = on("redis", &way.redis_url()).set("sequence.redis.min_replicas", u8::from(waits));
        let mut shops = Shops::start(loader).await;
        if !waits {
            replica.promote();
        }
        shops.go_on().await;
        primary.kill();
        replica.promote();
        let _its_replica = replica.replica();
        way.retarget(replica.port());
        way.cut();
        if waits { shops.assert_they_draw().await } else { shops.assert_fenced_until_resumed(1000).await }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_ledger_restored_under_a_running_redis_is_seen_and_needs_no_margin() {
    let (mut redis, ledger) = (Redis::start(), Postgres::start());
    let loader = on("redis", &redis.url()).set("sequence.redis.ledger", "postgres");
    let mut shops = Shops::start(loader.set("sequence.postgres.url", ledger.url())).await;
    redis.restart();
    shops.assert_they_draw().await;
    postgres::dump(&ledger);
    shops.go_on().await;
    postgres::restore(&ledger);
    shops.five_seconds_pass();
    shops.assert_fenced_until_resumed(0).await;
}

/// Three kinds of process in turn: on Redis alone, with the ledger, and on the database alone.
#[tokio::test(flavor = "multi_thread")]
async fn a_fleet_moves_from_redis_to_a_database_with_no_stop() {
    let (redis, database, mut drawn) = (Redis::start(), Postgres::start(), HashSet::new());
    let mut keep = |values: Vec<i64>| assert!(values.into_iter().all(|value| drawn.insert(value)));
    let alone = on("redis", &redis.url()).set("sequence.timeout", "20s");
    let old = alone.open().await.unwrap();
    keep(old.next_values("busy", 100).await.unwrap());
    let idle = old.next_values("idle", 100).await.unwrap();

    let with_a_ledger = alone.set("sequence.redis.ledger", "postgres").set("sequence.postgres.url", database.url());
    let middle = with_a_ledger.open().await.unwrap();
    keep(middle.next_values("busy", 100).await.unwrap());
    assert_eq!(old.next_value("busy").await.unwrap_err().kind(), ErrorKind::Config);
    eventually("the copy", async || middle.status(&Default::default()).await.ok()).await;

    let new = on("postgres", &database.url()).set("sequence.timeout", "20s").open().await.unwrap();
    for _ in 0..20 {
        let (ours, theirs) = tokio::join!(middle.next_values("busy", 17), new.next_values("busy", 17));
        keep([ours.unwrap(), theirs.unwrap()].concat());
    }
    assert!(new.next_value("idle").await.unwrap() > idle[99]);
}

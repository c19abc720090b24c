//! Keys as a release stored them must open whole in every later one.

use sequence_core::report::Query;
use sequence_core::testing::ManualClock;

use super::*;

/// Each line of the fixture is one command, its words apart by tabs.
fn redis_with_format_1() -> Redis {
    let redis = Redis::start();
    for line in include_str!("../../fixtures/redis-1.txt").lines() {
        redis.run(&line.split('\t').collect::<Vec<_>>());
    }
    redis
}

#[tokio::test]
async fn format_1_opens_whole() {
    let redis = redis_with_format_1();
    let loader = alone(&redis)
        .clock(ManualClock::new("2099-12-25T12:00:00Z".parse().unwrap()).clock())
        .set("sequence.time_zone", "UTC")
        .set("sequence.modules.INV.format", "INV/{fy}/{seq:6}")
        .set("sequence.modules.INV.reset", "yearly")
        .set("sequence.modules.INV.fiscal_year_start", 4);
    let sequence = open(loader).await;
    // The block was another server's, so the counter goes on above it.
    assert_eq!(apply(&sequence).await, "GJJ_2099122500000036");
    assert_eq!(sequence.generate("INV", "").await.unwrap(), "INV/2099/000417");
    assert_eq!(sequence.next_value("a:b").await.unwrap(), 202612250000000002);
    assert_eq!(sequence.daily_next_value("tickets").await.unwrap().value(), 7);
    refused(sequence.next_value("lost").await, ErrorKind::DataLost, "99");
    assert_eq!(sequence.status(&Query::default()).await.unwrap().leases[0].holder, "web-1 pid 42");

    let bound = || alone(&redis).set("sequence.namespace", "bound:app");
    refused(bound().open().await, ErrorKind::Config, "4611686018427387906");
    let released = open(bound().set("sequence.redis.release_ledger", "4611686018427387906")).await;
    assert_eq!(released.next_value("orders").await.unwrap(), 100);
}

#[tokio::test]
async fn a_newer_format_is_refused_by_new_and_running_processes() {
    let redis = Redis::start();
    let running = open(alone(&redis)).await;
    redis.run(&["HSET", "sequence:store", "format", "2"]);
    refused(alone(&redis).open().await, ErrorKind::Config, "upgrade");
    refused(running.next_value("k").await, ErrorKind::Config, "upgrade");
    assert_eq!(redis.query::<String>(&["HGET", "sequence:store", "format"]), "2");
}

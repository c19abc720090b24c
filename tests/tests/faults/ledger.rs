//! The ledger, a PostgreSQL, fails.

use sequence_core::ErrorKind::Unavailable;
use sequence_tests::{Direction, Postgres, Proxy, Redis, Verdict, wait_for};

use crate::trial::{SetUp, Trial};

fn trial(redis: &Redis, ledger_url: String) -> Trial {
    Trial::on(SetUp::Alone, redis.url()).with("redis.ledger", "postgres").with("postgres.url", ledger_url)
}

#[test]
fn numbers_flow_to_the_end_of_the_block_while_the_ledger_is_down() {
    let (redis, mut ledger) = (Redis::start(), Postgres::start());
    let trial = trial(&redis, ledger.url()).with("timeout", "3s");
    let client = trial.client();
    wait_for("the first number", || client.draw(1).ok());
    let reserved = client.reserved();

    ledger.stop();
    let error = (0..=reserved).find_map(|_| client.draw(1).err()).expect("numbers went on past the block");
    assert_eq!(error.kind(), Unavailable, "{error}");
    assert_eq!(trial.tally().highest(), reserved);

    ledger.restart();
    assert_eq!(wait_for("the next block", || client.draw(1).ok()), reserved + 1);
}

/// The server's default would lose the last commits in a crash.
#[test]
fn ledger_killed_and_redis_flushed() {
    let redis = Redis::start();
    let mut ledger = Postgres::with(&["synchronous_commit = off", "wal_writer_delay = 10s"]);
    let trial = trial(&redis, ledger.url());
    let old = trial.old_clients();
    old.pass_reserved();
    trial.incr.draw(&redis);

    ledger.kill();
    redis.run(&["FLUSHALL"]);
    old.0.iter().for_each(|load| load.fails_with(Unavailable));
    ledger.restart();

    trial.assert_survived(old);
    trial.tally().assert_ordered();
    trial.incr.assert_repeats_on(&redis);
}

#[test]
fn ledger_hung() {
    let (redis, ledger) = (Redis::start(), Postgres::start());
    let proxy = Proxy::start(ledger.port());
    let trial = trial(&redis, Postgres::url_via(proxy.port()));
    let old = trial.old_clients();

    proxy.black_hole();
    redis.run(&["FLUSHALL"]);
    old.0.iter().for_each(|load| load.fails_with(Unavailable));
    proxy.heal();

    trial.assert_survived(old);
    trial.tally().assert_ordered();
}

#[test]
fn ledger_replies_lost_between_flushes() {
    let (redis, ledger) = (Redis::start(), Postgres::start());
    let proxy = Proxy::start(ledger.port());
    let trial = trial(&redis, Postgres::url_via(proxy.port()));
    let old = trial.old_clients();
    trial.incr.draw(&redis);

    proxy.intercept(|direction, _| match (direction, fastrand::u8(..8)) {
        (Direction::Reply, 0) => Verdict::Cut,
        _ => Verdict::Pass,
    });
    let connections = proxy.connections();
    while proxy.connections() < connections + 15 {
        redis.run(&["FLUSHALL"]);
        old.flow();
    }
    proxy.heal();

    trial.assert_survived(old);
    trial.tally().assert_ordered();
    trial.incr.assert_repeats_on(&redis);
}

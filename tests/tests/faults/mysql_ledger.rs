//! The ledger, a MySQL, fails.

use sequence_core::ErrorKind::Unavailable;
use sequence_tests::{Mysql, Redis, wait_for};

use crate::trial::{SetUp, Trial};

#[test]
fn ledger_killed_and_redis_flushed() {
    let (redis, mut ledger) = (Redis::start(), Mysql::start());
    let trial = Trial::on(SetUp::Alone, redis.url()).with("redis.ledger", "mysql").with("mysql.url", ledger.url());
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

/// Under `AFTER_COMMIT`, a second try reads the block that the first wrote, though no replica has it.
#[test]
fn a_block_that_no_replica_has_is_not_served() {
    let (redis, mut primary) = (Redis::start(), Mysql::source());
    let replica = primary.replica();
    primary.wait_for(&replica, "AFTER_COMMIT");
    let both = format!("mysql://admin:secret@127.0.0.1:{},127.0.0.1:{}/shop", primary.port(), replica.port());
    let trial = Trial::on(SetUp::Alone, redis.url()).with("redis.ledger", "mysql").with("mysql.url", both);
    let client = trial.client();
    wait_for("a first number", || client.draw(1).ok());

    replica.sql("STOP REPLICA IO_THREAD");
    let outcomes = [(); 3].map(|()| client.draw(100).map_err(|error| error.kind()));
    primary.kill();
    redis.run(&["FLUSHALL"]);
    replica.promote();

    let fresh = trial.client();
    wait_for("numbers from the new primary", || fresh.draw(300).ok());
    trial.tally().assert_unique(&[Unavailable]);
    assert_eq!(outcomes, [Err(Unavailable); 3]);
}

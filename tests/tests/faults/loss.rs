//! Redis keeps running, and loses or rolls back its data.

use sequence_tests::Redis;

use crate::trial::{SetUp, Trial, counter_key};

in_both_set_ups!(
    flushed,
    every_key_evicted,
    expiring_keys_evicted,
    key_restored,
    database_swapped,
    rolled_back_within_a_block,
    scripts_flushed,
);

/// `prepare` runs while numbers flow, and gives the fault to strike once the clients are a block further.
fn lose_data<Fault: FnOnce(&Redis)>(set_up: SetUp, prepare: impl FnOnce(&Redis) -> Fault) {
    let redis = Redis::start();
    let trial = Trial::on(set_up, redis.url());
    let old = trial.old_clients();
    trial.incr.draw(&redis);
    let fault = prepare(&redis);
    old.pass_reserved();
    trial.incr.draw(&redis);

    fault(&redis);

    trial.assert_loss_handled(old);
    trial.tally().assert_ordered();
    trial.incr.assert_repeats_on(&redis);
}

fn flushed(set_up: SetUp) {
    lose_data(set_up, |_| |redis: &Redis| redis.run(&["FLUSHALL"]));
}

fn every_key_evicted(set_up: SetUp) {
    lose_data(set_up, |_| |redis: &Redis| redis.evict("allkeys-lru", "incr"));
}

fn expiring_keys_evicted(set_up: SetUp) {
    lose_data(set_up, |_| |redis: &Redis| redis.evict("volatile-lru", "incr"));
}

fn key_restored(set_up: SetUp) {
    lose_data(set_up, dump);
}

fn database_swapped(set_up: SetUp) {
    lose_data(set_up, |redis| {
        for key in redis.query::<Vec<String>>(&["KEYS", "*"]) {
            redis.run(&["COPY", &key, &key, "DB", "1"]);
        }
        |redis: &Redis| redis.run(&["SWAPDB", "0", "1"])
    });
}

/// The row still covers every number issued, so there is no cause for alarm.
fn rolled_back_within_a_block(set_up: SetUp) {
    let redis = Redis::start();
    let trial = Trial::on(set_up, redis.url()).patient();
    let client = trial.client();
    assert_eq!(client.draw(1).unwrap(), 1);
    trial.incr.draw(&redis);
    let restore = dump(&redis);
    assert_eq!(client.draw(2).unwrap(), 3);
    trial.incr.draw(&redis);

    restore(&redis);

    assert!(client.draw(1).unwrap() > 3);
    trial.assert_survived(trial.old_clients());
    trial.incr.assert_repeats_on(&redis);
}

fn scripts_flushed(set_up: SetUp) {
    let redis = Redis::start();
    let trial = Trial::on(set_up, redis.url()).patient();
    let old = trial.old_clients();
    for _ in 0..20 {
        redis.run(&["SCRIPT", "FLUSH"]);
        old.flow();
    }
    redis.run(&["SCRIPT", "FLUSH"]);

    trial.assert_survived(old);
    trial.tally().assert_gapless();
    assert!(redis.info("errorstat_NOSCRIPT").is_some(), "the fault did not bite");
}

/// Copies the counter and the bare `INCR`'s key, and gives what puts the copies back.
pub fn dump(redis: &Redis) -> impl FnOnce(&Redis) + use<> {
    let mut restore = redis::pipe();
    for key in [counter_key(redis).unwrap(), "incr".to_owned()] {
        if let Some(copy) = redis.query::<Option<Vec<u8>>>(&["DUMP", &key]) {
            restore.cmd("RESTORE").arg(key).arg(0).arg(copy).arg("REPLACE");
        }
    }
    move |redis| restore.exec(&mut redis.connect().unwrap()).unwrap()
}

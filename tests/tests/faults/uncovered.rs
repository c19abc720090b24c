//! The limits that `docs/guarantees.md` lists are real, and a client that can notice one does.

use sequence_core::ErrorKind::DataLost;
use sequence_tests::{Postgres, Proxy, Redis, wait_for};

use crate::trial::{SetUp, Trial};

#[test]
fn redis_alone_repeats_for_a_fresh_client_until_an_old_one_calls() {
    let redis = Redis::start();
    let trial = Trial::on(SetUp::Alone, redis.url()).patient();
    let old = trial.client();
    old.draw(10_000).unwrap();

    redis.run(&["FLUSHALL"]);

    let fresh = trial.client();
    assert_eq!(fresh.draw(1).unwrap(), 1);
    assert_eq!(old.draw(1).unwrap_err().kind(), DataLost);
    assert_eq!(fresh.draw(1).unwrap_err().kind(), DataLost);
}

#[test]
fn without_min_replicas_a_cut_off_primary_waits_for_nobody() {
    let mut primary = Redis::start();
    let (front, replica) = (Proxy::start(primary.port()), primary.replica());
    let trial = Trial::on(SetUp::Alone, front.redis_url()).patient();
    let old = trial.client();
    old.draw(1).unwrap();

    replica.unlink();
    sequence_tests::wait_until("the primary to notice", || primary.info("connected_slaves").unwrap() == "0");
    let highest = old.draw(10_000).unwrap();
    primary.kill();
    replica.promote();
    front.retarget(replica.port());

    assert!(trial.client().draw(1).unwrap() < highest);
    assert_eq!(old.draw(1).unwrap_err().kind(), DataLost);
}

/// The restored block looks just as it did when it was good.
#[test]
fn a_key_restored_into_a_running_server_repeats_for_a_fresh_client() {
    let redis = Redis::start();
    let trial = Trial::on(SetUp::Ledger, redis.url()).patient();
    let old = trial.client();
    old.draw(1).unwrap();
    let restore = crate::loss::dump(&redis);
    assert_eq!(old.draw(5).unwrap(), 6);

    restore(&redis);

    assert_eq!(trial.client().draw(1).unwrap(), 2);
    assert!(old.draw(1).unwrap() > 6);
}

#[test]
fn a_ledger_that_went_back_gets_only_the_alarm() {
    let (redis, ledger) = (Redis::start(), Postgres::start());
    ledger.sql("CREATE DATABASE live");
    let url = format!("postgres://postgres@127.0.0.1:{}/live", ledger.port());
    let trial = Trial::on(SetUp::Alone, redis.url()).with("redis.ledger", "postgres").with("postgres.url", url);
    let trial = trial.patient();
    let old = trial.client();
    old.draw(1).unwrap();
    let offline = |sql: &str| {
        ledger.sql("ALTER DATABASE live ALLOW_CONNECTIONS false");
        ledger.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'live'");
        ledger.sql(sql);
    };
    offline("CREATE DATABASE backup TEMPLATE live");
    ledger.sql("ALTER DATABASE live ALLOW_CONNECTIONS true");
    let highest = wait_for("more numbers", || old.draw(10_000).ok());

    offline("DROP DATABASE live");
    ledger.sql("ALTER DATABASE backup RENAME TO live");
    redis.run(&["FLUSHALL"]);

    assert!(trial.client().draw(1).unwrap() < highest);
    let error = wait_for("the alarm", || old.draw(1).err().filter(|error| !error.is_temporary()));
    assert_eq!(error.kind(), DataLost, "{error}");
}

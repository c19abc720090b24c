//! Crashes and standbys.

use std::fs;
use std::process::Command;
use std::time::Duration;

use sequence_core::report::Severity;
use sequence_core::store::Record;
use sequence_core::{ErrorKind, Open, Store, Target};
use sequence_sql::{PostgresConfig, PostgresStore};
use sequence_tests::{Postgres, Proxy};

use crate::postgres::open;
use crate::servers::{Server, unconfirmed, until_sql};
use crate::{assert_fails, finding, hasty, patient, severity, value_key};

async fn configure(server: &Postgres, setting: &str, value: &str) {
    server.sql(&format!("ALTER SYSTEM SET {setting} = '{value}'"));
    server.sql("SELECT pg_reload_conf()");
    until_sql(server, &format!("SHOW {setting}"), value).await;
}

/// A streaming standby, made from a copy of the primary's files while it is stopped.
async fn standby_of(primary: &mut Postgres) -> Postgres {
    let mut standby = Postgres::start();
    standby.stop();
    primary.stop();
    let (from, to) = (primary.dir().join("data"), standby.dir().join("data"));
    let access = fs::read_to_string(from.join("pg_hba.conf")).unwrap() + "local replication all trust\n";
    fs::write(from.join("pg_hba.conf"), access).unwrap();
    let own = fs::read_to_string(to.join("postgresql.conf")).unwrap();
    fs::remove_dir_all(&to).unwrap();
    assert!(Command::new("cp").arg("-pR").args([&from, &to]).status().unwrap().success());
    let source = format!("host={} port={} user=postgres", primary.dir().display(), primary.port());
    fs::write(to.join("postgresql.conf"), format!("{own}\nprimary_conninfo = '{source}'\n")).unwrap();
    fs::write(to.join("standby.signal"), "").unwrap();
    primary.restart();
    standby.restart();
    until_sql(primary, "SELECT state FROM pg_stat_replication", "streaming").await;
    standby
}

#[tokio::test]
async fn a_crash_loses_nothing_though_the_default_is_asynchronous() {
    let mut server = Postgres::with(&["synchronous_commit = off", "wal_writer_delay = 10s"]);
    let sequence = open(&server.url(), &patient()).await.unwrap();
    let store = PostgresStore::open(PostgresConfig::new(server.url()), &patient()).await.unwrap();
    server.sql("SET synchronous_commit = on; CREATE TABLE bare (n int)");

    // A later synchronous commit would save an earlier one, so each kind of write gets its own crash.
    assert_eq!(sequence.next_values("orders", 3).await.unwrap(), [0, 1, 2]);
    server.sql("INSERT INTO bare VALUES (1)");
    server.restart();
    assert_eq!(server.sql("SELECT count(*) FROM bare"), "0", "the crash should lose an asynchronous commit");
    assert_eq!(sequence.next_value("orders").await.unwrap(), 3);
    for number in [10, 20] {
        store.raise(&value_key("raised"), number).await.unwrap();
        server.restart();
        assert_eq!(store.get(&value_key("raised")).await.unwrap().unwrap().high, number);
    }
}

#[tokio::test]
async fn a_commit_that_no_standby_confirmed_is_no_success() {
    let mut server = Postgres::with(&["synchronous_commit = local", "client_min_messages = error"]);
    let config = PostgresConfig::new(server.url());
    let store = PostgresStore::open(config, &patient()).await.unwrap();
    server.sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'");
    server.restart();
    store.now_millis().await.unwrap();

    let (key, record) = (value_key("orders"), Record::new(7, 0, 32, ""));
    let cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    let (swapped, ()) = tokio::join!(store.compare_and_swap(&key, None, &record), until_sql(&server, cancel, "t"));
    assert_fails(swapped, ErrorKind::Unavailable, "no standby");
}

#[tokio::test]
async fn a_standby_is_passed_over_until_it_is_promoted() {
    let mut primary = Postgres::with(&["synchronous_commit = remote_apply"]);
    open(&primary.url(), &patient()).await.unwrap();
    let mut standby = standby_of(&mut primary).await;
    assert_fails(open(&standby.url(), &patient()).await, ErrorKind::Unavailable, "primary");

    let both = format!("postgres://postgres@127.0.0.1:{},127.0.0.1:{}/postgres", standby.port(), primary.port());
    let sequence = open(&both, &patient()).await.unwrap();
    assert_eq!(severity(&sequence, "failover").await, Severity::Danger);
    configure(&primary, "synchronous_standby_names", "*").await;
    until_sql(&primary, "SELECT sync_state FROM pg_stat_replication", "sync").await;
    assert_eq!(severity(&sequence, "failover").await, Severity::Ok);

    primary.sql("CREATE ROLE app LOGIN PASSWORD 'secret'; GRANT ALL ON sequence_records, sequence_schema TO app");
    let restricted = open(&primary.url().replace("postgres@", "app:secret@"), &patient()).await.unwrap();
    assert!(finding(&restricted, "failover").await.unknown, "it can't see which standbys are synchronous");

    // The second raise finds the row that the first has left, which only the primary has.
    let operator = open(&primary.url(), &hasty()).await.unwrap();
    standby.stop();
    for _ in 0..2 {
        assert_fails(operator.raise(Target::value("raised"), 5000).await, ErrorKind::Unavailable, "");
        until_sql(&primary, "SELECT high FROM sequence_records WHERE name = 'raised'", "5000").await;
    }
    standby.restart();
    assert_eq!(sequence.raise(Target::value("raised"), 5000).await.unwrap(), 5000);

    // Under remote_apply, and under nothing weaker, a commit waits while replay is paused.
    standby.sql("SELECT pg_wal_replay_pause()");
    until_sql(&standby, "SELECT pg_get_wal_replay_pause_state()", "paused").await;
    let mut draw = Box::pin(sequence.next_values("orders", 91));
    assert!(tokio::time::timeout(Duration::from_millis(500), &mut draw).await.is_err());
    standby.sql("SELECT pg_wal_replay_resume()");
    assert_eq!(draw.await.unwrap().last(), Some(&90));

    primary.kill();
    standby.sql("SELECT pg_promote()");
    assert_eq!(sequence.next_value("orders").await.unwrap(), 91);
    assert_eq!(sequence.next_value("raised").await.unwrap(), 5001);
}

#[tokio::test]
async fn while_commits_hang_nothing_succeeds_and_few_sessions_wait() {
    let server = Postgres::start();
    let hang = async |hang: bool| {
        configure(&server, "synchronous_standby_names", if hang { "absent" } else { "" }).await;
        // Commits start to wait only once the checkpointer has read the setting, which it does before a checkpoint.
        server.sql("CHECKPOINT");
    };
    unconfirmed::nothing_succeeds_and_few_sessions_wait(&server, &hang).await;
    unconfirmed::no_request_is_answered(&server, hang).await;
}

#[tokio::test]
async fn a_subscriber_is_no_fallback_and_promoting_one_that_lags_sounds_the_alarm() {
    let (primary, subscriber) = (Postgres::with(&["wal_level = logical"]), Postgres::start());
    let way = Proxy::start(primary.port());
    let both = Postgres::url_for(&format!("127.0.0.1:{},127.0.0.1:{}", way.port(), subscriber.port()));
    let sequence = open(&both, &hasty()).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
    primary.sql("CREATE PUBLICATION numbers FOR TABLE sequence_records");
    subscriber.sql(PostgresStore::SCHEMA_SQL);
    subscriber.sql(&format!("CREATE SUBSCRIPTION numbers CONNECTION '{}' PUBLICATION numbers", primary.url()));
    until_sql(&subscriber, "SELECT high FROM sequence_records WHERE kind = 'value'", "0").await;
    assert!(finding(&open(&primary.url(), &patient()).await.unwrap(), "failover").await.unknown);
    let alone = finding(&open(&subscriber.url(), &patient()).await.unwrap(), "failover").await;
    assert!(alone.severity == Severity::Danger && alone.message.contains("is a replica"), "{alone}");

    way.refuse();
    assert_fails(sequence.next_value("orders").await, ErrorKind::Unavailable, "is a replica");
    way.heal();
    subscriber.sql("DROP SUBSCRIPTION numbers");
    assert_eq!(sequence.next_value("orders").await.unwrap(), 1);
    way.refuse();
    assert_fails(sequence.next_value("orders").await, ErrorKind::DataLost, "raise");
}

#[tokio::test]
async fn a_server_that_turns_read_only_is_not_ready() {
    let server = Postgres::start();
    let sequence = open(&server.url(), &hasty()).await.unwrap();
    sequence.health().await.unwrap();
    configure(&server, "default_transaction_read_only", "on").await;
    let (ready, drawn) = tokio::join!(sequence.health(), sequence.next_value("orders"));
    assert_fails(ready, ErrorKind::Unavailable, "primary");
    assert_fails(drawn, ErrorKind::Unavailable, "primary");
    configure(&server, "default_transaction_read_only", "off").await;
    sequence.health().await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
}

//! Crashes, hangs, lost replies and standbys.

use std::fs;
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use sequence_core::report::Severity;
use sequence_core::store::Record;
use sequence_core::{ErrorKind, Open, Store};
use sequence_sql::{PostgresConfig, PostgresStore};
use sequence_tests::{Postgres, Proxy, eventually};
use tokio_postgres::{Client, NoTls};

use crate::postgres::open;
use crate::{assert_fails, hasty, patient, severity, value_key};

async fn connect(server: &Postgres) -> Client {
    let (client, connection) = tokio_postgres::connect(&server.url(), NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

async fn until_sql(server: &Postgres, sql: &str, wanted: &str) {
    eventually(sql, async || (server.sql(sql) == wanted).then_some(())).await;
}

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

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn kills_under_load_repeat_nothing() {
    let mut server = Postgres::start();
    let (sender, mut drawn) = tokio::sync::mpsc::unbounded_channel();
    let mut tasks = tokio::task::JoinSet::new();
    for _ in 0..2 {
        let sequence = open(&server.url(), &patient()).await.unwrap();
        for (sequence, sender) in std::iter::repeat_n((sequence, sender.clone()), 8) {
            tasks.spawn(async move { while sender.send(sequence.next_value("orders").await).is_ok() {} });
        }
    }
    let mut values = Vec::new();
    for round in 0..3 {
        if round > 0 {
            server.restart();
        }
        for _ in 0..drawn.len() + 200 {
            values.push(drawn.recv().await.unwrap().unwrap());
        }
    }
    values.sort_unstable();
    assert!(values.is_sorted_by(|a, b| a < b));
}

#[tokio::test]
async fn a_dead_or_silent_server_is_unavailable_in_time_and_then_works_again() {
    let server = Postgres::start();
    let proxy = Proxy::start(server.port());
    let (url, context) = (Postgres::url_via(proxy.port()), hasty());
    let sequence = open(&url, &context).await.unwrap();
    let mut last = sequence.next_value("orders").await.unwrap();
    for fault in [Proxy::refuse, Proxy::black_hole, Proxy::drop_replies] {
        fault(&proxy);
        let started = Instant::now();
        let (drawn, opened) = tokio::join!(sequence.next_value("orders"), open(&url, &context));
        assert!(started.elapsed() < context.timeout() * 2);
        assert_fails(drawn, ErrorKind::Unavailable, "");
        assert_fails(opened, ErrorKind::Unavailable, "PostgreSQL at 127.0.0.1");

        proxy.heal();
        let next = sequence.next_value("orders").await.unwrap();
        assert!(next > last);
        last = next;
    }
}

#[tokio::test]
async fn a_pool_that_leads_to_a_vanished_host_costs_one_timeout() {
    let server = Postgres::start();
    let old_host = Proxy::start(server.port());
    let name = Proxy::start(old_host.port());
    let sequence = open(&Postgres::url_via(name.port()), &hasty()).await.unwrap();
    assert!(join_all((0..4).map(|_| sequence.health())).await.iter().all(Result::is_ok));
    assert!(old_host.connections() > 1);

    old_host.black_hole();
    name.retarget(server.port());
    assert_fails(sequence.next_value("orders").await, ErrorKind::Unavailable, "sequence.timeout");
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
}

#[tokio::test]
async fn a_lost_reply_is_a_gap_for_a_draw_and_an_error_for_a_swap() {
    let server = Postgres::start();
    let proxy = Proxy::start(server.port());
    let url = Postgres::url_via(proxy.port());
    let sequence = open(&url, &patient()).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
    let lost = proxy.lose_reply_to("orders");
    assert_eq!(sequence.next_value("orders").await.unwrap(), 2);
    assert!(lost.load(SeqCst));

    let store = PostgresStore::open(PostgresConfig::new(url), &patient()).await.unwrap();
    let (key, record) = (value_key("swapped"), Record::new(7, 0, 32, ""));
    proxy.lose_reply_to("swapped");
    assert_fails(store.compare_and_swap(&key, None, &record).await, ErrorKind::Unavailable, "PostgreSQL");
    assert_eq!(store.get(&key).await.unwrap(), Some(record));
}

#[tokio::test]
async fn a_dropped_call_holds_up_no_other_and_leaves_no_backend_waiting() {
    let server = Postgres::start();
    let sequence = open(&server.url(), &hasty()).await.unwrap();
    assert_eq!(sequence.next_value("locked").await.unwrap(), 0);
    let other = connect(&server).await;
    other.batch_execute("BEGIN; SELECT FROM sequence_records WHERE name = 'locked' FOR UPDATE").await.unwrap();

    assert!(tokio::time::timeout(Duration::from_millis(200), sequence.next_value("locked")).await.is_err());
    assert_eq!(sequence.next_value("free").await.unwrap(), 0);
    assert_fails(sequence.next_value("locked").await, ErrorKind::Unavailable, "sequence.timeout");
    until_sql(&server, "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'", "0").await;
    other.batch_execute("COMMIT").await.unwrap();
    assert_eq!(sequence.next_value("locked").await.unwrap(), 1);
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
    let standby = standby_of(&mut primary).await;
    assert_fails(open(&standby.url(), &patient()).await, ErrorKind::Unavailable, "primary");

    let both = format!("postgres://postgres@127.0.0.1:{},127.0.0.1:{}/postgres", standby.port(), primary.port());
    let sequence = open(&both, &patient()).await.unwrap();
    assert_eq!(severity(&sequence, "failover").await, Severity::Danger);
    configure(&primary, "synchronous_standby_names", "*").await;
    until_sql(&primary, "SELECT sync_state FROM pg_stat_replication", "sync").await;
    assert_eq!(severity(&sequence, "failover").await, Severity::Ok);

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
}

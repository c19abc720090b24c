//! Setting up, and drawing from a healthy server.

use futures_util::future::{join_all, try_join_all};
use sequence_core::report::{Query, Severity};
use sequence_core::testing::Suite;
use sequence_core::{Context, ErrorKind, Open, Overflow, Result, Rules, Sequence, Target};
use sequence_sql::{PostgresConfig, PostgresStore};
use sequence_tests::{Port, Postgres, Proxy, wait_until};

use crate::{assert_fails, clients, patient, severity};

pub async fn open(url: &str, context: &Context) -> Result<Sequence> {
    crate::open::<PostgresStore>(PostgresConfig::new(url), context).await
}

async fn open_with(url: &str, change: impl FnOnce(&mut PostgresConfig)) -> Result<Sequence> {
    let mut config = PostgresConfig::new(url);
    change(&mut config);
    crate::open::<PostgresStore>(config, &patient()).await
}

fn settings(server: &Postgres) -> [String; 3] {
    let url = format!("sequence.postgres.url={}", server.url());
    ["sequence.impl=postgres".to_owned(), url, "sequence.postgres.schema=numbers".to_owned()]
}

#[tokio::test]
async fn passes_the_suite() {
    let server = Postgres::start();
    let open = async |context: Context| PostgresStore::open(PostgresConfig::new(server.url()), &context).await;
    Suite::new().check_store(open).await.unwrap();
}

#[test]
fn processes_that_start_at_once_get_each_number_once_without_a_deadlock() {
    let server = Postgres::start();
    clients::crowd_gets_each_number_once(&settings(&server));
    assert!(!server.log().contains("ERROR"), "{}", server.log());
}

#[test]
fn a_serializable_default_changes_nothing() {
    let server = Postgres::with(&["default_transaction_isolation = serializable"]);
    clients::crowd_gets_each_number_once(&settings(&server));
}

#[test]
fn killed_processes_repeat_nothing() {
    let server = Postgres::start();
    clients::killed_clients_repeat_nothing(&settings(&server));
}

#[tokio::test]
async fn many_counters_share_a_trip_and_unusual_ones_spoil_nothing() {
    let server = Postgres::start();
    let proxy = Proxy::start(server.port());
    let narrow = Rules::new().format("{date:%Y%m%d}{seq:1}").overflow(Overflow::Fail);
    let sequence = open(&Postgres::url_via(proxy.port()), &patient().with_module("full", narrow)).await.unwrap();
    let names: Vec<_> = (0..200).map(|index| format!("{{\"{index}\",NULL}}:\\'")).collect();
    let draw_all = || join_all(names.iter().map(|name| sequence.next_value(name)));
    assert!(draw_all().await.into_iter().all(|value| value.unwrap() == 0));

    proxy.record();
    assert!(draw_all().await.into_iter().all(|value| value.unwrap() == 1));
    let statements = String::from_utf8_lossy(&proxy.recorded().concat()).matches("RETURNING").count();
    assert!((1..=8).contains(&statements), "{statements} statements");

    sequence.generate_many("full", "", 9).await.unwrap();
    sequence.raise(Target::value("last"), i64::MAX).await.unwrap();
    for name in ["deleted", "lowered"] {
        sequence.next_values(name, 5).await.unwrap();
    }
    server.sql("DELETE FROM sequence_records WHERE name = 'deleted'");
    server.sql("UPDATE sequence_records SET high = 3 WHERE name = 'lowered'");
    let (usual, full, last, deleted, lowered) = tokio::join!(
        draw_all(),
        sequence.generate("full", ""),
        sequence.next_value("last"),
        sequence.next_value("deleted"),
        sequence.next_value("lowered"),
    );
    assert!(usual.into_iter().all(|value| value.unwrap() == 2));
    assert_fails(full, ErrorKind::Exhausted, "no room");
    assert_fails(last, ErrorKind::Exhausted, "no room");
    assert_fails(deleted, ErrorKind::DataLost, "raise");
    assert_fails(lowered, ErrorKind::DataLost, "raise");
    let newcomer = open(&server.url(), &patient()).await.unwrap();
    assert_fails(newcomer.next_value("lowered").await, ErrorKind::DataLost, "raise");
}

#[tokio::test]
async fn one_counter_may_appear_twice_in_a_trip() {
    let server = Postgres::start();
    let sequence = open(&server.url(), &patient()).await.unwrap();
    // Series that differ in where they start draw from one counter separately.
    let series = [1, 2, 3].map(|start| sequence.series("APPLY", &Rules::new().start(start).time_zone("UTC")).unwrap());
    series[0].generate_many("", 3).await.unwrap();
    let mut numbers = Vec::new();
    for _ in 0..5 {
        let serials = try_join_all(series.iter().cycle().take(9).map(|series| series.generate(""))).await.unwrap();
        numbers.extend(serials.iter().map(|serial| series[0].parse(serial).unwrap().number));
    }
    numbers.sort_unstable();
    assert_eq!(numbers, (4..49).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_restricted_role_works_with_the_shipped_sql() {
    let server = Postgres::start();
    server.sql("CREATE ROLE app LOGIN PASSWORD 'p@ss/hunter2'; CREATE SCHEMA numbers");
    let url = format!("postgres://app:wrong@127.0.0.1:{}/postgres", server.port());
    let open = || {
        open_with(&url, |config| {
            config.schema = "numbers".to_owned();
            config.password = Some("p@ss/hunter2".into());
        })
    };
    assert_fails(open().await, ErrorKind::Config, "sql/postgres-1.sql");
    server.sql("GRANT USAGE ON SCHEMA numbers TO app");
    assert_fails(open().await, ErrorKind::Config, "sql/postgres-1.sql");
    server.sql(&format!("SET search_path = numbers; {}", PostgresStore::SCHEMA_SQL));
    assert_fails(open().await, ErrorKind::Config, "the role needs");

    server.sql("GRANT SELECT ON numbers.sequence_schema TO app");
    server.sql("GRANT SELECT, INSERT, UPDATE ON numbers.sequence_records TO app");
    let sequence = open().await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
    assert_eq!(severity(&sequence, "permissions").await, Severity::Ok);

    server.sql("REVOKE UPDATE ON numbers.sequence_records FROM app");
    assert_fails(sequence.next_value("orders").await, ErrorKind::Config, "the role needs");
    assert_eq!(severity(&sequence, "permissions").await, Severity::Warning);
}

#[tokio::test]
async fn wrong_settings_are_named_and_secrets_are_not() {
    let server = Postgres::start();
    server.sql("CREATE ROLE app LOGIN SUPERUSER PASSWORD 'hunter2'");
    server.sql("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0");
    let (port, nowhere) = (server.port(), Port::reserve());
    for (url, kind, cause) in [
        (format!("app:hunter22@127.0.0.1:{port}/postgres"), ErrorKind::Config, "authentication failed"),
        (format!("app@127.0.0.1:{port}/postgres"), ErrorKind::Config, "password"),
        (format!("app:hunter2@127.0.0.1:{port}/shop"), ErrorKind::Config, "does not exist"),
        (format!("app:hunter2@127.0.0.1:{port}/latin"), ErrorKind::Config, "LATIN1"),
        (format!("app:hunter2@127.0.0.1:{}/postgres", nowhere.number()), ErrorKind::Unavailable, "refused"),
    ] {
        let result = open(&format!("postgres://{url}"), &patient()).await;
        assert!(!format!("{result:?}").contains("hunter2"), "{result:?}");
        assert_fails(result, kind, cause);
    }
    let config = PostgresConfig::new(format!("postgres://app:hunter2@127.0.0.1:{port}/postgres"));
    let shown = format!("{config:?} {:?}", PostgresStore::open(config.clone(), &patient()).await.unwrap());
    assert!(!shown.contains("hunter2"), "{shown}");

    assert_fails(open_with(&server.url(), |config| config.pool_size = 0).await, ErrorKind::Config, "pool_size");
    for schema in [String::new(), "s".repeat(64), "a\0b".to_owned(), "pg_temp".to_owned()] {
        let result = open_with(&server.url(), |config| config.schema = schema).await;
        assert_fails(result, ErrorKind::Config, "postgres.schema");
    }
}

#[tokio::test]
async fn schemas_are_text_and_versioned() {
    let server = Postgres::start();
    let socket = format!("postgres://postgres@/postgres?host={}&port={}", server.dir().display(), server.port());
    for schema in ["public", "Public", "a\"; DROP SCHEMA public; -- {durable}, $1 '编号"] {
        let sequence = open_with(&socket, |config| config.schema = schema.to_owned()).await.unwrap();
        assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
        assert_eq!(severity(&sequence, "crash").await, Severity::Ok);
    }
    server.sql("INSERT INTO sequence_schema VALUES (2)");
    assert_fails(open(&server.url(), &patient()).await, ErrorKind::Config, "version 2");

    server.sql("DELETE FROM sequence_schema WHERE version = 2; DROP TABLE sequence_records");
    assert_fails(open(&server.url(), &patient()).await, ErrorKind::DataLost, "dropped");
}

#[tokio::test]
async fn a_prefix_that_no_name_can_have_lists_nothing_and_shutdown_disconnects() {
    let server = Postgres::start();
    let sequence = open(&server.url(), &patient()).await.unwrap();
    sequence.next_value("orders").await.unwrap();
    let mut query = Query::default();
    query.prefix = "orders\0".to_owned();
    let store = PostgresStore::open(PostgresConfig::new(server.url()), &patient()).await.unwrap();
    assert!(sequence_core::Store::scan(&store, &query).await.unwrap().entries.is_empty());
    drop(store);

    sequence.shutdown().await.unwrap();
    let ours = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'sequence'";
    tokio::task::spawn_blocking(move || wait_until("disconnection", || server.sql(ours) == "0")).await.unwrap();
}

#[tokio::test]
async fn doctor_sees_what_a_crash_would_lose() {
    let mut server = Postgres::start();
    let sequence = open(&server.url(), &patient()).await.unwrap();
    assert!(sequence.doctor().await.unwrap().iter().all(|finding| finding.severity < Severity::Danger));
    server.sql("ALTER TABLE sequence_records SET UNLOGGED");
    assert_eq!(severity(&sequence, "crash").await, Severity::Danger);
    server.sql("ALTER TABLE sequence_records SET LOGGED");
    assert_eq!(severity(&sequence, "crash").await, Severity::Ok);
    server.sql("ALTER SYSTEM SET fsync = off");
    server.restart();
    assert_eq!(severity(&sequence, "crash").await, Severity::Danger);
}

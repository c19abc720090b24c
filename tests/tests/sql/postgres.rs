//! Setting up, and drawing from a healthy server.

use sequence_core::report::{Query, Severity};
use sequence_core::{Context, ErrorKind, Open, Result, Sequence};
use sequence_sql::{PostgresConfig, PostgresStore};
use sequence_tests::{Port, Postgres, Proxy, wait_until};

use crate::servers::{Server, shared_tests};
use crate::{assert_fails, clients, finding, patient, severity};

impl Server for Postgres {
    type Store = PostgresStore;
    type Transaction = tokio_postgres::Client;
    const NAME: &str = "postgres";
    const COUNT_CONNECTIONS: &str = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'sequence'";
    const COUNT_LOCK_WAITS: &str = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'";
    const COUNT_BUSY: &str = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    const COUNT_TABLES: &str = "SELECT count(*) FROM pg_tables WHERE tablename LIKE 'sequence%'";

    fn start() -> Self {
        Postgres::start()
    }

    fn port(&self) -> u16 {
        self.port()
    }

    fn url_for(hosts: &str) -> String {
        format!("postgres://postgres@{hosts}/postgres")
    }

    fn config(url: String) -> PostgresConfig {
        PostgresConfig::new(url)
    }

    fn with_pool_size(mut config: PostgresConfig, size: usize) -> PostgresConfig {
        config.pool_size = size;
        config
    }

    fn sql(&self, sql: &str) -> String {
        self.sql(sql)
    }

    fn restart(&mut self) {
        self.restart();
    }

    async fn begin(&self, sql: &str) -> Self::Transaction {
        let (client, connection) = tokio_postgres::connect(&self.url(), tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(&format!("BEGIN; {sql}")).await.unwrap();
        client
    }
}

shared_tests!(Postgres);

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

#[test]
fn processes_that_start_at_once_get_each_number_once_without_a_deadlock() {
    let server = Postgres::start();
    clients::crowd_gets_each_number_once(&settings(&server));
    assert!(!server.log().contains("deadlock"), "{}", server.log());
}

#[test]
fn a_serializable_default_changes_nothing() {
    let server = Postgres::with(&["default_transaction_isolation = serializable"]);
    clients::crowd_gets_each_number_once(&settings(&server));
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
    assert_eq!(severity(&sequence, "failover").await, Severity::Ok);

    let proxy = Proxy::start(server.port());
    let version = server.sql("SHOW server_version");
    proxy.replace_in_replies(&version, &format!("99{}", &version[2..]));
    let untested = open(&Postgres::url_via(proxy.port()), &patient()).await.unwrap();
    assert!(finding(&untested, "crash").await.unknown && finding(&untested, "failover").await.unknown);
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", server.port(), proxy.port());
    let with_a_stranger = open(&Postgres::url_for(&hosts), &patient()).await.unwrap();
    assert!(finding(&with_a_stranger, "failover").await.unknown);

    server.sql("ALTER TABLE sequence_records SET UNLOGGED");
    assert_eq!(severity(&sequence, "crash").await, Severity::Danger);
    server.sql("ALTER TABLE sequence_records SET LOGGED");
    assert_eq!(severity(&sequence, "crash").await, Severity::Ok);
    server.sql("ALTER SYSTEM SET fsync = off");
    server.restart();
    assert_eq!(severity(&sequence, "crash").await, Severity::Danger);
}

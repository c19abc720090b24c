//! Setting up, and drawing from a healthy server, however it is configured.

use futures_util::future::try_join_all;
use mysql_async::prelude::Queryable;
use sequence_config::Loader;
use sequence_core::report::{Query, Severity};
use sequence_core::testing::Suite;
use sequence_core::{Context, ErrorKind, Open, Result, Sequence};
use sequence_sql::{MysqlConfig, MysqlStore};
use sequence_tests::{Events, Mysql, Port};

use crate::servers::{Server, shared_tests};
use crate::{assert_fails, clients, patient, severity};

impl Server for Mysql {
    type Store = MysqlStore;
    type Transaction = mysql_async::Conn;
    const NAME: &str = "mysql";
    const COUNT_CONNECTIONS: &str = "SELECT count(*) FROM information_schema.processlist WHERE user = 'admin'";
    const COUNT_LOCK_WAITS: &str =
        "SELECT count(*) FROM information_schema.processlist WHERE user = 'admin' AND command = 'Query'";
    const COUNT_BUSY: &str = Self::COUNT_LOCK_WAITS;
    const COUNT_TABLES: &str = "SELECT count(*) FROM information_schema.tables WHERE table_schema = 'shop'";

    fn start() -> Self {
        Mysql::start()
    }

    fn port(&self) -> u16 {
        self.port()
    }

    fn url_for(hosts: &str) -> String {
        format!("mysql://admin:secret@{hosts}/shop")
    }

    fn config(url: String) -> MysqlConfig {
        MysqlConfig::new(url)
    }

    fn with_pool_size(mut config: MysqlConfig, size: usize) -> MysqlConfig {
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
        let mut connection = self.connect().await;
        // A stricter level would lock the neighbouring row too.
        let begin = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN";
        connection.query_drop(format!("{begin}; {sql}")).await.unwrap();
        connection
    }
}

shared_tests!(Mysql);

pub async fn open(url: &str, context: &Context) -> Result<Sequence> {
    crate::open::<MysqlStore>(MysqlConfig::new(url), context).await
}

#[tokio::test]
async fn the_servers_defaults_change_nothing() {
    let server =
        Mysql::with(&["--log-bin=binlog", "--character-set-server=latin1", "--collation-server=latin1_swedish_ci"]);
    let strangest = if Mysql::is_mariadb() { "ORACLE,EMPTY_STRING_IS_NULL" } else { "ANSI" };
    for (sql_mode, isolation, binlog_format) in [
        ("", "READ UNCOMMITTED", "ROW"),
        ("NO_BACKSLASH_ESCAPES,ANSI_QUOTES,PAD_CHAR_TO_FULL_LENGTH", "READ COMMITTED", "STATEMENT"),
        ("TRADITIONAL,HIGH_NOT_PRECEDENCE,ONLY_FULL_GROUP_BY", "REPEATABLE READ", "MIXED"),
        (strangest, "SERIALIZABLE", "ROW"),
    ] {
        server.sql(&format!(
            "DROP TABLE IF EXISTS sequence_records, sequence_schema; SET GLOBAL TRANSACTION ISOLATION LEVEL {isolation};
             SET GLOBAL sql_mode = '{sql_mode}', autocommit = 0, binlog_format = '{binlog_format}',
                 completion_type = 'CHAIN', sql_select_limit = 1, sql_safe_updates = 1"
        ));
        clients::crowd_gets_each_number_once(&server.settings());
        if sql_mode == strangest {
            let open = async |context: Context| MysqlStore::open(MysqlConfig::new(server.url()), &context).await;
            Suite::new().check_store(open).await.unwrap();
        }
    }

    let longest = "é".repeat(256);
    let sequence = open(&server.url(), &patient().with_namespace(&longest).unwrap()).await.unwrap();
    let names = ["Order", "order", "ordér", "order ", &longest, &format!("{}è", &longest[2..])];
    for value in 0..2 {
        assert_eq!(try_join_all(names.map(|name| sequence.next_value(name))).await.unwrap(), [value; 6]);
    }
    for name in names {
        assert_eq!(sequence.next_value(name).await.unwrap(), 2, "{name}");
    }
}

#[tokio::test]
async fn wrong_settings_are_named_and_a_pasted_url_works() {
    let server = Mysql::start();
    server.sql("CREATE USER app IDENTIFIED BY 'hunter2'; GRANT ALL ON shop.* TO app; GRANT ALL ON absent.* TO app");
    let (port, nowhere) = (server.port(), Port::reserve());
    for (url, kind, cause) in [
        (format!("app:hunter22@127.0.0.1:{port}/shop"), ErrorKind::Config, "Access denied"),
        (format!("app:hunter2@127.0.0.1:{port}/absent"), ErrorKind::Config, "create the database"),
        (format!("app:hunter2@127.0.0.1:{port}/shop?sslMode=REQUIRED"), ErrorKind::Config, "does not support TLS"),
        (format!("app:hunter2@127.0.0.1:{}/shop", nowhere.number()), ErrorKind::Unavailable, "refused"),
    ] {
        let result = open(&format!("mysql://{url}"), &patient()).await;
        assert!(!format!("{result:?}").contains("hunter2"), "{result:?}");
        assert_fails(result, kind, cause);
    }

    let pasted = format!(
        "jdbc:mysql://127.0.0.1:{port}/shop?useUnicode=true&characterEncoding=utf8&serverTimezone=Asia/Shanghai\
         &useSSL=false&allowPublicKeyRetrieval=true"
    );
    let loader = Loader::new().set("sequence.impl", "mysql").set("sequence.mysql.url", pasted);
    let loader = loader.set("sequence.mysql.username", "app").set("sequence.mysql.password", "hunter2");
    assert_eq!(loader.open().await.unwrap().next_value("orders").await.unwrap(), 0);

    let config = MysqlConfig::new(format!("mariadb://root@localhost/shop?socket={}", server.socket().display()));
    let sequence = crate::open::<MysqlStore>(config, &patient()).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 1);
    if Mysql::is_mariadb() {
        server.sql("INSTALL SONAME 'auth_ed25519'; ALTER USER app IDENTIFIED VIA ed25519 USING PASSWORD('hunter2')");
        assert_eq!(loader.open().await.unwrap().next_value("orders").await.unwrap(), 2);
    } else {
        assert_eq!(server.sql("SELECT plugin FROM mysql.user WHERE user = 'app'"), "caching_sha2_password");
    }
}

#[tokio::test]
async fn a_restricted_user_works_with_the_shipped_sql_and_wrong_tables_are_refused() {
    let server = Mysql::start();
    server.sql("CREATE USER app IDENTIFIED BY 'secret'; CREATE TABLE other (n INT); GRANT SELECT ON other TO app");
    let url = server.url().replace("admin", "app");
    assert_fails(open(&url, &patient()).await, ErrorKind::Config, "sql/mysql-1.sql");
    server.sql(MysqlStore::SCHEMA_SQL);
    server.sql("GRANT SELECT ON sequence_schema TO app; GRANT SELECT, INSERT, UPDATE ON sequence_records TO app");
    let sequence = open(&url, &patient()).await.unwrap();
    let draw_two = || try_join_all(["a", "b"].map(|name| sequence.next_value(name)));
    assert_eq!(draw_two().await.unwrap(), [0, 0]);
    assert_eq!(severity(&sequence, "permissions").await, Severity::Ok);
    server.sql("REVOKE UPDATE ON sequence_records FROM app");
    assert_fails(draw_two().await, ErrorKind::Config, "the user needs");
    assert_eq!(severity(&sequence, "permissions").await, Severity::Warning);

    let sequence = open(&server.url(), &patient()).await.unwrap();
    let reopen = async |change: &str| {
        server.sql(change);
        open(&server.url(), &patient()).await
    };
    let with_id = reopen("ALTER TABLE sequence_records ADD id BIGINT AUTO_INCREMENT UNIQUE").await;
    assert_fails(with_id, ErrorKind::Config, "AUTO_INCREMENT column \"id\"");
    server.sql("ALTER TABLE sequence_records DROP id");
    assert_fails(
        reopen("ALTER TABLE sequence_records MODIFY name VARCHAR(99) NOT NULL").await,
        ErrorKind::Config,
        "name varbinary",
    );
    let narrow = "MODIFY name VARBINARY(99) NOT NULL, MODIFY namespace VARBINARY(99) NOT NULL";
    assert_fails(
        reopen(&format!("ALTER TABLE sequence_records {narrow}, ENGINE = MyISAM")).await,
        ErrorKind::Config,
        "MyISAM",
    );
    assert_eq!(severity(&sequence, "crash").await, Severity::Danger);
    assert_fails(reopen("DROP TABLE sequence_records").await, ErrorKind::DataLost, "dropped");
    assert_fails(reopen("INSERT INTO sequence_schema VALUES (2)").await, ErrorKind::Config, "version 2");
}

#[tokio::test]
async fn doctor_and_the_log_say_what_a_power_cut_would_lose() {
    let server = Mysql::with(&["--log-bin=binlog", "--sync-binlog=1"]);
    let events = Events::capture();
    let sequence = open(&server.url(), &patient()).await.unwrap();
    assert!(sequence.doctor().await.unwrap().iter().all(|finding| finding.severity < Severity::Danger));
    assert_eq!(events.warnings(), [""; 0]);
    assert_eq!([severity(&sequence, "crash").await, severity(&sequence, "failover").await], [Severity::Ok; 2]);

    server.sql("SET GLOBAL binlog_format = 'STATEMENT'");
    let logged = server.sql("SHOW BINARY LOGS");
    open(&server.url(), &patient()).await.unwrap().doctor().await.unwrap();
    assert_eq!(server.sql("SHOW BINARY LOGS"), logged, "starting and examining should write nothing");
    if !Mysql::is_mariadb() {
        server.sql("ALTER INSTANCE DISABLE INNODB REDO_LOG");
        assert_eq!(severity(&sequence, "crash").await, Severity::Danger);
        server.sql("ALTER INSTANCE ENABLE INNODB REDO_LOG");
    }

    server.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 2, sync_binlog = 0");
    assert_eq!([severity(&sequence, "crash").await, severity(&sequence, "binlog").await], [Severity::Danger; 2]);
    open(&server.url(), &patient()).await.unwrap();
    let warnings = events.warnings().concat();
    assert!(
        warnings.contains("innodb_flush_log_at_trx_commit is 2") && warnings.contains("sync_binlog is 0"),
        "{warnings}"
    );
}

#[tokio::test]
async fn snowflake_leases_live_there() {
    let server = Mysql::start();
    let loader = Loader::new().set("sequence.impl", "snowflake").set("sequence.snowflake.store", "mysql");
    let loader = loader.set("sequence.mysql.url", server.url()).set("sequence.snowflake.worker_id", "auto");
    let nodes = try_join_all((0..4).map(|_| loader.open())).await.unwrap();
    let mut ids = try_join_all(nodes.iter().map(|node| node.next_values("any", 500))).await.unwrap().concat();
    ids.sort_unstable();
    assert!(ids.is_sorted_by(|a, b| a < b));

    let live =
        async || nodes[0].status(&Query::default()).await.unwrap().leases.iter().filter(|lease| lease.live).count();
    assert_eq!(live().await, 4);
    nodes[3].shutdown().await.unwrap();
    assert_eq!(live().await, 3);
}

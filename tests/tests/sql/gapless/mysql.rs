//! What only MySQL and MariaDB have: transactions that end unasked, their own isolation, and two ways to count rows.

use futures_util::future::join_all;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Opts, OptsBuilder, TxOpts};
use sequence_core::ErrorKind;
use sequence_sql::Gapless;
use sequence_sql::gapless::{Dialect, Executed, Transaction, Value};
use sequence_tests::Mysql;
use sqlx08::{MySql, MySqlPool};

use super::drivers::Driver;
use super::site::{Site, assert_refused, daily};

/// A driver that tells no insert id, as diesel and sea-orm's adapters don't. Before each of its statements but the
/// first `calm` ones, another caller draws.
struct Overtaken {
    ended: sqlx08::Transaction<'static, MySql>,
    calm: usize,
    pool: MySqlPool,
    invoices: Gapless,
    theirs: Vec<String>,
}

impl Overtaken {
    async fn new(site: &Site, invoices: &Gapless, calm: usize) -> Self {
        let pool = MySqlPool::connect(&site.url).await.unwrap();
        let mut ended = pool.begin().await.unwrap();
        sqlx08::query("DROP TABLE IF EXISTS drafts").execute(&mut *ended).await.unwrap();
        Self { ended, calm, pool, invoices: invoices.clone(), theirs: Vec::new() }
    }

    async fn let_another_draw(&mut self) {
        if let Some(calm) = self.calm.checked_sub(1) {
            self.calm = calm;
            return;
        }
        let mut tx = self.pool.begin().await.unwrap();
        self.theirs.push(self.invoices.generate(&mut tx, "").await.unwrap());
        tx.commit().await.unwrap();
    }
}

impl Transaction for Overtaken {
    type Error = sqlx08::Error;

    fn dialect(&self) -> Dialect {
        Dialect::Mysql
    }

    async fn query_answers(&mut self, sql: &str, values: &[Value<'_>]) -> sqlx08::Result<Vec<String>> {
        self.let_another_draw().await;
        self.ended.query_answers(sql, values).await
    }

    async fn execute_statement(&mut self, sql: &str, values: &[Value<'_>]) -> sqlx08::Result<Executed> {
        self.let_another_draw().await;
        let statement = values.iter().fold(sqlx08::query(sql), |statement, value| match *value {
            Value::Integer(integer) => statement.bind(integer),
            Value::Text(text) => statement.bind(text),
        });
        Ok(Executed::rows(statement.execute(&mut *self.ended).await?.rows_affected()))
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_transaction_that_has_ended_repeats_no_number() {
    let site = Site::new(Driver::Sqlx08Mysql);
    site.init().await;
    let invoices = site.gapless("invoice", &daily());

    // It finds no counter, so it opens the period, under locks that don't hold.
    let mut opening = Overtaken::new(&site, &invoices, 2).await;
    assert_refused(invoices.generate(&mut opening, "").await, ErrorKind::Unexpected, "the transaction has ended");
    let last = opening.theirs.len();

    let mut advancing = Overtaken::new(&site, &invoices, 0).await;
    assert_eq!(invoices.generate(&mut advancing, "").await.unwrap(), format!("20400315-{}", last + 2));
    assert_eq!(advancing.theirs, [1, 3].map(|later| format!("20400315-{}", last + later)));
}

/// A driver that prepares its statements, and can ask for rows found or rows changed.
struct Prepared<'a>(mysql_async::Transaction<'a>);

fn params(values: &[Value<'_>]) -> Vec<mysql_async::Value> {
    let param = |value: &Value<'_>| match *value {
        Value::Integer(integer) => integer.into(),
        Value::Text(text) => text.into(),
    };
    values.iter().map(param).collect()
}

impl Transaction for Prepared<'_> {
    type Error = mysql_async::Error;

    fn dialect(&self) -> Dialect {
        Dialect::Mysql
    }

    async fn query_answers(&mut self, sql: &str, values: &[Value<'_>]) -> mysql_async::Result<Vec<String>> {
        self.0.exec(sql, params(values)).await
    }

    async fn execute_statement(&mut self, sql: &str, values: &[Value<'_>]) -> mysql_async::Result<Executed> {
        self.0.exec_drop(sql, params(values)).await?;
        Ok(Executed::rows(self.0.affected_rows()))
    }
}

async fn connect(site: &Site, counts_found_rows: bool) -> Conn {
    let options = OptsBuilder::from_opts(Opts::from_url(&site.url).unwrap()).prefer_socket(false);
    Conn::new(options.client_found_rows(counts_found_rows)).await.unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_new_handle_for_each_request_queues_at_every_isolation() {
    let site = Site::new(Driver::Sqlx08Mysql);
    site.init().await;
    site.sql("CREATE TABLE orders (id int)");
    let snapshots: &[&str] = if Mysql::is_mariadb() { &["ON", "OFF"] } else { &["OFF"] };
    let levels = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"];
    for (level, snapshot) in levels.into_iter().flat_map(|level| snapshots.iter().map(move |on| (level, on))) {
        // So the callers race to open a period too. The first of them also race to start the module.
        site.clock.step(86_400_000);
        let caller = async |_| {
            let (mut connection, mut numbers) = (connect(&site, true).await, Vec::<i64>::new());
            connection.query_drop(format!("SET SESSION TRANSACTION ISOLATION LEVEL {level}")).await.unwrap();
            connection.query_drop(format!("/*M! SET innodb_snapshot_isolation = {snapshot} */")).await.unwrap();
            for _ in 0..5 {
                let mut tx = Prepared(connection.start_transaction(TxOpts::new()).await.unwrap());
                // The caller's own read takes the snapshot.
                tx.0.query_drop("SELECT * FROM orders").await.unwrap();
                let drawn = site.gapless("invoice", &daily()).generate(&mut tx, "").await;
                let serial = drawn.unwrap_or_else(|error| panic!("{level}, {snapshot}: {error}"));
                numbers.push(serial.split_once('-').unwrap().1.parse().unwrap());
                let setting = tx.0.query_first("SELECT 0 /*M! + @@innodb_snapshot_isolation */").await;
                assert_eq!(setting.unwrap(), Some(*snapshot == "ON"));
                tx.0.commit().await.unwrap();
            }
            numbers
        };
        let mut numbers = join_all((0..8).map(caller)).await.concat();
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(1..=40), "{level}, {snapshot}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn max_holds_whether_found_or_changed_rows_are_counted() {
    let site = Site::new(Driver::Sqlx08Mysql);
    site.init().await;
    for counts_found_rows in [true, false] {
        let mut connection = connect(&site, counts_found_rows).await;
        let invoices = site.gapless(&format!("invoice {counts_found_rows}"), &daily().max(2));
        for wanted in [Some("20400315-1"), Some("20400315-2"), None, None] {
            let mut tx = Prepared(connection.start_transaction(TxOpts::new()).await.unwrap());
            let drawn = invoices.generate(&mut tx, "").await;
            match wanted {
                Some(serial) => assert_eq!(drawn.unwrap(), serial),
                None => assert_refused(drawn, ErrorKind::Exhausted, ""),
            }
            tx.0.commit().await.unwrap();
        }
    }
}

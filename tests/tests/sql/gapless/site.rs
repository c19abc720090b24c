//! An empty database for one test. The tests share a server of each kind, which ends with the process.

use std::fmt::Debug;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use sequence_core::report::Query;
use sequence_core::testing::ManualClock;
use sequence_core::{Context, ErrorKind, Registry, Reset, Rules, Settings};
use sequence_sql::{Gapless, gapless};
use sequence_tests::{Mysql, Postgres, eventually};
use tempfile::TempDir;

use super::drivers::{Begin, Drawn, Driver};

static POSTGRES: LazyLock<Postgres> = LazyLock::new(|| Postgres::with(&["max_connections = 300", "fsync = off"]));
static MYSQL: LazyLock<Mysql> =
    LazyLock::new(|| Mysql::with(&["--max-connections=300", "--innodb-flush-log-at-trx-commit=2"]));

pub struct Site {
    pub driver: Driver,
    /// For SQLite, the path.
    pub url: String,
    /// It starts at noon on 15 March 2040, after the store's first use.
    pub clock: ManualClock,
    database: String,
    _folder: TempDir,
}

impl Site {
    pub fn new(driver: Driver) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let database = format!("gapless{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let (create, folder) = (format!("CREATE DATABASE {database}"), tempfile::tempdir().unwrap());
        let within = |url: String| format!("{}/{database}", url.rsplit_once('/').unwrap().0);
        let url = match driver.store() {
            "postgres" => (POSTGRES.sql(&create), within(POSTGRES.url())).1,
            "mysql" => (MYSQL.sql(&format!("{create}; GRANT ALL ON {database}.* TO admin")), within(MYSQL.url())).1,
            _ => folder.path().join("shop.db").display().to_string(),
        };
        Self { driver, url, clock: ManualClock::new("2040-03-15T12:00Z".parse().unwrap()), database, _folder: folder }
    }

    pub fn settings(&self) -> Settings {
        let store = self.driver.store();
        let place = format!("sequence.{store}.{}", if store == "sqlite" { "path" } else { "url" });
        let settings = Settings::new().set("sequence.impl", store).set(&place, &self.url);
        settings
            .set("sequence.timeout", "60s")
            .set("sequence.time_zone", "UTC")
            .set("sequence.scramble_key", "07".repeat(16))
    }

    pub fn context(&self) -> Context {
        Context::from_settings(self.settings(), Registry::linked().unwrap()).unwrap().with_clock(self.clock.clock())
    }

    /// Creates the tables, and answers the store's id.
    pub async fn init(&self) -> i64 {
        // A SQLite store dates its first use by the process's clock.
        self.context().with_clock(sequence_core::Clock::system()).init().await.unwrap()
    }

    pub fn gapless(&self, module: &str, rules: &Rules) -> Gapless {
        Gapless::with_rules(&self.context(), module, rules).unwrap()
    }

    pub fn connect(&self) -> Box<dyn Begin> {
        self.driver.connect(&self.url)
    }

    /// One serial, in a transaction that commits even after a refusal.
    pub async fn commit_one(&self, from: &Gapless) -> Drawn<String> {
        self.commit(from, None, 1).await.map(String::from_iter)
    }

    pub async fn commit(&self, from: &Gapless, date: Option<&str>, count: usize) -> Drawn<Vec<String>> {
        let mut pool = self.connect();
        let mut tx = pool.begin().await;
        let drawn = tx.draw(from, "", date.map(|date| date.parse().unwrap()), count).await;
        tx.commit().await;
        drawn
    }

    /// Runs a statement, and answers its one value, if it has one.
    pub fn sql(&self, sql: &str) -> String {
        match self.driver.store() {
            "postgres" => POSTGRES.sql_at(&self.url, sql),
            "mysql" => MYSQL.sql_in(&self.database, sql),
            _ => {
                let connection = rusqlite::Connection::open(&self.url).unwrap();
                if !sql.starts_with("SELECT") {
                    return connection.execute_batch(sql).map(|()| String::new()).unwrap();
                }
                connection.query_row(&format!("SELECT CAST(({sql}) AS text)"), [], |row| row.get(0)).unwrap()
            }
        }
    }

    pub fn records(&self) -> String {
        self.sql("SELECT count(*) FROM sequence_records WHERE kind <> 'probe'")
    }

    /// What `status` shows, as `name period last`.
    pub async fn counters(&self) -> Vec<String> {
        let status = self.context().open().await.unwrap().status(&Query::default()).await.unwrap();
        status.counters.iter().map(|counter| format!("{} {} {}", counter.name, counter.period, counter.last)).collect()
    }

    /// Waits until that many statements wait for a lock.
    pub async fn until_waiting(&self, count: usize) {
        let sql = match self.driver.store() {
            "postgres" => {
                "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
            }
            // InnoDB's own list is not refreshed while it is polled. A write that has lasted a second is waiting.
            _ => {
                "SELECT count(*) FROM information_schema.processlist \
                  WHERE db = DATABASE() AND info REGEXP '(^|FOR [*]/ )(INSERT|UPDATE)' AND time >= 1"
            }
        };
        eventually("callers to wait", async || (self.sql(sql) == count.to_string()).then_some(())).await;
    }
}

/// Prints as `20400315-1`.
pub fn daily() -> Rules {
    Rules::new().format("{date:%Y%m%d}-{seq}").reset(Reset::Daily)
}

#[track_caller]
pub fn assert_refused<T: Debug, E: Debug>(drawn: Result<T, gapless::Error<E>>, kind: ErrorKind, cause: &str) {
    match drawn {
        Err(gapless::Error::Sequence(refusal)) => crate::assert_fails::<()>(Err(refusal), kind, cause),
        other => panic!("wanted {kind:?} with {cause:?}, got {other:?}"),
    }
}

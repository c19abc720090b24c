//! The four places where leases can live, and how each one fails.

use std::path::PathBuf;

use sequence_config::Loader;
use sequence_tests::{Postgres, Redis};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setup {
    Redis,
    RedisWithLedger,
    Sqlite,
    Postgres,
}

pub struct Site {
    pub dir: TempDir,
    pub redis: Option<Redis>,
    postgres: Option<Postgres>,
    /// Holds SQLite's write lock during an outage.
    lock: Option<rusqlite::Connection>,
    setup: Setup,
    pub settings: Vec<(&'static str, String)>,
}

impl Site {
    pub fn start(setup: Setup) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let redis = matches!(setup, Setup::Redis | Setup::RedisWithLedger).then(Redis::start);
        let postgres = (setup == Setup::Postgres).then(Postgres::start);
        let mut site = Self { dir, redis, postgres, lock: None, setup, settings: Vec::new() };
        let store = match setup {
            Setup::Redis | Setup::RedisWithLedger => "redis",
            Setup::Sqlite => "sqlite",
            Setup::Postgres => "postgres",
        };
        site.set("sequence.impl", "snowflake").set("sequence.snowflake.store", store);
        site.set("sequence.snowflake.lease", "1s").set("sequence.snowflake.datacenter_id", 0);
        let file = site.sqlite_file();
        site.set("sequence.sqlite.path", file.display());
        if let Some(url) = site.redis.as_ref().map(Redis::url) {
            site.set("sequence.redis.url", url);
        }
        if let Some(url) = site.postgres.as_ref().map(Postgres::url) {
            site.set("sequence.postgres.url", url).set("sequence.postgres.pool_size", 2);
        }
        if setup == Setup::RedisWithLedger {
            site.set("sequence.redis.ledger", "sqlite");
        }
        site
    }

    pub fn set(&mut self, key: &'static str, value: impl ToString) -> &mut Self {
        self.settings.push((key, value.to_string()));
        self
    }

    pub fn loader(&self) -> Loader {
        self.settings.iter().fold(Loader::new(), |loader, (key, value)| loader.set(key, value))
    }

    fn sqlite_file(&self) -> PathBuf {
        self.dir.path().join("leases.db")
    }

    /// Kills the server, or locks the file.
    pub fn go_down(&mut self) {
        self.redis.iter_mut().for_each(Redis::kill);
        self.postgres.iter_mut().for_each(Postgres::kill);
        if self.setup == Setup::Sqlite {
            self.lock = self.lock_sqlite();
        }
    }

    /// Takes the write lock of the SQLite file, if one is in use.
    pub fn lock_sqlite(&self) -> Option<rusqlite::Connection> {
        matches!(self.setup, Setup::Sqlite | Setup::RedisWithLedger).then(|| {
            let connection = rusqlite::Connection::open(self.sqlite_file()).unwrap();
            sequence_tests::wait_until("the write lock", || connection.execute_batch("BEGIN IMMEDIATE").is_ok());
            connection
        })
    }

    /// Redis comes back empty.
    pub fn come_back(&mut self) {
        self.redis.iter_mut().for_each(Redis::restart);
        self.postgres.iter_mut().for_each(Postgres::restart);
        self.lock = None;
    }
}

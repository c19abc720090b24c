//! The stores of one history, and their clock.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use sequence_config::Loader;
use sequence_core::testing::ManualClock;
use sequence_core::{Date, Timestamp};
use sequence_tests::Redis;
use tempfile::TempDir;

pub const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// A SQLite file, or a database of the Redis server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    Sqlite(u8),
    Redis(u8),
    /// It begins with a ledger.
    Ledgered(u8),
}

impl Site {
    pub const ALL: [Site; 5] = [Site::Sqlite(0), Site::Sqlite(1), Site::Redis(0), Site::Redis(1), Site::Ledgered(2)];
}

/// What a site's settings say.
#[derive(Clone, Copy)]
pub struct Place {
    pub namespace: u32,
    pub has_ledger: bool,
    /// Which file is the ledger, or was last.
    pub ledger: u32,
}

pub struct Backup(rusqlite::Connection);

impl Backup {
    pub fn restore(self) {
        self.0
            .execute_batch("DELETE FROM sequence_records; INSERT INTO sequence_records SELECT * FROM backup")
            .unwrap();
    }
}

pub struct Sites<'a> {
    redis: &'a Redis,
    folder: TempDir,
    /// Part of each namespace, since a request of the history before may still be on its way.
    number: u64,
    places: HashMap<Site, Place>,
    pub clock: ManualClock,
    /// In seconds of Unix time.
    now: i64,
}

impl<'a> Sites<'a> {
    /// All are empty.
    pub fn new(redis: &'a Redis) -> Self {
        let start: Timestamp = "2027-03-01T12:00Z".parse().unwrap();
        redis.run(&["FLUSHALL"]);
        redis.set_clock(start.as_second());
        assert_eq!(redis.query::<(i64, i64)>(&["TIME"]).0, start.as_second(), "Redis does not follow the test's clock");
        // In memory, since no history cuts the power.
        let folder = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        Self { redis, folder, number, places: HashMap::new(), clock: ManualClock::new(start), now: start.as_second() }
    }

    pub fn pass(&mut self, seconds: i64) {
        self.now += seconds;
        self.clock.step(seconds * 1000);
        self.redis.set_clock(self.now);
    }

    /// In UTC.
    pub fn day(&self, from_today: i64) -> Date {
        Timestamp::from_second(self.now + from_today * DAY).unwrap().in_tz("UTC").unwrap().date()
    }

    pub fn place(&mut self, site: Site) -> &mut Place {
        let has_ledger = matches!(site, Site::Ledgered(_));
        self.places.entry(site).or_insert(Place { namespace: 0, has_ledger, ledger: 0 })
    }

    pub fn loader(&mut self, site: Site) -> Loader {
        let Place { namespace, has_ledger, .. } = *self.place(site);
        let loader = Loader::new()
            .set("sequence.time_zone", "UTC")
            .set("sequence.timeout", "60s")
            .set("sequence.namespace", format!("{}-{namespace}", self.number))
            .set("sequence.sqlite.path", self.file(site).display());
        match site {
            Site::Sqlite(_) => loader.set("sequence.impl", "sqlite"),
            Site::Redis(database) | Site::Ledgered(database) => loader
                .set("sequence.redis.url", format!("redis://{}/{database}", self.redis.address()))
                .set("sequence.redis.ledger", if has_ledger { "sqlite" } else { "none" }),
        }
    }

    fn file(&mut self, site: Site) -> PathBuf {
        let ledger = self.place(site).ledger;
        self.folder.path().join(format!("{site:?}-{ledger}.db"))
    }

    /// `None` for Redis alone, and before the first use.
    pub fn back_up(&mut self, site: Site) -> Option<Backup> {
        let has_a_file = matches!(site, Site::Sqlite(_)) || self.place(site).has_ledger;
        let file = rusqlite::Connection::open(Some(self.file(site)).filter(|it| has_a_file && it.exists())?).unwrap();
        file.execute_batch("CREATE TEMP TABLE backup AS SELECT * FROM sequence_records").unwrap();
        Some(Backup(file))
    }

    /// After a call that has hurried the clock.
    pub fn catch_up(&mut self) {
        self.now = self.clock.clock().now_millis() / 1000;
        self.redis.set_clock(self.now);
    }

    /// `None` if the site is no Redis.
    fn database(&self, site: Site) -> Option<redis::Connection> {
        let (Site::Redis(database) | Site::Ledgered(database)) = site else { return None };
        let mut connection = self.redis.connect().unwrap();
        redis::cmd("SELECT").arg(database).exec(&mut connection).unwrap();
        Some(connection)
    }

    pub fn flush(&self, site: Site) {
        self.database(site).iter_mut().for_each(|database| redis::cmd("FLUSHDB").exec(database).unwrap());
    }

    /// Counts as the Java starter does, and answers the last number.
    pub fn java_draws(&self, site: Site, module: &str, count: i64) -> Option<i64> {
        let (mut database, key) = (self.database(site)?, format!("KEY:JAVACOO-APPLICATION:{module}"));
        let last = redis::cmd("INCRBY").arg(&key).arg(count).query(&mut database).unwrap();
        redis::cmd("PEXPIREAT").arg(&key).arg((self.now / DAY + 1) * DAY * 1000 - 1).exec(&mut database).unwrap();
        Some(last)
    }
}

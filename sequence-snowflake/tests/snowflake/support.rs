//! Hosts with clocks of their own, and a store that can fail.
//!
//! Most tests pause Tokio's time, so waiting out a lease takes no real time.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sequence_core::report::{Finding, Query};
use sequence_core::store::{Key, Kind, Page, Record};
use sequence_core::testing::{ManualClock, MemoryStore};
use sequence_core::{Backend, Context, Error, ErrorKind, Open, Result, Store, Timestamp, async_trait};
use sequence_snowflake::{Layout, Snowflake, SnowflakeConfig, WorkerId};
use tokio::time::{Instant, sleep};

/// 2026-12-25T00:00:00Z.
pub const START: i64 = 1_798_156_800_000;
pub const LEASE: i64 = 10_000;
pub const HOUR: i64 = 3_600_000;

pub fn at(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap()
}

pub fn millis(count: i64) -> Duration {
    Duration::from_millis(count as u64)
}

pub fn time_of(id: i64) -> i64 {
    Layout::STARTER.decode(id).unwrap().time.as_millisecond()
}

pub fn worker_of(id: i64) -> (u32, u32) {
    let parts = Layout::STARTER.decode(id).unwrap();
    (parts.datacenter, parts.worker)
}

pub fn config(worker: WorkerId, change: impl FnOnce(&mut SnowflakeConfig)) -> SnowflakeConfig {
    let mut config = SnowflakeConfig::default();
    config.worker_id = Some(worker);
    change(&mut config);
    config
}

pub fn fixed(worker: u32) -> SnowflakeConfig {
    config(WorkerId::Fixed(worker), |_| {})
}

pub fn auto() -> SnowflakeConfig {
    config(WorkerId::Auto, |_| {})
}

/// Leases from the workers 0 to `last` of datacenter 0.
pub fn auto_up_to(last: u32) -> SnowflakeConfig {
    config(WorkerId::Auto, |config| (config.datacenter_id, config.worker_range) = (Some(0), Some(0..=last)))
}

/// A context whose background work shares the test's runtime, and so its paused time.
pub fn in_test_time(clock: &ManualClock) -> Context {
    Context::new().with_clock(clock.clock()).with_runtime(tokio::runtime::Handle::current())
}

/// A generator with no store, on a clock that stands at [`START`].
pub async fn alone(config: SnowflakeConfig) -> (Snowflake, ManualClock) {
    let clock = ManualClock::new(at(START));
    (Snowflake::open(config, &in_test_time(&clock)).await.unwrap(), clock)
}

pub async fn draw(snowflake: &Snowflake) -> Result<i64> {
    snowflake.next_value("key").await
}

#[track_caller]
pub fn refused<T: Debug>(answer: Result<T>, kind: ErrorKind, words: &str) {
    let error = answer.expect_err(words);
    assert!(error.kind() == kind && error.to_string().contains(words), "wanted {kind:?} with {words:?}: {error:?}");
}

/// A store, and the clocks of all who use it. They all move with Tokio's time.
#[derive(Clone)]
pub struct World {
    records: Arc<Mutex<MemoryStore>>,
    durable: bool,
    has_clock: bool,
    clocks: Arc<Mutex<Vec<ManualClock>>>,
    store_clock: ManualClock,
}

impl World {
    /// Like PostgreSQL.
    pub fn durable() -> Self {
        Self::new(true, true)
    }

    /// Like SQLite, but with no `doctor`.
    pub fn clockless() -> Self {
        Self::new(true, false)
    }

    /// Like Redis alone.
    pub fn forgetful() -> Self {
        Self::new(false, true)
    }

    fn new(durable: bool, has_clock: bool) -> Self {
        let store_clock = ManualClock::new(at(START));
        let clocks = Arc::new(Mutex::new(vec![store_clock.clone()]));
        let ticking = Arc::downgrade(&clocks);
        tokio::spawn(async move {
            let mut last = Instant::now();
            while let Some(clocks) = ticking.upgrade() {
                sleep(millis(20)).await;
                let passed = std::mem::replace(&mut last, Instant::now()).elapsed().as_millis() as i64;
                clocks.lock().unwrap().iter().for_each(|clock| clock.step(passed));
            }
        });
        Self { records: Arc::default(), durable, has_clock, clocks, store_clock }
    }

    /// The true time.
    pub fn now(&self) -> i64 {
        self.store_clock.clock().now_millis()
    }

    /// Moves every clock and no timer, as a suspend of all hosts would.
    pub fn jump(&self, millis: i64) {
        self.clocks.lock().unwrap().iter().for_each(|clock| clock.step(millis));
    }

    pub fn host(&self) -> Host {
        self.host_off_by(0)
    }

    pub fn host_off_by(&self, millis: i64) -> Host {
        let clock = ManualClock::new(at(self.now() + millis));
        self.clocks.lock().unwrap().push(clock.clone());
        Host { world: self.clone(), clock, link: Arc::default() }
    }

    pub async fn open(&self, config: SnowflakeConfig) -> Result<Snowflake> {
        self.host().open(config).await
    }

    pub fn records(&self) -> MemoryStore {
        self.records.lock().unwrap().clone()
    }

    pub async fn lease(&self, name: &str) -> Record {
        self.records().get(&Key::new(Kind::Lease, name, "")).await.unwrap().unwrap()
    }

    /// Loses the records whose keys `lost` picks.
    pub async fn forget(&self, mut lost: impl FnMut(&Key) -> bool) {
        let (kept, mut all) = (MemoryStore::new(), Query::default());
        all.limit = 10_000;
        for entry in self.records().scan(&all).await.unwrap().entries.iter().filter(|entry| !lost(&entry.key)) {
            kept.compare_and_swap(&entry.key, None, &entry.record).await.unwrap();
        }
        self.restore(kept);
    }

    pub fn restore(&self, records: MemoryStore) {
        *self.records.lock().unwrap() = records;
    }
}

/// What the way from a host to the store is like.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Link {
    #[default]
    Up,
    Down,
    Hung,
    /// Each call takes this many milliseconds on its way there, and again on its way back.
    Slow(i64),
    /// Writes happen, and fail.
    LosingReplies,
    /// The same, but only for the record of this name.
    LosingRepliesFor(&'static str),
    /// Reads work, and writes are refused.
    ReadOnly,
    /// The next write of a lease arrives after this many milliseconds.
    LateLease(i64),
}

/// One machine: its clock, and its view of the store.
#[derive(Clone)]
pub struct Host {
    world: World,
    pub clock: ManualClock,
    link: Arc<Mutex<(Link, usize)>>,
}

impl Host {
    pub async fn open(&self, config: SnowflakeConfig) -> Result<Snowflake> {
        Snowflake::with_store(config, self.clone(), &in_test_time(&self.clock)).await
    }

    pub fn set(&self, link: Link) {
        self.link.lock().unwrap().0 = link;
    }

    /// How many calls it has made to the store.
    pub fn calls(&self) -> usize {
        self.link.lock().unwrap().1
    }

    fn check_writable(&self) -> Result<()> {
        match self.link.lock().unwrap().0 {
            Link::ReadOnly => Err(Error::new(ErrorKind::Unavailable, "the store is read-only")),
            _ => Ok(()),
        }
    }

    async fn over_link<T>(&self, call: impl AsyncFnOnce(MemoryStore) -> Result<T>) -> Result<T> {
        let link = {
            let mut link = self.link.lock().unwrap();
            link.1 += 1;
            link.0
        };
        match link {
            Link::Down => Err(Error::new(ErrorKind::Unavailable, "the link is down")),
            Link::Hung => std::future::pending().await,
            Link::Slow(each_way) => {
                sleep(millis(each_way)).await;
                let answer = call(self.world.records()).await;
                sleep(millis(each_way)).await;
                answer
            }
            _ => call(self.world.records()).await,
        }
    }
}

#[async_trait]
impl Store for Host {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.over_link(async |records| records.get(key).await).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let link = self.link.lock().unwrap().0;
        if let (Link::LateLease(delay), Kind::Lease) = (link, key.kind()) {
            self.set(Link::Up);
            sleep(millis(delay)).await;
        }
        self.check_writable()?;
        let written = self.over_link(async |records| records.compare_and_swap(key, old, new).await).await?;
        match link {
            Link::LosingRepliesFor(name) if name != key.name() => Ok(written),
            Link::LosingReplies | Link::LosingRepliesFor(_) => {
                Err(Error::new(ErrorKind::Unavailable, "the reply was lost"))
            }
            _ => Ok(written),
        }
    }

    async fn check_ready(&self) -> Result<()> {
        self.check_writable()
    }

    async fn doctor(&self) -> Result<Vec<Finding>> {
        Ok(Vec::from_iter(self.world.has_clock.then(|| Finding::ok("crash", "each write is synced"))))
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        self.over_link(async |records| records.scan(query).await).await
    }

    async fn now_millis(&self) -> Result<Option<i64>> {
        match self.world.has_clock {
            true => self.over_link(async |_| Ok(Some(self.world.now()))).await,
            false => Ok(None),
        }
    }

    fn is_durable(&self) -> bool {
        self.world.durable
    }
}

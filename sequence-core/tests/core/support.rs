//! A store that tests can watch and break, and small tools.

use std::cell::RefCell;
use std::fmt::Debug;
use std::pin::Pin;
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use futures_util::FutureExt;
use sequence_core::report::Query;
use sequence_core::store::{Draw, Key, Page, Record, Reply};
use sequence_core::testing::{ManualClock, MemoryStore};
use sequence_core::{Context, Error, ErrorKind, Result, Rules, Sequence, Store, async_trait};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::watch;

pub const DAY: i64 = 86_400_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Healthy,
    /// Every call waits until the mode changes.
    Hung,
    Down,
    /// Draws are recorded, but their replies go missing.
    LosingReplies,
    /// Every draw is answered with this number.
    Answering(i64),
    Panicking,
    /// Only scans fail.
    NotScanning,
    /// Writes under this name wait until the mode changes.
    Locking(&'static str),
}

#[derive(Clone)]
pub struct Probe {
    records: Arc<Mutex<MemoryStore>>,
    mode: watch::Sender<Mode>,
    /// How many numbers each draw of each request asked for.
    requests: Arc<Mutex<Vec<Vec<i64>>>>,
    pub overlaps: bool,
}

impl Probe {
    pub fn set(&self, mode: Mode) {
        self.mode.send_replace(mode);
    }

    /// The requests since this was last called.
    pub fn requests(&self) -> Vec<Vec<i64>> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    /// Every record.
    pub async fn contents(&self) -> Vec<(Key, Record)> {
        let entries = self.scan(&Query::default()).await.unwrap().entries;
        entries.into_iter().map(|entry| (entry.key, entry.record)).collect()
    }

    pub async fn snapshot(&self) -> MemoryStore {
        let (copy, mut query) = (MemoryStore::new(), Query::default());
        query.limit = 10_000;
        for entry in self.scan(&query).await.unwrap().entries {
            copy.compare_and_swap(&entry.key, None, &entry.record).await.unwrap();
        }
        copy
    }

    pub fn restore(&self, snapshot: MemoryStore) {
        *self.records.lock().unwrap() = snapshot;
    }

    /// Like a server, it never answers within the first poll.
    async fn reach(&self) -> Result<MemoryStore> {
        tokio::task::yield_now().await;
        let mode = *self.mode.subscribe().wait_for(|mode| *mode != Mode::Hung).await.unwrap();
        match mode {
            Mode::Down => Err(Error::new(ErrorKind::Unavailable, "the probe is down")),
            Mode::Panicking => panic!("the probe was told to panic"),
            _ => Ok(self.records.lock().unwrap().clone()),
        }
    }
}

#[async_trait]
impl Store for Probe {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.reach().await?.get(key).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        drop(self.mode.subscribe().wait_for(|mode| !matches!(mode, Mode::Locking(name) if *name == key.name())).await);
        self.reach().await?.compare_and_swap(key, old, new).await
    }

    fn overlaps_draws(&self) -> bool {
        self.overlaps
    }

    async fn delete(&self, keys: &[Key]) -> Result<()> {
        self.reach().await?.delete(keys).await
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        if *self.mode.borrow() == Mode::NotScanning {
            return Err(Error::new(ErrorKind::Unavailable, "the scan broke off"));
        }
        self.reach().await?.scan(query).await
    }

    async fn reserve(&self, draws: Vec<(Draw, Reply)>) {
        self.requests.lock().unwrap().push(draws.iter().map(|(draw, _)| draw.count).collect());
        let records = self.reach().await;
        let mode = *self.mode.borrow();
        for (draw, reply) in draws {
            match (&records, mode) {
                (Err(error), _) => reply.send(Err(error.clone())),
                (_, Mode::Answering(number)) => reply.send(Ok(number)),
                (Ok(records), Mode::LosingReplies) => drop(draw.run(records).await),
                (Ok(records), _) => reply.send(draw.run(records).await),
            }
        }
    }
}

/// One store and one clock, which starts at noon UTC on Friday 25 December 2026.
pub struct World {
    pub store: Probe,
    pub clock: ManualClock,
}

impl World {
    pub fn new() -> World {
        let store = Probe {
            records: Arc::default(),
            mode: watch::Sender::new(Mode::Healthy),
            requests: Arc::default(),
            overlaps: false,
        };
        World { store, clock: clock_at("2026-12-25T12:00Z") }
    }

    pub fn at(time: &str) -> World {
        World { clock: clock_at(time), ..World::new() }
    }

    pub fn go_to(&self, time: &str) {
        self.clock.set(time.parse().unwrap());
    }

    /// In a single-threaded test, the engine works on the test's own runtime, so that every run is the same.
    pub fn context(&self) -> Context {
        match Handle::try_current() {
            Ok(own) if own.runtime_flavor() == RuntimeFlavor::CurrentThread => self.real_context().with_runtime(own),
            _ => self.real_context(),
        }
    }

    /// With a thread of its own, as users have, and a timeout that a busy machine won't reach.
    pub fn real_context(&self) -> Context {
        let context = Context::new().with_clock(self.clock.clock()).with_time_zone("UTC");
        context.with_timeout(Duration::from_secs(60)).unwrap()
    }

    /// A new process.
    pub async fn open(&self) -> Sequence {
        self.open_with(Rules::new()).await
    }

    pub async fn open_with(&self, rules: Rules) -> Sequence {
        self.open_in(self.context().with_defaults(rules)).await
    }

    pub async fn open_in(&self, context: Context) -> Sequence {
        Sequence::from_store(self.store.clone(), &context).await.unwrap()
    }
}

pub fn clock_at(time: &str) -> ManualClock {
    ManualClock::new(time.parse().unwrap())
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "wanted {kind:?} with {words:?}, got {error:?}");
}

/// Polls a call once, so that it has joined a batch.
#[track_caller]
pub fn begin<F: Future>(call: F) -> Pin<Box<F>> {
    let mut call = Box::pin(call);
    assert!(call.as_mut().now_or_never().is_none(), "the call did not wait");
    call
}

/// Lets every other task of a single-threaded runtime run until it waits.
pub async fn settle() {
    for _ in 0..40 {
        tokio::task::yield_now().await;
    }
}

/// `callers` calls of `next_value("K")` at once, in order of their numbers.
pub async fn burst(sequence: &Sequence, callers: usize) -> Vec<Result<i64>> {
    let spawn = |sequence: Sequence| tokio::spawn(async move { sequence.next_value("K").await });
    let mut answers = Vec::new();
    for task in (0..callers).map(|_| spawn(sequence.clone())).collect::<Vec<_>>() {
        answers.push(task.await.unwrap());
    }
    answers.sort_by_key(|answer| answer.clone().ok());
    answers
}

pub async fn burst_values(sequence: &Sequence, callers: usize) -> Vec<i64> {
    burst(sequence, callers).await.into_iter().map(Result::unwrap).collect()
}

thread_local!(static LOG: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

struct LogWriter;

impl std::io::Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        LOG.with_borrow_mut(|log| log.write(bytes))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// What this thread logged at `INFO` and above since it last called this.
pub fn logged() -> Vec<String> {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| tracing_subscriber::fmt().with_ansi(false).with_writer(|| LogWriter).init());
    String::from_utf8(LOG.take()).unwrap().lines().map(str::to_owned).collect()
}

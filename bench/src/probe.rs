//! Measurements of a whole process, each made in a fresh copy of this program.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use sequence_core::store::{Key, Kind};
use sequence_core::{Context, ErrorKind, Open, Rules, Sequence, Store};
use sequence_redis::{RedisConfig, RedisStore};
use sequence_snowflake::{Snowflake, SnowflakeConfig, WorkerId};
use sequence_tests::{Postgres, Redis};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

use crate::open;

pub const DEAD_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Probe {
    /// Draws once from each of `size` keys. Gives seconds a call, and peak megabytes.
    Keys,
    /// Uses 1,000 modules of a store with `size` definitions. Gives seconds to open it, and peak megabytes.
    Defined,
    /// Lets `size` callers meet a closed port. Gives how many got `Unavailable`, and the longest wait.
    Killed,
    /// The same, on a server that is stopped.
    Hung,
    /// Works, then rests for `size` milliseconds. Gives wake-ups a second.
    Idle,
}

impl Probe {
    pub fn run_apart<const N: usize>(self, size: usize) -> [f64; N] {
        let mut copy = Command::new(std::env::current_exe().unwrap());
        copy.args(["--probe", self.to_possible_value().unwrap().get_name(), "--size", &size.to_string()]);
        let ended = copy.stderr(Stdio::inherit()).output().unwrap();
        assert!(ended.status.success(), "the probe {self:?} failed");
        let figures = String::from_utf8_lossy(&ended.stdout);
        figures.lines().map(|figure| figure.parse().unwrap()).collect::<Vec<_>>().try_into().unwrap()
    }

    pub fn run_here(self, runtime: &Runtime, size: usize) {
        let figures = match self {
            Probe::Keys => runtime.block_on(keys(size)).to_vec(),
            Probe::Defined => runtime.block_on(defined(size)).to_vec(),
            Probe::Killed => runtime.block_on(dead(size, Redis::kill)).to_vec(),
            Probe::Hung => runtime.block_on(dead(size, Redis::pause)).to_vec(),
            Probe::Idle => vec![runtime.block_on(idle(Duration::from_millis(size as u64)))],
        };
        figures.iter().for_each(|figure| println!("{figure}"));
    }
}

async fn keys(count: usize) -> [f64; 2] {
    const TASKS: usize = 512;
    let server = Redis::start();
    let sequence = open::redis(&server, &Context::new()).await;
    let (started, mut tasks) = (Instant::now(), JoinSet::new());
    for (task, sequence) in std::iter::repeat_n(sequence, TASKS).enumerate() {
        tasks.spawn(async move {
            for key in (task..count).step_by(TASKS) {
                assert_eq!(sequence.next_value(&format!("tenant-{key}")).await.unwrap(), 0);
            }
        });
    }
    tasks.join_all().await;
    [started.elapsed().as_secs_f64() / count as f64, peak_megabytes()]
}

async fn defined(count: usize) -> [f64; 2] {
    const STARTS: usize = 21;
    let (server, name) = (Redis::start(), |tenant: usize| format!("tenant-{tenant}"));
    if count > 0 {
        // The others are copies of one, so that making them leaves no mark on the memory.
        open::redis(&server, &Context::new()).await.define(&name(0), Rules::new()).await.unwrap();
        let store = RedisStore::open(RedisConfig::new(server.url()), &Context::new()).await.unwrap();
        let rule = |tenant| Key::new(Kind::Rule, &name(tenant), "");
        let record = store.get(&rule(0)).await.unwrap().unwrap();
        for tenant in 1..count {
            assert!(store.compare_and_swap(&rule(tenant), None, &record).await.unwrap());
        }
    }
    let mut starts = Vec::new();
    for _ in 0..STARTS {
        let started = Instant::now();
        let sequence = open::redis(&server, &Context::new()).await;
        starts.push(started.elapsed());
        sequence.shutdown().await.unwrap();
    }
    starts.sort();
    let sequence = open::redis(&server, &Context::new()).await;
    for tenant in 0..1000 {
        sequence.generate(&name(tenant), "GJJ").await.unwrap();
    }
    [starts[STARTS / 2].as_secs_f64(), peak_megabytes()]
}

fn peak_megabytes() -> f64 {
    status_field("/proc/self/status".as_ref(), "VmHWM:").unwrap_or(f64::NAN) * 1024.0 / 1e6
}

async fn dead(callers: usize, fault: fn(&mut Redis)) -> [f64; 2] {
    let mut server = Redis::start();
    let sequence = open::redis(&server, &Context::new().with_timeout(DEAD_TIMEOUT).unwrap()).await;
    let keys = open::modules(1000);
    // Half of the keys are known to the process, and half are new.
    for key in keys.iter().step_by(2) {
        sequence.next_value(key).await.unwrap();
    }
    fault(&mut server);
    let mut tasks = JoinSet::new();
    for (caller, (sequence, keys)) in std::iter::repeat_n((sequence, keys), callers).enumerate() {
        tasks.spawn(async move {
            let started = Instant::now();
            let answer = sequence.next_value(open::module_of(&keys, caller)).await;
            (answer.is_err_and(|error| error.kind() == ErrorKind::Unavailable), started.elapsed().as_secs_f64())
        });
    }
    let waits = tasks.join_all().await;
    let refused = waits.iter().filter(|(refused, _)| *refused).count();
    [refused as f64, waits.iter().map(|(_, seconds)| *seconds).fold(0.0, f64::max)]
}

async fn idle(rest: Duration) -> f64 {
    let (redis, postgres, folder) = (Redis::start(), Postgres::start(), tempfile::tempdir().unwrap());
    let context = Context::new().with_defaults(Rules::new().prefetch(true));
    let mut leased = SnowflakeConfig::default();
    leased.worker_id = Some(WorkerId::Auto);
    let leases = open::postgres_store(&postgres, &context).await;
    let sequences = [
        open::redis_with(open::sqlite_store(folder.path(), &context).await, &redis, &context).await,
        Sequence::from_store(open::postgres_store(&postgres, &context).await, &context).await.unwrap(),
        Sequence::new(Snowflake::with_store(leased, leases, &context).await.unwrap()),
    ];
    for sequence in &sequences {
        for _ in 0..10_000 {
            sequence.generate("APPLY", "GJJ").await.unwrap();
        }
    }
    // This thread is no worker, so its sleep holds up no task.
    std::thread::sleep(Duration::from_millis(500));
    let before = sleeps();
    std::thread::sleep(rest);
    // Less this thread's own sleep. A thread that ended meanwhile takes nothing away.
    let woken = before.zip(sleeps()).map(|(before, after)| {
        let earlier = |thread| before.iter().find(|(id, _)| id == thread).map_or(0.0, |(_, count)| *count);
        after.iter().map(|(thread, count)| count - earlier(thread)).sum::<f64>() - 1.0
    });
    woken.unwrap_or(f64::NAN) / rest.as_secs_f64()
}

/// How often each thread has gone to sleep. Only Linux tells.
fn sleeps() -> Option<Vec<(std::ffi::OsString, f64)>> {
    let threads = fs::read_dir("/proc/self/task").ok()?.flatten();
    let counts = threads.filter_map(|thread| {
        Some((thread.file_name(), status_field(&thread.path().join("status"), "voluntary_ctxt_switches:")?))
    });
    Some(counts.collect::<Vec<_>>()).filter(|counts| !counts.is_empty())
}

fn status_field(file: &std::path::Path, field: &str) -> Option<f64> {
    let status = fs::read_to_string(file).ok()?;
    status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.parse().ok()
}

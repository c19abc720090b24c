//! The shapes of load. Sequence and its peers go through the same loops.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;

use crate::stats::{Summary, percentile};

/// Two of these fit in one Snowflake millisecond, should a generator's clock lag.
const BURST: usize = 2_000;
const BURST_EVERY: Duration = Duration::from_micros(1_250);

/// One call under measurement. Each task has a clone. It panics on an error, so that none is counted.
pub trait Work: Clone + Send + 'static {
    /// `turn` differs between the tasks, and between one task's calls.
    fn call(&mut self, turn: usize) -> impl Future<Output = impl Sized> + Send;
}

/// What every row shares.
pub struct Bench {
    pub runtime: Runtime,
    pub filters: Vec<String>,
    pub rounds: usize,
    /// How long one side runs in one round.
    pub slice: Duration,
    /// The smaller number of keys, and the number of callers on a dead store.
    pub crowd: usize,
}

impl Bench {
    /// Whether the filters choose this row. If so, it is announced.
    pub fn begins(&self, name: &str) -> bool {
        let lower = name.to_lowercase();
        let chosen = self.filters.is_empty() || self.filters.iter().any(|part| lower.contains(&part.to_lowercase()));
        if chosen {
            eprintln!("running: {name}");
        }
        chosen
    }

    /// Runs each side once unmeasured, then once a round. The first to go changes each round.
    pub fn in_turns<const N: usize>(&self, sides: [&dyn Fn() -> f64; N]) -> [Summary; N] {
        sides.iter().for_each(|side| _ = side());
        let mut samples = [const { Vec::new() }; N];
        for round in 0..self.rounds {
            for side in (round..round + N).map(|side| side % N) {
                samples[side].push(sides[side]());
            }
        }
        samples.map(Summary::of)
    }

    /// A new counter takes a few reservations to reach its block size. The rows are about what follows.
    pub fn warm_up(&self, tasks: usize, work: &impl Work) {
        (0..self.rounds).for_each(|_| _ = self.rate(tasks, work));
    }

    /// Calls a second, from tasks that each call again as soon as they have an answer.
    pub fn rate(&self, tasks: usize, work: &impl Work) -> f64 {
        let started = Instant::now();
        let calls = self.on_tasks(tasks, |task, stop| {
            let mut work = work.clone();
            async move {
                let mut calls = 0;
                while !stop.load(Relaxed) {
                    black_box(work.call(task + calls * tasks).await);
                    calls += 1;
                }
                calls
            }
        });
        calls.iter().sum::<usize>() as f64 / started.elapsed().as_secs_f64()
    }

    /// The seconds that each call took under the same load. Apart from `rate`, since reading the clock costs.
    pub fn latencies(&self, tasks: usize, work: &impl Work) -> Vec<f64> {
        self.timed_calls(tasks, work, false)
    }

    /// The median seconds of a call, where each task pauses for up to 4 ms before its next.
    pub fn paused_latency(&self, tasks: usize, work: &impl Work) -> f64 {
        percentile(&mut self.timed_calls(tasks, work, true), 50)
    }

    fn timed_calls(&self, tasks: usize, work: &impl Work, pauses: bool) -> Vec<f64> {
        let each = self.on_tasks(tasks, |task, stop| {
            let (mut work, mut random) = (work.clone(), fastrand::Rng::with_seed(task as u64));
            async move {
                let mut seconds = Vec::new();
                while !stop.load(Relaxed) || seconds.is_empty() {
                    let started = Instant::now();
                    black_box(work.call(task + seconds.len() * tasks).await);
                    seconds.push(started.elapsed().as_secs_f64());
                    if pauses {
                        // Tokio's timer would wake all the tasks on the same millisecond.
                        let pause = Duration::from_micros(random.u64(..4000));
                        tokio::task::spawn_blocking(move || std::thread::sleep(pause)).await.unwrap();
                    }
                }
                seconds
            }
        });
        each.concat()
    }

    /// Calls a second within the median burst. Bursts are spaced so that no millisecond fills up.
    pub fn burst_rate(&self, work: &impl Work) -> f64 {
        let bursts = self.on_tasks(1, |_, stop| {
            let mut work = work.clone();
            async move {
                let mut seconds = Vec::new();
                while !stop.load(Relaxed) || seconds.is_empty() {
                    let started = Instant::now();
                    for turn in 0..BURST {
                        black_box(work.call(turn).await);
                    }
                    seconds.push(started.elapsed().as_secs_f64());
                    // Sleeping would let the core slow down.
                    while started.elapsed() < BURST_EVERY {
                        std::hint::spin_loop();
                    }
                }
                seconds
            }
        });
        BURST as f64 / percentile(&mut bursts.concat(), 50)
    }

    /// Calls a second, from plain threads.
    pub fn thread_rate<T>(&self, threads: usize, call: impl Fn() -> T + Sync) -> f64 {
        let (stop, started) = (AtomicBool::new(false), Instant::now());
        let calls: usize = std::thread::scope(|scope| {
            let count = || std::iter::from_fn(|| (!stop.load(Relaxed)).then(|| black_box(call()))).count();
            let running: Vec<_> = (0..threads).map(|_| scope.spawn(count)).collect();
            std::thread::sleep(self.slice);
            stop.store(true, Relaxed);
            running.into_iter().map(|thread| thread.join().unwrap()).sum()
        });
        calls as f64 / started.elapsed().as_secs_f64()
    }

    /// This thread keeps the time, since a task that never waits would starve the runtime's timer.
    fn on_tasks<F>(&self, tasks: usize, task: impl Fn(usize, Arc<AtomicBool>) -> F) -> Vec<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let stop = Arc::new(AtomicBool::new(false));
        let running: Vec<_> = (0..tasks).map(|index| self.runtime.spawn(task(index, stop.clone()))).collect();
        std::thread::sleep(self.slice);
        stop.store(true, Relaxed);
        running.into_iter().map(|task| self.runtime.block_on(task).unwrap()).collect()
    }
}
